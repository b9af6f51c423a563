"""Islands in processes of their own, for trials that cost less than sending them anywhere.

A process holds nothing between legs, so any process can run any island's next leg, and losing one
loses only time: the crew then repeats the leg, and pins a crash or a hang on its genome.
"""

import gc
import logging
import math
import os
import select
import signal
import socket
import warnings
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from time import monotonic
from typing import NoReturn

import numpy as np
from msgspec import Raw

from skerry_common.arrays import decode, encode
from skerry_common.task import Task
from skerry_server.crews.crew import Crew, WorkerStatus
from skerry_server.crews.growing import SLOW_BROOD_SECONDS
from skerry_server.evolution.island import Island, Report
from skerry_server.evolution.legs import Departure, Leg, run_leg
from skerry_server.evolution.state import ASLEEP, RunState
from skerry_server.settings import Limits

_SHORTEST_LEG, _LONGEST_LEG = 0.006, 0.12  # In seconds.
_SETTLE_SECONDS = 0.5  # How far a checkpoint's islands may lag.
_OVERDUE_SECONDS = 3.0  # A leg that takes this long is hanging, or compiling.


@dataclass
class _Outpost:
    pid: int
    pipe: Connection
    island: int | None = None  # Whose leg it is running.
    born: float = field(default_factory=monotonic)
    sent: float = 0.0
    busy: float = 0.0
    evaluations: int = 0


@dataclass
class _Journey:
    """One island, from where the ledger has got to, to where its legs have."""

    generation: int
    island: Raw
    reports: deque[Report] = field(default_factory=deque)
    stops: deque[tuple[int, Raw]] = field(default_factory=deque)  # The end of each leg.
    stuck_at: int = -1  # The horizon that it cannot pass.


