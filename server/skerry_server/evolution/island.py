"""One population: broods out with `ask`, and back in, strictly in order, with `tell`.

The search only breeds. Around its trials the island adds migrants, the selector's repeats of the
champion, and once the probes of `memory.py`. `tell` hands each their own part of the outcome.
"""

import copy
import math

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from skerry_common.arrays import Doubles, Indices
from skerry_common.genome.genomes import Genomes, Operator, join
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.random import derive
from skerry_common.task import Candidate
from skerry_common.trials import Outcome, Trials, alike, join_trials, scored_genomes
from skerry_server.algorithms.base import Event, ranking
from skerry_server.algorithms.registry import AnySearch
from skerry_server.archives.archive import Archive, candidate
from skerry_server.evolution.brood import Brood
from skerry_server.evolution.champion import ChampionSelector
from skerry_server.evolution.memory import MemoryGate, StepOrder, probes, step_order, traces_in
from skerry_server.evolution.migration import MigrationQueue, fittest, some_members
from skerry_server.evolution.reasons import reasons_for
from skerry_server.evolution.report import Report, best_and_median
from skerry_server.evolution.yardstick import Yardstick


@kernel
def _best(fitness: Doubles, link_start: Indices) -> int:
    """The fittest, then the smallest, then the first; -1 if all failed."""
    best, highest, fewest = -1, -math.inf, 0
    for genome in range(len(fitness)):
        links = link_start[genome + 1] - link_start[genome]
        if fitness[genome] > highest or (fitness[genome] == highest and links < fewest):
            best, highest, fewest = genome, fitness[genome], links
    return best


class Control(Struct):
    """A trial that succeeded, and that any process should be able to repeat."""

    trial: Trials
    score: float  # NaN if it was owed to the company that it had.


