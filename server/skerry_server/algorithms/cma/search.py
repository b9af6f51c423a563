"""CMA-ES on structures that grow: the best lineage takes turns with fresh starts."""

import math

import numpy as np
from msgspec import field

from skerry_common.attachments import Steps
from skerry_common.genome.genomes import Genomes, join
from skerry_common.genome.weights import Scaling, numbers_of, scaling_of, with_numbers
from skerry_common.kernels.random import derive
from skerry_common.trials import Outcome, Trials, alike
from skerry_server.algorithms.base import Event, Search, ranking
from skerry_server.algorithms.cma.gaussian import usual_brood
from skerry_server.algorithms.cma.lineage import Lineage, begun
from skerry_server.algorithms.cma.scouting import scouts
from skerry_server.algorithms.shapes import Shape, extended, without_weakest

_PER_WEIGHT = 32  # Trials in a brood that one lineage can make use of.
_ODD = 30  # Inputs that are further than this factor from order one are standardised.
# At first, as a share of the spread. A batch has the samples for wider steps.
_STEP = {"direct": 1.0, "hidden": 0.25, "wide": 0.5, "found": 0.01}


class Cma(Search, kw_only=True):
    running: list[Lineage] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)  # Their trials in the brood that is out.
    best: Lineage | None = None  # Of those that have stalled.
    owed: int = 0  # Trials that fresh starts get before the best has another turn.
    hidden: int = 6  # Neurons to start with. With none, it never adds any.
    starts: int = 0
    trials: int = 0
    lead: int | None = None  # The best scout.
    scaling: Scaling | None = None

    def ask(self, seed: int) -> Trials:
        if (
            not (self.hidden or self.starts)
            and self.trials <= 2 * self.spec.inputs
            and (opening := scouts(self.spec, self.max_links, self.lead))
        ):
            return alike(join(opening), seed)
        # The longer a run, the more it gains from larger broods.
        room, least = self.parallel or 1, math.isqrt(self.trials) // 4
        parts: list[Genomes] = []
        while room > 0 and (self.hidden or not parts):
            if len(parts) == len(self.running):
                self.running.append(self._next(derive(seed, len(parts))))
            lineage = self.running[len(parts)]
            weights = len(lineage.gaussian.mean)
            usual = max(usual_brood(weights) * lineage.boost, least)
            if usual >= room:  # Whole waves, so that no worker waits.
                count = math.ceil(usual / room) * room if not parts else max(room, 2)
            else:
                count = max(
                    usual, min(room, _PER_WEIGHT * (weights + 8) if self.hidden else room // 4)
                )
            parts.append(lineage.breed(derive(seed, len(parts)), self.population or count))
            room -= parts[-1].size
        self.counts = [part.size for part in parts]
        return alike(join(parts), seed)

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        events, first = [], 0
        if not self.trials:
            self.lead = int(ranking(outcome.fitness)[0])
        self.trials += len(trials)
        for lineage, count in [*zip(self.running, self.counts, strict=False)]:
            own = outcome.part(first, first := first + count)
            fitness = np.where(np.isnan(own.fitness), -np.inf, own.fitness)
            lineage.learn(fitness, self.level(own), self.spec)
            if lineage.stalled(bool(self.spec.noisy)):
                genome = lineage.shape.genome
                details = {"neurons": int(genome.hidden_counts[0]), "links": len(genome.links)}
                events.append(Event("stalled", details | {"generations": lineage.broods}))
                self._retire(lineage)
        return events

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        fittest = int(ranking(outcome.fitness)[0])
        fitness, genome = float(outcome.fitness[fittest]), genomes.take([fittest])
        if math.isnan(fitness) or len(genome.links) > self.max_links or not self.hidden:
            return
        if all(fitness > each.best.level for each in self._lineages):
            if self.scaling:
                genome = with_numbers(genome, self.scaling.unfolded(genome, numbers_of(genome)))
            self.best, self.owed = begun(Shape(genome, True, self.scaling), _STEP["found"]), 0
            self.best.best.gains(fitness, self.spec, fitness)

    def expect_noise(self) -> None:
        super().expect_noise()
        for lineage in self._lineages:
            lineage.best.count = lineage.typical.count = lineage.stale = 0

    def expect_steps(self, traces: list[Steps]) -> None:
        rows = np.vstack([each.rows for each in traces])
        if len(rows):
            found = scaling_of(rows)
            shifted = np.abs(found.center) * found.scale > math.sqrt(_ODD)
            odd = (found.scale > _ODD) | (found.scale < 1 / _ODD) | shifted
            odd |= bool(self.spec.batch)  # Its broods are too few to learn even a mild scale.
            if odd.any() and not self.best:
                self.scaling = Scaling(found.center * odd, np.where(odd, found.scale, 1))
                self.running = []

    def favourite(self) -> Genomes | None:
        lineages = [lineage for lineage in self.running if lineage.broods > 2]
        return max(lineages, key=lambda each: each.best.level).centre() if lineages else None

    @property
    def _lineages(self) -> list[Lineage]:
        return self.running + ([self.best] if self.best else [])

    def _retire(self, lineage: Lineage) -> None:
        self.running = [each for each in self.running if each is not lineage]
        self.owed -= lineage.trials
        if not self.best or lineage.best.level > self.best.best.level:
            paid = lineage.best.beats(lineage.before, self.spec)
            self.best, self.owed = lineage, 0 if paid else lineage.trials

    def _next(self, seed: int) -> Lineage:
        if self.best and self.owed <= 0 and self.hidden:
            lineage, self.best = self.best, None
            if not lineage.broods and len(lineage.shape.genome.links):
                return lineage  # Adopted, and yet to be tuned as it is.
            if len(lineage.shape.genome.links) >= self.max_links:
                genome = with_numbers(lineage.shape.genome, lineage.gaussian.mean)
                thinner = without_weakest(genome, 1 + self.max_links // 5)
                best, lineage = (
                    lineage.best,
                    begun(Shape(thinner, True, self.scaling), _STEP["found"]),
                )
                lineage.best = best
            lineage.grow(self.spec, self.max_links, seed)
            return lineage
        # 1, 2, 1, 4, 1, 2, 1, 8...: larger structures and populations ever more rarely.
        self.starts += 1
        turn = self.starts & -self.starts
        hidden = self.hidden * min(turn, 16)
        genome = extended(self.spec.bare_genome(), hidden, self.spec.memory, self.max_links, seed)
        shape = Shape(genome, bool(hidden or self.scaling or not len(genome.links)), self.scaling)
        return begun(
            shape, _STEP["direct" if not hidden else "wide" if self.spec.batch else "hidden"], turn
        )
