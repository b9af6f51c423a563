"""What to try next when a released network grows. Every move is made on its young part."""

import math

from numpy.random import Generator

from skerry_common.genome.ageing import plasticity
from skerry_common.genome.genomes import MAX_LINKS, MAX_NEURONS, Genomes
from skerry_common.training import recipe_of, with_recipe
from skerry_server.search.grafting import grafted, with_young_neurons
from skerry_server.search.school.courses import Budget, Course, Graduate, between, varied


class Grafter:
    """Plans one course, in the place of a `Planner`."""

    def __init__(self, rng: Generator, budget: Budget, stock: Genomes) -> None:
        self._rng, self._budget, self._stock = rng, budget, stock
        self._ageing = budget.brief.facts["ageing"]

    def newcomer(self) -> Course:
        rng, stock = self._rng, self._stock
        width = int(between(rng, 8, 64))
        unpruned = min(2 * self._budget.links - len(stock.links), MAX_LINKS)
        genome = grafted(rng, stock, width, self._ageing, unpruned)
        recipe = varied(rng, recipe_of(stock)._replace(rate=0.01))
        steps = between(rng, 15, 60) * self._budget.brief.facts["tiles"]
        return self._pruning(with_recipe(genome, recipe), steps, between(rng, 0.4, 1.5))

    def child(self, parent: Graduate, mate: Graduate) -> Course:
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
        genome = with_recipe(genome, varied(rng, recipe_of(genome)))
        return self._pruning(genome, parent.steps * between(rng, 0.5, 4), share)

    def _pruning(self, genome: Genomes, steps: float, share: float) -> Course:
        """Keep that share of the links, where each is at stake only by its plasticity."""
        at_stake = math.fsum(plasticity(genome.links["age"], self._ageing).tolist())
        keep = len(genome.links) - int((1 - share) * at_stake)
        return self._budget.course(genome, steps, keep)
