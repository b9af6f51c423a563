"""The task of growing: a table's, on a base. And the summary that any table's run leaves."""

import logging
from collections.abc import Generator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from skerry.growth.account import add_account
from skerry.growth.examples import GrowthExamples
from skerry.growth.settings import GrowthSettings
from skerry.growth.summary import FILE, Summary, summarise
from skerry.tables.task import identity_of
from skerry_common.arrays import encode
from skerry_common.folders import write_whole
from skerry_common.task import Candidate, FinalResult, Task
from skerry_common.trials import Outcome, Trials
from skerry_worker.training.closing import basis_of
from skerry_worker.training.metrics import usual_metric
from skerry_worker.training.task import TrainedTask

log = logging.getLogger("skerry")
_AGEING = {True: 2.0, False: 10.0}  # By whether there are old rows to hold old links to account.


class GrowthTask(TrainedTask):
    def __init__(self, name: str, data: GrowthExamples, settings: GrowthSettings) -> None:
        identity = f"{identity_of(data.examples)}+{data.before.digest()}"
        ageing = _AGEING[data.has_old_rows] if settings.ageing is None else settings.ageing
        super().__init__(
            name, identity, data.interface, data.examples, ageing, settings.size_penalty
        )
        self._data, self.base = data, data.before
        self.calibrates = False  # That would rescale the old links.
        old_classifies = any(output.label is not None for output in data.old.outputs)
        if data.earned is None and old_classifies == data.examples.classifies:
            # Old targets count in the score, and nothing says how they did on fresh rows.
            self.spec = replace(self.spec, seen=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets a plain table's task, and so neither the summary nor a table reader."""
        state = {k: v for k, v in self.__getstate__().items() if k not in ("_data", "base")}
        return object.__new__, (TrainedTask,), state

    def conclude(
        self, champion: Candidate, front: list[Candidate], seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        final = yield from super().conclude(champion, front, seed)
        add_account(final, self._data, self.choose(champion, front).genome)
        return final

    def summary(self) -> Summary | None:
        """Of the rows that were given, and of all that the old summary had to stand in for."""
        data, inherited = self._data, self._data.summary
        if not (data.has_old_rows or inherited):
            return None
        summary = summarise(data.interface, self.examples, data.real)
        if inherited and not data.has_old_rows:
            summary.inherit(inherited)
        return summary


def keep_summary(task: Task, final: FinalResult, folder: Path) -> None:
    """Leave in a table run's folder what it takes to grow without the rows."""
    if not isinstance(task, TrainedTask):
        return
    if isinstance(task, GrowthTask):
        summary = task.summary()
    else:
        summary = summarise(task.spec.interface, task.examples)
    if summary:
        tested = basis_of(task.spec, task.examples.last_split).name == "test"
        usual = usual_metric(task.examples.classifies).key
        score = final.exhibit["metrics"][usual] if task.spec.interface.metric else final.score
        summary.score = score if tested else None
        try:
            write_whole(folder / FILE, encode(summary))
        except OSError as error:
            log.warning(
                "Cannot write %s: %s. Growth will need --old.", folder / FILE, error.strerror
            )
