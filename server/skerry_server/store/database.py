"""Opening `run.sqlite`, and writing it whatever its readers do.

A reader with an open cursor bars every write. The run then saves to a spare copy, which skerry's
own readers prefer, until it can copy that back.
"""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from skerry_common.errors import UserError
from skerry_common.folders import has_locks
from skerry_server.store.lock import forget_dead_writer, is_locked
from skerry_server.store.schema import (
    APPLICATION,
    DATABASE,
    SPARE,
    VERSION,
    BusyError,
    damaged,
    explained,
)

_READER_SECONDS, _WRITER_SECONDS = 30, 0.25  # How long each waits for the other.


def holds_run(folder: Path) -> bool:
    """A kill before the first commit leaves an empty file, which is no run."""
    file = folder / DATABASE
    if not file.is_file():
        return False
    if (folder / f"{DATABASE}-journal").exists() and not is_locked(folder):
        with explained(folder), closing(_connect(file, _READER_SECONDS)) as database:
            database.execute("PRAGMA user_version")  # Rolls back what was cut short.
    return file.stat().st_size > 0


def open_database(folder: Path) -> sqlite3.Connection:
    """An existing run's. Even a reader asks to write, to roll back a save that a kill cut short."""
    if not holds_run(folder):
        if (folder / DATABASE).is_file():
            raise UserError(
                f"{folder / DATABASE} is empty: its run saved nothing, or a copy was cut short. "
                "Copy it again, or start a new run."
            )
        raise UserError(f"{folder} holds no run. Give a folder that has a {DATABASE} in it.")
    with explained(folder):
        try:
            database = _connect(folder / SPARE, _READER_SECONDS)
        except sqlite3.OperationalError:
            database = _connect(folder / DATABASE, _READER_SECONDS)
        ((application,),) = database.execute("PRAGMA application_id")
        ((version,),) = database.execute("PRAGMA user_version")
    if application != APPLICATION:
        raise damaged(folder, "it is not a skerry run")
    if version > VERSION:
        raise UserError(f"{folder} has format version {version}. Upgrade skerry to open it.")
    return database


class Database:
    """For the process that holds the folder's lock."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._on_spare = folder, (folder / SPARE).exists()
        with explained(folder):
            file = folder / (SPARE if self._on_spare else DATABASE)
            self.connection = _connect(file, _WRITER_SECONDS, "rwc")

    def write(self, change: Callable[[sqlite3.Connection], object]) -> None:
        """In a transaction. `change` may be called a second time, after a rollback."""
        try:
            self._commit(change)
        except BusyError:
            if self._on_spare:
                raise
            self._move_to_spare()
            self._commit(change)
        else:
            with suppress(BusyError):
                self._move_back()

    def close(self, in_place: bool = True) -> None:
        self.connection.close()
        if self._on_spare and in_place:  # The reader keeps the old file.
            with suppress(OSError):
                (self._folder / f"{DATABASE}-journal").unlink(missing_ok=True)
                (self._folder / SPARE).replace(self._folder / DATABASE)

    def _commit(self, change: Callable[[sqlite3.Connection], object]) -> None:
        with explained(self._folder), self.connection:
            change(self.connection)

    def _move_to_spare(self) -> None:
        draft = self._folder / f".{SPARE}"
        with explained(self._folder):
            draft.unlink(missing_ok=True)
            self.connection.execute("VACUUM INTO ?", [str(draft)])
            self.connection.close()
            self.connection = _connect(draft.replace(self._folder / SPARE), _READER_SECONDS)
        self._on_spare = True

    def _move_back(self) -> None:
        def give_up_if_busy(status: int, *_: int) -> None:
            if status == sqlite3.SQLITE_BUSY:
                raise BusyError

        if not self._on_spare:
            return
        with explained(self._folder):
            with closing(_connect(self._folder / DATABASE, 0)) as main:
                main.executescript("BEGIN EXCLUSIVE; COMMIT")  # Refused sooner than a copy is.
                self.connection.backup(main, progress=give_up_if_busy)
            self.connection.close()
            with suppress(PermissionError):  # Windows removes no file that a reader has open.
                (self._folder / SPARE).unlink()
                self._on_spare = False
            file = self._folder / (SPARE if self._on_spare else DATABASE)
            self.connection = _connect(file, _READER_SECONDS if self._on_spare else _WRITER_SECONDS)


def _connect(file: Path, wait: float, mode: str = "rw") -> sqlite3.Connection:
    # SQLite wants the host of a Windows share as a part of the path.
    address = re.sub("^file://(?!/)", "file:////", file.absolute().as_uri()) + f"?mode={mode}"
    if not has_locks(file.parent):
        address += "&vfs=unix-dotfile"
        if not is_locked(file.parent):
            forget_dead_writer(file.parent)
    database = sqlite3.connect(address, timeout=wait, uri=True, check_same_thread=False)
    # Some builds zero every freed page, which would write each checkpoint three times.
    database.execute("PRAGMA secure_delete = OFF")
    return database
