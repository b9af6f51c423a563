"""Runs islands' epochs in worker processes, and hands their reports to the run loop in turn.

A process holds nothing between epochs, so any can run any island's next one, and losing a process
loses only time: the backend then repeats the epoch, and pins a crash or a hang on its genome.
"""

import math
import socket
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Protocol

from msgspec import Raw

from skerry_common.arrays import decode, encode
from skerry_common.task import Task
from skerry_common.wire.messages import Done
from skerry_server.backends.backend import (
    Backend,
    WorkerStats,
    WorkerStatus,
    longest_job,
    working_time,
)
from skerry_server.epochs.epoch import Epoch, EpochOrder, run_epoch
from skerry_server.epochs.payoff import Payoff
from skerry_server.evolution.island import Island
from skerry_server.evolution.migration import NEVER
from skerry_server.evolution.report import Report
from skerry_server.evolution.state import ASLEEP, RunState
from skerry_server.settings import Limits

_SHORTEST_EPOCH, _LONGEST_EPOCH = 0.006, 0.12  # In seconds.
_SETTLE_SECONDS = 0.5  # How far a checkpoint's islands may lag.
_OVERDUE_SECONDS = 3.0  # An epoch that takes this long is hanging.


class Processes(Protocol):
    """This machine's own. An island from another host could not be checked."""

    @property
    def seconds_compiling(self) -> float: ...

    def has_idle(self) -> bool: ...

    def call(self, function: Callable[[Task], bytes]) -> None: ...

    def answers(self, seconds: float) -> list[Done]:
        """A call that failed has an empty one."""

    def cancel_calls(self) -> None: ...


@dataclass
class _Track:
    """One island, from where the totals have got to, to where its epochs have."""

    generation: int
    island: Raw
    reports: deque[Report] = field(default_factory=deque)
    stops: deque[tuple[int, Raw]] = field(default_factory=deque)  # The end of each epoch.
    away: bool = False
    stuck_at: int = -1  # A horizon within which it can get no further.


