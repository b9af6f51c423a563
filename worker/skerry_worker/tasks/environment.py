"""A task that is episodes of a Gymnasium environment."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.network.network import Network, networks
from skerry_common.network.spaces import flatten
from skerry_common.task import Brief, Task
from skerry_common.trials import Outcome, Trials
from skerry_worker.tasks.calling import ready_ends
from skerry_worker.tasks.failures import lacking, one_line, users_traceback
from skerry_worker.tasks.parcel import Parcel

# The steps whose inputs are surveyed. Later ones would let a state of rest drown out the others.
_SURVEYED = range(0, 120, 4)
_LOUDEST = 1e3  # Of a scaled input, in a survey.


class EnvironmentTask(Task):
    """The parcel holds a function that makes the environment.

    A trial is one episode, reset with the trial's seed. Its measure `work` is the steps taken.
    With the order `horizon` it is cut after that many: its fitness is then the reward so far, and
    its score an estimate of the whole. With `survey`, `power K` is input K's mean square.
    """

    def __init__(self, brief: Brief, parcel: Parcel, steps: int) -> None:
        self.brief, self._parcel, self.steps = brief, parcel, steps
        self._idle: list[Any] = []  # Threads that score at once must not share an environment.

    def __reduce__(self) -> tuple[type["EnvironmentTask"], tuple[Brief, Parcel, int]]:
        return type(self), (self.brief, self._parcel, self.steps)

    @cached_property
    def _ends(self) -> Doubles:
        return ready_ends(self.brief)

    @cached_property
    def _scaling(self) -> Doubles:
        return self.brief.interface.scaling()

    def prepare(self) -> None:
        self._idle.append(self._borrow())
        _ = self._ends

    def release(self) -> None:
        while self._idle:
            self._idle.pop().close()
        self._parcel.note_own_changes()

    def _borrow(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            return make_environment(self._parcel, self.brief.name)

    def evaluate(self, trials: Trials) -> Outcome:
        earned, scores = np.full((2, len(trials)), math.nan)
        work, error = np.ones(len(trials)), ""
        horizons, surveyed = trials.order("horizon"), trials.order("survey")
        power = np.zeros((self.brief.inputs * surveyed.any(), len(trials)))
        each = networks(trials.genomes, self.brief.interface, self._ends)
        with self._parcel.seeder.restoring(not self._parcel.travelled):
            for k, (network, seed) in enumerate(zip(each, trials.seeds.tolist(), strict=True)):
                environment = self._borrow()
                self._parcel.seeder.seed(seed)
                steps = min(int(horizons[k]) or self.steps, self.steps)
                try:
                    episode = _play(environment, network, seed, steps, bool(surveyed[k]))
                except ImportError as missing:
                    raise lacking(missing) from missing
                except (Exception, SystemExit) as failure:
                    error = error or users_traceback(failure)
                    continue  # The environment may be left in any state.
                self._idle.append(environment)
                earned[k], work[k] = episode.totals[-1], len(episode.totals) - 1
                scores[k] = episode.projected(self.steps)
                if surveyed[k]:
                    power[:, k] = self._power(episode.seen)
        powers = {f"power {k}": row for k, row in enumerate(power)}
        outcome = self.outcome(scores, error, work=work, **powers)
        outcome.fitness = np.where(np.isnan(outcome.fitness), math.nan, earned)
        return outcome

    def _power(self, seen: list[Doubles]) -> Doubles:
        center, scale, _ = self._scaling[: self.brief.inputs].T
        inputs = np.nan_to_num((np.array(seen) - center) * scale).clip(-_LOUDEST, _LOUDEST)
        power: Doubles = (inputs * inputs).cumsum(axis=0)[-1] / len(seen)  # In one order.
        return power


class Episode(NamedTuple):
    totals: list[float]  # The reward before each step, and after the last.
    ended: bool
    seen: list[Doubles]  # Some of its observations.

    def projected(self, steps: int) -> float:
        """Its reward if it went on to that many steps, at the pace of its worst quarter."""
        taken = len(self.totals) - 1
        if self.ended or taken == steps:
            return self.totals[-1]
        quarter = max(1, taken // 4)
        worst = min(after - before for before, after in pairwise(self.totals[::quarter]))
        return self.totals[-1] + worst / quarter * (steps - taken)


def _play(environment: Any, network: Network, seed: int, steps: int, survey: bool) -> Episode:
    observation, _ = environment.reset(seed=seed % 2**31)  # Many take only 32 bits.
    step, act, totals, seen = environment.step, network.act, [0.0], []
    for taken in range(steps):
        action = act(observation)
        if survey and taken in _SURVEYED:
            seen.append(np.array(flatten(network.interface.observation, observation), float))
        observation, reward, terminated, truncated, _ = step(action)
        totals.append(totals[-1] + float(reward))
        if terminated or truncated:
            return Episode(totals, True, seen)
    return Episode(totals, False, seen)


@dataclass
class Specified:
    """Makes the environment of an `EnvSpec`."""

    spec: Any

    def __call__(self, **options: Any) -> Any:
        import gymnasium

        return gymnasium.make(self.spec, **options)


def make_environment(parcel: Parcel, name: str) -> Any:
    with parcel.seeder.seeded():
        try:
            return parcel.open()[0]()
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"Making the environment {name} raised {one_line(error)}.") from error
