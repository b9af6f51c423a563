"""A scoring process as a fork of this one, on Linux. It is set up as a fresh interpreter is."""

import gc
import logging
import os
import signal
import stat
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

from numba.core.compiler_lock import global_compiler_lock

from skerry_common.task import Task
from skerry_common.wire.keys import TOKEN_VARIABLE
from skerry_common.wire.system import STOP_SIGNALS
from skerry_worker.processes.scoring import serve

assert sys.platform == "linux"


class Fork:
    """Has the task and its kernels loaded already, which saves most of a second.

    A library of the user's, with its threads, might not survive a fork, and so might hang.
    """

    def __init__(self, number: int, task: Task, stream: int, status: int, lifeline: int) -> None:
        self.returncode: int | None = None
        # Python warns of other threads. Of the locks that they may hold, scoring needs this one.
        with global_compiler_lock, warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            self.pid = os.fork()
        with suppress(OSError):  # In both processes, so that neither has to wait for the other.
            os.setpgid(self.pid, 0)
        if not self.pid:
            try:
                _let_go_of_parent([stream, status, lifeline])
                serve(number, stream, status, lambda: task)
            finally:
                os._exit(0)

    def poll(self, options: int = os.WNOHANG) -> int | None:
        if self.returncode is None:
            try:
                pid, status = os.waitpid(self.pid, options)
                self.returncode = os.waitstatus_to_exitcode(status) if pid else None
            except ChildProcessError:  # The user's program ignores SIGCHLD.
                self.returncode = 0
        return self.returncode

    def wait(self) -> None:
        self.poll(0)


def _let_go_of_parent(kept: Sequence[int]) -> None:
    gc.freeze()  # The parent's garbage is not ours to finalise.
    logging.disable()
    os.environ.pop(TOKEN_VARIABLE, None)
    signal.set_wakeup_fd(-1)
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # The old ones stay referenced, or their unwritten text would be flushed a second time.
    _streams[:] = sys.stdout, sys.stderr
    # A socket or pipe must close when the parent does. Its number stays taken, in case the
    # user's code still holds it.
    for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {0, 1, 2, *kept}:
        with suppress(OSError):
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                os.dup2(0, descriptor)


_streams: list[object] = []
