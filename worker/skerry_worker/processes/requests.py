"""Scoring inside somebody else's workers, such as a process pool's or Dask's."""

import math
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

from skerry_common.errors import OutageError, RunError, UserError
from skerry_common.kernels.compiling import seconds_compiling
from skerry_common.wire.bundle import TaskBundle, unpack_task
from skerry_common.wire.jobs import read_trials
from skerry_common.wire.messages import Died, Done, Fatal, Job
from skerry_common.wire.outcomes import write_outcome
from skerry_common.wire.sockets import wait_for
from skerry_worker.processes.pool import TICK_SECONDS, Pool
from skerry_worker.tasks.seeding import unseeded

_KEPT = 4  # Tasks that a process holds on to, for runs that share an executor.
_bundles: dict[str, TaskBundle] = {}
_closers: dict[str, list[Callable[[], object]]] = defaultdict(list)  # Of threads' own processes.
_installing = threading.Lock()
_own = threading.local()  # A task has working memory, so each thread unpacks its own.


class Answer(NamedTuple):
    outcome: bytes
    seconds: float


def install(digest: str, content: bytes) -> None:
    with _installing:
        if digest not in _bundles:
            bundle = TaskBundle()
            bundle.append(content)
            _bundles[digest] = bundle
        while len(_bundles) > _KEPT:
            _drop(next(iter(_bundles)))


def discard(digest: str) -> None:
    with _installing:
        _drop(digest)


def _drop(digest: str) -> None:
    for close in _closers.pop(digest, ()):
        close()
    if bundle := _bundles.pop(digest, None):
        bundle.close()


def score(digest: str, trials: bytes, content: bytes | None = None) -> Answer | None:
    """None if this process lacks the task: ask again, with its `content`."""
    if content:
        install(digest, content)
    if getattr(_own, "scorer", None) is None or _own.scorer.bundle is not _bundles.get(digest):
        with _installing:
            if digest not in _bundles:
                return None
            _own.scorer = _Scorer(digest, _bundles[digest])
    answer: Answer = _own.scorer.score(trials)
    return answer


class _Scorer:
    """Threads share the global random generators, so a thread whose trials may have drawn from
    them hands its work to a process of its own."""

    def __init__(self, digest: str, bundle: TaskBundle) -> None:
        self._digest, self.bundle, self._task = digest, bundle, unpack_task(bundle.fileno())
        self._pool: Pool | None = None
        self._prepared = False

    def score(self, trials: bytes) -> Answer:
        if threading.current_thread() is threading.main_thread():
            return self._here(trials)
        if not self._pool:
            with unseeded() as watch:
                answer = self._here(trials)
            if not watch.spoiled:
                return answer
            self._pool = Pool(self.bundle, 1, math.inf)
            _closers[self._digest].append(weakref.finalize(self, self._pool.close))
        return self._apart(self._pool, trials)

    def _here(self, trials: bytes) -> Answer:
        if not self._prepared:
            self._task.prepare()
            self._prepared = True
        began = perf_counter() - seconds_compiling()
        outcome = write_outcome(self._task.evaluate(read_trials(trials)))
        return Answer(outcome, max(perf_counter() - seconds_compiling() - began, 0.0))

    def _apart(self, pool: Pool, trials: bytes) -> Answer:
        while True:
            if pool.has_idle():
                pool.send(Job(0, 0, trials))
            wait_for(pool.sources, TICK_SECONDS)
            for report in pool.receive():
                match report:
                    case Done():
                        return Answer(report.outcome, report.seconds)
                    case Fatal():
                        raise UserError(report.reason)
                    case Died():
                        raise (OutageError if report.cause == "outage" else RunError)(report.reason)
