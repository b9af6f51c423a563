"""The half of `auto` that needs few evaluations: tune a small structure, and when its weights
stall, start again or build on the best."""

import math

import numpy as np
from msgspec import field

from skerry_common.genome.genomes import Genomes
from skerry_common.trials import Outcome, Trials, alike
from skerry_server.algorithms.base import Event, Search, ranking
from skerry_server.algorithms.cma.gaussian import usual_brood
from skerry_server.algorithms.cma.lineage import Lineage, begun
from skerry_server.algorithms.cma.scouting import scout
from skerry_server.algorithms.cma.shapes import as_found, from_nothing, on_top

_BARE_STARTS = 4  # At most, before any structure is added.
_SAME_PLACE = 0.02  # Two attempts' ends, apart by this share of the way they came.
_HIGHEST_LEVEL = 6
_NOISY_WIDENING = 2  # Under noise a wider brood averages as repeats would, and explores as well.
# Times a shape's own spread.
_ON_TOP = 0.2
_CHOOSING = 0.1  # Only the order of a choice's outputs matters, and saturated ones would tie.
_ODD_SCALES = 1 / 16, 8.0, 1.0, 1 / 256, 64.0  # For inputs that are far from order one.


class Cma(Search, kw_only=True):
    idle: list[Lineage] = field(default_factory=list)
    out: list[Lineage] = field(default_factory=list)  # Oldest brood first.
    best: Genomes | None = None
    best_fitness: float = -math.inf
    best_is_migrant: bool = False  # If so, it has not been tuned as it is.
    told: int = 0  # Broods.
    bare_starts_left: int = _BARE_STARTS
    last_level: float = -math.inf  # Where the last of those ended.
    starts: int = 0  # From nothing, after those.
    tries: int = 0  # On top of the best.
    lead: int = 0  # Trials spent on top of the best, less those spent from nothing.

    @property
    def overlap(self) -> int:
        """One lineage needs the fewest evaluations; more trials at once widen it and add others."""
        wanted = self.parallel or 1
        if self.population:
            return (wanted - 1) // self.population
        return max(0, math.isqrt(wanted // 4) - 1)

    def ask(self, seed: int) -> Trials:
        lineage = self.idle.pop(0) if self.idle else self._begin(seed)
        self.out.append(lineage)
        share = math.ceil((self.parallel or 1) / (self.overlap + 1))
        usual = usual_brood(len(lineage.gaussian.mean))
        usual *= _NOISY_WIDENING if self.spec.noisy else 1
        return alike(lineage.breed(seed, self.population or max(usual, share)), seed)

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        lineage, spec, noisy = self.out.pop(0), self.spec, bool(self.spec.noisy)
        fitness = np.where(np.isnan(outcome.fitness), -np.inf, outcome.fitness)
        lineage.learn(fitness, noisy, math.inf if spec.best is None else spec.sign * spec.best)
        self.told += 1
        self.lead += len(trials) if lineage.built_on_best else -len(trials)
        if not noisy and fitness.max() > self.best_fitness:
            self._keep(trials.genomes.take([int(fitness.argmax())]), float(fitness.max()))
        if not lineage.stalled:
            self.idle.append(lineage)
            return []
        self._retire(lineage)
        genome = lineage.shape.genome
        details = {"neurons": int(genome.hidden_counts[0]), "links": len(genome.links)}
        return [Event("stalled", details | {"generations": lineage.broods})]

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        fittest = int(ranking(outcome.fitness)[0])
        fitness = float(outcome.fitness[fittest])
        if math.isnan(fitness) or genomes.link_counts[fittest] > self.max_links:
            return
        # A network to start from arrives with the first brood, and is taken however it scores.
        if self.told <= 1:
            self.idle, self.bare_starts_left, self.lead = [], 0, -1
        elif fitness <= self.best_fitness:
            return
        # One episode's luck must not set a bar for the lineages' running means.
        self._keep(genomes.take([fittest]), self.best_fitness if self.spec.noisy else fitness)
        self.best_is_migrant = True

    def expect_noise(self) -> None:
        super().expect_noise()
        self.best_fitness = -math.inf
        for lineage in self.idle + self.out:
            lineage.level, lineage.mark, lineage.stale = lineage.floor, -math.inf, 0

    def favourite(self) -> Genomes | None:
        lineages = [lineage for lineage in self.idle + self.out if lineage.broods > 2]
        return max(lineages, key=lambda lineage: lineage.level).centre() if lineages else None

    def _keep(self, genome: Genomes, fitness: float) -> None:
        self.best, self.best_fitness, self.best_is_migrant = genome, fitness, False

    def _retire(self, lineage: Lineage) -> None:
        level, way = lineage.level, lineage.level - lineage.floor
        if self.spec.noisy and level > self.best_fitness:
            self._keep(lineage.centre(), level)
        # Another bare start is worth its cost only while they are cheap and end far apart.
        apart = way > 0 and abs(level - self.last_level) > _SAME_PLACE * way
        worthwhile = apart and not self.spec.noisy
        self.bare_starts_left = max(0, self.bare_starts_left - 1) if worthwhile else 0
        self.last_level = level

    def _begin(self, seed: int) -> Lineage:
        if self.best and self.lead < 0 and (self.best_is_migrant or not self.bare_starts_left):
            return self._build_on(self.best, seed)
        level, scale = 0, 1.0
        if not self.bare_starts_left:
            self.starts += 1
            if self.starts % 4 == 3:
                scale = _ODD_SCALES[self.starts // 4 % len(_ODD_SCALES)]
            else:  # 1, 2, 3, 1, 2, 4, 1, 2, 3...: the higher levels ever more rarely.
                level = min((self.starts & -self.starts).bit_length(), _HIGHEST_LEVEL)
        action = self.spec.interface.action
        scale_free = bool(action and action.kind == "choices" and not level)
        scale *= _CHOOSING if scale_free else 1
        shape = from_nothing(self.spec, level, self.max_links, seed)
        lineage = begun(shape, scale, scale_free=scale_free)
        may_be_small = not self.population and (self.parallel or 1) < self.spec.inputs
        if may_be_small and not self.told and not self.out:
            lineage.scout = scout(shape, 2 * scale)
        return lineage

    def _build_on(self, best: Genomes, seed: int) -> Lineage:
        if self.best_is_migrant:
            shape, self.best_is_migrant = as_found(best), False
        else:
            shape = on_top(best, self.spec, self.tries, self.max_links, seed)
        self.tries += 1
        scale = _ON_TOP * min(1.0, float(np.abs(best.links["weight"]).max(initial=0)) or 1.0)
        return begun(shape, scale, built_on_best=True)
