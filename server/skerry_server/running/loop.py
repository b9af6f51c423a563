"""The one run loop: ask, submit, collect, tell and record, until the run ends."""

import copy
import logging
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import NamedTuple

from skerry_common.genome.genomes import Genomes
from skerry_common.trials import Outcome, Trials, alike
from skerry_server.backends.backend import TURN_SECONDS, Backend, WorkerStatus, working_time
from skerry_server.epochs.pool import IslandPool
from skerry_server.evolution.island import Island
from skerry_server.evolution.report import Report
from skerry_server.evolution.state import RunState
from skerry_server.evolution.totals import Ending, Totals
from skerry_server.running.failures import Failures, is_hopeless, nothing_scored
from skerry_server.running.steering import Steer, next_context, shown
from skerry_server.settings import Limits
from skerry_server.widths import AUTO

log = logging.getLogger("skerry")


class Watcher:
    """The store, the progress display, a user's callback."""

    def folded(self, run: Run, report: Report) -> None:
        """After each brood."""

    def tick(self, run: Run) -> None:
        """At least every few tenths of a second, unless a trial in this thread takes longer."""

    def ended(self, run: Run, finish: Finish) -> None:
        """After the search, before the task's last trials."""

    def checking(self, done: int, most: int) -> None:
        """Now and then, during a long series of those."""


class Finish(NamedTuple):
    ending: Ending
    totals: Totals  # With what was back of a brood that the ending cut short.


