"""What to try next: a network, how to train it, for how long, and down to what size."""

import math

import numpy as np
from numpy.random import Generator

from skerry_common.building import credited, layered
from skerry_common.functions import Function
from skerry_common.genome.genomes import MAX_LINKS, MAX_NEURONS, Genomes, Operator
from skerry_common.orders import Recipe
from skerry_common.used_columns import column_places, columns_read, with_strongest_columns
from skerry_server.algorithms.lamarckian.plans import WIDE, Budget, Member, Plan, between, varied
from skerry_server.algorithms.reshaping import with_more_neurons

_FUNCTIONS = Function.SWISH, Function.SWISH, Function.RELU, Function.RELU, Function.TANH
# Depth, width, function and recipe: for tables with little noise, with much, with idle columns.
OPENINGS = (
    (2, 80, Function.SWISH, Recipe(0.01, 0.12, 0.05, 0, 0.25)),
    (3, 56, Function.RELU, Recipe(0.006, 0.004, 0.08, 0, 0.01)),
    (2, 32, Function.RELU, Recipe(0.02, 0.1, 0.25, 1, 0.1)),
    (2, 32, Function.RELU, Recipe(0.01, 0.15, 0.6, 0, 0.5)),
    (0, 8, Function.RELU, Recipe(0.02, 0.05, 0.05, 0.5, 0.1)),
    (3, 48, Function.SWISH, Recipe(0.01, 0.03, 0.08, 0.5, 0.05)),
    (1, 64, Function.SWISH, Recipe(0.01, 0.35, 0.2, 0, 0.3)),
    (2, 24, Function.TANH, Recipe(0.015, 0.05, 0.15, 1, 0.05)),
)
MOVES = {"restart": 3, "prune": 2, "grow": 2, "drop": 1}


class Planner:
    """Makes one plan."""

    def __init__(self, rng: Generator, budget: Budget) -> None:
        self._rng, self._budget = rng, budget

    def opening(self, number: int) -> Plan:
        depth, width, function, recipe = OPENINGS[number]
        return self._fresh(self._layers(depth, width, function), recipe)

    def newcomer(self) -> Plan:
        """A layered network, drawn at random near one of the openings."""
        rng = self._rng
        depth, width, function, recipe = OPENINGS[rng.integers(len(OPENINGS))]
        depth = max(1, depth + int(rng.integers(-1, 2)))
        width = round(width * between(rng, 0.4, 1.6))
        recipe = varied(rng, recipe)
        return self._fresh(self._layers(depth, width, function), recipe)

    def _fresh(self, genome: Genomes, recipe: Recipe) -> Plan:
        steps = self._budget.most_steps(genome) * between(self._rng, 0.3, 1)
        return self._budget.plan(genome, recipe, steps)

    def child(self, parent: Member) -> Plan:
        rng, genome, links = self._rng, parent.genome, parent.links
        hidden = genome.neurons[genome.inputs : -genome.outputs]
        function = Function(int(rng.choice(hidden["function"] if len(hidden) else _FUNCTIONS)))
        recipe = varied(rng, parent.recipe)
        # What an earlier release has learned is built upon, never replaced.
        aged = genome.links["age"].any()
        move = rng.choice(list(MOVES), p=_shares(bool(aged)))
        keep = links
        if move == "restart":
            widths = np.unique(hidden["x"], return_counts=True)[1]
            depth = int((4 * widths > widths.max(initial=0)).sum())
            width = len(hidden) / max(depth, 1) * between(rng, 0.7, 2)
            depth = int(np.clip(depth + rng.choice([-1, 0, 0, 1]), 1, 5))
            if rng.random() < 0.3:
                function = _FUNCTIONS[rng.integers(len(_FUNCTIONS))]
            keep = int(links * between(rng, 0.7, 3))
            genome = self._layers(depth, max(width, 4), function, 3 * keep + 500)
        elif move == "prune":
            keep = int(links * between(rng, 0.35, 0.85))
        elif move == "drop":
            places = column_places(self._budget.spec.interface)
            read = int(columns_read(genome, places).sum())
            count = read * between(rng, 1 / math.sqrt(read) if read > WIDE else 0.3, 1)
            genome = with_strongest_columns(genome, places, max(1, int(count)))
        elif move == "grow":
            count = math.ceil((len(hidden) + 2) * between(rng, 0.1, 0.6))
            genome = with_more_neurons(rng, genome, count, function)
            keep = int(links * between(rng, 1, 1.6)) + 4
        if not 0 < len(genome.links) <= MAX_LINKS or len(genome.neurons) > MAX_NEURONS:
            genome = parent.genome
        genome = credited(genome, Operator.TUNE)
        steps = self._budget.most_steps(genome) * between(rng, 0.2, 1)
        plan = self._budget.plan(genome, recipe, steps, keep)
        plan.family = 0 if move == "restart" else parent.family
        return plan

    def _layers(
        self, depth: int, width: float, function: Function, most: float = MAX_LINKS
    ) -> Genomes:
        """As wide as asked, if the allowance can train that."""
        spec = self._budget.spec
        steps = min(max(40 * spec.examples.tiles, 1000), 6000)
        affordable = self._budget.work / steps * spec.examples.tiles / spec.examples.frames
        most = min(most, affordable, 3 * self._budget.links + 500)
        while width > 2 and width * (spec.inputs + spec.outputs + (depth - 1) * width) > most:
            width *= 0.9
        if spec.inputs * spec.outputs > MAX_LINKS:
            depth = max(depth, 1)
        return layered(self._rng, spec, [int(width)] * depth, function)


def _shares(aged: bool) -> list[float]:
    odds = [0 if aged and move in ("restart", "drop") else n for move, n in MOVES.items()]
    return [n / sum(odds) for n in odds]
