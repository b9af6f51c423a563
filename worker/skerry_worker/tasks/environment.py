"""A task that is episodes of a Gymnasium environment."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.network.network import Network
from skerry_common.network.spaces import flatten
from skerry_common.task import TaskSpec
from skerry_common.trials import Columns, Trials
from skerry_worker.tasks.code import UserCode
from skerry_worker.tasks.failures import one_line
from skerry_worker.tasks.python import PythonTask

# The steps whose inputs are surveyed. Later ones would let a state of rest drown out the others.
_SURVEYED = range(0, 120, 4)
_LOUDEST = 1e3  # Of a scaled input, in a survey.


class EnvironmentTask(PythonTask):
    """The user_code holds a function that makes the environment.

    A trial is one episode, reset with the trial's seed. Its measure `work` is the steps taken.
    With the order `survey`, `power K` is input K's mean square.
    """

    def __init__(self, spec: TaskSpec, user_code: UserCode, steps: int, reusable: bool) -> None:
        """An environment that keeps something through `reset` is made anew for each episode."""
        super().__init__(spec, user_code)
        self.steps, self._reusable = steps, reusable
        self._idle: Any = None

    def __reduce__(self) -> tuple[type["EnvironmentTask"], tuple[TaskSpec, UserCode, int, bool]]:
        return type(self), (self.spec, self._user_code, self.steps, self._reusable)

    @cached_property
    def _scaling(self) -> Doubles:
        return self.spec.interface.scaling()

    def prepare(self) -> None:
        self._idle = self._idle or make_environment(self._user_code, self.spec.name)
        _ = self.ends

    def release(self) -> None:
        if self._idle:
            self._idle.close()
        self._idle = None
        super().release()

    def play(self, network: Network, seed: int, trials: Trials, k: int, measures: Columns) -> float:
        self.prepare()
        environment, self._idle = self._idle, None  # An exception may leave it in any state.
        observation, _ = environment.reset(seed=episode_seed(seed))
        step, act, survey = environment.step, network.act, trials.order("survey")[k]
        total, seen, work = 0.0, [], measures["work"]
        for taken in range(self.steps):
            if survey and taken in _SURVEYED:
                seen.append(np.array(flatten(network.interface.observation, observation), float))
            observation, reward, terminated, truncated, _ = step(act(observation))
            total += float(reward)
            if terminated or truncated:
                break
        work[k] = taken + 1
        for place, power in enumerate(self._power(seen) if survey else ()):
            measures[f"power {place}"][k] = power
        if self._reusable:
            self._idle = environment
        else:
            environment.close()
        return total

    def _power(self, seen: list[Doubles]) -> Doubles:
        center, scale, _ = self._scaling[: self.spec.inputs].T
        inputs = np.nan_to_num((np.array(seen) - center) * scale).clip(-_LOUDEST, _LOUDEST)
        power: Doubles = (inputs * inputs).cumsum(axis=0)[-1] / len(seen)  # In one order.
        return power


def episode_seed(seed: int) -> int:
    """Many environments take only 31 bits. This modulus is prime, so every bit counts."""
    return seed % (2**31 - 1)


@dataclass
class Specified:
    """Makes the environment of an `EnvSpec`."""

    spec: Any

    def __call__(self, **options: Any) -> Any:
        import gymnasium

        return gymnasium.make(self.spec, **options)


def make_environment(user_code: UserCode, name: str) -> Any:
    with user_code.seeder.seeded():
        try:
            return user_code.open()[0]()
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"Making the environment {name} raised {one_line(error)}.") from error
