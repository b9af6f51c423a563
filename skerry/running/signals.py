"""Ctrl-C and SIGTERM end a run in good order, and promptly."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from skerry_common.errors import RunError

log = logging.getLogger("skerry")
_SIGNALS = signal.SIGINT, signal.SIGTERM
_GRACE_SECONDS = 0.8
INTERRUPTED = 130  # The exit status.


@contextmanager
def passing_on_sigterm(wanted: bool) -> Iterator[list[int]]:
    """A list of received signals. SIGTERM is meant for the whole of a user's program."""
    received: list[int] = []
    try:
        yield received
    finally:
        if wanted and signal.SIGTERM in received:
            signal.raise_signal(signal.SIGTERM)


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

    def handle(number: int, _: object) -> None:
        received.append(number)
        interrupt()
        if overdue.is_set():
            raise KeyboardInterrupt

    def watch() -> None:
        # Python runs `handle` only between bytecodes, but writes to the wake-up socket at once.
        while (message := alarm.recv(1)) and message[0] not in _SIGNALS:
            pass
        if not message or ended.wait(_GRACE_SECONDS):
            return
        try:
            rescue()
        except RunError as error:
            log.error("%s", error)
        if may_exit or message[0] == signal.SIGTERM:
            os._exit(INTERRUPTED)
        if not ended.is_set():
            overdue.set()
            os.kill(os.getpid(), signal.SIGINT)

    with ExitStack() as stack:
        alarm, bell = map(stack.enter_context, socket.socketpair())
        bell.setblocking(False)
        for number in _SIGNALS:
            stack.callback(signal.signal, number, signal.signal(number, handle) or signal.SIG_DFL)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(bell.fileno()))
        watchdog = threading.Thread(target=watch, name="skerry signals", daemon=True)
        watchdog.start()
        try:
            yield
        finally:
            ended.set()
            with suppress(OSError):
                bell.shutdown(socket.SHUT_WR)
            watchdog.join()
