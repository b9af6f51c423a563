"""One attempt of the cma's: a structure, the Gaussian over its weights, and how it fares."""

import math

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import Genomes
from skerry_server.algorithms.cma.gaussian import Gaussian, gaussian
from skerry_server.algorithms.cma.scouting import Scout
from skerry_server.algorithms.cma.shapes import Shape

_WORTHWHILE = 0.05  # The least gain that counts, as a share of the way come or the way left.
_PATIENCE, _PER_WEIGHT, _MOST_PATIENCE = 8, 0.3, 40  # Broods without such a gain.
_MEMORY = 8  # Broods in the running mean.
_WIDENING = 1.5
_NOISY_CHOSEN = 0.25  # The share of a brood that the mean moves to, under noise.
# Where only the weights' ratios matter, a growing mean shrinks the steps in effect, and under noise
# the search would settle too soon. So the mean decays, ever less after the first broods.
_DECAY, _YOUTH = 0.13, 25


class Lineage(Struct):
    shape: Shape
    gaussian: Gaussian
    steady: Doubles  # A running mean of the Gaussian's mean.
    built_on_best: bool
    scale_free: bool  # Whether only the ratios of its weights matter.
    scout: Scout | None = None
    broods: int = 0
    floor: float = -math.inf  # A typical fitness at its start.
    level: float = -math.inf  # Its best fitness, or under noise a running mean.
    mark: float = -math.inf  # The level at the last worthwhile gain.
    median_mark: float = -math.inf  # The same for a brood's median.
    stale: int = 0  # Broods since either rose.

    def breed(self, seed: int, count: int) -> Genomes:
        numbers = self.scout.rows if self.scout else self.gaussian.sample(seed, count)
        return self.shape.filled(numbers, self.broods + 1)

    def centre(self) -> Genomes:
        return self.shape.filled(self.steady[None], self.broods)

    def learn(self, fitness: Doubles, noisy: bool, ceiling: float) -> None:
        """A failure is -inf. The ceiling is the best possible fitness, or inf."""
        if self.scout:
            self.scout = self.scout.next(fitness)
            return
        self.broods += 1
        self.stale += 1
        if fitness.min() == fitness.max():  # A plateau: look further afield, and not for long.
            self.gaussian.sigma *= _WIDENING
            self.stale += 1
        else:
            if noisy and self.scale_free:
                self.gaussian.mean *= 1 - _DECAY * min(1, _YOUTH / self.broods)
            self.gaussian.learn(fitness, _NOISY_CHOSEN if noisy else 0.5)
            self.steady = (self.steady + self.gaussian.mean) / 2
        scored = np.sort(fitness[fitness > -np.inf])
        if not len(scored):
            return
        median = float(scored[len(scored) // 2])
        if self.floor == -math.inf:
            self.floor = self.level = median
        if noisy:
            self.level += (math.fsum(scored / len(scored)) - self.level) / min(self.broods, _MEMORY)
        else:
            self.level = max(self.level, float(scored[-1]))
        gain = _WORTHWHILE * max(0, min(self.level - self.floor, ceiling - self.level))
        # Under noise the first levels are means of few episodes, and may be luck.
        if self.level > self.mark + gain or (noisy and self.broods <= _MEMORY):
            self.mark, self.stale = self.level, 0
        if not noisy and median > self.median_mark + gain:  # It is still closing in.
            self.median_mark, self.stale = median, 0

    @property
    def stalled(self) -> bool:
        patience = min(_PATIENCE + _PER_WEIGHT * len(self.gaussian.mean), _MOST_PATIENCE)
        return self.stale > patience or self.gaussian.collapsed


def begun(
    shape: Shape, scale: float, built_on_best: bool = False, scale_free: bool = False
) -> Lineage:
    """At the shape's own weights, with steps of `scale` times its spread."""
    search = gaussian(shape.numbers(), scale * shape.spread())
    return Lineage(shape, search, shape.numbers(), built_on_best, scale_free)
