"""The task of growing: a table's, with a closing account of what was kept and what was gained."""

import logging
import math
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from skerry.growth.lessons import Lessons
from skerry.growth.summary import FILE, Summary, summarise
from skerry.tables.task import identity_of
from skerry_common.arrays import Floats, encode
from skerry_common.genome.genomes import Genomes
from skerry_common.genome.stripping import stripped
from skerry_common.network.file import write_whole
from skerry_common.network.interface import Interface
from skerry_common.task import Candidate, Task, Verdict
from skerry_common.trials import Outcome, Trials
from skerry_worker.training.scoring import Sample
from skerry_worker.training.task import TrainedTask
from skerry_worker.training.verdict import basis_of

log = logging.getLogger("skerry")


class GrowthTask(TrainedTask):
    def __init__(
        self, name: str, lessons: Lessons, old: Interface, summary: Summary | None, ageing: float
    ) -> None:
        identity = f"{identity_of(lessons.examples)}+{lessons.before.digest()}"
        super().__init__(name, identity, lessons.interface, lessons.examples, ageing=ageing)
        self._lessons, self._old, self._inherited = lessons, old, summary
        self.stock = lessons.before
        self._earned = summary.score if summary else None
        scores_old = lessons.examples.classifies == any(map(old.labels, old.targets()))
        if scores_old and self._earned is None:
            self.brief = replace(self.brief, facts=self.brief.facts | {"seen": 1})

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets a plain table's task, and so neither the summary nor a table reader."""
        own = "_lessons", "_old", "_inherited", "_earned", "stock"
        state = {name: value for name, value in self.__getstate__().items() if name not in own}
        return object.__new__, (TrainedTask,), state

    def conclude(
        self, champion: Candidate, front: list[Candidate], noisy: bool, seed: int
    ) -> Generator[Trials, Outcome, Verdict]:
        verdict = yield from super().conclude(champion, front, noisy, seed)
        parts = list(self._compare(stripped(champion.genome)))
        added = int(np.count_nonzero(verdict.genome.links["age"] == 0))
        old = len(self._lessons.before.links)
        removed = old - (len(verdict.genome.links) - added)
        verdict.exhibit["growth"] = {"parts": parts, "links_added": added, "links_removed": removed}
        verdict.remarks += [
            *map(_line, parts),
            f"Links: {added:,} added, and {removed:,} of the old {old:,} removed.",
            *self._caveats(verdict, parts),
        ]
        return verdict

    def summary(self) -> Summary | None:
        """Of the rows that were given, and of all that the old summary had to stand in for."""
        lessons, inherited = self._lessons, self._inherited
        if not (lessons.has_old_rows or inherited):
            return None
        summary = summarise(lessons.interface, self.examples, lessons.real)
        if inherited and not lessons.has_old_rows:
            summary.inherit(inherited)
        return summary

    def _compare(self, grown: Genomes) -> Iterator[dict[str, Any]]:
        """The old and the new of each target, before and after, on the rows behind the score."""
        examples = self.examples
        sample = Sample(examples, examples.tiles(examples.last_split))
        guesses = {"before": sample.mark(self._lessons.before), "after": sample.mark(grown)}
        for k, head in enumerate(examples.heads):
            known, truth = len(self._old.targets().get(head.name, ())), sample.targets[:, k]
            is_old = truth < known if head.classifies else np.full(truth.shape, bool(known))
            for new in False, True:
                rows = (sample.weights[:, k] > 0) & (is_old != new)
                if rows.any():
                    scores = {
                        when: self._score(k, marks.guesses[:, k][rows], truth[rows])
                        for when, marks in guesses.items()
                    }
                    yield scores | {
                        "before": scores["before"] if known else None,
                        "target": head.name,
                        "unit": "accuracy" if head.classifies else "RMSE",
                        "new": new,
                        "rows": int(rows.sum()),
                    }

    def _score(self, head: int, guesses: Floats, truth: Floats) -> float:
        if self.examples.heads[head].classifies:
            return float(np.mean(guesses == truth))
        unit = self.brief.interface.outputs[self.examples.heads[head].outputs[0]].scale
        return float(unit * np.sqrt(np.mean(np.square(guesses - truth, dtype=np.float64))))

    def _caveats(self, verdict: Verdict, parts: list[dict[str, Any]]) -> Iterator[str]:
        """Old rows are no fair test of the old network, so hold it to its own run's score."""
        if not any(not part["new"] for part in parts):
            yield "No rows were left to show how much of the old is kept."
            return
        if self._lessons.has_old_rows:
            yield "The old network may have learned those rows, which flatters the old figures."
        else:
            yield "For want of real old rows, the truth there is the old network's own answer."
        counted = [part for part in parts if part["unit"] == self.brief.unit]
        old, earned = [part for part in counted if not part["new"]], self._earned
        if not old or earned is None:
            return
        rows = [part["rows"] for part in old]
        share, flattered = sum(rows) / sum(part["rows"] for part in counted), verdict.score
        before, after = (np.array([part[when] for part in old]) for when in ("before", "after"))
        if self.examples.classifies:
            excess = 1 - earned / max(np.average(before, weights=rows), 1e-9)
            verdict.score -= float(share * max(excess, 0) * np.average(after, weights=rows))
        elif (hidden := earned**2 - np.average(before**2, weights=rows)) > 0:
            verdict.score = math.sqrt(flattered**2 + share * hidden)
        if verdict.score != flattered:
            yield f"So the score is an estimate, which starts from the old run's {earned:.4g}."


def keep_summary(task: Task, score: float, folder: Path) -> None:
    """Leave in a table run's folder what it takes to grow without the rows."""
    if not isinstance(task, TrainedTask):
        return
    examples = task.examples
    summary = (
        task.summary()
        if isinstance(task, GrowthTask)
        else summarise(task.brief.interface, examples)
    )
    if summary:
        tested = basis_of(task.brief, examples.last_split).name == "test"
        summary.score = score if tested else None
        try:
            write_whole(folder / FILE, encode(summary))
        except OSError as error:
            log.warning(
                "Cannot write %s: %s. Growth will need --old.", folder / FILE, error.strerror
            )


def _line(part: dict[str, Any]) -> str:
    age = "New" if part["new"] else "Old"
    subject = f"{age} classes of" if part["unit"] == "accuracy" else f"{age} target"
    before = "" if part["before"] is None else f" {part['before']:.4g} before and"
    return (
        f"{subject} {part['target']!r}: {part['unit']}{before} {part['after']:.4g} after, "
        f"on {part['rows']:,} rows."
    )
