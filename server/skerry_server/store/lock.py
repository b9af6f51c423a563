"""One writer to a run folder.

The lock is SQLite's own, on an empty file, and the system releases it when its process ends,
however that happens. On a file system without locks, as on many clusters, a lease stands in: a
file that names its holder, who keeps touching it.
"""

import os
import socket
import sqlite3
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from skerry_common.errors import RunError, UserError
from skerry_common.folders import has_locks
from skerry_server.store.schema import LEASE, LOCK, BusyError, explained

_RENEW_SECONDS, _LAPSE_SECONDS = 5, 60


class Lock:
    """Held until it is closed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._held = folder, ExitStack()
        try:
            with explained(folder):
                self._file = self._take_lock() if has_locks(folder) else self._take_lease()
                self._status = self._file.stat()
        except BusyError:
            self.close()
            raise UserError(
                f"Another process is running {folder}. Stop it first, or choose another folder."
            ) from None

    @property
    def in_place(self) -> bool:
        """False once the folder has been moved or removed, even if another has taken its path."""
        try:
            return os.path.samestat(self._file.stat(), self._status)
        except OSError:
            return False

    def check(self) -> None:
        if not self.in_place:
            raise RunError(
                f"{self._folder} was moved or removed during its run, which has therefore "
                "stopped. If it was moved, `skerry resume` continues it from its new place."
            )

    def close(self) -> None:
        self._held.close()

    def _take_lock(self) -> Path:
        held = self._held.enter_context(closing(sqlite3.connect(self._folder / LOCK, timeout=0.5)))
        held.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        return self._folder / LOCK

    def _take_lease(self) -> Path:
        file, ended = self._folder / LEASE, threading.Event()
        if not is_locked(self._folder):
            file.unlink(missing_ok=True)
            forget_dead_writer(self._folder)
        try:
            lease = self._held.enter_context(file.open("x"))
        except FileExistsError:
            raise BusyError from None
        print(socket.gethostname(), os.getpid(), file=lease, flush=True)

        def renew() -> None:
            with suppress(OSError, ValueError):
                while not ended.wait(_RENEW_SECONDS):
                    os.utime(lease.fileno())

        @self._held.callback
        def give_up() -> None:
            ended.set()
            if self.in_place:
                file.unlink()

        threading.Thread(target=renew, name="skerry lease", daemon=True).start()
        return file


def is_locked(folder: Path) -> bool:
    if not has_locks(folder):
        return _is_leased(folder / LEASE)
    if not (folder / LOCK).exists():
        return False
    with closing(sqlite3.connect(folder / LOCK, timeout=0)) as probe:
        try:
            probe.execute("PRAGMA user_version")
        except sqlite3.DatabaseError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def forget_dead_writer(folder: Path) -> None:
    """Without locks, SQLite marks a file as busy by a folder, which outlasts a kill."""
    for mark in folder.glob("run.sqlite*.lock"):
        with suppress(OSError):
            mark.rmdir()


def _is_leased(file: Path) -> bool:
    import psutil

    try:
        age, (host, _, pid) = time.time() - file.stat().st_mtime, file.read_text().partition(" ")
    except OSError:
        return False
    has_ended = host == socket.gethostname() and not psutil.pid_exists(int(pid))
    return age < _LAPSE_SECONDS and not has_ended
