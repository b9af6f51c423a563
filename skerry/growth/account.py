"""The closing account of a growth: what was kept, what was gained, and what the score is worth."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec import Struct, to_builtins

from skerry.growth.examples import GrowthExamples
from skerry_common.arrays import Floats
from skerry_common.genome.genomes import Genomes
from skerry_common.task import FinalResult
from skerry_worker.training.examples import Head
from skerry_worker.training.scoring import Sample


class Part(Struct):
    """The old or the new of one target, on the rows behind the score."""

    target: str
    unit: str
    new: bool
    rows: int
    before: float | None  # None for a new target.
    after: float

    def line(self) -> str:
        age = "New" if self.new else "Old"
        subject = f"{age} classes of" if self.unit == "accuracy" else f"{age} target"
        before = "" if self.before is None else f" {self.before:.4g} before and"
        return (
            f"{subject} {self.target!r}: {self.unit}{before} {self.after:.4g} after, "
            f"on {self.rows:,} rows."
        )


def add_account(final: FinalResult, data: GrowthExamples, scored: Genomes) -> None:
    """`scored` is the final's network before its refit."""
    parts, links = list(_parts(data, scored)), final.genome.links
    added, old = int(np.count_nonzero(links["age"] == 0)), len(data.before.links)
    removed = old - (len(links) - added)
    changes = {"links_added": added, "links_removed": removed}
    final.exhibit["growth"] = {"parts": to_builtins(parts), **changes}
    final.remarks += [
        *map(Part.line, parts),
        f"Links: {added:,} added, and {removed:,} of the old {old:,} removed.",
        _caveat(data, parts),
    ]
    unit = "accuracy" if data.examples.classifies else "RMSE"
    counted = [part for part in parts if part.unit == unit]
    if data.earned is not None and not all(part.new for part in counted):
        final.score = _estimate(final.score, counted, data.earned)
        final.remarks[0] = (
            f"The {unit} is an estimate, from {sum(part.rows for part in counted):,} held-out rows "
            f"and the old run's test score of {data.earned:.4g}."
        )


def _parts(data: GrowthExamples, grown: Genomes) -> Iterator[Part]:
    examples, old = data.examples, data.old.targets()
    sample = Sample(examples, examples.tiles(examples.last_split))
    guesses = sample.guesses(data.before), sample.guesses(grown)
    for k, head in enumerate(examples.heads):
        known, truth = len(old.get(head.name, ())), sample.targets[:, k]
        is_old = truth < known if head.classifies else np.full(truth.shape, bool(known))
        unit = "accuracy" if head.classifies else "RMSE"
        for new in False, True:
            if (rows := (sample.weights[:, k] > 0) & (is_old != new)).any():
                before, after = (_score(data, head, g[:, k][rows], truth[rows]) for g in guesses)
                yield Part(head.name, unit, new, int(rows.sum()), before if known else None, after)


def _score(data: GrowthExamples, head: Head, guesses: Floats, truth: Floats) -> float:
    if head.classifies:
        return float(np.mean(guesses == truth))
    unit = data.interface.outputs[head.outputs[0]].scale
    return unit * math.sqrt(np.mean(np.square(guesses - truth, dtype=np.float64)))


def _caveat(data: GrowthExamples, parts: list[Part]) -> str:
    if all(part.new for part in parts):
        return "No rows were left to show how much of the old is kept."
    if data.has_old_rows:
        return "The old network may have learned those rows, which flatters the old figures."
    return "For want of real old rows, the truth there is the old network's own answer."


def _estimate(score: float, parts: list[Part], earned: float) -> float:
    """Old rows are no fair test of the old network, so hold it to what it `earned` in its run."""
    old = [(part.rows, part.before, part.after) for part in parts if not part.new]
    (rows, before, after), total = np.array(old).T, sum(part.rows for part in parts)
    if parts[0].unit == "accuracy":
        excess = 1 - earned * rows.sum() / max(rows @ before, 1e-9)
        return float(score - max(excess, 0) * (rows @ after) / total)
    return math.sqrt(score**2 + max(rows @ (earned**2 - before**2), 0) / total)
