"""What to try next when a released network grows. Every move is made on its young part."""

import math

from numpy.random import Generator

from skerry_common.genome.ageing import plasticity
from skerry_common.genome.genomes import MAX_LINKS, MAX_NEURONS, Genomes
from skerry_common.orders import Recipe
from skerry_server.algorithms.aggregation import aggregated, with_young_neurons
from skerry_server.algorithms.lamarckian.planning import OPENINGS
from skerry_server.algorithms.lamarckian.plans import Budget, Member, Plan, between, varied


class GrowthPlanner:
    """Makes one plan, in the place of a `Planner`."""

    def __init__(self, rng: Generator, budget: Budget, base: Genomes) -> None:
        self._rng, self._budget, self._base = rng, budget, base
        self._ageing = budget.spec.examples.ageing

    def newcomer(self) -> Plan:
        rng, base = self._rng, self._base
        width = int(between(rng, 8, 64))
        unpruned = min(2 * self._budget.links - len(base.links), MAX_LINKS)
        genome = aggregated(rng, base, width, self._ageing, unpruned)
        recipe = varied(rng, OPENINGS[rng.integers(len(OPENINGS))][-1]._replace(rate=0.01))
        steps = between(rng, 15, 60) * self._budget.spec.examples.tiles
        return self._pruning(genome, recipe, steps, between(rng, 0.4, 1.5))

    def child(self, parent: Member) -> Plan:
        rng, genome = self._rng, parent.genome
        move, share = rng.random(), 1.0
        if move < 0.3:
            share = between(rng, 0.4, 0.85)
        elif move < 0.7:
            young = (genome.neurons["age"][genome.inputs : -genome.outputs] == 0).sum()
            count = math.ceil((young + 8) * between(rng, 0.1, 0.6))
            larger = with_young_neurons(rng, genome, count, self._ageing, deeper=move < 0.4)
            if len(larger.links) <= MAX_LINKS and len(larger.neurons) <= MAX_NEURONS:
                genome, share = larger, between(rng, 0.7, 1)
        recipe = varied(rng, parent.recipe)
        return self._pruning(genome, recipe, parent.last.steps * between(rng, 0.5, 4), share)

    def _pruning(self, genome: Genomes, recipe: Recipe, steps: float, share: float) -> Plan:
        """Keep that share of the links, where each is at stake only by its plasticity."""
        at_stake = math.fsum(plasticity(genome.links["age"], self._ageing).tolist())
        keep = len(genome.links) - int((1 - share) * at_stake)
        return self._budget.plan(genome, recipe, steps, keep)
