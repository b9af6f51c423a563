"""Scoring in the run's own process."""

import copy
import socket
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from time import monotonic, perf_counter, sleep

from skerry_common.errors import OutageError
from skerry_common.task import Task
from skerry_common.trials import Outcome
from skerry_server.backends.backend import (
    OUTAGE_SECONDS,
    Backend,
    WorkerStats,
    WorkerStatus,
    outage,
)
from skerry_server.evolution.brood import Brood

_SHARE_SECONDS = 0.001  # The least work that pays for moving its genomes to another core.
_SOLO_SECONDS = 0.02  # A shorter run is over before a second thread is set up.


class InlineBackend(Backend):
    """Scores a slice at a time, so that the loop can keep its limits and checkpoints.

    Several `threads` suit only a task that releases Python's interpreter lock.
    """

    serial = True

    def __init__(self, task: Task, threads: int = 1) -> None:
        task.prepare()
        self._tasks = [task]  # One for each thread, since a task has working memory.
        self._threads, self._helpers = threads, ThreadPoolExecutor(threads, "skerry scoring")
        self._waiting: deque[tuple[Brood, int, int]] = deque()
        self._slice, self._pace = 1, 0.0  # In trials, and in seconds for each.
        self._failing_since: float | None = None
        self._stats = WorkerStats("this process", socket.gethostname())

    def submit(self, brood: Brood, count: int) -> None:
        self._waiting += [(brood, first, last) for first, last in brood.gaps(count)]

    def collect(self, seconds: float) -> None:
        brood, first, end = self._waiting[0]
        last = min(first + self._slice, end)
        try:
            self._score(brood, first, last, seconds)
        except OutageError as error:
            self._slice, self._failing_since = 1, self._failing_since or monotonic()
            if monotonic() > self._failing_since + OUTAGE_SECONDS:
                raise outage(str(error)) from None
            sleep(seconds + (monotonic() - self._failing_since) / 8)
            return
        self._failing_since = None
        self._waiting.popleft()
        if last < end:
            self._waiting.appendleft((brood, last, end))

    def _score(self, brood: Brood, first: int, last: int, seconds: float) -> None:
        ways = self._ways(last - first)
        cuts = [first + (last - first) * way // ways for way in range(ways + 1)]
        shares = [
            (task, brood, *span) for task, span in zip(self._tasks, pairwise(cuts), strict=False)
        ]
        futures = [self._helpers.submit(_score, *share) for share in shares[1:]]
        scored = [_score(*shares[0])]
        for future, share in zip(futures, shares[1:], strict=True):
            # On a busy machine a thread may not have begun.
            scored.append(_score(*share) if future.cancel() else future.result())
        spent = 0.0
        for cut, (outcome, taken) in zip(cuts, scored, strict=False):
            brood.receive(cut, outcome)
            spent += taken
        self._pace = spent / (last - first)
        self._slice = max(1, min(4 * self._slice, int(self._threads * seconds / self._pace)))
        self._stats.add(last - first, 0, spent)
        self.seconds += spent

    def withdraw(self) -> None:
        self._waiting.clear()

    def workers(self) -> list[WorkerStatus]:
        return [self._stats.status()]

    def close(self, finished: bool) -> None:
        self._helpers.shutdown()
        self._tasks[0].release()

    def _ways(self, count: int) -> int:
        """How many threads share that many trials."""
        if self.seconds < _SOLO_SECONDS:
            return 1
        ways = max(1, min(self._threads, count, int(count * self._pace / _SHARE_SECONDS)))
        while len(self._tasks) < ways:
            self._tasks.append(copy.copy(self._tasks[0]))
            self._tasks[-1].prepare()
        return ways


def _score(task: Task, brood: Brood, first: int, last: int) -> tuple[Outcome, float]:
    began = perf_counter()
    return task.evaluate(brood.trials.part(first, last)), perf_counter() - began