class Run:
    """Each turn waits for the next report, from the backend or from the island pool."""

    def __init__(
        self,
        state: RunState,
        limits: Limits,
        backend: Backend,
        watchers: list[Watcher],
        island_pool: IslandPool | None = None,
        steer: Steer | None = None,
    ) -> None:
        self.state, self.limits, self.backend, self.failures = state, limits, backend, Failures()
        self.interrupted = False  # Set from anywhere to end the run promptly.
        self.stopped = False  # Set to end the search, but still conclude it.
        self.watchers, self._island_pool, self._steer = watchers, island_pool, steer
        self._goal = state.totals.goal(limits)
        self._clock: float | None = None
        self._whole = threading.Lock()

    def interrupt(self) -> None:
        self.interrupted = True

    def workers(self) -> list[WorkerStatus]:
        return (self._island_pool and self._island_pool.workers()) or self.backend.workers()

    def save(self, write: Callable[[Run], None]) -> None:
        """From any thread. Nothing is written if the state is stuck half changed."""
        if self._whole.acquire(timeout=0.2):
            try:
                write(self)
            finally:
                self._whole.release()

    def search(self) -> Finish:
        self._clock = None
        if self._steer and self.state.steered < 0:
            self._follow_context(self._steer)
        if self.state.restoring and not self._restore(self.state.restoring):
            return Finish("interrupted", self.state.totals)
        self._submit_all()
        try:
            while not (ending := self._ending() or self._turn(self.state.next_island)):
                for watcher in self.watchers:
                    watcher.tick(self)
        finally:
            if self._island_pool:
                self._island_pool.recall()
            self.backend.withdraw()
        cut_short = ending in ("evaluations", "time", "interrupted")
        totals = self._with_last_pieces() if cut_short else self.state.totals
        return Finish("solved" if totals.solved(self.limits) else ending, totals)

    def score(
        self, trials: Trials, deadline: float = math.inf, among: tuple[int, int] | None = None
    ) -> Outcome | None:
        """Trials outside the search. None if the run is interrupted or the deadline passes.

        `among` has them shown as part of a series: how many of it are done, and its length.
        """
        control = self.state.control
        trials.control = control.trial if control else None
        trials.context = trials.context or self.state.context

        def give_up(back: int) -> bool:
            if among:
                for watcher in self.watchers:
                    watcher.checking(among[0] + back, among[1])
            return self.interrupted or monotonic() > deadline

        return self.backend.score(trials, give_up)

    def refute(self, score: float) -> None:
        """The champion seemed to reach the goal, but had only this score on fresh episodes."""
        log.info("It seemed solved, but scored %.5g on fresh episodes. Going on.", score)
        with self._changing():
            island = self.state.islands[self.state.totals.refute()]
            island.refuted = self.state.due[island.index], self.state.totals.spec.sign * score

    def expect_noise(self) -> None:
        log.info("The best network's score differs when it is repeated, so the task is noisy.")
        with self._changing():
            self.state.totals.expect_noise()
            for island in self.state.islands:
                island.selector.expect_noise()

    def _restore(self, genomes: Genomes) -> bool:
        state, trials = self.state, alike(genomes, self.state.settings.seed)
        if outcome := self.score(trials):
            with self._changing():
                for island in state.awake:
                    state.totals.record(island.restore(trials, outcome))
                state.restoring = None
        return bool(outcome)

    def _ending(self) -> Ending | None:
        ending, due = self._reached(), self.state.due
        if not self._steer or ending not in (None, "solved", "target"):
            return ending
        # A goal counts only under a context that the task has chosen to keep. So the task is asked
        # first, and all islands must have finished the generation.
        if self.state.steered < min(due):
            self._follow_context(self._steer)
            return self._reached()
        return ending if min(due) == max(due) else None

    def _follow_context(self, steer: Steer) -> None:
        context = next_context(steer, self.state)
        with self._changing():
            self.state.move(context, shown(context))

    def _reached(self) -> Ending | None:
        self._read_clock()
        ending = self.state.totals.ending(self.limits)
        if ending and not (ending == "time" and self._trains_its_first()):
            return ending
        if self.limits.generations and min(self.state.due) >= self.limits.generations:
            return "generations"
        return "interrupted" if self.interrupted else "stopped" if self.stopped else None

    def _trains_its_first(self) -> bool:
        """On much data that can outlast a short limit, which should still give a network."""
        totals, broods = self.state.totals, self.state.next_island.broods
        begun = totals.evaluations or (broods and broods[0].back)
        return bool(totals.spec.training and not begun)

    def _turn(self, island: Island) -> Ending | None:
        state, island_pool = self.state, self._island_pool
        if island_pool and island_pool.engaged:
            self._hear_epoch(island_pool, island)
            return None
        self._ask([island] if self.backend.serial else state.awake)
        brood = island.broods[0]
        allowance = state.allowance(island, brood, self.limits)
        if not brood.has(allowance):
            self.backend.collect(TURN_SECONDS)
        if not brood.has(allowance):
            return None
        if allowance < len(brood.trials):
            return "evaluations"
        repeated = state.lags(island)  # An epoch has reported this generation already.
        with self._changing():
            report = island.tell(state.queue)
            if not repeated:
                state.record(report)
        if not repeated:
            self._announce(report)
            if island_pool and island_pool.take_over(self.backend, report):
                self.backend.withdraw()
        return None

    def _hear_epoch(self, island_pool: IslandPool, island: Island) -> None:
        if report := island_pool.hear(island.index, TURN_SECONDS):
            with self._changing():
                self.state.record(report)
            self._announce(report)
        elif not island_pool.engaged:  # The backend takes over again.
            self._submit_all()

    def _follow_workers(self) -> None:
        workers = len(self.backend.workers())
        if not self.state.widths.suits(workers):
            with self._changing():
                self.state.widen(workers)

    def _ask(self, islands: list[Island]) -> None:
        state, queue = self.state, self.state.queue
        horizon = state.steered + 1 if self._steer else queue.horizon(min(state.due))
        while ready := [one for one in islands if one.has_room(queue) and one.next_brood < horizon]:
            if state.settings.parallel == AUTO:
                self._follow_workers()
            generation = min(island.next_brood for island in ready)
            for island in [one for one in ready if one.next_brood == generation]:
                with self._changing():
                    brood = island.ask(self._goal, queue)
                self.backend.submit(brood, state.allowance(island, brood, self.limits))

    def _submit_all(self) -> None:
        broods = [(island, brood) for island in self.state.islands for brood in island.broods]
        for island, brood in sorted(broods, key=lambda pair: pair[1].generation):
            if batch := self.state.totals.spec.batch:
                brood.keep_whole(batch)
            self.backend.submit(brood, self.state.allowance(island, brood, self.limits))

    def _announce(self, report: Report) -> None:
        self._read_clock()
        self.failures.note(report)
        for watcher in self.watchers:
            watcher.folded(self, report)
        if is_hopeless(self.state.totals):
            raise nothing_scored(self.state.totals)

    def _with_last_pieces(self) -> Totals:
        """A copy of the totals that counts what is back of the next brood. Resuming ignores it."""
        state, island, totals = self.state, self.state.next_island, self.state.totals
        if island.broods and not state.lags(island):
            report = island.glimpse(state.allowance(island, island.broods[0], self.limits))
            if report.evaluations:
                totals = copy.deepcopy(totals)
                totals.record(report)
                self.failures.note(report)
        return totals

    def _read_clock(self) -> None:
        """The run's time stands still for compiling, and while there is no worker."""
        now = working_time() - self.backend.seconds_compiling
        now -= self._island_pool.seconds_compiling if self._island_pool else 0.0
        if self._clock is not None:
            now = max(now, self._clock)  # Word of compiling comes after the fact.
            self.state.totals.seconds += now - self._clock
        self._clock = now if self.backend.has_workers else None

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """A change that fails keeps the lock for good, so that its state is never saved."""
        self._whole.acquire()
        yield
        self._whole.release()
