"""What to try next: a network, how to train it, for how long, and down to what size."""

import math

import numpy as np
from msgspec import Struct
from numpy.random import Generator

from skerry_common.genome.genomes import MAX_LINKS, MAX_NEURONS, Function, Genomes, Operator
from skerry_common.task import Brief
from skerry_common.training import Recipe, recipe_of, step_work, with_recipe
from skerry_server.search.school.reshaping import (
    credited,
    layered,
    merged,
    with_more_links,
    with_more_neurons,
)

_FUNCTIONS = Function.SWISH, Function.SWISH, Function.RELU, Function.RELU, Function.TANH
_LOWEST, _HIGHEST = Recipe(5e-4, 1e-3, 1e-4, 0), Recipe(0.05, 1.0, 3.0, 1)
_FEWEST_STEPS, _MOST_EPOCHS = 200, 4000


class Course(Struct):
    """A child's whole training. It is given in slices, so that no trial takes long."""

    genome: Genomes
    steps: int
    keep: int  # Links at the end.
    done: int = 0


class Graduate(Struct):
    genome: Genomes
    fitness: float
    steps: int  # Of its last course.

    @property
    def links(self) -> int:
        return len(self.genome.links)


class Planner:
    """Plans one course, of no more work than `allowance`."""

    def __init__(self, rng: Generator, brief: Brief, max_links: int, allowance: float) -> None:
        self._rng, self._brief = rng, brief
        self._max_links, self._allowance = max_links, allowance

    def newcomer(self) -> Course:
        """A layered network, drawn at random with its recipe."""
        rng = self._rng
        depth = int(rng.choice([0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4]))
        recipe = Recipe(
            self._between(0.002, 0.03),
            self._between(0.003, 0.3),
            self._between(0.001, 0.3),
            float(rng.choice([0, 0.5, 1])),
        )
        function = Function(rng.choice(_FUNCTIONS))
        genome = self._layers(depth, self._between(8, 128), function, recipe)
        return self._course(genome, self._between(20, 200) * self._brief.facts["tiles"])

    def child(self, parent: Graduate, mate: Graduate) -> Course:
        rng, genome, links = self._rng, parent.genome, parent.links
        hidden = genome.neurons[genome.inputs : -genome.outputs]
        function = Function(rng.choice(hidden["function"] if len(hidden) else _FUNCTIONS))
        recipe = self._varied(recipe_of(genome))
        # What an earlier release has learned is built upon, never replaced or diluted.
        aged = genome.links["age"].any() or mate.genome.links["age"].any()
        move = rng.choice(list(_MOVES), p=_shares(bool(aged)))
        keep = links
        if move == "restart":
            depth = len(np.unique(hidden["x"]))
            width = len(hidden) / max(depth, 1) * self._between(0.7, 2)
            depth = int(np.clip(depth + rng.choice([-1, 0, 0, 1]), 1, 5))
            if rng.random() < 0.3:
                function = Function(rng.choice(_FUNCTIONS))
            genome = self._layers(depth, max(width, 4), function, recipe)
            keep = int(links * self._between(0.7, 2))
        elif move == "prune":
            keep = int(links * self._between(0.35, 0.85))
        elif move == "rewire":
            genome = with_more_links(rng, genome, links // 2 + 4, self._brief.memory)
        elif move == "grow":
            count = math.ceil((len(hidden) + 2) * self._between(0.1, 0.6))
            genome = with_more_neurons(rng, genome, count, function)
            keep = int(links * self._between(1, 1.6)) + 4
        elif move == "merge":
            genome = merged(genome, mate.genome)
            keep = int(links * self._between(0.8, 1.6))
        if len(genome.links) > MAX_LINKS or len(genome.neurons) > MAX_NEURONS:
            genome = parent.genome
        genome = credited(with_recipe(genome, recipe), Operator.TUNE)
        return self._course(genome, parent.steps * self._between(0.5, 4), keep)

    def _layers(self, depth: int, width: float, function: Function, recipe: Recipe) -> Genomes:
        """As wide as asked, if the allowance can train that."""
        brief = self._brief
        steps = min(max(10 * brief.facts["tiles"], _FEWEST_STEPS), 3000)
        affordable = self._allowance / steps * brief.facts["tiles"] / brief.facts["frames"]
        most = min(affordable, 8 * self._max_links + 200)
        while width > 2 and width * (brief.inputs + brief.outputs + (depth - 1) * width) > most:
            width *= 0.9
        if brief.inputs * brief.outputs > MAX_LINKS:
            depth = max(depth, 1)
        return with_recipe(layered(self._rng, brief, [int(width)] * depth, function), recipe)

    def _course(self, genome: Genomes, steps: float, keep: int = MAX_LINKS) -> Course:
        keep = max(1, min(keep, self._max_links, len(genome.links)))
        if keep < len(genome.links):
            genome = credited(genome, Operator.PRUNE)
        affordable = self._allowance / step_work(self._brief, genome)
        steps = min(steps, affordable, _MOST_EPOCHS * self._brief.facts["tiles"])
        return Course(genome, int(max(steps, min(_FEWEST_STEPS, affordable), 1)), keep)

    def _varied(self, recipe: Recipe) -> Recipe:
        rng = self._rng
        values = np.array(recipe)
        for k in np.flatnonzero(rng.random(3) < 0.5):
            values[k] *= self._between(1 / 2.5, 2.5)
        if rng.random() < 0.2:
            values[3] = rng.choice([0, 0.5, 1])
        return Recipe(*values.clip(_LOWEST, _HIGHEST))

    def _between(self, low: float, high: float) -> float:
        """Log-uniform. Rounding to single precision hides the last bit, where libraries differ."""
        return float(np.float32(low * (high / low) ** self._rng.random()))


_MOVES = {"restart": 3, "retrain": 1, "prune": 2, "rewire": 1, "grow": 2, "merge": 1}


def _shares(aged: bool) -> list[float]:
    odds = [0 if aged and move in ("restart", "merge") else n for move, n in _MOVES.items()]
    return [n / sum(odds) for n in odds]
