"""Progress on standard error: one live panel on a terminal, plain lines anywhere else."""

import sys
from time import monotonic
from typing import TYPE_CHECKING

from skerry_server.evolution.island import Report
from skerry_server.evolution.loop import Finish, Run, Watcher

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
            self._mark = run.state.ledger.evaluations, run.state.ledger.seconds
        gap = min(max(_LINE_SECONDS[0], (now - self._began) / 10), _LINE_SECONDS[1])
        if now - self._shown < (_LIVE_SECONDS if self._live else gap):
            return
        self._shown, fields = now, self._fields(run)
        if self._live:
            self._live.update(_table(fields), refresh=True)
        elif fields != self._printed:
            self._printed = fields
            print("  ".join(f"{name} {text}" for name, text in fields.items()), file=sys.stderr)

    def ended(self, run: Run, finish: Finish) -> None:
        if finish.ledger.brief.trained and finish.ending == "time":
            print("Refitting the best network, which --time does not count.", file=sys.stderr)

    def close(self) -> None:
        if self._live:
            self._live.stop()

    def _fields(self, run: Run) -> dict[str, str]:
        ledger, workers = run.state.ledger, run.workers()
        if not self._latest and not (workers and ledger.seconds >= 1):
            return (
                {"starting": "the search"} if workers else {"waiting": "for a worker to be ready"}
            )
        evaluations, seconds = self._mark or (0, 0.0)
        if ledger.evaluations > evaluations and ledger.seconds > seconds + bool(self._rate):
            self._rate = (ledger.evaluations - evaluations) / (ledger.seconds - seconds)
            self._mark = ledger.evaluations, ledger.seconds
        fields = {"generation": f"{ledger.generations:,}"}
        if (champion := ledger.champion) and self._latest:
            fields["best"] = number(champion.score)
            fields["median"] = number(self._latest.median)
            fields["neurons"] = str(champion.genome.hidden_counts[0])
            fields["links"] = f"{champion.links:,}"
        fields["evaluations/s"] = f"{self._rate:,.{0 if self._rate >= 100 else 2}f}"
        fields["workers"] = str(len(workers))
        fields["time"] = duration(ledger.seconds)
        if (left := ledger.seconds_left(run.limits)) is not None:
            fields["left"] = duration(left)
        if ledger.failures:
            fields["failures"] = f"{ledger.failures:,}"
        if overdue := max((worker.overdue_seconds for worker in workers), default=0):
            fields["overdue"] = duration(overdue)
        return fields


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e12 else f"{value:,.5g}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{2 if seconds < 1 else 1}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def _live_panel() -> "Live":
    from rich.console import Console
    from rich.live import Live

    live = Live(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    )
    live.start()
    live.console.show_cursor()  # A signal may end the process with no chance to restore it.
    return live


def _table(fields: dict[str, str]) -> "RenderableType":
    from rich.columns import Columns

    return Columns(
        [f"[dim]{name}[/]\n[bold]{text}[/]" for name, text in fields.items()], padding=(0, 2)
    )
