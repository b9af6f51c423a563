"""Scoring by worker processes, on this machine or on others."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from math import inf
from time import monotonic
from typing import Protocol

import numpy as np

from skerry_common.errors import RunError, UserError, last_line
from skerry_common.genome.checking import MalformedError
from skerry_common.kernels.lanes import WIDTH
from skerry_common.task import TaskSpec
from skerry_common.trials import Outcome, failed
from skerry_common.wire.jobs import trials_per_job, write_trials
from skerry_common.wire.messages import (
    Cancel,
    Compiling,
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
from skerry_server.backends.backend import (
    TURN_SECONDS,
    Backend,
    WorkerStats,
    WorkerStatus,
    longest_job,
    outage,
    working_time,
)
from skerry_server.backends.dispatcher import Dispatcher
from skerry_server.backends.health import Audit, Host, Outages
from skerry_server.backends.work import Span
from skerry_server.evolution.brood import Brood

_TICK_SECONDS = 0.02  # Stragglers and time limits are looked at this often.
_OVERDUE_SECONDS = 5.0  # A late job is not worth showing before this.
_HOPELESS = 16  # Each takes seconds, so a run does not wait for as many as of other failures.


class Channel(Protocol):
    """Numbered workers: a pool of local processes, or the gateway to other hosts."""

    @property
    def sources(self) -> Sequence[Socket | int]:
        """One is readable when there may be reports."""

    def send(self, order: Order) -> None: ...

    def receive(self) -> list[Report]:
        """Never waits."""

    def expel(self, worker: int, reason: str) -> None: ...

    def close(self, finished: bool) -> None: ...


Worker = tuple[Channel, int]


@dataclass(slots=True)
class _Lot:
    """Consecutive trials of a brood, or batches of them, which the dispatcher numbers from 0."""

    brood: Brood
    starts: Sequence[int]  # The trial with which each begins, and then the end.
    unanswered: int  # Trials.
    # If the brood is a control: the trial that killed its workers, which fails if this does not.
    accused: tuple[Span, str] | None = None

    def rows(self, span: Span) -> tuple[int, int]:
        return self.starts[span.first], self.starts[span.last]


class DispatchBackend(Backend):
    def __init__(self, spec: TaskSpec, channels: Sequence[Channel], timeout: float = inf) -> None:
        self._spec, self._channels = spec, channels
        # No job of this run has the number of one from an earlier run.
        self._dispatcher: Dispatcher[Worker] = Dispatcher(
            secrets.randbits(62), longest_job(timeout), WIDTH if spec.compiled else 1
        )
        self._keys = count()
        self._lots: dict[int, _Lot] = {}
        self._stats: dict[Worker, WorkerStats] = {}
        self._heard_at = working_time()  # Of an answer, or of compiling.
        self._news = False  # Whether the loop has something to look at.
        self._fatalities: int | None = 0  # Trials that killed workers, until one is scored.
        self._hosts: dict[Worker, Host] = {}
        self._outages, self._audit = Outages(), Audit()
        self._rows: dict[int, tuple[int, int]] = {}  # Of its brood, by job. Lots may go sooner.
        self.has_workers = False

    def submit(self, brood: Brood, count: int) -> None:
        self._audit.note(brood.trials)
        most = trials_per_job(brood.trials.genomes)
        for first, last in brood.gaps(count):
            starts: Sequence[int] = range(first, last + 1)
            if batch := self._spec.batch:
                starts = [first + cut for cut in brood.trials.part(first, last).batches(batch)]
            self._lots[key := next(self._keys)] = _Lot(brood, starts, last - first)
            self._dispatcher.submit(key, len(starts) - 1, max(1, most // (2 * batch or 1)))

    def collect(self, seconds: float) -> None:
        deadline, self._news = monotonic() + seconds, False
        self._dispatch()
        while not self._news and (left := deadline - monotonic()) > 0:
            sources = [source for channel in self._channels for source in channel.sources]
            wait_for(sources, min(left, _TICK_SECONDS))
            for channel in self._channels:
                for report in channel.receive():
                    self._hear((channel, report.worker), report)
            self._dispatch()

    def withdraw(self) -> None:
        self._dispatcher.withdraw()
        self._lots.clear()
        self._dispatch()

    def workers(self) -> list[WorkerStatus]:
        now, statuses = monotonic(), []
        for worker, stats in self._stats.items():
            running = self._dispatcher.running_for(worker, now)
            overdue = running > _OVERDUE_SECONDS and self._dispatcher.is_late(worker, now)
            statuses.append(stats.status(running, overdue))
        return statuses

    def close(self, finished: bool) -> None:
        for channel in self._channels:
            channel.close(finished)

    def _dispatch(self) -> None:
        if self._audit.due:
            delegates = {host: worker for worker, host in self._hosts.items()}
            for host, job, trial in self._audit.jobs(delegates):
                channel, number = delegates[host]
                channel.send(Job(number, job, write_trials(trial)))
        for (channel, number), job, span in self._dispatcher.assign(monotonic()):
            if span is None:
                channel.send(Cancel(number, job))
            else:
                lot = self._lots[span.key]
                trials = lot.brood.trials.part(*(rows := lot.rows(span)))
                self._rows[job] = rows
                channel.send(Job(number, job, write_trials(trials)))

    def _hear(self, worker: Worker, report: Report) -> None:
        match report:
            case Done():
                self._heard_at = working_time()
                self._accept(worker, report)
            case Compiling():
                before, self._heard_at = self._heard_at, working_time()
                self.seconds_compiling += min(self._heard_at - before, TURN_SECONDS)
                self._dispatcher.excuse(worker, monotonic())
            case Skipped(job=job):
                if self._dispatcher.span_of(worker, job):
                    del self._rows[job]
                self._dispatcher.skip(worker, job, monotonic())
            case Ready(name=name, host=host):
                self._news |= not self._stats  # The run's clock starts now.
                self._stats.setdefault(worker, WorkerStats(name, host, working_time()))
                self._hosts[worker] = host, name.partition("/")[0]
                self._dispatcher.join(worker, self._hosts[worker])
                self._audit.due = self.has_workers = True
            case Died():
                self._handle_death(worker, report)
            case Fatal(reason=reason):
                raise UserError(as_text(reason))

    def _accept(self, worker: Worker, done: Done) -> None:
        channel, number = worker
        job = self._dispatcher.span_of(worker, done.job)
        first, last = self._rows.pop(done.job, (0, 1)) if job else (0, 1)
        if worker not in self._hosts or not (job or done.job in self._audit):
            return
        try:
            outcome = read_outcome(done.outcome, last - first, self._spec)
        except MalformedError as error:
            channel.expel(number, f"A worker's outcome is malformed: {error}.")
            return
        if not job:
            self._audit.hear(self._hosts[worker], done.job, outcome.scores[0])
            return
        failures = int(np.count_nonzero(np.isnan(outcome.fitness)))
        scored = failures < len(outcome)
        self._stats[worker].add(len(outcome), failures, done.seconds)
        self.seconds += done.seconds
        for span in self._dispatcher.finish(worker, done.job, done.seconds, monotonic(), scored):
            begin, end = self._lots[span.key].rows(span)
            self._deliver(span, outcome.part(begin - first, end - first))
        if scored:
            self._fatalities = None
            self._outages.succeeded(self._hosts[worker], monotonic())
        elif self._dispatcher.is_broken(worker):
            cause = last_line(outcome.error)
            channel.expel(number, f"Every trial fails there, but not elsewhere: {cause}")

    def _handle_death(self, worker: Worker, death: Died) -> None:
        reason = as_text(death.reason)
        for span in self._dispatcher.leave(worker, death.job, death.cause):
            self._stats[worker].failures += 1
            self._condemn(span, reason)
        if death.cause == "outage" and worker in self._hosts:
            lost = self._outages.failed(self._hosts[worker], [*self._hosts.values()], monotonic())
            if lost == "all":
                raise outage(reason)
            if lost == "host":
                cause = f"Every trial fails there, but not elsewhere: {last_line(reason)}"
                worker[0].expel(worker[1], cause)
        if not death.replaced:
            self._stats.pop(worker, None)
            self._hosts.pop(worker, None)
            self.has_workers = bool(self._stats)

    def _condemn(self, span: Span, reason: str) -> None:
        """A trial has killed its workers. It fails, unless the control does the same."""
        lot = self._lots[span.key]
        if lot.accused:
            raise outage(reason)
        if control := lot.brood.trials.control:
            self._lots[key := -next(self._keys) - 1] = _Lot(Brood(0, control, 1, 0), (0, 1), 1)
            self._lots[key].accused = span, reason
            self._dispatcher.submit(key, 1, 1)
            return
        self._fail(span, reason)
        if self._fatalities is not None:
            self._fatalities += 1
            if self._fatalities >= _HOPELESS:
                raise RunError(f"All {_HOPELESS} networks failed: {last_line(reason)}")

    def _fail(self, span: Span, reason: str) -> None:
        first, last = self._lots[span.key].rows(span)
        self._deliver(span, failed(last - first, reason))

    def _deliver(self, span: Span, outcome: Outcome) -> None:
        lot, self._news = self._lots[span.key], True
        if lot.accused:
            self._fail(*lot.accused)
        lot.brood.receive(lot.starts[span.first], outcome)
        lot.unanswered -= len(outcome)
        if not lot.unanswered:
            del self._lots[span.key]
