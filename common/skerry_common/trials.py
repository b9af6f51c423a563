"""What is asked of a task, and what it answers. Both are columns with a row for each genome."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles, Indices, Seeds
from skerry_common.genome.genomes import Genomes, join

Columns = dict[str, Doubles]


class StepOrder(IntEnum):
    """How a fitness function steps its network."""

    FREE = 0  # In episodes, or by what the network does: memory may serve.
    FIXED = 1  # Through one fixed list, which may be a sequence or independent cases.
    CASES = 2  # Through independent cases, such as a truth table: memory could only cheat.


class Trials(Struct):
    """All that may affect the results, so that any worker gives the same ones.

    `orders` are instructions that the kind of task defines. One that is absent is 0. Two are
    known to all: `train`, the amount of training, and `exam`, 1 to take the task's final exam.
    """

    genomes: Genomes
    seeds: Seeds
    orders: Columns = {}
    control: "Trials | None" = None  # One that has succeeded, to tell an outage from a failure.

    def __len__(self) -> int:
        return len(self.seeds)

    def order(self, name: str) -> Doubles:
        return self.orders[name] if name in self.orders else np.zeros(len(self))

    def part(self, first: int, last: int) -> "Trials":
        if last - first == len(self):
            return self
        rows = slice(first, last)
        genomes = self.genomes.part(first, last)
        return Trials(genomes, self.seeds[rows], _rows(self.orders, rows), self.control)


class Outcome(Struct):
    fitness: Doubles  # What selection maximises; NaN where the trial failed.
    scores: Doubles  # What the user sees, in the user's sign and units.
    measures: Columns = {}  # Whatever else the kind of task reports.
    genomes: Genomes | None = None  # Only where training changed them.
    error: str = ""  # Why the first failure failed.

    def __len__(self) -> int:
        return len(self.fitness)

    def part(self, first: int, last: int) -> "Outcome":
        if last - first == len(self):
            return self
        rows = slice(first, last)
        genomes = self.genomes and self.genomes.part(first, last)
        measures = _rows(self.measures, rows)
        return Outcome(self.fitness[rows], self.scores[rows], measures, genomes, self.error)


def alike(genomes: Genomes, seed: int, **orders: float) -> Trials:
    """The same episode and the same orders for every genome."""
    columns = {name: np.full(genomes.size, float(value)) for name, value in orders.items()}
    return Trials(genomes, np.full(genomes.size, seed, np.uint64), columns)


def repeats(genome: Genomes, seed: int, count: int) -> Trials:
    """One genome on `count` different episodes."""
    seeds = np.uint64(seed) + np.arange(count, dtype=np.uint64)
    return Trials(genome.take(np.zeros(count, np.int64)), seeds)


def failed(count: int, error: str) -> Outcome:
    return Outcome(np.full(count, np.nan), np.full(count, np.nan), error=error)


def scored_genomes(trials: Trials, outcome: Outcome) -> Genomes:
    """The genomes that earned the scores."""
    return outcome.genomes or trials.genomes


def join_trials(parts: Sequence[Trials]) -> Trials:
    if len(parts) == 1:
        return parts[0]
    return Trials(
        join([part.genomes for part in parts]),
        np.concatenate([part.seeds for part in parts]),
        _joined([(part.orders, len(part)) for part in parts]),
    )


def join_outcomes(trials: Trials, parts: Sequence[Outcome]) -> Outcome:
    """The outcome of `trials` from its parts, in order. Parts that trained nothing are no bar."""
    if len(parts) == 1:
        return parts[0]
    genomes, first = [], 0
    if any(part.genomes for part in parts):
        for part in parts:
            genomes.append(part.genomes or trials.genomes.part(first, first + len(part)))
            first += len(part)
    return Outcome(
        np.concatenate([part.fitness for part in parts]),
        np.concatenate([part.scores for part in parts]),
        _joined([(part.measures, len(part)) for part in parts]),
        join(genomes) if genomes else None,
        next((part.error for part in parts if part.error), ""),
    )


def _rows(columns: Columns, rows: slice | Indices) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def _joined(parts: list[tuple[Columns, int]]) -> Columns:
    names = sorted({name for columns, _ in parts for name in columns})
    return {
        name: np.concatenate([columns.get(name, np.zeros(count)) for columns, count in parts])
        for name in names
    }
