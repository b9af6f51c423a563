"""Any `concurrent.futures.Executor` as a channel of the dispatcher, which sizes its jobs."""

import socket
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import ExitStack, suppress
from functools import partial
from queue import SimpleQueue
from time import monotonic
from typing import Any

from skerry_common.errors import OutageError, RunError, UserError
from skerry_common.wire.bundle import TaskBundle
from skerry_common.wire.messages import Died, Done, Job, Order, Ready, Report, Skipped
from skerry_worker.processes.cores import usable_cores
from skerry_worker.processes.requests import Answer, score
from skerry_worker.tasks.failures import one_line

_COUNT_SECONDS = 2.0
_HOST = "executor"


class ExecutorChannel:
    """Its workers are slots: which of the executor's own runs a job is up to the executor."""

    def __init__(self, bundle: TaskBundle, executor: Executor, slots: Callable[[], int]) -> None:
        self._executor, self._bundle, self._slots = executor, bundle, slots
        self._digest = bundle.digest
        self._alarm, self._bell = socket.socketpair()
        self._alarm.setblocking(False)
        self._bell.setblocking(False)
        self.sources = [self._alarm.fileno()]
        self._futures: dict[int, Future[Answer | None]] = {}  # By job.
        self._ended: SimpleQueue[Job] = SimpleQueue()
        self._announced, self._count_at = 0, 0.0
        self._ring()

    def send(self, order: Order) -> None:
        if isinstance(order, Job):  # Nothing is cancelled: Dask's futures race with their result.
            self._submit(order, None)

    def receive(self) -> list[Report]:
        with suppress(BlockingIOError):
            self._alarm.recv(2**16)
        reports: list[Report] = []
        if monotonic() > self._count_at:
            try:
                self._count_at, slots = monotonic() + _COUNT_SECONDS, self._slots()
            except (OSError, RuntimeError) as error:
                raise _unusable(error) from None
            reports += map(_ready, range(self._announced, slots))
            reports += [Died(slot, replaced=False) for slot in range(slots, self._announced)]
            self._announced = slots
        while not self._ended.empty():
            reports += [
                r for r in self._reports_on(self._ended.get()) if r.worker < self._announced
            ]
        return reports

    def expel(self, worker: int, reason: str) -> None:
        raise RunError(reason)

    def close(self, finished: bool) -> None:
        """The executor is the user's, and stays open."""
        self._alarm.close()
        self._bell.close()

    def _submit(self, job: Job, content: bytes | None) -> None:
        try:
            future = self._executor.submit(score, self._digest, job.trials, content)
        except RuntimeError as error:
            raise _unusable(error) from None
        self._futures[job.job] = future
        future.add_done_callback(partial(self._note_end, job))

    def _note_end(self, job: Job, _: object) -> None:
        self._ended.put(job)
        self._ring()

    def _ring(self) -> None:
        with suppress(OSError):
            self._bell.send(b"!")

    def _reports_on(self, job: Job) -> list[Report]:
        try:
            answer = self._futures.pop(job.job).result()
        except CancelledError:
            return [Skipped(job.worker, job.job)]
        except BrokenExecutor as error:
            raise _unusable(error) from None
        except UserError:
            raise
        except OutageError as error:
            return [Died(job.worker, job.job, "outage", str(error)), _ready(job.worker)]
        except ImportError as error:
            raise UserError(f"The executor's workers lack a module: {error}.") from None
        except Exception as error:  # Such as Dask's word that the job keeps killing workers.
            return [Died(job.worker, job.job, "crash", one_line(error)), _ready(job.worker)]
        if answer is None:
            self._submit(job, self._bundle.read(0, self._bundle.size))
            return []
        return [Done(job.worker, job.job, answer.seconds, answer.outcome)]


def channel_to(
    executor: Any, bundle: TaskBundle, slots: int | None, stack: ExitStack
) -> ExecutorChannel:
    if isinstance(executor, str) or type(executor).__module__.startswith("distributed."):
        from skerry.backends.dask import with_task

        return ExecutorChannel(bundle, *with_task(executor, bundle, stack))
    if not hasattr(executor, "submit"):
        raise UserError(f"executor is {executor!r:.60}. Give a concurrent.futures.Executor.")
    count = slots or getattr(executor, "_max_workers", None) or usable_cores()
    return ExecutorChannel(bundle, executor, lambda: count)


def _ready(slot: int) -> Ready:
    return Ready(slot, f"slot/{slot}", _HOST)


def _unusable(error: Exception) -> RunError:
    return RunError(f"The executor takes no more work ({one_line(error)}). Resume with another.")
