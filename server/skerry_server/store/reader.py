"""Read a run folder, finished or still running, without its task and without Numba."""

from collections.abc import Iterable
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from skerry_server.store.database import open_database
from skerry_server.store.lock import is_locked
from skerry_server.store.schema import Generation, explained, generations
from skerry_server.store.upgrade import upgraded_facts


class StoredEvent(NamedTuple):
    generation: int  # From 1.
    island: int
    evaluations: int
    kind: str
    details: dict[str, Any]


class ArchiveMember(NamedTuple):
    links: int
    score: float
    network: bytes  # A network file, for `skerry_common.network.file.from_json`.


class StoredEntry(NamedTuple):
    digest: str
    score: float
    links: int
    measures: dict[str, float]


class RunFolder:
    """Each call reads the latest save and lets go of the file. Faults raise UserError."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        open_database(self.path).close()

    @property
    def running(self) -> bool:
        """Whether a process is writing the run now."""
        return is_locked(self.path)

    def facts(self) -> dict[str, Any]:
        """Plain JSON values, which docs/formats.md lists.

        Always: version, brief, recipe, settings, limits, placement, command, progress, workers.
        Once the run has ended: result (what `--json` prints), remarks and exhibit.
        """
        rows = self._rows("SELECT name, json FROM facts")
        with explained(self.path):
            return upgraded_facts({name: msgspec.json.decode(text) for name, text in rows})

    def history(self, points: int | None = None) -> list[Generation]:
        """With `points`, each island's first row, and its last in that many parts of the run."""
        kept = "1"
        if points:
            kept = f"""generation = 1 OR (generation, island) IN (
                SELECT max(generation), island FROM history
                GROUP BY island, generation * {points:d} / (SELECT max(generation) + 1 FROM history)
            )"""
        query = f"SELECT * FROM history WHERE {kept} ORDER BY generation, island"
        with closing(open_database(self.path)) as database, explained(self.path):
            return generations(database.execute(query))

    def events(self) -> list[StoredEvent]:
        rows = self._rows("SELECT generation, island, evaluations, kind, json FROM events")
        with explained(self.path):
            return [StoredEvent._make([*row[:4], msgspec.json.decode(row[4])]) for row in rows]

    def front(self) -> list[ArchiveMember]:
        """The best network of each size, smallest first."""
        query = "SELECT links, score, CAST(network AS BLOB) FROM front ORDER BY links"
        return [ArchiveMember(*row) for row in self._rows(query)]

    def context(self) -> bytes:
        """The last, for `skerry_common.plain.unpacked`. Empty if the task has none."""
        rows = self._rows("SELECT json FROM facts WHERE name = 'context'")
        with explained(self.path):
            return msgspec.json.decode(rows[0][0], type=bytes) if rows else b""

    def archive(self) -> list[StoredEntry]:
        """The Pareto front, the best in each niche, or the hall of fame."""
        if not self._rows("SELECT 1 FROM sqlite_master WHERE name = 'archive'"):
            return []
        rows = self._rows("SELECT digest, score, links, measures FROM archive ORDER BY place")
        with explained(self.path):
            return [StoredEntry._make([*row[:3], msgspec.json.decode(row[3])]) for row in rows]

    def members(self, digests: Iterable[str]) -> dict[str, bytes]:
        """The network files of those entries that the archive still has."""
        query = """SELECT digest, CAST(network AS BLOB) FROM archive
            WHERE digest IN (SELECT value FROM json_each(?))"""
        wanted = [*digests]
        return dict(self._rows(query, msgspec.json.encode(wanted).decode())) if wanted else {}

    def _rows(self, query: str, *values: object) -> list[Any]:
        with closing(open_database(self.path)) as database, explained(self.path):
            return database.execute(query, values).fetchall()
