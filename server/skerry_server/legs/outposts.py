"""Sends islands out on legs, and hands their reports to the run loop one at a time.

A process holds nothing between legs, so any process can run any island's next leg, and losing one
loses only time: the crew then repeats the leg, and pins a crash or a hang on its genome.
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
from skerry_server.crews.crew import Crew, Tally, WorkerStatus
from skerry_server.evolution.island import Island, Report
from skerry_server.evolution.migration import NEVER
from skerry_server.evolution.state import ASLEEP, RunState
from skerry_server.legs.leg import Departure, Leg, run_leg
from skerry_server.legs.payoff import Payoff
from skerry_server.settings import Limits

_SHORTEST_LEG, _LONGEST_LEG = 0.006, 0.12  # In seconds.
_SETTLE_SECONDS = 0.5  # How far a checkpoint's islands may lag.
_OVERDUE_SECONDS = 3.0  # A leg that takes this long is hanging.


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
class _Journey:
    """One island, from where the ledger has got to, to where its legs have."""

    generation: int
    island: Raw
    reports: deque[Report] = field(default_factory=deque)
    stops: deque[tuple[int, Raw]] = field(default_factory=deque)  # The end of each leg.
    away: bool = False
    stuck_at: int = -1  # A horizon within which it can get no further.


class Outposts:
    def __init__(
        self, state: RunState, limits: Limits, count: int, start: Callable[[], Processes]
    ) -> None:
        """`start` gives the `count` processes, when they are first needed."""
        self._state, self._limits, self._count, self._start = state, limits, count, start
        self._processes: Processes | None = None
        self._journeys: list[_Journey] = []
        self._tallies: dict[int, Tally] = {}
        self._payoff, self._crew_seconds = Payoff(count, engaged=False), 0.0
        self._rest, self._rest_until = 0.25, 0.0  # After each disbanding it is twice as long.
        self._settle_at = self._heard_at = 0.0
        self._horizon = 0  # As it was when legs were last sent out.

    @property
    def engaged(self) -> bool:
        return bool(self._journeys)

    @property
    def seconds_compiling(self) -> float:
        return self._processes.seconds_compiling if self._processes else 0.0

    def take_over(self, crew: Crew, report: Report) -> bool:
        """Called with each brood that the crew has scored. True if legs now pay better."""
        state, seconds = self._state, crew.seconds - self._crew_seconds
        self._crew_seconds = crew.seconds
        if crew.serial and self._awake() == 1:
            return False  # One island is no faster elsewhere.
        if not self._payoff.favours_legs([report], seconds, self._awake()):
            return False
        if monotonic() < self._rest_until or any(map(state.lags, state.islands)):
            return False
        self._payoff = Payoff(self._count, engaged=True)
        self._processes = self._processes or self._start()
        self._journeys = [_Journey(one.generation, Raw(encode(one))) for one in state.islands]
        self._heard_at = monotonic() - self.seconds_compiling
        return True

    def hear(self, island: int, seconds: float) -> Report | None:
        """The island's next report, unless that takes longer or the outposts have to disband."""
        state, journey, processes = self._state, self._journeys[island], self._processes
        assert processes
        if not journey.reports or state.ferry.horizon(state.due[island]) > self._horizon:
            self._send_out(processes)
        if not journey.reports:
            if monotonic() > self._settle_at:
                self._settle()
            stuck = not journey.away and journey.stuck_at >= self._horizon
            if stuck or not self._take_in(processes, seconds):
                self.disband()
                return None
            self._send_out(processes)
        if journey.reports and journey.reports[0].evaluations > self._evaluations_left():
            self.disband()  # Only the crew can score part of a brood.
            return None
        return journey.reports.popleft() if journey.reports else None

    def disband(self) -> None:
        """Drop the legs under way. The islands stay where their last whole legs ended."""
        if self._processes:
            self._processes.cancel_calls()
        self._settle()
        self._journeys, self._tallies = [], {}
        self._payoff = Payoff(self._count, engaged=False)
        self._rest_until, self._rest = monotonic() + self._rest, 2 * self._rest

    def workers(self) -> list[WorkerStatus]:
        return [tally.status() for tally in self._tallies.values()]

    def _awake(self) -> int:
        return len(self._state.due) - self._state.due.count(ASLEEP)

    def _evaluations_left(self) -> float:
        return (self._limits.evaluations or math.inf) - self._state.ledger.evaluations

    def _likely_end(self) -> int:
        """The generation after the one in which the evaluations run out, at the present size."""
        each = sum(report.evaluations for report in self._state.ledger.latest.values())
        return min(self._state.due) + 1 + int(min(self._evaluations_left() / each, NEVER))

    def _send_out(self, processes: Processes) -> None:
        state, limits = self._state, self._limits
        self._horizon = horizon = state.ferry.horizon(min(state.due))
        until = min(horizon, limits.generations or horizon, self._likely_end())
        for journey, island in zip(self._journeys, state.islands, strict=True):
            if journey.generation == ASLEEP != island.generation:
                journey.generation, journey.island = island.generation, Raw(encode(island))
        ready = sorted(
            (journey.generation, index)
            for index, journey in enumerate(self._journeys)
            if not journey.away and journey.generation < until and journey.stuck_at < horizon
        )
        for generation, index in ready:
            if not processes.has_idle():
                return
            journey = self._journeys[index]
            departure = Departure(
                journey.island,
                state.ferry.only_for(index, generation, horizon),
                state.ledger.goal(limits),
                horizon,
                until,
                self._evaluations_left() - sum(report.evaluations for report in journey.reports),
                self._leg_seconds(),
            )
            processes.call(partial(run_leg, encode(departure)))
            journey.away, journey.stuck_at = True, horizon

    def _leg_seconds(self) -> float:
        """Long legs cost fewer messages, but a round of them is wasted when the run ends."""
        ledger = self._state.ledger
        left = ledger.seconds_left(self._limits)
        round_seconds = min(ledger.seconds / 5, math.inf if left is None else left / 3)
        seconds = round_seconds * min(self._count / self._awake(), 1)
        return min(max(seconds, _SHORTEST_LEG), _LONGEST_LEG)

    def _take_in(self, processes: Processes, seconds: float) -> bool:
        """False if the crew should take over again."""
        for done in processes.answers(seconds):
            if not done.outcome:
                return False
            leg, self._heard_at = decode(done.outcome, Leg), monotonic() - self.seconds_compiling
            journey, reports = self._journeys[leg.index], list(leg.reports())
            journey.away = False
            if reports:
                journey.generation, journey.island = reports[-1].generation + 1, leg.island
                journey.reports += reports
                journey.stops.append((journey.generation, leg.island))
                journey.stuck_at = NEVER if leg.solved else -1
            self._credit(done, reports)
            if not self._payoff.favours_legs(reports, leg.scoring, self._awake()):
                return False
        return monotonic() - self.seconds_compiling < self._heard_at + _OVERDUE_SECONDS

    def _credit(self, done: Done, reports: list[Report]) -> None:
        if done.worker not in self._tallies:
            name, began = f"islands/{done.worker}", monotonic() - done.seconds
            self._tallies[done.worker] = Tally(name, socket.gethostname(), updated=began)
        trials, failures = sum(r.evaluations for r in reports), sum(r.failures for r in reports)
        self._tallies[done.worker].add(trials, failures, done.seconds)

    def _settle(self) -> None:
        """Bring the state's islands up to the last of their legs that are wholly recorded."""
        self._settle_at = monotonic() + _SETTLE_SECONDS
        for index, journey in enumerate(self._journeys):
            reached = None
            while journey.stops and journey.stops[0][0] <= self._state.due[index]:
                _, reached = journey.stops.popleft()
            if reached:
                self._state.islands[index] = decode(memoryview(reached), Island)
