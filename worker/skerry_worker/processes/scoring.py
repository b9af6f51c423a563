"""The worker loop: load the task, then answer each job from the supervisor once."""

import faulthandler
import gc
import multiprocessing
import os
import pickle
import selectors
import socket
import sys
import traceback
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

from numba.core import event

from skerry_common.errors import OutageError, UserError
from skerry_common.kernels.compiling import is_compiling
from skerry_common.streams import outlast_readers
from skerry_common.task import Task
from skerry_common.wire.bundle import unpack_task
from skerry_common.wire.jobs import read_trials
from skerry_common.wire.messages import (
    MAX_MESSAGE_BYTES,
    Call,
    Cancel,
    Died,
    Done,
    Fatal,
    Job,
    Message,
    Ready,
    Skipped,
    Unfit,
    as_text,
)
from skerry_common.wire.outcomes import write_outcome
from skerry_common.wire.system import prepare_for_traffic
from skerry_worker.processes.launch import inherited
from skerry_worker.processes.pipe import Compiler, Pipe, StatusFile
from skerry_worker.tasks.failures import lacking, one_line


class _CompileWatch(event.Listener):  # type: ignore[misc]
    """Keeps compiling, and waiting for another process to compile, out of a job's time."""

    def __init__(self, status: StatusFile) -> None:
        self._status, self._depth = status, 0
        self.seconds = 0.0

    def on_start(self, _: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._began = perf_counter()
            self._status.compiling = (
                Compiler.AT_KERNEL if is_compiling() else Compiler.AT_USERS_CODE
            )

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._status.compiling = Compiler.IDLE
            self.seconds += perf_counter() - self._began


class _Scorer:
    def __init__(self, number: int, pipe: Pipe, status: StatusFile) -> None:
        self._number, self._pipe, self._status = number, pipe, status
        self._readable, self._writable = selectors.DefaultSelector(), selectors.DefaultSelector()
        self._readable.register(pipe.stream, selectors.EVENT_READ)
        self._writable.register(pipe.stream, selectors.EVENT_WRITE)
        self._watch = _CompileWatch(status)
        event.register("numba:compiler_lock", self._watch)

    def run(self, load: Callable[[], Task]) -> None:
        try:
            task = load()
            task.prepare()
        except Exception as error:
            self._send(_unfit(error))
            return
        self._send(Ready(self._number))
        jobs: dict[int, Job | Call] = {}
        while not self._pipe.ended:
            if not jobs:
                self._readable.select()
            for message in self._pipe.receive():
                if isinstance(message, Job | Call):
                    jobs[message.job] = message
                elif isinstance(message, Cancel) and message.job in jobs:
                    del jobs[message.job]
                    self._send(Skipped(self._number, message.job))
            if jobs:
                self._send(self._answer(task, jobs.pop(next(iter(jobs)))))

    def _answer(self, task: Task, job: Job | Call) -> Message:
        self._status.job, self._watch.seconds = job.job, 0.0
        began = perf_counter()
        try:
            answer = _score(task, job) if isinstance(job, Job) else pickle.loads(job.function)(task)
        except OutageError as error:
            return Died(self._number, job.job, "outage", as_text(str(error)))
        except (UserError, ImportError) as error:
            if isinstance(error.__cause__ or error, ImportError):  # Another host may have it.
                return _unfit(error)
            if isinstance(job, Job):
                return Fatal(self._number, as_text(str(error)))
            answer = b""  # The trials will come again as jobs.
        self._status.job = None
        seconds = max(perf_counter() - began - self._watch.seconds, 0.0)
        return Done(self._number, job.job, seconds, answer)

    def _send(self, message: Message) -> None:
        self._pipe.send(message)
        while self._pipe.unsent:
            self._writable.select()
            self._pipe.flush()


def _score(task: Task, job: Job) -> bytes:
    encoded = write_outcome(task.evaluate(read_trials(job.trials)))
    if len(encoded) > MAX_MESSAGE_BYTES - 1024:
        raise OverflowError("The outcome is too large to send.")
    return encoded


def _unfit(error: Exception) -> Unfit:
    if isinstance(error, ImportError):
        error = lacking(error)
    elif not isinstance(error, UserError):
        error = UserError(f"The task cannot be loaded: {one_line(error)}.")
    return Unfit(as_text(str(error)))


def serve(number: int, stream: int, status: int, load: Callable[[], Task]) -> None:
    """Until the stream closes. `stream` and `status` are file descriptors."""
    outlast_readers("stdout", "stderr")
    faulthandler.enable(status, all_threads=False)
    prepare_for_traffic()
    if sys.platform == "linux":  # Any other kind of child could not import a task's functions.
        multiprocessing.set_start_method("fork", force=True)
    try:
        _Scorer(number, Pipe(socket.socket(fileno=stream)), StatusFile(status)).run(load)
    except BaseException:
        os.write(status, as_text(traceback.format_exc()).encode())
        os._exit(1)


def main() -> None:
    number, *shared = map(int, sys.argv[1:])
    stream, status, bundle = inherited(shared)
    del sys.argv[1:]
    gc.freeze()  # Collections, and the one at exit above all, need not visit Numba's objects.
    gc.enable()  # It was off for the imports.
    serve(number, stream, status, partial(unpack_task, bundle))
