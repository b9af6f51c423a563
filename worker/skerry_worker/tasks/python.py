"""What functions and environments share: each trial calls a user's Python, which may fail."""

import math
import os
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cached_property
from typing import Protocol

import numpy as np
from msgspec.structs import replace

from skerry_common.arrays import Doubles
from skerry_common.errors import OutageError, UserError
from skerry_common.kernels.random import derive
from skerry_common.measures import Measures
from skerry_common.network.network import Network, networks
from skerry_common.network.stepping import new_ends
from skerry_common.orders import Order
from skerry_common.task import Task, TaskSpec
from skerry_common.trials import Outcome, Scored, Trials, outcome_of
from skerry_worker.tasks.code import UserCode
from skerry_worker.tasks.failures import lacking, users_traceback

_NOTHING = Measures[float]()
_RETRIES = 3
_MOST_IN_VAIN = 12  # Retries of one kind of exception, before it is taken for the network's fault.

CONTEXT = ContextVar("context", default=b"")  # That of the trials which this thread is scoring.


class Player(Protocol):
    def reset(self) -> None: ...


class MisuseError(Exception):
    """A mistake that would recur with every network."""


class PythonTask(Task):
    """A trial that raises is tried again, and has the measure `retried` if it then succeeds."""

    def __init__(self, spec: TaskSpec, user_code: UserCode) -> None:
        self.spec, self._user_code = spec, user_code
        self._in_vain: Counter[type] = Counter()
        self._passing: set[type] = set()  # The exceptions that a retry has overcome.
        self._directory = os.getcwd()

    @abstractmethod
    def play(self, network: Network, seed: int, order: Order) -> Scored:
        """One attempt at one trial."""

    def scored(self, score: float, measures: Measures[float] = _NOTHING) -> Scored:
        return Scored(self.spec.sign * score, score, measures)

    @cached_property
    def ends(self) -> Doubles:
        """The task's `new_ends`. One step loads the kernels, before the run's clock starts."""
        spec, ends = self.spec, new_ends(self.spec.interface)
        next(networks(spec.bare_genome(), spec.interface, ends)).step(np.zeros(spec.inputs))
        return ends

    def release(self) -> None:
        with suppress(OSError):
            os.chdir(self._directory)  # The user's code may have left it.
        self._user_code.note_own_changes()

    def evaluate(self, trials: Trials) -> Outcome:
        self.prepare()
        with self._user_code.seeder.borrowed(restore=not self._user_code.travelled):
            CONTEXT.set(trials.context)
            outcome = self.play_all(trials)
            if trials.control and math.isnan(outcome.scores[-1]):
                CONTEXT.set(trials.control.context)
                control = self.play_all(trials.control)
                if math.isnan(control.scores[0]):
                    raise OutageError(control.error)
        return outcome

    def play_all(self, trials: Trials) -> Outcome:
        each = networks(trials.genomes, self.spec.interface, self.ends)
        rows = [*map(self._attempts, each, trials.seeds.tolist(), trials.each_order(), strict=True)]
        return outcome_of(trials, rows)

    def _attempts(self, network: Network, seed: int, order: Order) -> Scored:
        scored, error = self.retrying(self.play, network, seed, order)
        if scored is None or not math.isfinite(scored.score):
            if scored:
                error = error or scored.error
                error = error or f"{self.spec.name} scored a network {scored.score}."
            return Scored(math.nan, math.nan, error=error)
        if error:
            scored.measures, scored.error = replace(scored.measures, retried=1.0), error
        return scored

    def retrying[N: Player, T](
        self, play: Callable[[N, int, Order], T], player: N, seed: int, order: Order
    ) -> tuple[T | None, str]:
        """What an attempt gave, if any got through, and the first exception."""
        first: type | None = None
        error = ""
        for attempt in range(1 + _RETRIES):
            self._user_code.seeder.seed(seed)
            try:
                played = play(player, seed, order)
            except MisuseError as misuse:
                raise UserError(str(misuse)) from None
            except ImportError as missing:
                raise lacking(missing) from missing
            except (Exception, SystemExit) as failure:
                error, first = error or users_traceback(failure), first or type(failure)
                if not self._is_worth_retrying(first):
                    break
                player.reset()
                if attempt and issubclass(first, OSError):  # No network's doing.
                    seed = derive(seed)
                continue
            if first:
                self._passing.add(first)
            return played, error
        return None, error

    def evaluate_with(self, network: Network, trials: Trials) -> Outcome:
        self.prepare()
        CONTEXT.set(trials.context)
        with self._user_code.seeder.borrowed(restore=True):
            return self.play_all_with(network, trials)

    def play_all_with(self, network: Network, trials: Trials) -> Outcome:
        rows = []
        for seed, order in zip(trials.seeds.tolist(), trials.each_order(), strict=True):
            network.reset()
            rows.append(self._attempts(network, seed, order))
        return outcome_of(trials, rows)

    def _is_worth_retrying(self, kind: type) -> bool:
        self._in_vain[kind] += 1
        plausible = issubclass(kind, OSError) or kind in self._passing
        return plausible or self._in_vain[kind] <= _MOST_IN_VAIN
