"""Progress on standard error: one live panel on a terminal, plain lines anywhere else."""

import sys
from time import monotonic
from typing import TYPE_CHECKING

from skerry.wording import duration, number
from skerry_common.aims import VIOLATION
from skerry_server.evolution.report import Report
from skerry_server.running.loop import Finish, Run, Watcher

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_LIVE_SECONDS = 0.2
_LINE_SECONDS = 1.0, 60.0  # Between plain lines, at first and at most.


class Progress(Watcher):
    def __init__(self) -> None:
        self._began = self._shown = monotonic()
        self._mark: tuple[int, float] | None = None  # The evaluations and seconds at `_rate`.
        self._rate = 0.0
        self._printed: dict[str, str] = {}
        self._latest: Report | None = None
        self._live: Live | None = None

    def folded(self, run: Run, report: Report) -> None:
        self._latest = report

    def tick(self, run: Run) -> None:
        now = monotonic()
        if not self._mark:
            self._began = self._shown = now
            self._live = _live_panel() if sys.stderr.isatty() else None
            self._mark = run.state.totals.evaluations, run.state.totals.seconds
        if self._is_due():
            self._show(self._fields(run))

    def _is_due(self) -> bool:
        now = monotonic()
        gap = min(max(_LINE_SECONDS[0], (now - self._began) / 10), _LINE_SECONDS[1])
        return now - self._shown >= (_LIVE_SECONDS if self._live else gap)

    def _show(self, fields: dict[str, str]) -> None:
        self._shown = monotonic()
        if self._live:
            self._live.update(_table(fields), refresh=True)
        elif fields != self._printed:
            self._printed = fields
            print("  ".join(f"{name} {text}" for name, text in fields.items()), file=sys.stderr)

    def ended(self, run: Run, finish: Finish) -> None:
        self._began = monotonic()  # The last trials get frequent lines again.
        if finish.totals.spec.training and finish.ending == "time":
            print("Refitting the best network, which --time does not count.", file=sys.stderr)

    def checking(self, done: int, most: int) -> None:
        if self._is_due():
            self._show({"scoring the result": f"{done:,} of up to {most:,} trials"})

    def close(self) -> None:
        if self._live:
            self._live.stop()

    def _fields(self, run: Run) -> dict[str, str]:
        totals, workers = run.state.totals, run.workers()
        if not self._latest and not (workers and totals.seconds >= 1):
            return (
                {"starting": "the search"} if workers else {"waiting": "for a worker to be ready"}
            )
        evaluations, seconds = self._mark or (0, 0.0)
        if totals.evaluations > evaluations and totals.seconds > seconds + bool(self._rate):
            self._rate = (totals.evaluations - evaluations) / (totals.seconds - seconds)
            self._mark = totals.evaluations, totals.seconds
        fields = {"generation": f"{totals.generations:,}"}
        if champion := totals.champion:
            latest = self._latest or totals.latest[totals.leader or 0]  # After a resume.
            fields["best"] = number(champion.score)
            fields["median"] = number(latest.median)
            fields["neurons"] = str(champion.genome.hidden_counts[0])
            fields["links"] = f"{champion.links:,}"
            if not champion.feasible:
                fields[VIOLATION] = number(champion.measures[VIOLATION])
            if collection := latest.collection:
                fields["archive"] = f"{len(collection.members):,}"
        fields["evaluations/s"] = f"{self._rate:,.{0 if self._rate >= 100 else 2}f}"
        if totals.steps:
            fields["steps"] = f"{totals.steps:,}"
        fields["workers"] = str(len(workers))
        fields["time"] = duration(totals.seconds)
        if (left := totals.seconds_left(run.limits)) is not None:
            fields["left"] = duration(left)
        if totals.failures:
            fields["failures"] = f"{totals.failures:,}"
        if overdue := max((worker.overdue_seconds for worker in workers), default=0):
            fields["overdue"] = duration(overdue)
        return fields


def _live_panel() -> Live:
    from rich.console import Console
    from rich.live import Live

    live = Live(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    )
    live.start()
    live.console.show_cursor()  # A signal may end the process with no chance to restore it.
    return live


def _table(fields: dict[str, str]) -> RenderableType:
    from rich.columns import Columns

    return Columns(
        [f"[dim]{name}[/]\n[bold]{text}[/]" for name, text in fields.items()], padding=(0, 2)
    )
