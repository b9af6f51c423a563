"""The task of growing: a table's, on a stock. And the summary that any table's run leaves."""

import logging
from collections.abc import Generator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from skerry.growth.account import add_account
from skerry.growth.lessons import Lessons
from skerry.growth.settings import GrowthSettings
from skerry.growth.summary import FILE, Summary, summarise
from skerry.tables.task import identity_of
from skerry_common.arrays import encode
from skerry_common.folders import write_whole
from skerry_common.task import Candidate, Task, Verdict
from skerry_common.trials import Outcome, Trials
from skerry_worker.training.task import TrainedTask
from skerry_worker.training.verdict import basis_of

log = logging.getLogger("skerry")
_AGEING = {True: 2.0, False: 10.0}  # By whether there are old rows to hold old links to account.


class GrowthTask(TrainedTask):
    def __init__(self, name: str, lessons: Lessons, settings: GrowthSettings) -> None:
        identity = f"{identity_of(lessons.examples)}+{lessons.before.digest()}"
        ageing = _AGEING[lessons.has_old_rows] if settings.ageing is None else settings.ageing
        super().__init__(
            name, identity, lessons.interface, lessons.examples, ageing, settings.size_penalty
        )
        self._lessons, self.stock = lessons, lessons.before
        old_classifies = any(output.label is not None for output in lessons.old.outputs)
        if lessons.earned is None and old_classifies == lessons.examples.classifies:
            # Old targets count in the score, and nothing says how they did on fresh rows.
            self.brief = replace(self.brief, facts=self.brief.facts | {"seen": 1})

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets a plain table's task, and so neither the summary nor a table reader."""
        state = {k: v for k, v in self.__getstate__().items() if k not in ("_lessons", "stock")}
        return object.__new__, (TrainedTask,), state

    def conclude(
        self, champion: Candidate, front: list[Candidate], noisy: bool, seed: int
    ) -> Generator[Trials, Outcome, Verdict]:
        verdict = yield from super().conclude(champion, front, noisy, seed)
        add_account(verdict, self._lessons, self.choose(champion, front).genome)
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


def keep_summary(task: Task, score: float, folder: Path) -> None:
    """Leave in a table run's folder what it takes to grow without the rows."""
    if not isinstance(task, TrainedTask):
        return
    if isinstance(task, GrowthTask):
        summary = task.summary()
    else:
        summary = summarise(task.brief.interface, task.examples)
    if summary:
        tested = basis_of(task.brief, task.examples.last_split).name == "test"
        summary.score = score if tested else None
        try:
            write_whole(folder / FILE, encode(summary))
        except OSError as error:
            log.warning(
                "Cannot write %s: %s. Growth will need --old.", folder / FILE, error.strerror
            )
