"""Scoring inside somebody else's workers, such as a process pool's or Dask's."""

import threading
from time import perf_counter
from typing import NamedTuple

from skerry_common.arrays import encode
from skerry_common.kernels.compiling import seconds_compiling
from skerry_common.wire.jobs import read_trials
from skerry_common.wire.parcel import Parcel, unpack_task

_KEPT = 4  # Tasks that a process holds on to, for runs that share an executor.
_parcels: dict[str, Parcel] = {}
_stocking = threading.Lock()
_own = threading.local()  # A task has working memory, so each thread unpacks its own.


class Answer(NamedTuple):
    outcome: bytes
    seconds: float


def stock(digest: str, content: bytes) -> None:
    with _stocking:
        if digest not in _parcels:
            parcel = Parcel()
            parcel.append(content)
            _parcels[digest] = parcel
        while len(_parcels) > _KEPT:
            _parcels.pop(next(iter(_parcels))).close()


def discard(digest: str) -> None:
    with _stocking:
        if parcel := _parcels.pop(digest, None):
            parcel.close()


def score(digest: str, trials: bytes, content: bytes | None = None) -> Answer | None:
    """None if this process lacks the task: ask again, with its `content`."""
    if content:
        stock(digest, content)
    if getattr(_own, "digest", None) != digest:
        with _stocking:
            if digest not in _parcels:
                return None
            task = unpack_task(_parcels[digest].fileno())
            task.prepare()
        _own.task, _own.digest = task, digest
    began = perf_counter() - seconds_compiling()
    outcome = encode(_own.task.evaluate(read_trials(trials)))
    return Answer(outcome, max(perf_counter() - seconds_compiling() - began, 0.0))
