"""A task that is episodes of a Gymnasium environment."""

from dataclasses import dataclass
from typing import Any

from skerry_common.errors import UserError
from skerry_common.measures import Measures
from skerry_common.network.network import Network
from skerry_common.orders import Order
from skerry_common.task import TaskSpec
from skerry_common.trials import Scored
from skerry_worker.tasks.code import UserCode
from skerry_worker.tasks.failures import one_line
from skerry_worker.tasks.python import PythonTask


class EnvironmentTask(PythonTask):
    """Its code is a function that makes the environment. A trial is one episode, reset with the
    trial's seed."""

    def __init__(self, spec: TaskSpec, user_code: UserCode, reusable: bool) -> None:
        """An environment that keeps something through `reset` is made anew for each episode."""
        super().__init__(spec, user_code)
        self._reusable = reusable
        self._idle: Any = None

    def __reduce__(self) -> tuple[type["EnvironmentTask"], tuple[TaskSpec, UserCode, bool]]:
        return type(self), (self.spec, self._user_code, self._reusable)

    def prepare(self) -> None:
        self._idle = self._idle or make_environment(self._user_code, self.spec.name)
        _ = self.ends

    def release(self) -> None:
        if self._idle:
            self._idle.close()
        self._idle = None
        super().release()

    def play(self, network: Network, seed: int, order: Order) -> Scored:
        self.prepare()
        environment, self._idle = self._idle, None  # An exception may leave it in any state.
        observation, _ = environment.reset(seed=episode_seed(seed))
        step, act, total, taken, over = environment.step, network.act, 0.0, 0, False
        while not over:
            observation, reward, terminated, truncated, _ = step(act(observation))
            total, taken = total + float(reward), taken + 1
            over = terminated or truncated or taken == self.spec.horizon
        if self._reusable:
            self._idle = environment
        else:
            environment.close()
        return self.scored(total, Measures(steps=taken))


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
