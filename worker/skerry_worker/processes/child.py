"""One scoring process, as its supervisor sees it."""

import signal
import socket
import sys
import tempfile
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, Protocol

from skerry_common.wire.bundle import TaskBundle
from skerry_common.wire.messages import Cause, Died, as_text
from skerry_worker.processes.launch import KILLS, Group, spawn
from skerry_worker.processes.pipe import BLANK_STATUS, Compiler, Pipe, StatusFile

if TYPE_CHECKING:
    from skerry_common.task import Task

_PATIENCE_SECONDS = 2.0  # With a process that is frozen, or busy with a cancelled job.


class _Process(Protocol):
    pid: int
    returncode: int | None

    def poll(self) -> int | None: ...

    def wait(self) -> object: ...


class Child:
    def __init__(self, number: int, task: TaskBundle | Task) -> None:
        self.number = number
        self.ready = False
        self.jobs: dict[int, bool] = {}  # Those not yet answered, and whether each is cancelled.
        self._born, self._start_up = monotonic(), 0.0
        self._timed: int | None = None
        self._running = self._useless = 0.0

        self._status_file = tempfile.TemporaryFile()  # noqa: SIM115
        self._status_file.write(BLANK_STATUS)
        self._status_file.flush()
        self.status = StatusFile(self._status_file.fileno())
        ours, theirs = socket.socketpair()
        self.pipe, self._group = Pipe(ours), Group()
        self._process: _Process
        with theirs:
            if isinstance(task, TaskBundle):
                self._process = spawn(self._group, number, task, theirs, self.status.descriptor)
            elif sys.platform == "linux":
                from skerry_worker.processes.forking import Fork

                shared = theirs.fileno(), self.status.descriptor, self._group.lifeline.fileno()
                self._process = Fork(number, task, *shared)
        self._group.adopt(self._process.pid)

    @property
    def is_idle(self) -> bool:
        return self.ready and not self.jobs

    @property
    def awaits_kernel(self) -> bool:
        return bool(self.jobs) and self.status.compiling == Compiler.AT_KERNEL

    def became_ready(self) -> None:
        self.ready, self._start_up = True, monotonic() - self._born

    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def inspect(self, elapsed: float, timeout: float) -> Died | None:
        """Called regularly. Ends a process that is past its time limit or of no more use."""
        job, compiling = self.status.job, self.status.compiling
        if job != self._timed:
            self._timed, self._running, self._useless = job, 0.0, 0.0
            return None
        frozen = self._group.is_frozen()
        if job is not None and not compiling and not frozen:
            self._running += elapsed
        cancelled = job is not None and self.jobs.get(job) and not compiling
        self._useless = self._useless + elapsed if frozen or cancelled else 0.0
        if self._running > timeout:
            self.end()
            reason = f"An evaluation ran past the --timeout of {timeout:g} s and was stopped."
            return Died(self.number, job, "timeout", reason)
        if self._useless > _PATIENCE_SECONDS + 2 * self._start_up:
            self.end()
            return Died(self.number)
        return None

    def cause_of_death(self) -> Died:
        """How a process that ended by itself died."""
        words = self.status.last_words().partition("\nExtension modules:")[0].strip()
        self.end()
        code = self._process.returncode or 0
        how = signal.strsignal(-code) if code < 0 else f"exit status {code:{'#x' * (code > 255)}}"
        cause: Cause = "kill" if code in KILLS else "crash"
        # Status 1 with words is an exception, whose traceback says it all.
        reason = words if words and code == 1 else f"{words}\nThe worker process died ({how})."
        return Died(self.number, self.status.job, cause, as_text(reason.strip()))

    def dismiss(self) -> None:
        """Let it exit in order, so that the files of the user's code are flushed."""
        with suppress(OSError):
            self.pipe.stream.shutdown(socket.SHUT_WR)

    def end(self) -> None:
        """Kill it, with whatever it started."""
        self._group.kill()
        self._process.wait()
        self.pipe.stream.close()
        self._status_file.close()
