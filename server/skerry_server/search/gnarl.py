"""GNARL (Saunders, Angeline and Pollack, 1993). docs/algorithms.md lists our choices where the
paper is silent."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct, field

from skerry_common.arrays import Doubles, Indices
from skerry_common.errors import UserError
from skerry_common.genome.editing import add_neuron, copy_genome, credit, finished, nursery
from skerry_common.genome.genomes import MAX_NEURONS, Function, Genomes, Operator, join
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.random import Rng, below, new_rng, reseed, uniform
from skerry_common.trials import Outcome, Trials, alike, scored_genomes
from skerry_server.search.base import Event, Search, ranking
from skerry_server.search.mutation import (
    add_random_link,
    hidden_count,
    link_count,
    perturb,
    remove_random_link,
    remove_random_neuron,
)

_POPULATION = 100
_Count = Annotated[int, Meta(ge=0, le=100_000)]


class Change(Struct, frozen=True, forbid_unknown_fields=True):
    """With this probability, from `least` to least + temperature × (most - least) of something."""

    probability: Annotated[float, Meta(ge=0, le=1)] = 0.5
    least: _Count = 1
    most: _Count = 3

    def __post_init__(self) -> None:
        if self.least > self.most:
            raise ValueError("least must not be above most")


class GnarlSettings(Struct, frozen=True, forbid_unknown_fields=True):
    max_hidden: Annotated[int, Meta(ge=0, le=10_000)] = 10  # These three shape generation 0.
    max_links: Annotated[int, Meta(ge=1, le=100_000)] = 60
    initial_weight: Annotated[float, Meta(ge=0, le=1e3)] = 1.0
    function: Literal["tanh", "sigmoid"] = "tanh"
    noise: Annotated[float, Meta(ge=0, le=1e3)] = 1.0  # The deviation at temperature 1.
    biases: bool = False
    add_nodes: Change = Change(0.1, 1, 3)
    delete_nodes: Change = Change(0.1, 1, 3)
    add_links: Change = Change(0.5, 1, 5)
    delete_links: Change = Change(0.3, 1, 5)
    fmax: float | None = None  # The best possible score, if the task does not give it.
    train: Annotated[float, Meta(ge=0, le=1e6)] = 0.0


class _Rules(NamedTuple):
    """Settings in a form that compiled code can take."""

    changes: (
        Doubles  # Probability, least and most: add nodes, delete nodes, add links, delete links.
    )
    noise: float
    biases: bool
    function: int
    memory: bool
    max_links: int


@inline
def _add_node(brood: Genomes, child: int, rng: Rng, function: int) -> None:
    if hidden_count(brood, child) + brood.inputs + brood.outputs < MAX_NEURONS:
        add_neuron(brood, child, uniform(rng), uniform(rng), function)
        credit(brood, child, Operator.ADD_NEURON)


@inline
def _how_many(rng: Rng, changes: Doubles, row: int, temperature: float) -> int:
    if uniform(rng) >= changes[row, 0]:
        return 0
    least, most = changes[row, 1], changes[row, 2]
    return int(least) + below(rng, int(temperature * (most - least) + 0.5) + 1)


@kernel
def _found(
    bare: Genomes,
    brood: Genomes,
    rng: Rng,
    seed: int,
    rules: _Rules,
    bounds: tuple[int, int, float],
) -> None:
    max_hidden, max_links, weight = bounds
    for child in range(len(brood.ancestry)):
        reseed(rng, seed, child)
        copy_genome(bare, 0, brood, child)
        for _ in range(below(rng, max_hidden + 1)):
            _add_node(brood, child, rng, rules.function)
        for _ in range(1 + below(rng, max_links)):
            add_random_link(brood, child, rng, weight * (2 * uniform(rng) - 1), rules.memory, 0.0)


@kernel
def _breed(
    parents: Genomes,
    chosen: Indices,
    temperatures: Doubles,
    brood: Genomes,
    rng: Rng,
    seed: int,
    rules: _Rules,
) -> None:
    for child in range(len(chosen)):
        reseed(rng, seed, child)
        heat = temperatures[chosen[child]]
        copy_genome(parents, chosen[child], brood, child)
        perturb(brood, child, rng, rules.noise * heat, rules.noise * heat * rules.biases)
        for _ in range(_how_many(rng, rules.changes, 0, heat)):
            _add_node(brood, child, rng, rules.function)
        for _ in range(_how_many(rng, rules.changes, 1, heat)):
            remove_random_neuron(brood, child, rng)
        for _ in range(_how_many(rng, rules.changes, 2, heat)):
            if link_count(brood, child) < rules.max_links:
                add_random_link(brood, child, rng, 0.0, rules.memory, 0.0)
        for _ in range(_how_many(rng, rules.changes, 3, heat)):
            remove_random_link(brood, child, rng)


class Gnarl(Search, kw_only=True):
    """The better half are parents, and their children replace the worse half."""

    settings: GnarlSettings
    parents: Genomes | None = None  # Fittest first.
    fitness: Doubles = field(default_factory=lambda: np.zeros(0))
    scores: Doubles = field(default_factory=lambda: np.zeros(0))
    worst: float = np.inf  # The lowest score times brief.sign in generation 0.

    def __post_init__(self) -> None:
        if (self.parallel or 0) > self._children:
            raise UserError(
                f"gnarl scores half its population at a time, so --parallel {self.parallel} "
                f"needs --population {2 * (self.parallel or 0)} or more."
            )

    @property
    def _size(self) -> int:
        return self.population or max(_POPULATION, 2 * (self.parallel or 0))

    @property
    def _children(self) -> int:
        return self._size // 2

    def ask(self, seed: int) -> Trials:
        brood = self._breed(self.parents, seed) if self.parents else self._found(seed)
        if self.parents and self.brief.noisy:  # Or one lucky episode would keep a parent for ever.
            brood = join([brood, self.parents])
        return alike(brood, seed, train=self.settings.train)

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        if self.brief.noisy:
            self.parents = None
        self.adopt(scored_genomes(trials, outcome), outcome)
        return []

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        fitness, scores = outcome.fitness, outcome.scores
        if self.parents:  # After the children, so that ties go to the newest.
            genomes = join([genomes, self.parents])
            fitness, scores = np.append(fitness, self.fitness), np.append(scores, self.scores)
        best = ranking(fitness)[: self._size - self._children]
        best = best[~np.isnan(fitness[best])]
        if len(best):
            self.parents, self.fitness, self.scores = (
                genomes.take(best),
                fitness[best],
                scores[best],
            )
            if self.worst == np.inf:
                self.worst = float(np.nanmin(self.brief.sign * scores))

    def temperatures(self) -> Doubles:
        """1 - f / fmax, made to hold for any sign and scale, and for an unknown fmax."""
        fmax = self.brief.best if self.settings.fmax is None else self.settings.fmax
        if fmax is None:
            return (np.arange(len(self.scores)) + 1.0) / len(self.scores)
        ceiling = self.brief.sign * fmax
        floor = 0.0 if ceiling > 0 and self.worst >= 0 else self.worst
        span = ceiling - floor if ceiling > floor else 1.0
        return np.clip((ceiling - self.brief.sign * self.scores) / span, 0, 1)

    def _rules(self) -> _Rules:
        s = self.settings
        changes = s.add_nodes, s.delete_nodes, s.add_links, s.delete_links
        return _Rules(
            np.array(
                [(change.probability, change.least, change.most) for change in changes], float
            ),
            float(s.noise),
            s.biases,
            Function[s.function.upper()].value,
            self.brief.memory,
            self.max_links,
        )

    def _found(self, seed: int) -> Genomes:
        bare, s = self.brief.bare_genome(), self.settings
        links = min(s.max_links, self.max_links)
        neurons = len(bare.neurons) + s.max_hidden
        brood = nursery(bare, self._size, self._size * neurons, self._size * links)
        bounds = s.max_hidden, links, float(s.initial_weight)
        _found(bare, brood, new_rng(), seed, self._rules(), bounds)
        return finished(brood)

    def _breed(self, parents: Genomes, seed: int) -> Genomes:
        chosen, s = np.arange(self._children) % parents.size, self.settings
        neurons = np.diff(parents.neuron_start)[chosen].sum() + len(chosen) * s.add_nodes.most
        links = parents.link_counts[chosen].sum() + len(chosen) * s.add_links.most
        brood = nursery(parents, len(chosen), int(neurons), int(links))
        _breed(parents, chosen, self.temperatures(), brood, new_rng(), seed, self._rules())
        return finished(brood)
