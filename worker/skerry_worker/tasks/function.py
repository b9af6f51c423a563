"""A task that is one Python function of a network."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from skerry_common.errors import UserError
from skerry_common.network.network import InputCountError, Network, networks
from skerry_common.task import Brief, Task
from skerry_common.trials import Outcome, Trials
from skerry_worker.tasks.calling import as_number, name_of, ready_ends, takes_rng
from skerry_worker.tasks.failures import lacking, one_line, users_traceback
from skerry_worker.tasks.parcel import Parcel


class FunctionTask(Task):
    """The parcel holds (fitness, exam, setup).

    Measures: `random` is 1 where a trial drew from a global generator, and `passed` is the result
    of the exam, which a trial takes after it is scored.
    """

    def __init__(self, brief: Brief, parcel: Parcel) -> None:
        self.brief, self._parcel = brief, parcel
        self._calls: list[Callable[[Network, int], Any]] = []

    def __reduce__(self) -> tuple[type["FunctionTask"], tuple[Brief, Parcel]]:
        return type(self), (self.brief, self._parcel)

    def prepare(self) -> None:
        if self._calls:
            return
        fitness, exam, setup = self._parcel.open()
        if setup:
            with self._parcel.seeder.seeded():
                try:
                    setup()
                except Exception as error:
                    raise UserError(
                        f"The setup of {self.brief.name} raised {one_line(error)}."
                    ) from error
        self._ends = ready_ends(self.brief)
        self._calls = [self._caller(function) for function in (fitness, exam) if function]

    def release(self) -> None:
        self._parcel.note_own_changes()

    def evaluate(self, trials: Trials) -> Outcome:
        self.prepare()
        scores, drew, passed = [], np.zeros(len(trials)), np.zeros(len(trials))
        score, seeder, error = self._calls[0], self._parcel.seeder, ""
        examined = trials.order("exam").tolist()
        each = networks(trials.genomes, self.brief.interface, self._ends)
        with seeder.restoring(not self._parcel.travelled):
            for k, (network, seed) in enumerate(zip(each, trials.seeds.tolist(), strict=True)):
                seeder.seed(seed)
                try:
                    value = score(network, seed)
                    if seeder.were_used(seed):
                        drew[k] = 1
                    if examined[k] and self.brief.examined:
                        network.reset()
                        seeder.seed(seed + 1)
                        passed[k] = self._calls[1](network, seed + 1)
                except _MisuseError as misuse:
                    raise UserError(str(misuse)) from None
                except ImportError as missing:
                    raise lacking(missing) from missing
                except (Exception, SystemExit) as failure:
                    value, error = math.nan, error or users_traceback(failure)
                scores.append(value)
        exam = {"passed": passed} if self.brief.examined else {}
        return self.outcome(np.array(scores), error, random=drew, **exam)

    def _caller(self, function: Callable[..., Any]) -> Callable[[Network, int], float]:
        name, with_rng = name_of(function), takes_rng(function, 1)

        def call(network: Network, seed: int) -> float:
            try:
                value = (
                    function(network, np.random.default_rng(seed))
                    if with_rng
                    else function(network)
                )
            except InputCountError as error:
                raise _MisuseError(
                    f"In {name}, {error} Change the call, or the task's inputs=."
                ) from None
            number = value if type(value) is float else as_number(value)
            if number is None:
                remedy = "Add a return statement." if value is None else "Return a single number."
                shown = " ".join(f"{value!r:.80}".split())
                raise _MisuseError(f"{name} returned {shown}, which is not a number. {remedy}")
            return number

        return call


class _MisuseError(Exception):
    """A mistake that would recur with every network."""
