"""Scoring in the run's own process and thread."""

import socket
from collections import deque
from time import perf_counter

from skerry_common.task import Task
from skerry_common.trials import Trials
from skerry_server.crews.crew import Crew, Piece, WorkerStatus


class InlineCrew(Crew):
    """Scores a slice at a time, so that the loop can keep its limits and checkpoints."""

    def __init__(self, task: Task) -> None:
        task.prepare()
        self._task = task
        self._waiting: deque[tuple[int, int, Trials]] = deque()
        self._slice = 1
        self._evaluations, self._busy = 0, 1e-9

    @property
    def serial(self) -> bool:
        return True

    def submit(self, key: int, trials: Trials) -> None:
        self._waiting.append((key, 0, trials))

    def collect(self, seconds: float) -> list[Piece]:
        key, first, trials = self._waiting.popleft()
        last = min(first + self._slice, len(trials))
        if last < len(trials):
            self._waiting.appendleft((key, last, trials))
        began = perf_counter()
        outcome = self._task.evaluate(trials.part(first, last))
        spent = perf_counter() - began
        self._slice = max(1, min(4 * self._slice, int((last - first) * seconds / spent)))
        self._evaluations += last - first
        self._busy += spent
        return [Piece(key, first, outcome)]

    def withdraw(self) -> None:
        self._waiting.clear()

    def close(self, finished: bool) -> None:
        self._task.release()

    def workers(self) -> list[WorkerStatus]:
        rate = self._evaluations / self._busy
        return [WorkerStatus("this process", socket.gethostname(), self._evaluations, rate, 1.0)]
