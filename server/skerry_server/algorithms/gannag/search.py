"""The generations of GA-NN-AG. docs/algorithms.md says where they follow and leave the paper."""

import math

import numpy as np
from msgspec import field

from skerry_common.arrays import Doubles, Indices
from skerry_common.errors import UserError
from skerry_common.functions import Function
from skerry_common.genome.ageing import AGEING, plasticity
from skerry_common.genome.editing import blank_brood, copy_genome, finished
from skerry_common.genome.genomes import MAX_NEURONS, MOMENTUM, Genomes, join
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.random import Rng, below, new_rng, reseed, uniform
from skerry_common.orders import SLICE, Learn, RewardRecipe, Train
from skerry_common.trials import Outcome, Trials, alike, scored_genomes
from skerry_server.algorithms.aggregation import aggregated
from skerry_server.algorithms.base import Event, Search, in_slices, ranking
from skerry_server.algorithms.gannag.crossover import Places, cross, new_places, random_cut
from skerry_server.algorithms.gannag.founding import founders
from skerry_server.algorithms.gannag.learners import Learners
from skerry_server.algorithms.gannag.mutation import (
    MOST_NEW_NEURONS,
    NEW_NEURON_LINKS,
    mutate_network,
    mutate_neuron,
)
from skerry_server.algorithms.gannag.settings import GannagSettings, Rules

_FUNCTIONS = Function.IDENTITY, Function.TANH, Function.SIGMOID, Function.RELU, Function.BUMP
# By whether the task trains.
_POPULATION = {True: 24, False: 128}
_MAX_WIDTH = {True: 64, False: 8}
_MAX_HIDDEN = {True: 1_000, False: 32}


def offspring(parents: Genomes, couples: Indices, seed: int, rules: Rules) -> Genomes:
    """A child for each row of `couples`, which names its receptor and its donor."""
    new_links = rules.mutations + 2 * MOST_NEW_NEURONS * NEW_NEURON_LINKS
    neurons = np.diff(parents.neuron_start)[couples].sum() + len(couples) * MOST_NEW_NEURONS
    links = parents.link_counts[couples].sum() + len(couples) * new_links
    brood = blank_brood(parents, len(couples), int(neurons), int(links))
    _breed(parents, couples, brood, new_places(parents), new_rng(), seed, rules)
    return finished(brood)


@kernel
def _breed(
    parents: Genomes,
    couples: Indices,
    brood: Genomes,
    places: Places,
    rng: Rng,
    seed: int,
    rules: Rules,
) -> None:
    for child in range(len(couples)):
        reseed(rng, seed, child)
        receptor, donor = couples[child, 0], couples[child, 1]
        if uniform(rng) < rules.crossover:
            cut = random_cut(rng, rules.region)
            cross(parents, receptor, donor, cut, brood, child, places, rng, rules)
        else:
            copy_genome(parents, receptor, brood, child)
        for _ in range(min(1 + below(rng, rules.mutations), rules.mutations)):
            mutate_neuron(brood, child, rng, rules)
        if uniform(rng) < rules.add_neurons:
            mutate_network(brood, child, rng, rules)


def _steadied(genomes: Genomes) -> Genomes:
    """A momentum from a network file may be too near 1 to learn with."""
    neurons = genomes.neurons.copy()
    neurons["momentum"] = neurons["momentum"].clip(max=MOMENTUM)
    return genomes._replace(neurons=neurons)


class Gannag(Search, kw_only=True):
    """Tournaments pick the parents of each generation from the last one and its elite."""

    settings: GannagSettings
    parents: Genomes | None = None  # Best first, after the size penalty.
    fitness: Doubles = field(default_factory=lambda: np.zeros(0))
    learners: Learners = field(default_factory=Learners)

    def __post_init__(self) -> None:
        if (self.parallel or 0) > self._size:
            raise UserError(
                f"gannag scores one generation at a time, so --parallel {self.parallel} "
                f"needs --population {self.parallel} or more."
            )

    @property
    def grows(self) -> bool:
        return True

    @property
    def _trains(self) -> bool:
        """A simulation's episodes cost less than training would save."""
        rewarded = self.spec.rewards and not self.spec.compiled
        return bool((self.spec.training or rewarded) and self.settings.train)

    @property
    def _ageing(self) -> float:
        return self.spec.training.ageing if self.spec.training else AGEING

    @property
    def _size(self) -> int:
        return self.population or max(_POPULATION[self._trains], self.parallel or 0)

    def ask(self, seed: int) -> Trials:
        s, parents = self.settings, self.parents
        if parents:
            rivals = np.random.default_rng(seed).integers(
                parents.size, size=(self._size, 2, s.pressure)
            )
            brood = offspring(parents, rivals.min(axis=2), seed, self.rules())
            if self.spec.noisy and s.elite:  # Or one lucky episode would keep it for ever.
                brood = join([brood, parents.part(0, min(s.elite, parents.size))])
        else:
            brood = self._found(seed)
        if self._trains and self.spec.rewards:
            steps = math.ceil(s.train * SLICE)
            return alike(brood, seed, Learn(steps, 2 * steps, RewardRecipe(rate=None, critic=16)))
        return in_slices(self.spec, brood, seed, s.train, Train(0, None, stop_error=s.stop_error))

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        genomes = scored_genomes(trials, outcome)
        self._admit(genomes, outcome.fitness, 0 if self.spec.noisy else self.settings.elite)
        return self.learners.note(genomes, outcome) if self._trains and self.spec.training else []

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        self._admit(_steadied(genomes), outcome.fitness, len(self.fitness))

    def _found(self, seed: int) -> Genomes:
        width = self.settings.max_width or _MAX_WIDTH[self._trains]
        if self.base:
            rng, base = np.random.default_rng(seed), _steadied(self.base)
            widths = rng.integers(1, width + 1, self._size).tolist()
            return join([aggregated(rng, base, w, self._ageing, self.max_links) for w in widths])
        bare, depth = self.spec.bare_genome(), self.settings.max_layers
        return founders(bare, self._size, seed, self.rules(), depth, width)

    def _admit(self, genomes: Genomes, fitness: Doubles, survivors: int) -> None:
        """If all the newcomers failed, the parents stay as they are."""
        if np.isnan(fitness).all():
            return
        if self.parents:  # After the newcomers, so that ties go to the newest.
            elite = self.parents.part(0, min(survivors, self.parents.size))
            genomes, fitness = join([genomes, elite]), np.append(fitness, self.fitness[:survivors])
        sizes = np.log10(genomes.link_counts + 1.0).astype(np.float32)  # The same on any machine.
        order = ranking(fitness - self.settings.size_penalty * sizes)
        order = order[~np.isnan(fitness[order])]
        self.parents, self.fitness = genomes.take(order), fitness[order]

    def rules(self) -> Rules:
        s, spec, oldest = self.settings, self.spec, 0
        if self.parents:
            oldest = max(
                self.parents.neurons["age"].max(), self.parents.links["age"].max(initial=0)
            )
        max_hidden = _MAX_HIDDEN[self._trains] if s.max_hidden is None else s.max_hidden
        return Rules(
            float(s.crossover),
            float(s.region),
            s.mutations,
            float(s.add_neurons),
            np.array(_FUNCTIONS if s.function == "any" else [Function[s.function.upper()]]),
            plasticity(np.arange(int(oldest) + 1), self._ageing),
            self._trains,
            spec.memory,
            min(max_hidden, MAX_NEURONS - spec.inputs - spec.outputs),
            self.max_links,
        )
