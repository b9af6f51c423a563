"""A network for a user's game, that acts with noise and notes its steps, so that it can learn."""

import numpy as np
from numpy.typing import ArrayLike

from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import Interface
from skerry_common.kernels.compiling import entry_point
from skerry_common.network.network import Network
from skerry_common.network.stepping import VALUE
from skerry_worker.reinforcement.acting import Actor, act
from skerry_worker.reinforcement.experience import TERMINAL, Experience, blank, finished


class Pupil(Network):
    def __init__(self, genome: Genomes, interface: Interface, actor: Actor, rows: int) -> None:
        super().__init__(genome, interface)
        self._actor, self._into = actor, blank(genome, rows)
        self._seen: Doubles = actor.ends[VALUE, : genome.inputs]
        self._done: Doubles = actor.ends[VALUE, genome.inputs :]
        self._think = entry_point(act, actor, self._into, 0)
        self._last = len(self._into.kinds) - 1
        self.rows = self._row = 0  # Those of whole games, and of this one too.

    def reset(self) -> None:
        self._actor.tape[:] = 0

    def step(self, observation: ArrayLike) -> Doubles:
        if np.shape(observation) != self._seen.shape:
            return super().step(observation)  # Which says what is wrong.
        self._seen[:] = observation
        self._think(self._actor, self._into, self._row)
        self._row += self._row < self._last
        return self._done.copy()

    def finish(self, reward: float | None) -> None:
        """A game without a reward is forgotten. One that did not fit is credited to its start."""
        if reward is not None and self._row > self.rows:
            self._into.rewards[self._row - 1], self._into.kinds[self._row] = reward, TERMINAL
            self.rows = self._row + 1
        self._row = min(self.rows, self._last)

    @property
    def full(self) -> bool:
        return self.rows >= self._last

    def experience(self) -> Experience:
        return finished(self._into.first(self.rows))
