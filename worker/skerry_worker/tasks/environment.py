"""A task that is episodes of a Gymnasium environment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skerry_common.aims import SCORE_KEY
from skerry_common.errors import UserError
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import entry_point
from skerry_common.kernels.random import derive
from skerry_common.measures import Measures
from skerry_common.network.network import Network
from skerry_common.network.spaces import flatten, to_action
from skerry_common.network.stepping import VALUE
from skerry_common.orders import SCORE, Imitate, Learn, Order
from skerry_common.task import TaskSpec
from skerry_common.trials import Scored
from skerry_worker.reinforcement.acting import Actor, act
from skerry_worker.reinforcement.experience import CUT, TERMINAL, Played, blank, finished
from skerry_worker.reinforcement.slices import trained
from skerry_worker.tasks.code import UserCode
from skerry_worker.tasks.failures import one_line
from skerry_worker.tasks.python import MisuseError, PythonTask
from skerry_worker.tasks.returns import Returns


class EnvironmentTask(PythonTask):
    """Its code is a function that makes the environment. A plain trial is one episode, reset with
    the trial's seed."""

    def __init__(
        self, spec: TaskSpec, user_code: UserCode, reusable: bool, measured: tuple[str, ...] = ()
    ) -> None:
        """An environment that keeps something through `reset` is made anew for each episode.
        `measured` names the keys of its last `info` that are measures."""
        super().__init__(spec, user_code)
        self._reusable, self._measured = reusable, measured
        self._idle: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spec, self._user_code, self._reusable, self._measured)

    def prepare(self) -> None:
        self._idle = self._idle or make_environment(self._user_code, self.spec.name)
        _ = self.ends

    def release(self) -> None:
        if self._idle:
            self._idle.close()
        self._idle = None
        super().release()

    def play(self, network: Network, seed: int, order: Order) -> Scored:
        if isinstance(order, Learn | Imitate):

            def score(genome: Genomes) -> Scored:
                self._user_code.seeder.seed(seed)
                return self.play(Network(genome, self.spec.interface), seed, SCORE)

            return trained(self.spec, network.genome, seed, order, self._explore, score)
        with self._environment() as environment:
            observation, _ = environment.reset(seed=episode_seed(seed))
            step, act, total, taken, over = environment.step, network.act, 0.0, 0, False
            while not over:
                observation, reward, terminated, truncated, info = step(act(observation))
                total, taken = total + float(reward), taken + 1
                over = terminated or truncated or taken == self.spec.horizon
        if not self._measured:
            return self.scored(total, Measures(steps=taken))
        for key in [key for key in self._measured if key not in info]:
            raise MisuseError(
                f"The last info of {self.spec.name} has no {key!r} to measure. It has "
                f"{', '.join(map(repr, info))[:200] or 'no keys'}."
            )
        values = {SCORE_KEY: total} | {key: info[key] for key in self._measured}
        scored = Returns(self.spec.name, self.spec).one(values)
        scored.measures.steps = taken
        return scored

    def drawing(self, mode: str) -> Any:
        """A new environment that renders in that mode."""
        import gymnasium

        make = self._user_code.open()[0]
        environment = make_environment(self._user_code, self.spec.name)
        modes = environment.metadata.get("render_modes", [])
        if mode == "human" and mode not in modes and "rgb_array" in modes:
            environment.close()
            return gymnasium.wrappers.HumanRendering(self.drawing("rgb_array"))
        if mode not in modes:
            raise UserError(
                f"{self.spec.name} cannot draw itself. Give it a render method, and put "
                f'"rgb_array" in its metadata["render_modes"].'
            )
        try:
            drawing = make(render_mode=mode)
        except TypeError:  # Most environments read the mode only when they render.
            environment.unwrapped.render_mode = mode
            return environment
        environment.close()
        return drawing

    @contextmanager
    def _environment(self) -> Iterator[Any]:
        self.prepare()
        environment, self._idle = self._idle, None  # An exception may leave it in any state.
        yield environment
        if self._reusable:
            self._idle = environment
        else:
            environment.close()

    def _explore(self, genome: Genomes, actor: Actor, steps: int, most: int, seed: int) -> Played:
        interface, into = self.spec.interface, blank(genome, 2 * most + 1)
        leaves, space, rewards = interface.observation, interface.action, into.rewards
        inputs, outputs = np.split(actor.ends[VALUE], [genome.inputs])
        think, row, taken, whole, total = entry_point(act, actor, into, 0), 0, 0, [], 0.0
        while taken < steps and row + 2 < len(rewards):
            with self._environment() as environment:
                observation, _ = environment.reset(seed=episode_seed(derive(seed, row)))
                actor.tape[:] = 0
                step, first, terminated, truncated = environment.step, row, False, False
                last = min(row + (self.spec.horizon or most), row + most - taken, len(rewards) - 1)
                while True:
                    inputs[:] = flatten(leaves, observation)
                    think(actor, into, row)
                    if terminated or truncated or row == last:
                        break
                    observation, rewards[row], terminated, truncated, _ = step(
                        to_action(space, outputs)
                    )
                    row += 1
            into.kinds[row], total = (
                TERMINAL if terminated else CUT,
                sum(rewards[first:row].tolist()),
            )
            if terminated or truncated or row - first == self.spec.horizon:
                whole.append(total)
            taken, row = taken + row - first, row + 1
        return Played(finished(into.first(row)), whole or [total], taken)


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

    def vector(self, count: int, steps: int) -> Any:
        import gymnasium

        spec = replace(self.spec, max_episode_steps=steps)
        return gymnasium.make_vec(spec, count, "vector_entry_point")


def make_environment(user_code: UserCode, name: str) -> Any:
    with user_code.seeder.seeded():
        try:
            return user_code.open()[0]()
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"Making the environment {name} raised {one_line(error)}.") from error