class IslandPool:
    def __init__(
        self, state: RunState, limits: Limits, count: int, start: Callable[[], Processes]
    ) -> None:
        """`start` gives the `count` processes, when they are first needed."""
        self._state, self._limits, self._count, self._start = state, limits, count, start
        self._processes: Processes | None = None
        self._tracks: list[_Track] = []
        self._stats: dict[int, WorkerStats] = {}
        self._payoff, self._backend_seconds = Payoff(count, engaged=False), 0.0
        self._rest, self._rest_until = 0.25, 0.0  # After each recall it is twice as long.
        self._settle_at = self._heard_at = 0.0
        self._horizon = 0  # As it was when epochs were last sent out.

    @property
    def engaged(self) -> bool:
        return bool(self._tracks)

    @property
    def seconds_compiling(self) -> float:
        return self._processes.seconds_compiling if self._processes else 0.0

    def take_over(self, backend: Backend, report: Report) -> bool:
        """Called with each brood that the backend has scored. True if epochs now pay better."""
        state, seconds = self._state, backend.seconds - self._backend_seconds
        self._backend_seconds = backend.seconds
        if backend.serial and self._awake() == 1:
            return False  # One island is no faster elsewhere.
        if not self._payoff.favours_epochs([report], seconds, self._awake()):
            return False
        if monotonic() < self._rest_until or any(map(state.lags, state.islands)):
            return False
        self._payoff = Payoff(self._count, engaged=True)
        self._processes = self._processes or self._start()
        self._tracks = [_Track(one.generation, Raw(encode(one))) for one in state.islands]
        self._heard_at = monotonic() - self.seconds_compiling
        return True

    def hear(self, island: int, seconds: float) -> Report | None:
        """The island's next report, unless that takes longer or the epochs are recalled."""
        state, track, processes = self._state, self._tracks[island], self._processes
        assert processes
        if not track.reports or state.queue.horizon(state.due[island]) > self._horizon:
            self._send_out(processes)
        if not track.reports:
            if monotonic() > self._settle_at:
                self._settle()
            stuck = not track.away and track.stuck_at >= self._horizon
            if stuck or not self._take_in(processes, seconds):
                self.recall()
                return None
            self._send_out(processes)
        if track.reports and track.reports[0].evaluations > self._evaluations_left():
            self.recall()  # Only the backend can score part of a brood.
            return None
        return track.reports.popleft() if track.reports else None

    def recall(self) -> None:
        """Drop the epochs under way. The islands stay where their last whole epochs ended."""
        if self._processes:
            self._processes.cancel_calls()
        self._settle()
        self._tracks, self._stats = [], {}
        self._payoff = Payoff(self._count, engaged=False)
        self._rest_until, self._rest = monotonic() + self._rest, 2 * self._rest

    def workers(self) -> list[WorkerStatus]:
        return [stats.status() for stats in self._stats.values()]

    def _clock(self) -> float:
        return working_time() - self.seconds_compiling

    def _awake(self) -> int:
        return len(self._state.due) - self._state.due.count(ASLEEP)

    def _evaluations_left(self) -> float:
        return (self._limits.evaluations or math.inf) - self._state.totals.evaluations

    def _likely_end(self) -> int:
        """The generation after the one in which the evaluations run out, at the present size."""
        each = sum(report.evaluations for report in self._state.totals.latest.values())
        return min(self._state.due) + 1 + int(min(self._evaluations_left() / each, NEVER))

    def _send_out(self, processes: Processes) -> None:
        state, limits = self._state, self._limits
        self._horizon = horizon = state.queue.horizon(min(state.due))
        until = min(horizon, limits.generations or horizon, self._likely_end())
        for track, island in zip(self._tracks, state.islands, strict=True):
            if track.generation == ASLEEP != island.generation:
                track.generation, track.island = island.generation, Raw(encode(island))
        ready = sorted(
            (track.generation, index)
            for index, track in enumerate(self._tracks)
            if not track.away and track.generation < until and track.stuck_at < horizon
        )
        for generation, index in ready:
            if not processes.has_idle():
                return
            track = self._tracks[index]
            order = EpochOrder(
                track.island,
                state.queue.only_for(index, generation, horizon),
                state.totals.goal(limits),
                horizon,
                until,
                self._evaluations_left() - sum(report.evaluations for report in track.reports),
                self._epoch_seconds(),
            )
            processes.call(partial(run_epoch, encode(order)))
            track.away, track.stuck_at = True, horizon

    def _epoch_seconds(self) -> float:
        """Long epochs cost fewer messages, but a round of them is wasted when the run ends."""
        totals = self._state.totals
        left = totals.seconds_left(self._limits)
        round_seconds = min(totals.seconds / 5, math.inf if left is None else left / 3)
        seconds = round_seconds * min(self._count / self._awake(), 1)
        longest = min(_LONGEST_EPOCH, longest_job(self._state.settings.timeout))
        return max(min(seconds, longest), _SHORTEST_EPOCH)

    def _take_in(self, processes: Processes, seconds: float) -> bool:
        """False if the backend should take over again."""
        for done in processes.answers(seconds):
            if not done.outcome:
                return False
            epoch, self._heard_at = (
                decode(done.outcome, Epoch),
                monotonic() - self.seconds_compiling,
            )
            track, reports = self._tracks[epoch.index], list(epoch.reports())
            track.away = False
            if reports:
                track.generation, track.island = reports[-1].generation + 1, epoch.island
                track.reports += reports
                track.stops.append((track.generation, epoch.island))
                track.stuck_at = NEVER if epoch.solved else -1
            self._credit(done, reports)
            if not self._payoff.favours_epochs(reports, epoch.scoring, self._awake()):
                return False
        return monotonic() - self.seconds_compiling < self._heard_at + _OVERDUE_SECONDS

    def _credit(self, done: Done, reports: list[Report]) -> None:
        if done.worker not in self._stats:
            name, began = f"islands/{done.worker}", self._clock() - done.seconds
            self._stats[done.worker] = WorkerStats(name, socket.gethostname(), began, self._clock)
        trials, failures = sum(r.evaluations for r in reports), sum(r.failures for r in reports)
        self._stats[done.worker].add(trials, failures, done.seconds)

    def _settle(self) -> None:
        """Bring the state's islands up to the last of their epochs that are wholly recorded."""
        self._settle_at = monotonic() + _SETTLE_SECONDS
        for index, track in enumerate(self._tracks):
            reached = None
            while track.stops and track.stops[0][0] <= self._state.due[index]:
                _, reached = track.stops.popleft()
            if reached:
                self._state.islands[index] = decode(memoryview(reached), Island)
