"""The half of `auto` for rugged scores and cheap trials: large broods from a few parents."""

import numpy as np
from msgspec import field

from skerry_common.arrays import Doubles
from skerry_common.genome.editing import copy_genome, finished, nursery
from skerry_common.genome.genomes import Function, Genomes, all_links, join, layer, single
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.random import Rng, log_uniform, new_rng, reseed
from skerry_common.trials import Outcome, Trials, alike
from skerry_server.search.base import Event, Search, ranking
from skerry_server.search.mutation import perturb

_BROOD, _PARENTS, _HIDDEN, _PATIENCE = 512, 8, 5, 60


@kernel
def _breed(parents: Genomes, brood: Genomes, rng: Rng, seed: int) -> None:
    size = len(brood.ancestry)
    for child in range(size):
        reseed(rng, seed, child)
        copy_genome(parents, child * len(parents.ancestry) // size, brood, child)
        perturb(brood, child, rng, log_uniform(rng, 0.1, 0.6), 0.0)


class Swarm(Search, kw_only=True):
    parents: Genomes | None = None
    fitness: Doubles = field(default_factory=lambda: np.zeros(0))
    stale: int = 0

    def ask(self, seed: int) -> Trials:
        size, parents = self.population or _BROOD, self.parents or self._founder()
        neurons, links = np.diff(parents.neuron_start).max(), parents.link_counts.max()
        brood = nursery(parents, size, size * neurons, size * links)
        _breed(parents, brood, new_rng(), seed)
        return alike(finished(brood), seed)

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        record = self.fitness[0] if self.parents else -np.inf
        self.adopt(trials.genomes, outcome)
        self.stale = 0 if self.fitness[0] > record else self.stale + 1
        if self.stale >= _PATIENCE:
            self.parents, self.stale = None, 0
        return []

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        fitness = outcome.fitness
        if self.parents:
            genomes, fitness = join([genomes, self.parents]), np.append(fitness, self.fitness)
        best = ranking(fitness)[:_PARENTS]
        self.parents, self.fitness = genomes.take(best), fitness[best]

    def _founder(self) -> Genomes:
        bare, inputs = self.brief.bare_genome(), self.brief.inputs
        ends = np.split(bare.neurons, [inputs])
        neurons = np.concatenate([ends[0], layer(_HIDDEN, 0.5, Function.TANH), ends[1]])
        hidden, targets = inputs + np.arange(_HIDDEN), np.arange(inputs, len(neurons))
        later = (
            all_links(hidden, targets, 1)
            if self.brief.memory
            else all_links(hidden, targets[_HIDDEN:])
        )
        links = np.concatenate([all_links(range(inputs), targets), later])
        return single(inputs, bare.outputs, neurons, links[: self.max_links])
