"""The tables of `run.sqlite`, as docs/formats.md describes them, and what can go wrong with it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from skerry_common.errors import RunError, UserError

DATABASE, BEST, LOCK, REPORT = "run.sqlite", "best.json", "run.lock", "report.html"
SPARE, LEASE = "run.sqlite.spare", "run.lease"
VERSION = 2
APPLICATION = int.from_bytes(b"skry")
ARCHIVE = """CREATE TABLE archive (
    digest TEXT PRIMARY KEY, place INTEGER, score REAL, links INTEGER, measures TEXT, network TEXT
)"""
SCHEMA = f"""
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE history (
    generation INTEGER, island INTEGER, evaluations INTEGER, seconds REAL, champion REAL,
    best REAL, median REAL, neurons INTEGER, links INTEGER, failures INTEGER, steps INTEGER,
    measures TEXT,
    PRIMARY KEY (generation, island)
) WITHOUT ROWID;
CREATE TABLE events (
    generation INTEGER, island INTEGER, evaluations INTEGER, kind TEXT, json TEXT
);
CREATE TABLE front (links INTEGER PRIMARY KEY, score REAL, network TEXT);
{ARCHIVE};
CREATE TABLE checkpoints (id INTEGER, part INTEGER, bytes BLOB, PRIMARY KEY (id, part));
"""


class Generation(NamedTuple):
    """One brood of one island. Evaluations, seconds, failures and steps are the run's totals."""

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
    steps: int = 0  # In an environment or a simulation.
    measures: dict[str, float] = {}  # The champion's.  # noqa: RUF012


def generations(rows: sqlite3.Cursor) -> list[Generation]:
    """From a query of the history, in which an older format lacks the last columns."""
    names = [name for name, *_ in rows.description]
    records = (dict(zip(names, row, strict=True)) for row in rows)
    return [
        Generation(**each | {"measures": msgspec.json.decode(each.get("measures") or "{}")})
        for each in records
    ]


class BusyError(RunError):
    """Another program holds the database."""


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
