"""What a server or a worker asks of its system: room for traffic, and signals."""

import os
import signal
import sys
from contextlib import suppress

_NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"  # The last is Ctrl-Break, on Windows.
STOP_SIGNALS = [each for each in signal.Signals if each.name in _NAMES]


def heeded_signals() -> list[signal.Signals]:
    """Without a hang-up that is being ignored, as under nohup."""
    return [s for s in STOP_SIGNALS if s.name != "SIGHUP" or signal.getsignal(s) != signal.SIG_IGN]


def interrupt_main_thread() -> None:
    """As Ctrl-C does, even if it is asleep."""
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        os.kill(os.getpid(), signal.SIGINT)


def prepare_for_traffic() -> None:
    if sys.platform != "win32":
        import resource

        # Once glibc has freed a block this large, it stops giving each message's pages back.
        bytes(30 * 2**20)
        # Each connection and each child process takes file descriptors.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
