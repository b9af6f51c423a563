"""Scoring in the run's own process."""

import socket
from collections import deque
from time import monotonic, perf_counter, sleep

from skerry_common.errors import OutageError
from skerry_common.task import Task
from skerry_server.backends.backend import (
    OUTAGE_SECONDS,
    Backend,
    WorkerStats,
    WorkerStatus,
    outage,
)
from skerry_server.evolution.brood import Brood


class InlineBackend(Backend):
    """Scores a few trials at a time, so that the loop can keep its limits and checkpoints."""

    serial = True

    def __init__(self, task: Task) -> None:
        task.prepare()
        self._task, self._at_once = task, 1
        self._waiting: deque[tuple[Brood, int, int]] = deque()
        self._failing_since: float | None = None
        self._stats = WorkerStats("this process", socket.gethostname())

    def submit(self, brood: Brood, count: int) -> None:
        self._waiting += [(brood, first, last) for first, last in brood.gaps(count)]

    def collect(self, seconds: float) -> None:
        brood, first, end = self._waiting[0]
        last, began = min(first + self._at_once, end), perf_counter()
        try:
            brood.receive(first, self._task.evaluate(brood.trials.part(first, last)))
        except OutageError as error:
            self._at_once, self._failing_since = 1, self._failing_since or monotonic()
            if monotonic() > self._failing_since + OUTAGE_SECONDS:
                raise outage(str(error)) from None
            sleep(seconds + (monotonic() - self._failing_since) / 8)
            return
        spent, self._failing_since = perf_counter() - began, None
        self._at_once = max(1, min(4 * self._at_once, int(seconds * (last - first) / spent)))
        self._stats.add(last - first, 0, spent)
        self.seconds += spent
        self._waiting.popleft()
        if last < end:
            self._waiting.appendleft((brood, last, end))

    def withdraw(self) -> None:
        self._waiting.clear()

    def workers(self) -> list[WorkerStatus]:
        return [self._stats.status()]

    def close(self, finished: bool) -> None:
        self._task.release()
