"""One attempt of the tuner's: a structure, the Gaussian over its weights, and how it fares."""

import math

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import Genomes
from skerry_server.search.gaussian import Gaussian
from skerry_server.search.scouting import Scout
from skerry_server.search.shapes import Shape

WORTHWHILE = 0.01  # The least gain that counts, as a share of the way come or the way left.
PATIENCE = 8
PATIENCE_N = 1.0
NOISY_PATIENCE = 1.5
WIDEN = 1.5


class Lineage(Struct):
    shape: Shape
    gaussian: Gaussian
    built_on_best: bool
    scout: Scout | None = None
    broods: int = 0
    floor: float = -math.inf  # A typical fitness at its start.
    level: float = -math.inf  # Its best fitness, or under noise a running mean.
    mark: float = -math.inf  # The level at the last worthwhile gain,
    stale: int = 0  # and the broods since.

    def breed(self, seed: int, count: int) -> Genomes:
        numbers = self.scout.rows if self.scout else self.gaussian.sample(seed, count)
        return self.shape.filled(numbers, self.broods + 1)

    def centre(self) -> Genomes:
        return self.shape.filled(self.gaussian.mean[None], self.broods)

    def learn(self, fitness: Doubles, noisy: bool, ceiling: float) -> None:
        """A failure is -inf. The ceiling is the best possible fitness, or inf."""
        if self.scout:
            if (start := self.scout.learn(fitness)) is not None:
                self.gaussian.mean, self.scout = start, None
            return
        self.broods += 1
        self.stale += 1
        if fitness.min() == fitness.max():  # A plateau: look further afield, and not for long.
            self.gaussian.sigma *= WIDEN
            self.stale += 1
        else:
            self.gaussian.learn(fitness)
        scored = np.sort(fitness[fitness > -np.inf])
        if not len(scored):
            return
        if self.floor == -math.inf:
            self.floor = self.level = float(scored[len(scored) // 2])
        if noisy:
            self.level += (math.fsum(scored / len(scored)) - self.level) / min(self.broods, 8)
        else:
            self.level = max(self.level, float(scored[-1]))
        stake = min(self.level - self.floor, ceiling - self.level)
        # Under noise the first levels are means of few episodes, and may be luck.
        if self.level > self.mark + WORTHWHILE * max(stake, 0) or (noisy and self.broods <= 8):
            self.mark, self.stale = self.level, 0

    def stalled(self, noisy: bool) -> bool:
        patience = PATIENCE + PATIENCE_N * min(len(self.gaussian.mean), 100)
        return self.stale > patience * (NOISY_PATIENCE if noisy else 1) or self.gaussian.collapsed
