"""Scoring in the run's own process, until broods prove slow enough to share out."""

from collections.abc import Callable
from time import perf_counter

from skerry_common.kernels.compiling import seconds_compiling
from skerry_common.task import Task
from skerry_common.trials import Trials
from skerry_server.crews.crew import Crew, Piece, WorkerStatus
from skerry_server.crews.inline import InlineCrew

SLOW_BROOD_SECONDS = 0.02  # From here on, workers gain more than their messages cost.
_WINDOW_SECONDS = 1.5  # Workers take about that long to start, so a shorter run is done first.


class GrowingCrew(Crew):
    def __init__(self, task: Task, call_in: Callable[[], Crew | None]) -> None:
        self._own, self._call_in = InlineCrew(task), call_in
        self._hired: Crew | None = None
        self._settled = False
        self._owed = 0  # Trials that were submitted to this process and are not back.
        self._broods, self._busy = 0, 0.0

    @property
    def serial(self) -> bool:
        return not self._hired

    def submit(self, key: int, trials: Trials) -> None:
        if self._hired and self._hired.workers():
            self._hired.submit(key, trials)
        else:
            self._own.submit(key, trials)
            self._owed += len(trials)
            self._broods += 1

    def collect(self, seconds: float) -> list[Piece]:
        pieces = self._hired.collect(0 if self._owed else seconds) if self._hired else []
        if self._owed:
            began = perf_counter() - seconds_compiling()
            own = self._own.collect(seconds)
            self._busy += perf_counter() - seconds_compiling() - began
            self._owed -= sum(len(piece.outcome) for piece in own)
            pieces += own
        if self._busy > _WINDOW_SECONDS and not self._settled:
            if self._busy > self._broods * SLOW_BROOD_SECONDS:
                self._hired, self._settled = self._call_in(), True
            self._broods, self._busy = 0, 0.0
        return pieces

    def withdraw(self) -> None:
        self._owed = 0
        for crew in filter(None, (self._own, self._hired)):
            crew.withdraw()

    def workers(self) -> list[WorkerStatus]:
        return (self._hired and self._hired.workers()) or self._own.workers()

    def close(self, finished: bool) -> None:
        for crew in filter(None, (self._own, self._hired)):
            crew.close(finished)
