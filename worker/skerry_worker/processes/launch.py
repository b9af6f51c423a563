"""Start a scoring process: as a fresh interpreter, or as a fork of this one.

Either way it leads a process group, reads nothing, and prints to standard error, so that a task
cannot spoil --json.
"""

import gc
import logging
import os
import signal
import stat
import subprocess
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from skerry_common.wire.bundle import TaskBundle
from skerry_common.wire.keys import TOKEN_VARIABLE

if TYPE_CHECKING:  # A supervisor starts processes without loading NumPy or Numba.
    from skerry_common.task import Task

# It finds modules where this interpreter does, and never runs the user's script.
_PROGRAM = (
    "import gc, os, sys; gc.disable(); "
    "sys.path[:] = os.environ.pop('SKERRY_PATH').split(os.pathsep); "
    "from skerry_worker.processes.scoring import main; main()"
)
_THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL", "NUMBA")


class Descriptors(NamedTuple):
    stream: int
    status: int
    lifeline: int


def spawn(number: int, bundle: TaskBundle, shared: Descriptors) -> "subprocess.Popen[bytes]":
    limits = {f"{library}_NUM_THREADS": "1" for library in _THREAD_LIMITS}
    limits["PYTHONHASHSEED"] = "0"  # So that all workers go through a set of strings alike.
    inherited = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
    arguments = number, shared.stream, shared.status, bundle.fileno()
    return subprocess.Popen(
        [sys.executable, "-u", "-c", _PROGRAM, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=2,
        pass_fds=(*shared, bundle.fileno()),
        env=limits | inherited | {"SKERRY_PATH": os.pathsep.join(map(str, sys.path))},
        process_group=0,
    )


class Fork:
    """Has the task and its kernels loaded already, which saves most of a second.

    A library of the user's, with its threads, might not survive a fork, and so might hang.
    """

    def __init__(self, number: int, task: "Task", shared: Descriptors) -> None:
        from numba.core.compiler_lock import global_compiler_lock

        from skerry_worker.processes.scoring import serve

        self.returncode: int | None = None
        # Python warns of other threads. Of the locks that they may hold, scoring needs this one.
        with global_compiler_lock, warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            self.pid = os.fork()
        with suppress(OSError):  # In both processes, so that neither has to wait for the other.
            os.setpgid(self.pid, 0)
        if not self.pid:
            try:
                _let_go_of_parent(shared)
                serve(number, shared.stream, shared.status, lambda: task)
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
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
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