class Outposts:
    def __init__(self, task: Task, state: RunState, limits: Limits, processes: int) -> None:
        self._task, self._state, self._limits, self._processes = task, state, limits, processes
        self.engaged = False
        self._posts: list[_Outpost] = []
        self._journeys: list[_Journey] = []
        self._rest_until = self._settle_at = 0.0
        self._rest = 0.5

    def engage(self, crew: Crew) -> bool:
        state, now = self._state, monotonic()
        if now < self._rest_until or len(state.awake) < 2 or any(map(state.lags, state.islands)):
            return False
        speed = max((w.per_second / (w.utilisation or 1) for w in crew.workers()), default=0)
        trials = max(report.evaluations for report in state.ledger.latest.values())
        if trials > speed * SLOW_BROOD_SECONDS:
            self._rest_until = now + SLOW_BROOD_SECONDS
            return False
        self._task.prepare()
        self._journeys = [_Journey(one.generation, Raw(encode(one))) for one in state.islands]
        self.engaged = True
        return True

    def hear(self, island: int, seconds: float) -> Report | None:
        reports, limit = self._journeys[island].reports, self._limits.evaluations
        if not reports:
            try:
                self._send_out()
                if monotonic() > self._settle_at:
                    self._settle()
                self._take_in(seconds)
                self._send_out()
            except (EOFError, OSError):
                self.disband()
            if not (self.engaged and reports):
                return None
        if limit and self._state.ledger.evaluations + reports[0].evaluations > limit:
            self.disband()  # Only the crew can score part of a brood.
            return None
        return reports.popleft()

    def disband(self) -> None:
        for post in self._posts:
            post.pipe.close()
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(post.pid, signal.SIGKILL)
                os.waitpid(post.pid, 0)
        self._settle()
        self._posts, self._journeys, self.engaged = [], [], False
        self._rest_until, self._rest = monotonic() + self._rest, 2 * self._rest

    def workers(self) -> list[WorkerStatus]:
        host, now = socket.gethostname(), monotonic()
        return [
            WorkerStatus(
                f"islands/{number}",
                host,
                post.evaluations,
                post.evaluations / (now - post.born),
                post.busy / (now - post.born),
            )
            for number, post in enumerate(self._posts)
        ]

    def _settle(self) -> None:
        """Bring the state's islands up to the last of their legs that are wholly recorded."""
        self._settle_at = monotonic() + _SETTLE_SECONDS
        for index, journey in enumerate(self._journeys):
            reached = None
            while journey.stops and journey.stops[0][0] <= self._state.due[index]:
                _, reached = journey.stops.popleft()
            if reached:
                self._state.islands[index] = decode(memoryview(reached), Island)

    def _send_out(self) -> None:
        state, limits = self._state, self._limits
        horizon = state.ferry.horizon(min(state.due))
        until = min(horizon, limits.generations or horizon)
        for journey, island in zip(self._journeys, state.islands, strict=True):
            if journey.generation == ASLEEP != island.generation:
                journey.generation, journey.island = island.generation, Raw(encode(island))
        away = {post.island for post in self._posts} - {None}
        ready = sorted(
            (journey.generation, index)
            for index, journey in enumerate(self._journeys)
            if index not in away and journey.generation < until and journey.stuck_at < horizon
        )
        for generation, index in ready[: self._processes - len(away)]:
            post = next((post for post in self._posts if post.island is None), None) or self._fork()
            journey, ferry = self._journeys[index], state.ferry.only_for(index, generation, horizon)
            goal, seconds = state.ledger.goal(limits), self._leg_seconds()
            departure = Departure(journey.island, ferry, goal, horizon, until, seconds)
            post.pipe.send_bytes(encode(departure))
            post.island, post.sent, journey.stuck_at = index, monotonic(), horizon

    def _leg_seconds(self) -> float:
        """Long legs cost fewer messages, but a round of them is wasted when the run ends."""
        ledger = self._state.ledger
        left = ledger.seconds_left(self._limits)
        round_seconds = min(ledger.seconds / 5, math.inf if left is None else left / 3)
        seconds = round_seconds * min(self._processes / len(self._state.awake), 1)
        return min(max(seconds, _SHORTEST_LEG), _LONGEST_LEG)

    def _take_in(self, seconds: float) -> None:
        poll, posts = select.poll(), {post.pipe.fileno(): post for post in self._posts}
        for descriptor in posts:
            poll.register(descriptor, select.POLLIN)
        for descriptor, _ in poll.poll(1000 * seconds):
            post = posts[descriptor]
            leg = decode(post.pipe.recv_bytes(), Leg)
            post.island, post.busy = None, post.busy + monotonic() - post.sent
            if reports := list(leg.reports()):
                post.evaluations += sum(report.evaluations for report in reports)
                journey = self._journeys[reports[0].island]
                journey.generation, journey.island = reports[-1].generation + 1, leg.island
                journey.reports += reports
                journey.stops.append((journey.generation, leg.island))
                journey.stuck_at = -1

    def _fork(self) -> _Outpost:
        """A fork has the kernels loaded, which would take a fresh interpreter most of a second."""
        ours, theirs = Pipe()
        with theirs, warnings.catch_warnings():
            # Python warns of other threads. A leg touches nothing that they may have locked.
            warnings.simplefilter("ignore", DeprecationWarning)
            if not (pid := os.fork()):
                _serve(self._task, theirs, min(_OVERDUE_SECONDS, self._state.settings.timeout))
        self._posts.append(_Outpost(pid, ours))
        return self._posts[-1]


def _serve(task: Task, pipe: Connection, overdue: float) -> NoReturn:
    """Until the pipe closes, as it does when the run's process ends in any way."""
    try:
        gc.freeze()  # The parent's garbage is not ours to finalise.
        logging.disable()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for number in signal.SIGTERM, signal.SIGALRM:
            signal.signal(number, signal.SIG_DFL)
        os.closerange(3, pipe.fileno())
        os.closerange(pipe.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
        # Once glibc has freed a block this large, it stops giving each brood's pages back.
        np.empty(30 * 2**20, np.uint8)
        while True:
            departure = decode(pipe.recv_bytes(), Departure)
            signal.setitimer(signal.ITIMER_REAL, overdue)
            leg = run_leg(task, departure)
            signal.setitimer(signal.ITIMER_REAL, 0)
            pipe.send_bytes(encode(leg))
    finally:
        os._exit(0)
