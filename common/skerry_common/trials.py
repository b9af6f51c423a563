"""What is asked of a task, and what it answers. Both are columns with a row for each genome."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from skerry_common.aims import VIOLATION, constrained
from skerry_common.arrays import Doubles, Flags, Indices, Seeds
from skerry_common.attachments import Attachment
from skerry_common.genome.genomes import Genomes, join
from skerry_common.measures import Measures, stacked
from skerry_common.orders import SCORE, Order


class Trials(Struct):
    """All that may affect the results, so that any worker gives the same ones."""

    genomes: Genomes
    seeds: Seeds
    orders: list[tuple[Order, int]]  # Each with the number of consecutive trials that it is for.
    control: Trials | None = None  # One that has succeeded, to tell an outage from a failure.
    context: bytes = b""  # What the task's context function gave, packed.

    def __len__(self) -> int:
        return len(self.seeds)

    def spans(self) -> Iterator[tuple[Order, slice]]:
        first = 0
        for order, count in self.orders:
            yield order, slice(first, first := first + count)

    def each_order(self) -> list[Order]:
        return [order for order, count in self.orders for _ in range(count)]

    def order(self, trial: int) -> Order:
        if trial < self.orders[0][1]:
            return self.orders[0][0]
        return next(order for order, rows in self.spans() if trial < rows.stop)

    def part(self, first: int, last: int) -> Trials:
        if last - first == len(self):
            return self
        counts = ((o, min(rows.stop, last) - max(rows.start, first)) for o, rows in self.spans())
        orders = [(order, count) for order, count in counts if count > 0]
        genomes = self.genomes.part(first, last)
        return Trials(genomes, self.seeds[first:last], orders, self.control, self.context)

    def batches(self, size: int) -> list[int]:
        """Where each batch begins, and where the last ends. A batch has one seed, and under one
        and a half times that size. A part that has whole batches is cut in just the same places."""
        changes = np.flatnonzero(self.seeds[1:] != self.seeds[:-1]) + 1
        cuts: list[int] = []
        for first, last in pairwise([0, *changes.tolist(), len(self)]):
            cuts += range(first, max(first + 1, last - (size - 1) // 2), size)
        return [*cuts, len(self)]


class Outcome(Struct):
    fitness: Doubles  # What selection maximises; NaN where the trial failed.
    scores: Doubles  # What the user sees, in the user's sign and units.
    measures: Measures[Doubles] = field(default_factory=Measures)
    genomes: Genomes | None = None  # Only where training changed them.
    # By trial, in order. Each says why trials failed or were retried, from there to the next.
    errors: dict[int, str] = {}
    attachments: dict[int, Attachment] = {}  # By trial.

    def __len__(self) -> int:
        return len(self.fitness)

    def ranked(self) -> Outcome:
        """With the fitness that its violations leave."""
        if (violation := (self.measures.named or {}).get(VIOLATION)) is not None:
            self.fitness = constrained(self.fitness, violation)
        return self

    @property
    def error(self) -> str:
        """The first."""
        return next(filter(None, self.errors.values()), "")

    @property
    def violating(self) -> Flags:
        violation = (self.measures.named or {}).get(VIOLATION)
        return np.zeros(len(self), bool) if violation is None else violation > 0

    @property
    def work(self) -> float:
        work, steps = self.measures.work, self.measures.steps
        if work is not None and steps is not None:
            work = np.maximum(work, steps)
        work = steps if work is None else work
        return len(self) if work is None else float(np.floor(work).sum())  # Whole, so exact.

    @property
    def steps(self) -> int:
        return 0 if self.measures.steps is None else int(self.measures.steps.sum())

    @property
    def explored(self) -> int:
        """The steps that were played with noise."""
        steps, exploring = self.measures.steps, self.measures.exploring
        return 0 if steps is None or exploring is None else int((steps * exploring).sum())

    def earned(self) -> Outcome:
        """With failures in place of the scores of noisy play, which no genome would repeat."""
        if self.measures.exploring is None:
            return self
        hidden = np.where(self.measures.exploring, np.nan, 0)
        return replace(self, fitness=self.fitness + hidden, scores=self.scores + hidden)

    def part(self, first: int, last: int) -> Outcome:
        if last - first == len(self):
            return self
        rows = slice(first, last)
        genomes = self.genomes and self.genomes.part(first, last)
        measures = self.measures.changed(lambda column: column[rows])
        attached = {k - first: one for k, one in self.attachments.items() if first <= k < last}
        errors = {max(k - first, 0): error for k, error in self.errors.items() if k < last}
        return Outcome(self.fitness[rows], self.scores[rows], measures, genomes, errors, attached)


class Scored(Struct):
    """One row of an outcome, from a task that takes its trials one by one."""

    fitness: float
    score: float
    measures: Measures[float] = field(default_factory=Measures)
    genome: Genomes | None = None
    error: str = ""  # Why it failed, or had to be retried.
    attachment: Attachment | None = None


def alike(genomes: Genomes, seed: int, order: Order = SCORE) -> Trials:
    """The same episode and the same order for every genome."""
    return Trials(genomes, np.full(genomes.size, seed, np.uint64), [(order, genomes.size)])


def repeats(genome: Genomes, seed: int, count: int) -> Trials:
    """One genome on `count` different episodes."""
    seeds = np.uint64(seed) + np.arange(count, dtype=np.uint64)
    return Trials(genome.take(np.zeros(count, np.int64)), seeds, [(SCORE, count)])


def failed(count: int, error: str) -> Outcome:
    return Outcome(np.full(count, np.nan), np.full(count, np.nan), errors={0: error})


def scored_genomes(trials: Trials, outcome: Outcome) -> Genomes:
    """The genomes that earned the scores."""
    return outcome.genomes or trials.genomes


def join_trials(parts: Sequence[Trials]) -> Trials:
    if len(parts) == 1:
        return parts[0]
    genomes, orders = join([p.genomes for p in parts]), [o for p in parts for o in p.orders]
    seeds = np.concatenate([part.seeds for part in parts])
    return Trials(genomes, seeds, orders, context=parts[0].context)


def join_outcomes(trials: Trials, parts: Sequence[Outcome]) -> Outcome:
    """The outcome of `trials` from its parts, in order. Parts that trained nothing are no bar."""
    if len(parts) == 1:
        return parts[0]
    counts = [*map(len, parts)]
    return Outcome(
        np.concatenate([part.fitness for part in parts]),
        np.concatenate([part.scores for part in parts]),
        stacked([part.measures for part in parts], counts),
        _changed_genomes(trials, [part.genomes for part in parts], counts),
        _joined_errors(parts),
        {
            first + k: one
            for first, part in zip(accumulate(counts, initial=0), parts, strict=False)
            for k, one in part.attachments.items()
        },
    )


def _joined_errors(parts: Sequence[Outcome]) -> dict[int, str]:
    errors: dict[int, str] = {}
    first = 0
    for part in parts:
        if errors:
            errors[first] = ""  # The last part's error says nothing of this one's failures.
        errors |= {first + k: error for k, error in part.errors.items()}
        first += len(part)
    return errors


def outcome_of(trials: Trials, rows: Sequence[Scored]) -> Outcome:
    fitness, scores = np.array([(row.fitness, row.score) for row in rows], float).T.copy()
    own, ones = [row.measures for row in rows], [1] * len(rows)
    measures: Measures[Doubles] = Measures()
    if own.count(Measures()) < len(own):
        measures = stacked(own, ones)
    genomes = _changed_genomes(trials, [row.genome for row in rows], ones)
    attached = {k: row.attachment for k, row in enumerate(rows) if row.attachment}
    errors = {k: row.error for k, row in enumerate(rows) if row.error}
    return Outcome(fitness, scores, measures, genomes, errors, attached).ranked()


def _changed_genomes(
    trials: Trials, parts: list[Genomes | None], counts: list[int]
) -> Genomes | None:
    if not any(parts):
        return None
    spans = zip(parts, np.cumsum(counts).tolist(), counts, strict=True)
    return join([part or trials.genomes.part(end - count, end) for part, end, count in spans])


def on_each(genomes: Genomes, seeds: Sequence[int]) -> Trials:
    """All genomes on the first episode, then all on the second, and so on."""
    return join_trials([alike(genomes, seed) for seed in seeds])


def averaged(outcome: Outcome, trials: Indices) -> Outcome:
    """A row for each column of `trials`, with the mean of those. It fails if any of them did."""

    def mean(column: Doubles) -> Doubles:
        values = column[trials]
        means: Doubles = np.cumsum(values / len(values), axis=0)[-1]
        return means.clip(values.min(axis=0), values.max(axis=0))

    named = dict(outcome.measures.named or {})
    if VIOLATION in named:  # Slack in one episode makes up for no other.
        named[VIOLATION] = np.fmax(named[VIOLATION], 0)
    measures = Measures(named=named or None).changed(mean)
    return Outcome(mean(outcome.fitness), mean(outcome.scores), measures)
