"""The generations of GNARL. docs/algorithms.md lists our choices where the paper is silent."""

import numpy as np
from msgspec import field, structs

from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, join
from skerry_common.orders import Recipe, Train
from skerry_common.trials import Outcome, Trials, scored_genomes
from skerry_server.algorithms.base import Event, Search, in_slices, ranking
from skerry_server.algorithms.gnarl.breeding import founders, offspring
from skerry_server.algorithms.gnarl.settings import GnarlSettings, Rules

_POPULATION = 100


class Gnarl(Search, kw_only=True):
    """The better half are parents, and their children replace the worse half."""

    settings: GnarlSettings
    parents: Genomes | None = None  # Fittest first.
    fitness: Doubles = field(default_factory=lambda: np.zeros(0))
    scores: Doubles = field(default_factory=lambda: np.zeros(0))
    worst: float = np.inf  # The lowest score times spec.sign in generation 0.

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
        parents, rules = self.parents, self._rules()
        if parents:
            brood = offspring(parents, self.temperatures(), self._children, seed, rules)
            if self.spec.noisy:  # Or one lucky episode would keep a parent for ever.
                brood = join([brood, parents])
        else:
            brood = founders(self.spec.bare_genome(), self._size, seed, rules, self.settings)
        return in_slices(self.spec, brood, seed, self.settings.train, Train(0, Recipe()))

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        if self.spec.noisy:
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
            self.parents = genomes.take(best)
            self.fitness, self.scores = fitness[best], scores[best]
            if self.worst == np.inf:
                self.worst = float(np.nanmin(self.spec.sign * scores))

    def temperatures(self) -> Doubles:
        """1 - f / fmax, made to hold for any sign and scale, and for an unknown fmax."""
        fmax = self.spec.best if self.settings.fmax is None else self.settings.fmax
        if fmax is None:
            return (np.arange(len(self.scores)) + 1.0) / len(self.scores)
        ceiling = self.spec.sign * fmax
        floor = 0.0 if ceiling > 0 and self.worst >= 0 else self.worst
        span = ceiling - floor if ceiling > floor else 1.0
        return np.clip((ceiling - self.spec.sign * self.scores) / span, 0, 1)

    def _rules(self) -> Rules:
        s = self.settings
        changes = s.add_nodes, s.delete_nodes, s.add_links, s.delete_links
        return Rules(
            np.array([structs.astuple(change) for change in changes], float),
            float(s.noise),
            s.biases,
            Function[s.function.upper()].value,
            self.spec.memory,
            self.max_links,
        )
