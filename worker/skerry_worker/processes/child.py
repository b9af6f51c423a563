"""One scoring process, as its supervisor sees it."""

import fcntl
import os
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING

from skerry_common.wire.bundle import TaskBundle
from skerry_common.wire.messages import Cause, Died, as_text
from skerry_worker.processes.launch import Descriptors, Fork, spawn
from skerry_worker.processes.pipe import Pipe, StatusFile

if TYPE_CHECKING:
    from skerry_common.task import Task

_FROM_OUTSIDE = {signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_PATIENCE_SECONDS = 2.0  # With a process that is frozen, or busy with a cancelled job.


class Child:
    def __init__(self, number: int, task: "TaskBundle | Task") -> None:
        self.number = number
        self.ready = False
        self.jobs: dict[int, bool] = {}  # Those not yet answered, and whether each is cancelled.
        self._born, self._start_up = monotonic(), 0.0
        self._timed: int | None = None
        self._running = self._useless = 0.0

        self._status_file = tempfile.TemporaryFile()  # noqa: SIM115
        self.status = StatusFile(self._status_file.fileno())
        ours, theirs = socket.socketpair()
        self.pipe = Pipe(ours)
        lifeline, self._lifeline = os.pipe()
        shared = Descriptors(theirs.fileno(), self.status.descriptor, lifeline)
        with theirs, open(lifeline):
            self._process = (
                spawn(number, task, shared)
                if isinstance(task, TaskBundle)
                else Fork(number, task, shared)
            )
            _tie(lifeline, self._process.pid)

    @property
    def is_idle(self) -> bool:
        return self.ready and not self.jobs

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
        frozen = self._is_frozen()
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

    def _is_frozen(self) -> bool:
        with suppress(ChildProcessError, AttributeError):  # It has exited, or macOS cannot tell.
            options = os.WSTOPPED | os.WNOHANG | os.WNOWAIT
            return os.waitid(os.P_PID, self._process.pid, options) is not None
        return False

    def cause_of_death(self) -> Died:
        """How a process that ended by itself died."""
        words = self.status.last_words().partition("\nExtension modules:")[0].strip()
        self.end()
        code = self._process.returncode or 0
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        cause: Cause = "kill" if -code in _FROM_OUTSIDE else "crash"
        # Status 1 with words is an exception, whose traceback says it all.
        reason = words if words and code == 1 else f"{words}\nThe worker process died ({how})."
        return Died(self.number, self.status.job, cause, as_text(reason.strip()))

    def dismiss(self) -> None:
        """Let it exit in order, so that the files of the user's code are flushed."""
        with suppress(OSError):
            self.pipe.stream.shutdown(socket.SHUT_WR)

    def end(self) -> None:
        """Kill it, with whatever it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._lifeline)
        self.pipe.stream.close()
        self._status_file.close()


def _tie(lifeline: int, group: int) -> None:
    """Have the kernel kill the group when the pipe's other end closes, as it does if we die.

    Elsewhere than on Linux, a process notices by itself once its evaluation ends.
    """
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -group)
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
