"""Which generations a run remembers."""

import math

from skerry_common.task import Candidate
from skerry_server.evolution.report import Report
from skerry_server.running.loop import Run, Watcher
from skerry_server.store.schema import Generation


def generation_of(run: Run, report: Report) -> Generation:
    totals, champion = run.state.totals, report.champion
    return Generation(
        report.generation + 1,
        report.island,
        totals.evaluations,
        totals.seconds,
        champion.score if champion else None,
        report.best,
        report.median,
        int(champion.genome.hidden_counts[0]) if champion else None,
        champion.links if champion else None,
        totals.failures,
        totals.steps,
        dict(champion.measures) if champion else {},
    )


class History(Watcher):
    """Each new champion's, and about a thousand others for each doubling of the run.

    By itself it serves a run without a folder. A `Store` moves the rows to its database.
    """

    def __init__(self) -> None:
        self._rows: list[Generation] = []
        self._champions: dict[int, Candidate | None] = {}  # By island.

    def folded(self, run: Run, report: Report) -> None:
        champion, before = report.champion, self._champions.get(report.island)
        self._champions[report.island] = champion
        spacing = 1 << max(0, report.generation.bit_length() - 11)
        if report.generation % spacing == 0 or not is_same(champion, before):
            row = generation_of(run, report)
            failed = math.isnan(report.best)
            self._rows.append(row._replace(best=None, median=None) if failed else row)

    def history(self) -> list[Generation]:
        return self._rows


def is_same(one: Candidate | None, other: Candidate | None) -> bool:
    return one is other or bool(one and other and one.rank == other.rank)
