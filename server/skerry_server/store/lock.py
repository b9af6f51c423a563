"""One writer to a run folder.

The lock is SQLite's own, on an empty file: it works wherever the store does, and the system
releases it when its process ends, however that happens.
"""

import sqlite3
from pathlib import Path

from skerry_common.errors import UserError
from skerry_server.store.schema import LOCK, BusyError, explained


def lock(folder: Path) -> sqlite3.Connection:
    """Held until the result is closed."""
    try:
        with explained(folder):
            held = sqlite3.connect(folder / LOCK, timeout=0.5)
            held.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except BusyError:
        raise UserError(
            f"Another process is running {folder}. Stop it first, or choose another folder."
        ) from None
    return held


def is_locked(folder: Path) -> bool:
    if not (folder / LOCK).exists():
        return False
    probe = sqlite3.connect(folder / LOCK, timeout=0)
    try:
        probe.execute("PRAGMA user_version")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    finally:
        probe.close()
    return False
