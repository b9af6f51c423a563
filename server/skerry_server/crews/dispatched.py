"""Scoring by worker processes, on this machine or on others."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from math import exp
from time import monotonic
from typing import Protocol

import numpy as np

from skerry_common.arrays import encode
from skerry_common.errors import RunError, UserError
from skerry_common.genome.checking import MalformedError
from skerry_common.task import Brief
from skerry_common.trials import Trials, failed
from skerry_common.wire.messages import (
    MAX_JOB_BYTES,
    Cancel,
    Died,
    Done,
    Fatal,
    Job,
    Order,
    Ready,
    Report,
    Skipped,
    as_text,
)
from skerry_common.wire.outcomes import read_outcome
from skerry_common.wire.sockets import Socket, wait_for
from skerry_server.crews.crew import Crew, Piece, WorkerStatus
from skerry_server.crews.dispatcher import Dispatcher

_TICK_SECONDS = 0.02  # Stragglers and time limits are looked at this often.
_RECENT_SECONDS = 30.0  # What speed and utilisation are averaged over.
_OVERDUE_SECONDS = 5.0  # A late job is not worth showing before this.
_HOPELESS = 16  # Each takes seconds, so a run does not wait for as many as of other failures.


class Channel(Protocol):
    """Numbered workers: a pool of local processes, or the gateway to other hosts."""

    @property
    def source(self) -> Socket | int:
        """Readable when there may be reports."""

    def send(self, order: Order) -> None: ...

    def receive(self) -> list[Report]:
        """Never waits."""

    def expel(self, worker: int, reason: str) -> None: ...

    def close(self, finished: bool) -> None: ...


Worker = tuple[Channel, int]


@dataclass(slots=True)
class _Tally:
    name: str
    host: str
    updated: float
    evaluations: int = 0
    failures: int = 0
    # Sums that fade with time.
    trials: float = 0.0
    busy: float = 0.0
    present: float = 1e-9

    def add(self, trials: int, seconds: float, now: float) -> None:
        elapsed, self.updated = now - self.updated, now
        kept = exp(-elapsed / _RECENT_SECONDS)
        self.evaluations += trials
        self.trials = kept * self.trials + trials
        self.busy = kept * self.busy + seconds
        self.present = kept * self.present + elapsed


class DispatchedCrew(Crew):
    def __init__(self, brief: Brief, channels: Sequence[Channel]) -> None:
        self._brief, self._channels = brief, channels
        self._sources = [channel.source for channel in channels]
        # No job of this run has the number of one from an earlier run.
        self._dispatcher: Dispatcher[Worker] = Dispatcher(secrets.randbits(62))
        self._trials: dict[int, Trials] = {}
        self._unanswered: dict[int, int] = {}
        self._tallies: dict[Worker, _Tally] = {}
        self._pieces: list[Piece] = []
        self._fatalities: int | None = 0  # Trials that killed workers, until one is scored.

    def submit(self, key: int, trials: Trials) -> None:
        self._trials[key], self._unanswered[key] = trials, len(trials)
        size = trials.genomes.neurons.nbytes + trials.genomes.links.nbytes
        most = len(trials)
        if size > MAX_JOB_BYTES:
            genomes = trials.genomes
            sizes = np.diff(genomes.neuron_start) * genomes.neurons.itemsize
            sizes += genomes.link_counts * genomes.links.itemsize
            most = max(1, MAX_JOB_BYTES // int(sizes.max()))
        self._dispatcher.submit(key, len(trials), most)

    def collect(self, seconds: float) -> list[Piece]:
        deadline, deserted = monotonic() + seconds, not self._tallies
        self._dispatch()
        while True:
            wait_for(self._sources, min(deadline - monotonic(), _TICK_SECONDS))
            for channel in self._channels:
                for report in channel.receive():
                    self._hear((channel, report.worker), report)
            self._dispatch()
            # The run's clock starts with the first worker, so the loop must hear of it at once.
            if self._pieces or monotonic() >= deadline or (deserted and self._tallies):
                pieces, self._pieces = self._pieces, []
                return pieces

    def withdraw(self) -> None:
        self._dispatcher.withdraw()
        self._trials, self._unanswered, self._pieces = {}, {}, []

    def workers(self) -> list[WorkerStatus]:
        now = monotonic()
        return [self._status(worker, tally, now) for worker, tally in self._tallies.items()]

    def close(self, finished: bool) -> None:
        for channel in self._channels:
            channel.close(finished)

    def _dispatch(self) -> None:
        for (channel, number), job, span in self._dispatcher.assign(monotonic()):
            if span is None:
                channel.send(Cancel(number, job))
            else:
                trials = self._trials[span.key].part(span.first, span.last)
                channel.send(Job(number, job, encode(trials)))

    def _hear(self, worker: Worker, report: Report) -> None:
        match report:
            case Done():
                self._accept(worker, report)
            case Skipped(job=job):
                self._dispatcher.skip(worker, job, monotonic())
            case Ready(name=name, host=host):
                self._tallies.setdefault(worker, _Tally(name, host, monotonic()))
                self._dispatcher.join(worker, (host, name.partition("/")[0]))
            case Died():
                self._mourn(worker, report)
            case Fatal(reason=reason):
                raise UserError(as_text(reason))

    def _accept(self, worker: Worker, done: Done) -> None:
        if (job := self._dispatcher.span_of(worker, done.job)) is None:
            return
        try:
            outcome = read_outcome(done.outcome, job.last - job.first, self._brief)
        except MalformedError as error:
            worker[0].expel(worker[1], f"A worker's outcome is malformed: {error}.")
            return
        now, tally = monotonic(), self._tallies[worker]
        tally.add(len(outcome), done.seconds, now)
        failures = int(np.count_nonzero(np.isnan(outcome.fitness)))
        tally.failures += failures
        scored = failures < len(outcome)
        for key, first, last in self._dispatcher.finish(
            worker, done.job, done.seconds, now, scored
        ):
            self._deliver(Piece(key, first, outcome.part(first - job.first, last - job.first)))
        if scored:
            self._fatalities = None
        elif self._dispatcher.is_broken(worker):
            reason = f"Every trial fails there, but not elsewhere: {_last_line(outcome.error)}"
            worker[0].expel(worker[1], reason)

    def _mourn(self, worker: Worker, death: Died) -> None:
        reason = as_text(death.reason)
        for span in self._dispatcher.leave(worker, death.job, death.cause):
            self._tallies[worker].failures += 1
            self._deliver(Piece(span.key, span.first, failed(1, reason)))
            if self._fatalities is not None:
                self._fatalities += 1
                if self._fatalities >= _HOPELESS:
                    raise RunError(f"All {_HOPELESS} networks failed: {_last_line(reason)}")
        if not death.replaced:
            self._tallies.pop(worker, None)

    def _deliver(self, piece: Piece) -> None:
        self._pieces.append(piece)
        self._unanswered[piece.key] -= len(piece.outcome)
        if not self._unanswered[piece.key]:
            del self._unanswered[piece.key], self._trials[piece.key]

    def _status(self, worker: Worker, tally: _Tally, now: float) -> WorkerStatus:
        running = self._dispatcher.running_for(worker, now)
        present = tally.present + now - tally.updated
        overdue = running > _OVERDUE_SECONDS and self._dispatcher.is_late(worker, now)
        return WorkerStatus(
            tally.name,
            tally.host,
            tally.evaluations,
            tally.trials / present,
            min((tally.busy + running) / present, 1.0),
            tally.failures,
            running if overdue else 0.0,
        )


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
