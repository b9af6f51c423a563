"""Scoring in the run's own process."""

import socket
from bisect import bisect_right
from collections import deque
from time import monotonic, sleep

import numpy as np

from skerry_common.errors import OutageError
from skerry_common.task import Task
from skerry_server.backends.backend import (
    OUTAGE_SECONDS,
    Backend,
    WorkerStats,
    WorkerStatus,
    outage,
    working_time,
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
        self._stats = WorkerStats("this process", socket.gethostname(), working_time())

    def submit(self, brood: Brood, count: int) -> None:
        self._waiting += [(brood, first, last) for first, last in brood.gaps(count)]

    def collect(self, seconds: float) -> None:
        brood, first, end = self._waiting[0]
        last, began = min(first + self._at_once, end), working_time()
        if batch := self._task.spec.batch:
            cuts = brood.trials.part(first, end).batches(batch)
            last = first + cuts[max(1, bisect_right(cuts, last - first) - 1)]
        try:
            brood.receive(first, outcome := self._task.evaluate(brood.trials.part(first, last)))
        except OutageError as error:
            self._at_once, self._failing_since = 1, self._failing_since or monotonic()
            if monotonic() > self._failing_since + OUTAGE_SECONDS:
                raise outage(str(error)) from None
            sleep(seconds + (monotonic() - self._failing_since) / 8)
            return
        spent, self._failing_since = max(working_time() - began, 1e-9), None
        self._at_once = max(1, min(4 * self._at_once, int(seconds * (last - first) / spent)))
        self._stats.add(last - first, int(np.count_nonzero(np.isnan(outcome.fitness))), spent)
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
