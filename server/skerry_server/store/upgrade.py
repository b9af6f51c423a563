"""Run folders of format 1. Their facts are read as those of today, and resuming upgrades them.

Their checkpoints are of searches that no longer exist, so such a run starts again from its best
networks. It needs nothing from a checkpoint for that.
"""

import sqlite3
from typing import Any

from skerry_server.store.schema import ARCHIVE, VERSION


def upgraded_facts(facts: dict[str, Any]) -> dict[str, Any]:
    spec = facts.get("brief", {})
    if "seen" not in spec:
        spec["seen"] = "seen" in spec.get("facts", {})
        rows, luck = spec.get("identity", "").partition(" ")[0], spec.get("facts", {}).get("luck")
        spec["training"] = None if luck is None else {"rows": rows, "luck": luck}
        if "result" in facts:
            facts["result"]["basis"] = facts.get("exhibit", {}).get("rows")
            facts["result"] |= {"measures": {}, "archive": [], "context": None}
        settings = facts.get("recipe", {}).get("settings", {})
        if spec.get("kind") == "table" and "grow" not in settings:
            settings["time"] = "none"  # Its rows were split by lot, whatever their dates.
        if "forecast" in settings:
            settings["scale"] = "shared"
    # Those reasons were bare lines, and nothing counted them.
    facts["reasons"] = [
        {"line": each, "example": each, "count": 0} if isinstance(each, str) else each
        for each in facts.get("reasons", [])
    ]
    return facts


def upgrade(database: sqlite3.Connection) -> None:
    """In the transaction that stores the new search."""
    database.execute("DELETE FROM checkpoints")
    if database.execute("PRAGMA user_version").fetchone()[0] < VERSION:
        database.execute("ALTER TABLE history ADD COLUMN steps INTEGER DEFAULT 0")
        database.execute("ALTER TABLE history ADD COLUMN measures TEXT")
        database.execute(ARCHIVE)
    database.execute(f"PRAGMA user_version = {VERSION}")
