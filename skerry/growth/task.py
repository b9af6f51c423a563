"""The task of growing: a table's, with a closing account of what was kept and what was gained."""

import logging
import math
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from skerry.growth.lessons import Lessons
from skerry.growth.settings import GrowthSettings
from skerry.growth.summary import FILE, Summary, summarise
from skerry.tables.task import identity_of
from skerry_common.arrays import Floats, encode
from skerry_common.genome.genomes import Genomes
from skerry_common.network.file import write_whole
from skerry_common.task import Candidate, Task, Verdict
from skerry_common.trials import Outcome, Trials
from skerry_worker.training.scoring import Sample
from skerry_worker.training.task import TrainedTask
from skerry_worker.training.verdict import basis_of

log = logging.getLogger("skerry")
_AGEING = {True: 2.0, False: 10.0}  # By whether there are old rows to hold old links to account.
_CAVEATS = {
    True: "The old network may have learned those rows, which flatters the old figures.",
    False: "For want of real old rows, the truth there is the old network's own answer.",
}


class GrowthTask(TrainedTask):
    def __init__(self, name: str, lessons: Lessons, settings: GrowthSettings) -> None:
        old, summary = lessons.old, lessons.summary
        identity = f"{identity_of(lessons.examples)}+{lessons.before.digest()}"
        ageing = _AGEING[lessons.has_old_rows] if settings.ageing is None else settings.ageing
        super().__init__(
            name, identity, lessons.interface, lessons.examples, ageing, settings.size_penalty
        )
        self._lessons, self.stock = lessons, lessons.before
        scores_old = lessons.examples.classifies == any(map(old.labels, old.targets()))
        if scores_old and (summary is None or summary.score is None):
            self.brief = replace(self.brief, facts=self.brief.facts | {"seen": 1})

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets a plain table's task, and so neither the summary nor a table reader."""
        state = {k: v for k, v in self.__getstate__().items() if k not in ("_lessons", "stock")}
        return object.__new__, (TrainedTask,), state

    def conclude(
        self, champion: Candidate, front: list[Candidate], noisy: bool, seed: int
    ) -> Generator[Trials, Outcome, Verdict]:
        verdict = yield from super().conclude(champion, front, noisy, seed)
        parts = list(self._compare(self.choose(champion, front).genome))
        added = int(np.count_nonzero(verdict.genome.links["age"] == 0))
        old = len(self._lessons.before.links)
        removed = old - (len(verdict.genome.links) - added)
        verdict.exhibit["growth"] = {"parts": parts, "links_added": added, "links_removed": removed}
        links = f"Links: {added:,} added, and {removed:,} of the old {old:,} removed."
        verdict.remarks += [*map(_line, parts), links]
        if all(part["new"] for part in parts):
            verdict.remarks.append("No rows were left to show how much of the old is kept.")
        else:
            verdict.remarks.append(_CAVEATS[self._lessons.has_old_rows])
            self._estimate(verdict, [part for part in parts if part["unit"] == self.brief.unit])
        return verdict

    def summary(self) -> Summary | None:
        """Of the rows that were given, and of all that the old summary had to stand in for."""
        lessons, inherited = self._lessons, self._lessons.summary
        if not (lessons.has_old_rows or inherited):
            return None
        summary = summarise(lessons.interface, self.examples, lessons.real)
        if inherited and not lessons.has_old_rows:
            summary.inherit(inherited)
        return summary

    def _compare(self, grown: Genomes) -> Iterator[dict[str, Any]]:
        """The old and the new of each target, before and after, on the rows behind the score."""
        examples, old = self.examples, self._lessons.old.targets()
        sample = Sample(examples, examples.tiles(examples.last_split))
        guesses = {"before": sample.mark(self._lessons.before), "after": sample.mark(grown)}
        for k, head in enumerate(examples.heads):
            known, truth = len(old.get(head.name, ())), sample.targets[:, k]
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

    def _estimate(self, verdict: Verdict, parts: list[dict[str, Any]]) -> None:
        """Old rows are no fair test of the old network, so hold it to its own run's score."""
        old, summary = [part for part in parts if not part["new"]], self._lessons.summary
        if not old or not summary or (earned := summary.score) is None:
            return
        rows, total = [part["rows"] for part in old], sum(part["rows"] for part in parts)
        before, after = (np.array([part[when] for part in old]) for when in ("before", "after"))
        if self.examples.classifies:
            excess = 1 - earned / max(float(np.average(before, weights=rows)), 1e-9)
            verdict.score -= max(excess, 0) * float(after @ rows) / total
        else:
            hidden = earned**2 - float(np.average(before**2, weights=rows))
            verdict.score = math.sqrt(verdict.score**2 + max(hidden, 0) * sum(rows) / total)
        verdict.remarks[0] = (
            f"The {self.brief.unit} is an estimate, from {total:,} held-out rows and the old run's "
            f"test score of {earned:.4g}."
        )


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
