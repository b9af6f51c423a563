"""One attempt of CMA-ES: a structure, the Gaussian over its weights, and how it fares."""

import math

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import Genomes
from skerry_common.genome.weights import with_numbers
from skerry_common.task import TaskSpec
from skerry_server.algorithms.cma.gaussian import Gaussian, gaussian
from skerry_server.algorithms.progress import Progress
from skerry_server.algorithms.shapes import Shape, extended

# Broods without a gain that end an attempt: this many, and more if it is old or has many weights.
_PATIENCE, _BY_WEIGHTS = 8, 3
_BY_AGE = {False: 0.3, True: 0.1}  # Under noise, luck alone would keep an old one going.
_WIDENING = 1.5
_REGROWN = 0.1  # The least step after growing, as a share of the spread.


class Lineage(Struct):
    shape: Shape
    gaussian: Gaussian
    best: Progress
    typical: Progress
    boost: int = 1  # Its broods are this many times the usual size.
    broods: int = 0
    trials: int = 0  # Since it began or last grew.
    stale: int = 0  # Broods since the best or the typical fitness rose.
    before: float = -math.inf  # The mark of its best when it last grew.

    def breed(self, seed: int, count: int) -> Genomes:
        numbers = self.gaussian.sample(seed, count)
        return self.shape.filled(numbers, self.broods + 1)

    def centre(self) -> Genomes:
        return self.shape.filled(self.gaussian.mean[None], self.broods)

    def learn(self, fitness: Doubles, level: float, spec: TaskSpec) -> None:
        """A failure is -inf."""
        self.broods, self.trials = self.broods + 1, self.trials + len(fitness)
        self.stale += 1
        if fitness.min() == fitness.max():  # A plateau: look further afield, and not for long.
            self.gaussian.sigma *= _WIDENING
            self.stale += 1
        else:
            self.gaussian.learn(fitness)
        median = float(np.sort(fitness)[len(fitness) // 2])
        if self.best.gains(level, spec, median) | self.typical.gains(median, spec, median):
            self.stale = 0

    def stalled(self, noisy: bool) -> bool:
        trials = _BY_AGE[noisy] * self.trials + _BY_WEIGHTS * len(self.gaussian.mean)
        patience = _PATIENCE + trials / (2 * len(self.gaussian.noise))
        return self.stale > patience or self.gaussian.collapsed

    def grow(self, spec: TaskSpec, max_links: int, seed: int) -> None:
        old = self.shape
        hidden = 2 + int(old.genome.hidden_counts[0]) // 2
        genome = with_numbers(old.genome, self.gaussian.mean)
        self.shape = Shape(
            extended(genome, hidden, spec.memory, max_links, seed), True, old.scaling
        )
        numbers, places = self.shape.numbers(), old.places_in(self.shape)
        self.gaussian = self.gaussian.widened(numbers, self.shape.spread(), places, _REGROWN)
        self.typical, self.before, self.trials, self.stale = Progress(), self.best.mark, 0, 0


def begun(shape: Shape, scale: float, boost: int = 1) -> Lineage:
    """At the shape's own weights, with steps of `scale` times its spread."""
    search = gaussian(shape.numbers(), shape.spread())
    search.sigma = scale
    return Lineage(shape, search, Progress(), Progress(), boost)
