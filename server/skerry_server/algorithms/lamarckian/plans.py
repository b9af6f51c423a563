"""A child's plan of training, and what every planner of one draws on."""

import math
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.random import Generator

from skerry_common.building import credited
from skerry_common.genome.genomes import MAX_LINKS, Genomes, Operator
from skerry_common.orders import Recipe, Train
from skerry_common.task import TaskSpec
from skerry_common.training import SLICE_WORK

_LOWEST, _HIGHEST = Recipe(3e-3, 1e-3, 1e-3, 0, 1e-3), Recipe(0.05, 1, 3, 1, 1)
_MOST_EPOCHS = 3000
WIDE = 100  # Of more columns than this, a child may keep only about the root of their number.


class Plan(Struct, tag="plan"):
    """It is given in slices, so that no trial takes long. One of no steps is only scored."""

    genome: Genomes
    order: Train  # For the whole of it.
    done: int = 0  # Steps.
    family: int = 0  # Networks that descend from one set of random weights share it.

    def next_slice(self, spec: TaskSpec) -> Train:
        if not (left := int(self.order.steps) - self.done):
            return self.order
        slices = math.ceil(left * spec.examples.step_work(self.genome) / SLICE_WORK)
        steps, begin = max(1, left // slices), self.done / self.order.steps
        self.done += steps
        return replace(self.order, steps=steps, begin=begin, end=self.done / self.order.steps)


class Member(Struct):
    genome: Genomes
    fitness: float
    last: Train  # The order of its last plan.
    family: int = 0

    @property
    def recipe(self) -> Recipe:
        return self.last.recipe or Recipe()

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
        affordable = self.work / self.spec.examples.step_work(genome)
        return min(affordable, _MOST_EPOCHS * self.spec.examples.tiles)

    def plan(self, genome: Genomes, recipe: Recipe, steps: float, keep: float = MAX_LINKS) -> Plan:
        """As near to those steps, and to keeping that many links, as can be afforded."""
        keep = max(1, min(int(keep), self.links, len(genome.links)))
        if keep < len(genome.links):
            genome = credited(genome, Operator.PRUNE)
        steps = min(max(steps, self.fewest_steps), self.most_steps(genome))
        return Plan(genome, Train(math.ceil(steps), recipe, keep=keep))


def between(rng: Generator, low: float, high: float) -> float:
    """Log-uniform. Rounding to single precision hides the last bit, where libraries differ."""
    return float(np.float32(low * (high / low) ** rng.random()))


def varied(rng: Generator, recipe: Recipe) -> Recipe:
    values = np.array(recipe)
    for k in np.flatnonzero(rng.random(len(values)) < 0.5):
        values[k] *= between(rng, 1 / 2.5, 2.5)
    sparsity = float(rng.choice([0, 0.5, 1])) if rng.random() < 0.2 else recipe.sparsity
    return Recipe(*values.clip(_LOWEST, _HIGHEST).tolist())._replace(sparsity=sparsity)
