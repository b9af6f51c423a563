"""`run.sqlite`: a run's settings, history, checkpoint and result."""

import sqlite3
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import msgspec

from skerry_common.arrays import encode
from skerry_common.network.file import to_json
from skerry_common.network.interface import Interface
from skerry_common.task import Candidate
from skerry_server.evolution.island import Report
from skerry_server.evolution.loop import Run
from skerry_server.evolution.state import RunState

VERSION = 1
_SAVE_SECONDS = 3.0
_SCHEMA = f"""
PRAGMA user_version = {VERSION};
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE history (
    generation INTEGER, island INTEGER, evaluations INTEGER, seconds REAL, champion REAL,
    best REAL, median REAL, neurons INTEGER, links INTEGER, failures INTEGER,
    PRIMARY KEY (generation, island)
) WITHOUT ROWID;
CREATE TABLE events (generation INTEGER, island INTEGER, kind TEXT, json TEXT);
CREATE TABLE front (links INTEGER PRIMARY KEY, score REAL, network TEXT);
CREATE TABLE checkpoint (id INTEGER PRIMARY KEY, state BLOB);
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


def generation_of(run: Run, report: Report) -> Generation:
    ledger, champion = run.state.ledger, report.champion
    return Generation(
        report.generation + 1,
        report.island,
        ledger.evaluations,
        ledger.seconds,
        champion.score if champion else None,
        report.best,
        report.median,
        int(champion.genome.hidden_counts[0]) if champion else None,
        champion.links if champion else None,
        ledger.failures,
    )


class Store:
    """History and checkpoint are written in one transaction, so they always agree."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._database = sqlite3.connect(folder / "run.sqlite" if folder else ":memory:")
        self._database.executescript(_SCHEMA)
        self._rows: list[Generation] = []
        self._events: list[tuple[int, int, str, str]] = []
        self._champions: dict[int, Candidate | None] = {}
        self._saved = monotonic()

    def folded(self, run: Run, report: Report) -> None:
        # Every record is kept, and about a thousand generations of each doubling of the run.
        spacing = 1 << max(0, report.generation.bit_length() - 11)
        if report.generation % spacing == 0 or report.champion is not self._champions.get(
            report.island
        ):
            self._champions[report.island] = report.champion
            self._rows.append(generation_of(run, report))
        for event in report.events:
            self._events.append(
                (report.generation + 1, report.island, event.kind, _json(event.details))
            )

    def tick(self, run: Run) -> None:
        if monotonic() - self._saved > _SAVE_SECONDS:
            self.save(run.state)

    def save(self, state: RunState) -> None:
        with self._database as database:
            database.executemany(f"INSERT INTO history VALUES ({', '.join('?' * 10)})", self._rows)
            database.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", self._events)
            if self.folder:
                database.execute("REPLACE INTO checkpoint VALUES (1, ?)", [encode(state)])
        self._rows, self._events, self._saved = [], [], monotonic()

    def save_front(self, front: list[Candidate], interface: Interface) -> None:
        rows = [(c.links, c.score, to_json(c.genome, interface).decode()) for c in front]
        with self._database as database:
            database.execute("DELETE FROM front")
            database.executemany("REPLACE INTO front VALUES (?, ?, ?)", rows)

    def note(self, **facts: Any) -> None:
        rows = [(name, _json(value)) for name, value in facts.items()]
        with self._database as database:
            database.executemany("REPLACE INTO facts VALUES (?, ?)", rows)

    def history(self) -> list[Generation]:
        return [Generation(*row) for row in self._database.execute("SELECT * FROM history")]

    def close(self) -> None:
        self._database.close()


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
