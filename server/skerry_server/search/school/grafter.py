"""What to try next when a released network grows. Every move is made on its young part."""

import math

from numpy.random import Generator

from skerry_common.genome.ageing import plasticity
from skerry_common.genome.genomes import MAX_LINKS, MAX_NEURONS, Genomes
from skerry_common.task import Brief
from skerry_common.training import recipe_of, with_recipe
from skerry_server.search.grafting import grafted, with_young_neurons
from skerry_server.search.school.planning import Course, Graduate, Planner


class Grafter(Planner):
    def __init__(
        self, stock: Genomes, rng: Generator, brief: Brief, max_links: int, allowance: float
    ) -> None:
        super().__init__(rng, brief, max_links, allowance)
        self._stock, self._ageing = stock, brief.facts["ageing"]

    def newcomer(self) -> Course:
        stock = self._stock
        width = int(self._between(8, 64))
        unpruned = min(2 * self._max_links - len(stock.links), MAX_LINKS)
        genome = grafted(self._rng, stock, width, self._ageing, unpruned)
        recipe = self._varied(recipe_of(stock)._replace(rate=0.01))
        steps = self._between(15, 60) * self._brief.facts["tiles"]
        return self._pruning(with_recipe(genome, recipe), steps, self._between(0.4, 1.5))

    def child(self, parent: Graduate, mate: Graduate) -> Course:
        genome, move, share = parent.genome, self._rng.random(), 1.0
        if move < 0.3:
            share = self._between(0.4, 0.85)
        elif move < 0.7:
            young = (genome.neurons["age"][genome.inputs : -genome.outputs] == 0).sum()
            count = math.ceil((young + 8) * self._between(0.1, 0.6))
            larger = with_young_neurons(self._rng, genome, count, self._ageing, deeper=move < 0.4)
            if len(larger.links) <= MAX_LINKS and len(larger.neurons) <= MAX_NEURONS:
                genome, share = larger, self._between(0.7, 1)
        genome = with_recipe(genome, self._varied(recipe_of(genome)))
        return self._pruning(genome, parent.steps * self._between(0.5, 4), share)

    def _pruning(self, genome: Genomes, steps: float, share: float) -> Course:
        """Keep that share of the links, where each is at stake only by its plasticity."""
        at_stake = math.fsum(plasticity(genome.links["age"], self._ageing).tolist())
        return self._course(genome, steps, len(genome.links) - int((1 - share) * at_stake))
