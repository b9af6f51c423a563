"""Write a run: its facts, history, checkpoints and best networks."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from time import monotonic, time
from typing import Any, Literal

import msgspec

from skerry_common.errors import RunError, UserError
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.interface import Interface
from skerry_common.network.file import write_network
from skerry_common.task import Candidate, FinalResult
from skerry_server.evolution.report import Report
from skerry_server.evolution.state import RunState
from skerry_server.evolution.totals import Totals
from skerry_server.running.loop import Run
from skerry_server.store.checkpoints import make_room, read_checkpoint, write_checkpoint
from skerry_server.store.database import Database, open_database
from skerry_server.store.history import History, is_same
from skerry_server.store.lock import Lock
from skerry_server.store.members import write_archive, write_front
from skerry_server.store.schema import (
    BEST,
    SCHEMA,
    BusyError,
    Generation,
    damaged,
    explained,
    generations,
)
from skerry_server.store.upgrade import upgrade

log = logging.getLogger("skerry")
_FIRST_SAVE_SECONDS, _SAVE_SECONDS = 0.5, 2.0
_SAVE_SHARE = 0.1  # The most of a run's time that saving may take.
_MOST_GONE = 64
_INTO_HISTORY = "INSERT INTO history ({}) VALUES ({})".format(
    ", ".join(Generation._fields), ", ".join("?" * len(Generation._fields))
)


class Store(History):
    """History and checkpoint are written in one transaction, so they always agree.

    To resume, `load` before `begin`.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.name = folder  # As the user gave it.
        self.folder = folder.absolute()  # A task may change the working directory.
        self._lock = Lock(self.folder)
        self._database: Database | None = None
        self._writing = threading.Lock()  # A signal's watchdog saves from its own thread.
        self._events: list[tuple[int, int, int, str, str]] = []
        self._loaded: int | None = None  # The checkpoint that the run resumes from.
        self._workers: list[dict[str, Any]] = []
        self._best: Candidate | None = None  # What is on disk, as are the next two.
        self._front: list[Candidate] = []
        self._progress: object = None
        self._due = monotonic() + _FIRST_SAVE_SECONDS

    def load(self) -> RunState | None:
        """The last good checkpoint, if its search can go on. Nothing is written until `begin`."""
        with explained(self.folder), closing(open_database(self.folder)) as database:
            ((verdict,),) = database.execute("PRAGMA quick_check(1)")
            if verdict != "ok":
                raise damaged(self.folder, verdict.splitlines()[-1])
            self._loaded, state = read_checkpoint(database, self.folder)
        if state:
            self._champions = {k: report.champion for k, report in state.totals.latest.items()}
        return state

    @property
    def in_place(self) -> bool:
        """Whether the folder at this path is still this run's."""
        return self._lock.in_place

    def begin(self, state: RunState, **facts: Any) -> None:
        self._database = Database(self.folder)
        if self._loaded is None:
            self._write(partial(self._create, state, facts))
        else:
            self._write(partial(self._reopen, state, facts))
            log.info(
                "Resuming %s after %s evaluations.", self.name, f"{state.totals.evaluations:,}"
            )

    def folded(self, run: Run, report: Report) -> None:
        super().folded(run, report)
        for event in report.events:
            place = report.generation + 1, report.island, run.state.totals.evaluations
            self._events.append((*place, event.kind, _json(event.details)))

    def tick(self, run: Run) -> None:
        if (began := monotonic()) < self._due:
            return
        try:
            self.save(run)
        except BusyError as error:
            log.warning("%s The run goes on, but is not being saved.", error)
        self._due = began + max(_SAVE_SECONDS, (monotonic() - began) / _SAVE_SHARE)

    def save(self, run: Run) -> None:
        totals = run.state.totals

        def change(database: sqlite3.Connection) -> None:
            self._write_state(run, database)
            database.executemany(_INTO_HISTORY, map(_history_row, self._rows))
            database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", self._events)

        with self._writing:
            self._write(change)
            self._rows, self._events = [], []
            self._front, self._progress = totals.front, _progress(run.state)
            if (champion := totals.champion) and not is_same(champion, self._best):
                self._write_best(champion.genome, totals.spec.interface)
                self._best = champion

    def deliver(self, final: FinalResult, interface: Interface, **facts: Any) -> None:
        """The run's last word, which resuming ignores."""

        def change(database: sqlite3.Connection) -> None:
            write_front(database, final.front, interface, self._front)
            write_archive(database, final.archive, interface)
            _note(database, remarks=final.remarks, exhibit=final.exhibit, **facts)
            _note(database, ancestry=_ancestry(final.genome))

        with self._writing:
            self._write_best(final.genome, final.interface or interface)
            self._write(change)

    def halt(self, ending: Literal["error", "interrupted"], message: str = "") -> None:
        """Say why the run will have no result, unless the trouble is that it cannot write."""
        with self._writing, suppress(RunError, UserError):
            self._write(partial(_note, halt={"ending": ending, "message": message}))

    def history(self) -> list[Generation]:
        assert self._database
        with self._writing, explained(self.folder):
            return generations(self._database.connection.execute("SELECT * FROM history"))

    def close(self) -> None:
        if self._database:
            self._database.close(self.in_place)
        self._lock.close()
        self._database = None

    def _write(self, change: Callable[[sqlite3.Connection], None]) -> None:
        assert self._database
        self._lock.check()
        try:
            self._database.write(change)
        except RunError, UserError:
            self._lock.check()  # It may have moved just now.
            raise

    def _write_best(self, genome: Genomes, interface: Interface) -> None:
        self._lock.check()
        with explained(self.folder):
            write_network(self.folder / BEST, genome, interface)

    def _create(self, state: RunState, facts: dict[str, Any], database: sqlite3.Connection) -> None:
        database.executescript(f"BEGIN; {SCHEMA}")
        _note(database, progress=_totals(state.totals), workers=[], saved=time(), **facts)
        write_checkpoint(database, state)

    def _reopen(self, state: RunState, facts: dict[str, Any], database: sqlite3.Connection) -> None:
        """Drop the old result, and whatever came after the checkpoint that was loaded."""
        database.execute("DELETE FROM checkpoints WHERE id > ?", [self._loaded])
        for table in "history", "events":
            query = f"DELETE FROM {table} WHERE evaluations > ?"
            database.execute(query, [state.totals.evaluations])
        stale = "'result', 'remarks', 'exhibit', 'halt', 'seconds_left'"
        database.execute(f"DELETE FROM facts WHERE name IN ({stale})")
        _note(database, workers=[], saved=time(), **facts)
        if state.restoring:
            upgrade(database)
            write_checkpoint(database, state)

    def _write_state(self, run: Run, database: sqlite3.Connection) -> None:
        state, totals = run.state, run.state.totals
        if _progress(state) != self._progress:
            make_room(database)
            write_checkpoint(database, state)
        _note(database, progress=_totals(totals), workers=self._roll_call(run))
        _note(database, saved=time(), seconds_left=totals.seconds_left(run.limits))
        _note(database, reasons=totals.reasons)
        if totals.champion:
            _note(database, ancestry=_ancestry(totals.champion.genome))
            write_front(database, totals.front, totals.spec.interface, self._front)
            write_archive(database, totals.collection, totals.spec.interface)
        if state.context:
            _note(database, context=state.context)

    def _roll_call(self, run: Run) -> list[dict[str, Any]]:
        """Those at work, and the latest to have left, as islands' processes do at the end."""
        # The backend's workers are still there while islands' processes do the work.
        names = {(one.host, one.name): one for one in [*run.backend.workers(), *run.workers()]}
        present: list[dict[str, Any]] = msgspec.to_builtins([*names.values()])
        gone = [one for one in self._workers if (one["host"], one["name"]) not in names]
        self._workers = present + [one | {"gone": True} for one in gone[:_MOST_GONE]]
        return self._workers


def _history_row(row: Generation) -> tuple[Any, ...]:
    return *row[:-1], _json(row.measures) if row.measures else None


def _note(database: sqlite3.Connection, **facts: Any) -> None:
    rows = [(name, _json(value)) for name, value in facts.items()]
    database.executemany("REPLACE INTO facts VALUES (?, ?)", rows)


def _progress(state: RunState) -> object:
    """Equal for two states only if they need the same checkpoint."""
    back = [brood.back for island in state.islands for brood in island.broods]
    return state.totals.evaluations, state.steered, back


def _ancestry(genome: Genomes) -> dict[str, int]:
    counts = zip(Operator, genome.ancestry[0].tolist(), strict=True)
    return {operator.name.lower(): count for operator, count in counts if count}


def _totals(totals: Totals) -> dict[str, Any]:
    champion = totals.champion
    names = "evaluations", "generations", "seconds", "failures", "immigrants"
    return {name: getattr(totals, name) for name in names} | {
        "score": champion and champion.score,
        "neurons": champion and int(champion.genome.hidden_counts[0]),
        "links": champion and champion.links,
        "measures": champion.measures if champion else {},
    }


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
