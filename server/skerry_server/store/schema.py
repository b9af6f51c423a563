"""The tables of `run.sqlite`, as docs/formats.md describes them, and how to open the file."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from skerry_common.errors import RunError, UserError

DATABASE, BEST, LOCK, REPORT = "run.sqlite", "best.json", "run.lock", "report.html"
VERSION = 1
_APPLICATION = int.from_bytes(b"skry")
SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE history (
    generation INTEGER, island INTEGER, evaluations INTEGER, seconds REAL, champion REAL,
    best REAL, median REAL, neurons INTEGER, links INTEGER, failures INTEGER,
    PRIMARY KEY (generation, island)
) WITHOUT ROWID;
CREATE TABLE events (
    generation INTEGER, island INTEGER, evaluations INTEGER, kind TEXT, json TEXT
);
CREATE TABLE front (links INTEGER PRIMARY KEY, score REAL, network TEXT);
CREATE TABLE checkpoints (id INTEGER, part INTEGER, bytes BLOB, PRIMARY KEY (id, part));
"""


class Generation(NamedTuple):
    """One brood of one island. Evaluations, seconds and failures are the run's totals."""

    generation: int  # From 1.
    island: int
    evaluations: int
    seconds: float
    champion: float | None  # The island's best score so far; neurons and links are its size.
    best: float | None
    median: float | None
    neurons: int | None
    links: int | None
    failures: int


class BusyError(RunError):
    """Another program holds the database."""


def holds_run(folder: Path) -> bool:
    """A kill before the first commit leaves an empty file, which is no run."""
    file = folder / DATABASE
    if not file.is_file():
        return False
    if (folder / f"{DATABASE}-journal").exists():
        with explained(folder), sqlite3.connect(file) as database:
            database.execute("PRAGMA user_version")  # Rolls back what was cut short.
        database.close()
    return file.stat().st_size > 0


def open_database(folder: Path) -> sqlite3.Connection:
    """An existing run's. Even a reader asks to write, to roll back a save that a kill cut short."""
    if not holds_run(folder):
        raise UserError(f"{folder} holds no run. Give a folder that has a {DATABASE} in it.")
    with explained(folder):
        database = sqlite3.connect(folder / DATABASE, timeout=30, check_same_thread=False)
        ((application,),) = database.execute("PRAGMA application_id")
        ((version,),) = database.execute("PRAGMA user_version")
    if application != _APPLICATION:
        raise damaged(folder, "it is not a skerry run")
    if version > VERSION:
        raise UserError(f"{folder} has format version {version}. Upgrade skerry to open it.")
    return database


def damaged(folder: Path, cause: object) -> UserError:
    return UserError(
        f"{folder / DATABASE} is damaged ({cause}), and was left as it is. Restore a copy, "
        f"or start a new run from its best network with --from {folder}."
    )


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn what a disk or a damaged file can do into one line for the user."""
    try:
        yield
    except (sqlite3.Error, OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise BusyError(f"Another program holds {folder / DATABASE}. Close it.") from None
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            raise UserError(f"Cannot use {folder}: {error}. Check its permissions.") from None
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR) or isinstance(error, OSError):
            raise RunError(
                f"Cannot write to {folder}: {getattr(error, 'strerror', error)}. Any earlier "
                "checkpoint is intact. Free some disk space, then start or resume the run again."
            ) from None
        raise damaged(folder, error) from None