class Island(Struct):
    index: int
    seed: int
    search: AnySearch
    selector: ChampionSelector
    archive: Archive = field(default_factory=Archive)
    generation: int = 0  # Broods folded in.
    broods: list[Brood] = []  # Out being scored, oldest first.
    migrants: list[Genomes] = []  # To be scored with the next brood, and then adopted.
    news: list[Event] = []  # From outside, for the next report.
    exported: float | None = None  # The fitness of the last champion that left as a migrant.
    # For the selector, once the island is at that generation: the champion's real fitness.
    refuted: tuple[int, float] | None = None
    memory: MemoryGate | None = None  # Until the search may use memory.
    widths: dict[int, int | None] = {}  # Its share of the run's.
    probed: bool = False
    control: Control | None = None
    trained: Genomes | None = None
    yardstick: Yardstick = field(default_factory=Yardstick)
    context: bytes = b""
    outdated: Candidate | None = None  # The last context's champion, which is the first migrant.

    @property
    def next_brood(self) -> int:
        return self.generation + len(self.broods)

    def has_room(self, queue: MigrationQueue) -> bool:
        if queue.islands > 1 and len(self.broods) > queue.migration.interval:
            return False  # The next brood's migrants might not have left yet.
        return len(self.broods) <= self.search.overlap

    def ask(self, goal: float, queue: MigrationQueue) -> Brood:
        generation = self.next_brood
        if self.refuted and self.refuted[0] <= self.generation:
            self.selector.refute(self.refuted[1])
            self.refuted = None
        if due := [when for when in self.widths if when <= generation]:
            self.search.widen(self.widths[max(due)])
            self.widths = {when: one for when, one in self.widths.items() if when > generation}
        landed = queue.arrivals(self.index, generation)
        immigrants = self.welcome(join(landed)) if landed else 0
        seed = derive(self.seed, self.index, generation)
        favourite = self.search.favourite() if self.selector.noisy else None
        retests = self.selector.ask(seed ^ 1 << 62, goal, favourite)
        if retests and self.selector.urgent:
            return self._send_out(Brood(generation, retests, 0, 0, immigrants=immigrants))
        self.search.leave_room(len(retests) if retests else 0)
        trials = bred = self.search.ask(seed)
        if self.migrants:
            trials = join_trials([bred, alike(join(self.migrants), int(bred.seeds[0]))])
            self.migrants = []
        migrants = len(trials) - len(bred)
        if retests and self.selector.spec.batch and len(retests) == 1:
            retests.seeds[:] = seed  # So that it rides in the search's batch.
        trials = join_trials([trials, retests]) if retests else trials
        brood = Brood(generation, trials, len(bred), migrants, immigrants)
        if self.selector.spec.traced and not self.probed:
            brood.trials = join_trials([trials, probes(self.selector.spec, seed ^ 1 << 61)])
            brood.probes, self.probed = len(brood.trials) - len(trials), True
        return self._send_out(brood)

    def _send_out(self, brood: Brood) -> Brood:
        brood.trials.control = self.control.trial if self.control else None
        brood.trials.context = self.context
        self.broods.append(brood)
        return brood

    def move(self, context: bytes) -> None:
        """To a new context, while no brood is out. No older score counts any more."""
        self.context, champion = context, self.selector.champion
        if champion and not (self.outdated or self.selector.spec.game):
            favourite = self.search.favourite() if self.selector.noisy else None
            self.outdated = champion
            self.migrants.insert(0, favourite or champion.genome)
        self.selector, self.archive, self.refuted = self.selector.afresh(), Archive(), None
        self.search.expect_context()

    def open_memory(self) -> None:
        self.search.allow_memory()
        self.memory = None

    def welcome(self, migrants: Genomes) -> int:
        """How many of them this island's rules admit."""
        admitted = migrants.take(np.flatnonzero(migrants.link_counts <= self.search.max_links))
        if admitted.size:
            admitted.ancestry[:, Operator.MIGRATE] += 1
            self.migrants.append(admitted)
        return admitted.size

    def tell(self, queue: MigrationQueue) -> Report:
        """Fold in the oldest brood, which must be all back."""
        brood = self.broods.pop(0)
        outcome = brood.outcome(len(brood.trials))
        if brood.played < len(outcome) - brood.probes:
            self.selector.tell(outcome.part(brood.played, len(outcome) - brood.probes))
        events = self._tell_search(brood, outcome.part(0, brood.played)) if brood.bred else []
        if brood.probes:
            self._read_probes(outcome.part(len(outcome) - brood.probes, len(outcome)))
        self.generation += 1
        report = self._report(brood, outcome, absent=0)
        report.events, report.immigrants = events, brood.immigrants
        if brood.bred and self.selector.spec.code == "impure":
            self._follow_scores(brood, outcome.part(0, brood.bred).earned(), report)
        if self.news:
            report.events, self.news = self.news + events, []
        if self.generation % queue.migration.interval == 0:
            genomes = scored_genomes(brood.trials, outcome)
            fitness = outcome.earned().fitness[: brood.played]
            report.emigrants = self._emigrants(genomes, fitness, queue.migration.migrants)
        return report

    def _read_probes(self, outcome: Outcome) -> None:
        if traces := traces_in(outcome):
            self.search.expect_steps(traces)
        if self.memory:
            self.memory.order = step_order(*traces) if traces else StepOrder.FREE

    def _follow_scores(self, brood: Brood, outcome: Outcome, report: Report) -> None:
        spec = self.selector.spec
        self.selector.note_gap(abs(report.best - report.median))
        if self.memory and self.memory.opens(len(outcome), spec.sign * report.best, spec):
            self.open_memory()
        # A recent one takes the paths through the user's code that the search now takes.
        if not self.control or self.generation.bit_count() == 1:
            best = int(ranking(outcome.fitness)[0])
            if not math.isnan(score := float(outcome.scores[best])):
                genome = scored_genomes(brood.trials, outcome).take([best])
                trial = alike(genome, int(brood.trials.seeds[best]))
                trial.context = self.context
                self.control = Control(trial, math.nan if spec.batch or spec.game else score)

    def _tell_search(self, brood: Brood, outcome: Outcome) -> list[Event]:
        trials, bred = brood.trials, brood.bred
        self.selector.observe(outcome)
        if self.selector.noisy and not self.search.spec.noisy:
            self.search.expect_noise()
        first = bred + self._carry_over(trials, outcome, bred)
        outcome = self.yardstick.applied(outcome, self.selector.spec.sign)
        events = self.search.tell(trials.part(0, bred), outcome.part(0, bred))
        if self.selector.noisy and outcome.explored and (trained := self.search.favourite()):
            self.trained, level = trained, self.search.level(outcome)
            if level > -math.inf:
                self.selector.consider(Candidate(trained, level, self.search.spec.sign * level))
        if first < len(outcome):
            migrants = scored_genomes(trials, outcome).part(first, len(outcome))
            self.search.adopt(migrants, outcome.part(first, len(outcome)))
        return events

    def _carry_over(self, trials: Trials, outcome: Outcome, place: int) -> bool:
        """Whether the trial at that place is of the last context's champion."""
        old, self.outdated = self.outdated, None
        if old and not math.isnan(outcome.fitness[place]):
            new = candidate(trials, outcome, place)
            if self.selector.noisy:
                self.selector.trust(new)
            elif old.feasible and new.feasible:
                self.yardstick.shift += old.fitness - new.fitness
        return bool(old)

    def restore(self, trials: Trials, outcome: Outcome) -> Report:
        """Take up the best networks of an earlier search, which have just been scored here."""
        self.search.adopt(trials.genomes, outcome)
        report = self._report(Brood(self.generation - 1, trials, 0, len(trials)), outcome, 0)
        if self.selector.noisy:
            report.champion = self.selector.trust(candidate(trials, outcome, 0))
        return replace(report, evaluations=0, failures=0, reasons=[], work=0.0)

    def glimpse(self, count: int) -> Report:
        """What is back of the oldest brood's first `count` trials. The island stays as it is."""
        brood = self.broods[0]
        twin = copy.copy(self)
        twin.selector, twin.archive = copy.deepcopy((self.selector, self.archive))
        absent = sum(last - first for first, last in brood.gaps(count))
        if self.selector.spec.aimed and brood.bred:
            twin.search = copy.deepcopy(self.search)
            twin.search.tell(brood.trials.part(0, brood.bred), brood.outcome(brood.bred))
        report = twin._report(brood, brood.outcome(count), absent)
        # The last context's champion comes late in the brood, and has yet to defend its title.
        return replace(report, champion=None, assured=-math.inf) if self.outdated else report

    def _emigrants(self, genomes: Genomes, fitness: Doubles, count: int) -> Genomes | None:
        """A champion goes only once, or it would undo every restart nearby."""
        if count and (kept := self.search.collection()) and kept.members:
            return some_members(kept.members, count, self.generation)
        champion = self.selector.champion
        if champion and champion.fitness != self.exported:
            self.exported = champion.fitness
            return fittest(genomes, fitness, count, champion.genome)
        return fittest(genomes, fitness, count)

    def _consider(self, trials: Trials, outcome: Outcome) -> None:
        """For the title and for the archive."""
        genomes = scored_genomes(trials, outcome)
        # These guide the search, but can be no result.
        barred = outcome.measures.given_up
        if self.search.max_links < len(genomes.links):
            large = genomes.link_counts[: len(outcome)] > self.search.max_links
            barred = large + (np.zeros(len(large)) if barred is None else barred)
        if barred is not None:
            outcome = replace(outcome, fitness=np.where(barred, np.nan, outcome.fitness))
        if (best := _best(outcome.fitness, genomes.link_start)) >= 0:
            links = int(genomes.link_start[best + 1] - genomes.link_start[best])
            if self.selector.wants(outcome.fitness[best], links):
                self.selector.consider(candidate(trials, outcome, best))
            if not (self.selector.noisy or self.selector.spec.game):
                self.archive.consider(trials, outcome)

    def _report(self, brood: Brood, outcome: Outcome, absent: int) -> Report:
        """`absent` trials are not back, and stand in the outcome as failures."""
        spec = self.selector.spec
        # In a game only the first plays to be champion, and the rest to show where to go next.
        newcomers = outcome.part(0, min(brood.played, 1 if spec.game else len(outcome)))
        self._consider(brood.trials, newcomers.earned())
        best, median = best_and_median(newcomers if brood.bred else outcome, spec.sign)
        failed = np.isnan(outcome.fitness)
        if outcome.measures.retried is not None:
            failed |= outcome.measures.retried > 0
        return Report(
            island=self.index,
            generation=brood.generation,
            evaluations=len(outcome) - absent,
            failures=int(np.count_nonzero(failed)) - absent,
            work=outcome.work,
            steps=outcome.steps,
            trained=self.trained,
            best=best,
            median=median,
            reasons=reasons_for(outcome.errors, failed) if outcome.errors else [],
            champion=self.selector.champion,
            assured=self.selector.assured,
            passed=self.selector.passed,
            noisy=self.selector.noisy,
            front=self.selector.finalists() if self.selector.noisy else self.archive.members,
            collection=self.search.collection(),
        )
