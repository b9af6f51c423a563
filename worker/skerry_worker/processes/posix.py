"""What a scoring process needs of Linux and macOS. `windows.py` has the same names."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

assert sys.platform != "win32"

KILLS = {-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT, -signal.SIGHUP}  # From outside.


class Group:
    """A process and all that it starts, which end together, and which Ctrl-C does not reach."""

    def __init__(self) -> None:
        reader, writer = os.pipe()
        self.lifeline, self._held = open(reader, "rb"), open(writer, "wb")  # noqa: SIM115

    def spawn(
        self, arguments: list[str], env: dict[str, str], stream: socket.socket, *files: int
    ) -> subprocess.Popen[bytes]:
        """This Python, with more arguments for `inherited`. It reads nothing, and prints to
        standard error, so that a task cannot spoil --json."""
        return subprocess.Popen(
            [sys.executable, *arguments, *map(str, (stream.fileno(), *files))],
            stdin=subprocess.DEVNULL,
            stdout=2,
            env=env,
            pass_fds=(stream.fileno(), *files, self.lifeline.fileno()),
            process_group=0,
        )

    def adopt(self, pid: int) -> None:
        """Linux kills the group when the pipe's other end closes, as it does if we die.

        Elsewhere a process notices by itself, once its evaluation ends.
        """
        self._pid = pid
        with self.lifeline:
            if sys.platform == "linux":
                fcntl.fcntl(self.lifeline, fcntl.F_SETOWN, -pid)
                fcntl.fcntl(self.lifeline, fcntl.F_SETSIG, signal.SIGKILL)
                fcntl.fcntl(self.lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def is_frozen(self) -> bool:
        with suppress(ChildProcessError, AttributeError):  # It has exited, or macOS cannot tell.
            options = os.WSTOPPED | os.WNOHANG | os.WNOWAIT
            return os.waitid(os.P_PID, self._pid, options) is not None
        return False

    def kill(self) -> None:
        with self._held, suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)


def inherited(numbers: list[int]) -> list[int]:
    """The descriptors of the socket and the files, which this process's children will not get."""
    for number in numbers:
        os.set_inheritable(number, False)
    return numbers
