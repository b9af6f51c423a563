"""Ctrl-C, SIGTERM and SIGHUP end a run in good order, and promptly."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from skerry_common.errors import RunError
from skerry_common.wire.system import STOP_SIGNALS, heeded_signals, interrupt_main_thread

log = logging.getLogger("skerry")
_GRACE_SECONDS = 0.8
INTERRUPTED = 130  # The exit status.

_restorers: list[Callable[[], None]] = []  # Of the handlers that runs have replaced.
_forking = threading.local()


if sys.platform != "win32":

    def _hold_signals() -> None:
        _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS if _restorers else ())

    def _release_signals() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)

    def _leave_the_run() -> None:
        """A fork's signals are its own: a process pool ends its workers with SIGTERM."""
        while _restorers:
            _restorers[-1]()
        _release_signals()

    os.register_at_fork(
        before=_hold_signals, after_in_parent=_release_signals, after_in_child=_leave_the_run
    )


@contextmanager
def passing_on(wanted: bool) -> Iterator[list[int]]:
    """A list of received signals. All but Ctrl-C are meant for the whole of a user's program."""
    received: list[int] = []
    try:
        yield received
    finally:
        for number in {*received} - {signal.SIGINT} if wanted else ():
            signal.raise_signal(number)


@contextmanager
def handled_signals(
    interrupt: Callable[[], None], rescue: Callable[[], None], received: list[int], may_exit: bool
) -> Iterator[None]:
    """A signal calls `interrupt`, and joins `received`. If the block has not ended soon after,
    because it is compiling or in a long trial, another thread calls `rescue` and then ends the
    process. Without `may_exit`, Ctrl-C raises KeyboardInterrupt in the block instead.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    ended, overdue = threading.Event(), threading.Event()
    numbers = heeded_signals()

    def handle(number: int, _: object) -> None:
        received.append(number)
        interrupt()
        if overdue.is_set():
            raise KeyboardInterrupt

    def watch() -> None:
        # Python runs `handle` only between bytecodes, but writes to the wake-up socket at once.
        while (message := alarm.recv(1)) and message[0] not in numbers:
            pass
        if not message or ended.wait(_GRACE_SECONDS):
            return
        try:
            rescue()
        except RunError as error:
            log.error("%s", error)
        if may_exit or message[0] != signal.SIGINT:
            os._exit(INTERRUPTED)
        if not ended.is_set():
            overdue.set()
            interrupt_main_thread()

    with ExitStack() as stack:
        alarm, bell = map(stack.enter_context, socket.socketpair())
        bell.setblocking(False)
        before = {number: signal.signal(number, handle) or signal.SIG_DFL for number in numbers}
        wakeup = signal.set_wakeup_fd(bell.fileno())

        @stack.callback
        def restore() -> None:
            _restorers.remove(restore)
            signal.set_wakeup_fd(wakeup)
            for number, handler in before.items():
                signal.signal(number, handler)

        _restorers.append(restore)
        watchdog = threading.Thread(target=watch, name="skerry signals", daemon=True)
        watchdog.start()
        try:
            yield
        finally:
            ended.set()
            with suppress(OSError):
                bell.shutdown(socket.SHUT_WR)
            watchdog.join()
