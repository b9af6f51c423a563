"""The half of `auto` that needs few evaluations: tune a small structure, and when its weights
stall, start again or build on the best."""

import math

import numpy as np
from msgspec import field

from skerry_common.genome.genomes import Genomes
from skerry_common.trials import Outcome, Trials, alike
from skerry_server.search.base import Event, Search, ranking
from skerry_server.search.gaussian import gaussian, usual_brood
from skerry_server.search.lineage import Lineage
from skerry_server.search.scouting import scout
from skerry_server.search.shapes import as_found, from_nothing, on_top

EXTRA = 0
TOP = 0.3
OPEN = 4
SAME = 0.02
SCREEN = 1
YOUNG = 2
LENGTH = 2.0
CHOICE = 0.1
WIDE = 2
FAVOUR = 1
_HIGHEST_LEVEL = 6


class Tuner(Search, kw_only=True):
    idle: list[Lineage] = field(default_factory=list)
    out: list[Lineage] = field(default_factory=list)  # Oldest brood first.
    best: Genomes | None = None
    best_fitness: float = -math.inf
    best_is_guest: bool = False  # If so, it has not been tuned as it is.
    opening: int = field(default_factory=lambda: OPEN)
    last_level: float = -math.inf
    starts: int = 0  # From nothing.
    tries: int = 0  # On top of the best.
    lead: int = 0  # Trials spent on top of the best, less those spent from nothing.

    @property
    def overlap(self) -> int:
        """One lineage needs the fewest evaluations; more trials at once widen it and add others."""
        wanted = self.parallel or 1
        if self.population:
            return (wanted - 1) // self.population
        return max(0, math.isqrt(wanted // 4) - 1)

    @property
    def _share(self) -> int:
        return math.ceil((self.parallel or 1) / (self.overlap + 1))

    def ask(self, seed: int) -> Trials:
        lineage = self.idle.pop(0) if self.idle else self._begin(seed)
        self.out.append(lineage)
        # Under noise a wider brood averages as repeats would, and explores as well.
        usual = usual_brood(len(lineage.gaussian.mean)) * (WIDE if self.brief.noisy else 1) + EXTRA
        return alike(lineage.breed(seed, self.population or max(usual, self._share)), seed)

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        lineage, brief, noisy = self.out.pop(0), self.brief, bool(self.brief.noisy)
        fitness = np.where(np.isnan(outcome.fitness), -np.inf, outcome.fitness)
        lineage.learn(fitness, noisy, math.inf if brief.best is None else brief.sign * brief.best)
        self.lead += len(trials) if lineage.built_on_best else -len(trials)
        if not noisy and fitness.max() > self.best_fitness:
            self._keep(trials.genomes.take([int(fitness.argmax())]), float(fitness.max()))
        if not lineage.stalled(noisy):
            self.idle.append(lineage)
            return []
        if self.opening:
            # Another bare start is worth its cost only while they end in different places.
            repeated = abs(lineage.level - self.last_level) <= SAME * (
                lineage.level - lineage.floor
            )
            self.opening = (
                0 if repeated or noisy or lineage.level == lineage.floor else self.opening - 1
            )
            self.last_level = lineage.level
        if noisy and lineage.level > self.best_fitness:
            self._keep(lineage.centre(), lineage.level)
        genome = lineage.shape.genome
        details = {"neurons": int(genome.hidden_counts[0]), "links": len(genome.links)}
        return [Event("stalled", details | {"generations": lineage.broods})]

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        fittest = int(ranking(outcome.fitness)[0])
        fitness = float(outcome.fitness[fittest])
        if math.isnan(fitness) or genomes.link_counts[fittest] > self.max_links:
            return
        # A network to start from arrives with the first brood, and is taken however it scores.
        opening = not self.tries and all(each.broods <= 1 for each in self.idle + self.out)
        if fitness > self.best_fitness or (opening and self.starts <= self.overlap + 1):
            self._keep(genomes.take([fittest]), fitness)
            self.best_is_guest = True
            if opening:
                self.idle.clear()

    def expect_noise(self) -> None:
        super().expect_noise()
        self.best_fitness = -math.inf
        for lineage in self.idle + self.out:
            lineage.level, lineage.mark, lineage.stale = lineage.floor, -math.inf, 0

    def favourite(self) -> Genomes | None:
        lineages = [lineage for lineage in self.idle + self.out if lineage.broods > YOUNG]
        return max(lineages, key=lambda lineage: lineage.level).centre() if lineages else None

    def _keep(self, genome: Genomes, fitness: float) -> None:
        self.best, self.best_fitness, self.best_is_guest = genome, fitness, False

    def _begin(self, seed: int) -> Lineage:
        if self.best and (self.best_is_guest or (self.lead < 0 and not self.opening)):
            if self.best_is_guest:
                shape, self.best_is_guest = as_found(self.best), False
            else:
                shape = on_top(self.best, self.brief, self.tries, self.max_links, seed)
            self.tries += 1
            return Lineage(shape, gaussian(shape.numbers(), TOP * shape.spread()), True)
        self.starts += not self.opening
        # 0, 1, 0, 2, 0, 1, 0, 3...: each level is tried half as often as the one below.
        level = min((self.starts & -self.starts).bit_length(), _HIGHEST_LEVEL)
        shape = from_nothing(self.brief, level, self.max_links, seed)
        action = self.brief.interface.action
        scale = CHOICE if action and action.kind == "choices" and not level else 1.0
        first = not (self.out or self.population or self.lead or level) and SCREEN
        opener = scout(shape, LENGTH * scale) if first else None
        return Lineage(shape, gaussian(shape.numbers(), scale * shape.spread()), False, opener)
