"""Islands in processes of their own, for trials that cost less than sending them anywhere.

A process holds nothing between legs, so any process can run any island's next leg, and losing one
loses only time: the crew then repeats the leg, and pins a crash or a hang on its genome.
"""

import gc
import logging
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

from skerry_common.arrays import decode, encode
from skerry_common.task import Task
from skerry_server.crews.crew import WorkerStatus
from skerry_server.evolution.island import Island
from skerry_server.evolution.legs import Departure, Leg, Word, run_leg
from skerry_server.evolution.state import RunState
from skerry_server.settings import Limits

_LEG_SECONDS = 0.03
_QUICK_SECONDS = 0.1  # The longest that a brood may take in the run's own loop.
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


class Outposts:
    def __init__(self, task: Task, state: RunState, limits: Limits, processes: int) -> None:
        self._task, self._state, self._limits, self._processes = task, state, limits, processes
        self.engaged = False
        self._posts: list[_Outpost] = []
        self._furthest: list[Island] = []  # By island, as the next two are.
        self._returned: list[deque[Word]] = []
        self._stuck_at: list[int] = []  # The horizon that its last leg ran into.
        self._asked = self._rest_until = 0.0
        self._rest = 0.5

    def engage(self) -> bool:
        state, now = self._state, monotonic()
        quick, self._asked = now - self._asked < _QUICK_SECONDS, now
        if not quick or now < self._rest_until or len(state.awake) < 2:
            return False
        if any(map(state.lags, state.islands)):
            return False
        self._task.prepare()
        self._furthest = list(state.islands)
        self._returned = [deque() for _ in state.islands]
        self._stuck_at = [-1] * len(state.islands)
        self.engaged = True
        return True

    def hear(self, island: int, seconds: float) -> Word | None:
        returned = self._returned[island]
        if not returned:
            try:
                self._send_out()
                self._take_in(seconds)
                self._send_out()
            except (EOFError, OSError):
                self.disband()
            if not (self.engaged and returned):
                return None
        limit = self._limits.evaluations
        if limit and self._state.ledger.evaluations + returned[0].report.evaluations > limit:
            self.disband()  # Only the crew can score part of a brood.
            return None
        return returned.popleft()

    def disband(self) -> None:
        for post in self._posts:
            post.pipe.close()
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(post.pid, signal.SIGKILL)
                os.waitpid(post.pid, 0)
        self._posts, self.engaged = [], False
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

    def _send_out(self) -> None:
        state, limits = self._state, self._limits
        horizon = state.ferry.horizon(min(state.due))
        until = min(horizon, limits.generations or horizon)
        away = {post.island for post in self._posts} - {None}
        ready = [
            island
            for island in self._furthest
            if island.index not in away
            and island.generation < until
            and self._stuck_at[island.index] < horizon
        ]
        ready.sort(key=lambda island: island.generation)
        for island in ready[: self._processes - len(away)]:
            post = next((post for post in self._posts if post.island is None), None) or self._fork()
            departure = Departure(island, state.ferry, state.ledger.goal(limits), horizon, until)
            post.pipe.send_bytes(encode(departure))
            post.island, post.sent = island.index, monotonic()
            self._stuck_at[island.index] = horizon

    def _take_in(self, seconds: float) -> None:
        poll, posts = select.poll(), {post.pipe.fileno(): post for post in self._posts}
        for descriptor in posts:
            poll.register(descriptor, select.POLLIN)
        for descriptor, _ in poll.poll(1000 * seconds):
            post = posts[descriptor]
            leg = decode(post.pipe.recv_bytes(), Leg)
            index, reports = leg.island.index, list(leg.reports())
            post.island, post.busy = None, post.busy + monotonic() - post.sent
            post.evaluations += sum(report.evaluations for report in reports)
            if reports:
                self._furthest[index], self._stuck_at[index] = leg.island, -1
                self._returned[index] += [Word(report, None) for report in reports[:-1]]
                self._returned[index].append(Word(reports[-1], leg.island))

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
        while True:
            departure = decode(pipe.recv_bytes(), Departure)
            signal.setitimer(signal.ITIMER_REAL, overdue)
            leg = run_leg(task, departure, _LEG_SECONDS)
            signal.setitimer(signal.ITIMER_REAL, 0)
            pipe.send_bytes(encode(leg))
    finally:
        os._exit(0)
