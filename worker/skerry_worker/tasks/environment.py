"""A task that is episodes of a Gymnasium environment."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.network.network import Network, networks
from skerry_common.task import Brief, Task
from skerry_common.trials import Outcome, Trials
from skerry_worker.tasks.calling import ready_ends
from skerry_worker.tasks.failures import lacking, one_line, users_traceback
from skerry_worker.tasks.parcel import Parcel


class EnvironmentTask(Task):
    """The parcel holds a function that makes the environment.

    A trial is one episode, reset with the trial's seed. Its measure `work` is the steps taken.
    """

    def __init__(self, brief: Brief, parcel: Parcel, steps: int) -> None:
        self.brief, self._parcel, self.steps = brief, parcel, steps
        self._idle: list[Any] = []  # Threads that score at once must not share an environment.

    def __reduce__(self) -> tuple[type["EnvironmentTask"], tuple[Brief, Parcel, int]]:
        return type(self), (self.brief, self._parcel, self.steps)

    @cached_property
    def _ends(self) -> Doubles:
        return ready_ends(self.brief)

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
        scores, work = np.full(len(trials), math.nan), np.ones(len(trials))
        each, error = networks(trials.genomes, self.brief.interface, self._ends), ""
        with self._parcel.seeder.restoring(not self._parcel.travelled):
            for k, (network, seed) in enumerate(zip(each, trials.seeds.tolist(), strict=True)):
                environment = self._borrow()
                self._parcel.seeder.seed(seed)
                try:
                    scores[k], work[k] = self._play(environment, network, seed)
                except ImportError as missing:
                    raise lacking(missing) from missing
                except (Exception, SystemExit) as failure:
                    error = error or users_traceback(failure)
                else:  # One that failed may be left in any state.
                    self._idle.append(environment)
        return self.outcome(scores, error, work=work)

    def _play(self, environment: Any, network: Network, seed: int) -> tuple[float, int]:
        observation, _ = environment.reset(seed=seed % 2**31)  # Many take only 32 bits.
        step, act, total, taken = environment.step, network.act, 0.0, 0
        while taken < self.steps:
            observation, reward, terminated, truncated, _ = step(act(observation))
            total += float(reward)
            taken += 1
            if terminated or truncated:
                break
        return total, taken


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
