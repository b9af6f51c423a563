"""A child's plan of training, and what every planner of one draws on."""

import math
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.random import Generator

from skerry_common.genome.genomes import MAX_LINKS, Genomes, Operator
from skerry_common.task import TaskSpec
from skerry_common.training import Recipe, step_work
from skerry_server.algorithms.reshaping import credited

_LOWEST, _HIGHEST = Recipe(3e-3, 1e-3, 1e-3, 0, 1e-3), Recipe(0.05, 1, 3, 1, 1)
_MOST_EPOCHS = 3000


class Plan(Struct):
    """It is given in slices, so that no trial takes long. One of no steps is only scored."""

    genome: Genomes
    steps: int
    keep: int  # Links at the end.
    done: int = 0
    family: int = 0  # Networks that descend from one set of random weights share it.


class Member(Struct):
    genome: Genomes
    fitness: float
    steps: int  # Of its last plan.
    family: int = 0

    @property
    def links(self) -> int:
        return len(self.genome.links)


@dataclass(frozen=True)
class Budget:
    """What one plan may take."""

    spec: TaskSpec
    links: int  # At its end.
    work: float
    fewest_steps: int = 200

    def most_steps(self, genome: Genomes) -> float:
        affordable = self.work / step_work(self.spec, genome)
        return min(affordable, _MOST_EPOCHS * self.spec.facts["tiles"])

    def plan(self, genome: Genomes, steps: float, keep: float = MAX_LINKS) -> Plan:
        """As near to those steps, and to keeping that many links, as can be afforded."""
        keep = max(1, min(int(keep), self.links, len(genome.links)))
        if keep < len(genome.links):
            genome = credited(genome, Operator.PRUNE)
        steps = min(max(steps, self.fewest_steps), self.most_steps(genome))
        return Plan(genome, math.ceil(steps), keep)


def between(rng: Generator, low: float, high: float) -> float:
    """Log-uniform. Rounding to single precision hides the last bit, where libraries differ."""
    return float(np.float32(low * (high / low) ** rng.random()))


def varied(rng: Generator, recipe: Recipe) -> Recipe:
    values = np.array(recipe)
    for k in np.flatnonzero(rng.random(len(values)) < 0.5):
        values[k] *= between(rng, 1 / 2.5, 2.5)
    sparsity = float(rng.choice([0, 0.5, 1])) if rng.random() < 0.2 else recipe.sparsity
    return Recipe(*values.clip(_LOWEST, _HIGHEST))._replace(sparsity=sparsity)
