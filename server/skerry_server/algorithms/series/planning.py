"""Which forecaster to try next: a linear model on taps, and hidden neurons for what it misses."""

import math

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from skerry_common.building import credited, rebuilt
from skerry_common.filters import bank_of, forecast_inputs, front_of, repeating
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.orders import Recipe, Train
from skerry_server.algorithms.lamarckian.plans import Budget, Member, Plan, between, varied
from skerry_server.algorithms.reshaping import with_more_links, with_more_neurons
from skerry_server.algorithms.series.taps import (
    Tap,
    TapChooser,
    is_linear,
    linear_part,
    taps_of,
    with_layers,
    with_taps,
)

_FUNCTIONS = Function.SWISH, Function.SWISH, Function.TANH, Function.RELU
_MOVES = ["restart"] * 5 + ["retrain", "prune", "rewire", "grow"]
_MOST_LINEAR_LINKS, _MOST_HIDDEN_TAPS = 400, 64  # For each output.
_BARE_STARTS, _BARE_RESTARTS = 0.25, 0.15  # The shares that drop the linear model.


class ForecastPlanner:
    """Makes one plan."""

    def __init__(self, rng: Generator, budget: Budget) -> None:
        self._rng, self._budget, self._spec = rng, budget, budget.spec
        self._bank = bank_of(self._spec.interface, self._spec.examples.history)

    def linear(self, start: Genomes, parent: Member | None) -> Plan:
        """New taps on `start`, or if that is a parent's, a block of them more or less."""
        rng, bank = self._rng, self._bank
        genome = linear_part(bank.opened(start))
        links = genome.links
        others = links[(links["source"] >= bank.inputs) | (links["delay"] > 0)]
        if parent and len(others) and rng.random() < 0.4:
            cut = others[rng.integers(len(others))]
            gone = (links["source"] == cut["source"]) & (links["delay"] >= cut["delay"])
            fewer = rebuilt(genome, genome.neurons, links[~gone])
            return self._solving(credited(fewer, Operator.REMOVE_LINK), parent)
        most = self._budget.links - (len(bank.closed(genome).links) - len(links))
        room = min(max(most // 2, min(most, 20)), _MOST_LINEAR_LINKS * genome.outputs) - len(links)
        seed, pick, every = int(rng.integers(2**31)), rng.random(), []
        for output in range(genome.outputs):
            blocks = TapChooser(seed, self._spec, bank, output).blocks()
            share, taps = room // genome.outputs, []
            for block in [blocks[int(pick * len(blocks))]] if parent else sorted(blocks, key=len):
                share -= 3 * len({source for source, _ in block if source >= bank.inputs})
                taps += block[: max(share, 0)]
                share -= len(block)
            every.append(taps)
        return self._solving(credited(with_taps(genome, every), Operator.ADD_LINK), parent)

    def nonlinear(self, base: Member) -> Plan:
        """Random layers and a random recipe on a linear model."""
        rng, genome = self._rng, linear_part(self._bank.opened(base.genome))
        taps = taps_of(genome.links) if rng.random() < 0.35 else self._new_taps()
        genome = self._or_last_value(genome, _BARE_STARTS)
        strength = between(rng, 0.003, 2)
        recipe = Recipe(
            between(rng, 0.003, 0.02),
            strength * between(rng, 0.05, 0.4),
            math.sqrt(strength) * between(rng, 0.03, 1),
            float(rng.choice([0, 0.5, 1])),
            jitter=0.0,
        )
        widths = [int(between(rng, 2, 32))] * int(rng.choice([1, 1, 2]))
        function = _FUNCTIONS[rng.integers(len(_FUNCTIONS))]
        genome = self._with_layers(genome, taps, widths, function, rng.random() < 0.2)
        steps = between(rng, 10, 200) * self._spec.examples.tiles
        return self._training(genome, recipe, steps, between(rng, 0.2, 2) * len(genome.links))

    def offspring(self, parent: Member, base: Member) -> Plan:
        """`base` is a good linear model."""
        rng, bank = self._rng, self._bank
        genome, move = bank.opened(parent.genome), rng.choice(_MOVES)
        hidden = genome.neurons[genome.inputs : -genome.outputs]
        if not len(hidden):
            return self.nonlinear(parent)
        function = Function(int(rng.choice(hidden["function"])))
        learned = genome.links[~is_linear(genome)]
        keep = float(len(learned))
        if move == "restart":
            taps = taps_of(learned[learned["source"] < genome.inputs])
            if rng.random() < 0.3 or not taps:
                taps = sorted({*taps, *self._new_taps()})
            widths = np.unique(hidden["x"], return_counts=True)[1]
            depth = (4 * widths > widths.max()).sum() + rng.choice([-1, 0, 0, 0, 1])
            width = math.ceil(widths.max() * between(rng, 0.4, 1.6))
            recurs = bool(learned["delay"][learned["source"] >= genome.inputs].any())
            start = linear_part(bank.opened((base if rng.random() < 0.3 else parent).genome))
            start = self._or_last_value(start, _BARE_RESTARTS)
            layers = [width] * int(np.clip(depth, 1, 3))
            genome = self._with_layers(
                start, taps, layers, function, recurs != (rng.random() < 0.15)
            )
            keep *= between(rng, 0.4, 2)
        elif move == "prune":
            keep *= between(rng, 0.35, 0.85)
        elif move == "rewire":
            wider = with_more_links(rng, genome, len(learned) // 2 + 4, rng.random() < 0.3)
            onward = wider.links["source"] < len(wider.neurons) - wider.outputs
            inner = wider.links[onward & ~is_linear(wider)]
            genome = rebuilt(wider, wider.neurons, genome.links, inner)
        elif move == "grow":
            count = math.ceil((len(hidden) + 2) * between(rng, 0.1, 0.6))
            function = Function.MEMORY if rng.random() < 0.25 else function
            genome = with_more_neurons(rng, genome, count, function)
            keep = keep * between(rng, 1, 1.6) + 4
        recipe = varied(rng, parent.recipe)
        plan = self._training(genome, recipe, parent.last.steps * between(rng, 0.4, 4), keep)
        if move != "restart":
            plan.order = replace(plan.order, trainings=parent.last.trainings + 1)
        plan.family = parent.family
        return plan

    def _or_last_value(self, linear: Genomes, chance: float) -> Genomes:
        """Where a series is far from linear, hidden neurons do best on the last value alone. On a
        long linear model they must also undo what it makes of taps that they cannot see."""
        bare = self._rng.random() < chance and not self._bank.sizes
        return self._bank.opened(repeating(self._spec)) if bare else linear

    def _new_taps(self) -> list[Tap]:
        """Those of a few outputs."""
        seed, outputs = int(self._rng.integers(2**31)), self._rng.permutation(self._spec.outputs)
        choosers = [TapChooser(seed, self._spec, self._bank, k) for k in outputs[:8].tolist()]
        return sorted({tap for each in choosers for block in each.blocks() for tap in block})

    def _with_layers(
        self, genome: Genomes, taps: list[Tap], widths: list[int], function: Function, memory: bool
    ) -> Genomes:
        rng, bank, taps = self._rng, self._bank, taps or self._new_taps()
        targets = len({*forecast_inputs(self._spec.interface)})
        if bank.sizes:  # A level is far larger than the changes that matter.
            sizes = {(source, 0) for source in bank.sizes.values()}
            taps = sorted({tap for tap in taps if tap[0] >= bank.inputs} | sizes)
        most = _MOST_HIDDEN_TAPS * targets + 3 * (genome.outputs - targets)
        taps = sorted(taps, key=lambda tap: (tap[1] + 2) * rng.random())[:most]
        budget = self._budget
        affordable = min(4 * budget.links + 100, budget.work / budget.fewest_steps)
        while (
            widths[0] > 2
            and widths[0] * (len(taps) + sum(widths[1:]) + genome.outputs - 1) > affordable
        ):
            widths = [widths[0] * 4 // 5] * len(widths)
        spec = replace(self._spec, memory=memory)
        return credited(with_layers(rng, spec, genome, taps, widths, function), Operator.ADD_NEURON)

    def _solving(self, opened: Genomes, parent: Member | None) -> Plan:
        family = parent.family if parent else 0
        return Plan(
            self._bank.closed(opened), Train(1, Recipe(), keep=self._budget.links), family=family
        )

    def _training(self, opened: Genomes, recipe: Recipe, steps: float, learned: float) -> Plan:
        """`learned` is how many links to keep besides the filters and the linear part."""
        genome = credited(self._bank.closed(opened), Operator.TUNE)
        fixed = is_linear(opened).sum() + (genome.links["target"] < front_of(genome)).sum()
        plan = self._budget.plan(genome, recipe, steps, int(fixed) + max(learned, 4))
        plan.order = replace(plan.order, trainings=1)
        return plan
