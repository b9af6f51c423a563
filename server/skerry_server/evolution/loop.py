"""The one run loop: ask, submit, collect, tell, until the run ends."""

import copy
import logging
import threading
from collections.abc import Generator
from time import perf_counter
from typing import NamedTuple, Protocol

from skerry_common.errors import RunError
from skerry_common.kernels.compiling import seconds_compiling
from skerry_common.kernels.random import derive
from skerry_common.task import Task, Verdict
from skerry_common.trials import Outcome, Trials
from skerry_server.crews.crew import Crew, WorkerStatus
from skerry_server.evolution.brood import Brood
from skerry_server.evolution.island import Island, Report
from skerry_server.evolution.ledger import Ending, Ledger
from skerry_server.evolution.legs import Relay
from skerry_server.evolution.state import RunState
from skerry_server.settings import Limits

log = logging.getLogger("skerry")
_TURN_SECONDS = 0.1  # The longest wait between looks at the clock.
_KINDS_SHOWN = 6
_HOPELESS = 200  # Trials that may all fail, from the start, before the run gives up.


class Watcher(Protocol):
    """The store, the progress display, a user's callback."""

    def folded(self, run: "Run", report: Report) -> None:
        """After each brood."""

    def tick(self, run: "Run") -> None:
        """At least every few tenths of a second, unless a trial in this thread takes longer."""


class Finish(NamedTuple):
    ending: Ending
    ledger: Ledger  # With what was back of a brood that the ending cut short.
    solved: bool


class Run:
    def __init__(
        self,
        state: RunState,
        limits: Limits,
        crew: Crew,
        watchers: list[Watcher],
        relay: Relay | None = None,
    ) -> None:
        self.state, self.limits, self.crew, self.watchers = state, limits, crew, watchers
        self.relay = relay
        self.interrupted = False  # Set from anywhere to end the run promptly.
        self.stopped = False  # Set to end the search, but still conclude it.
        # Held while the state is half changed, and for good if a change fails.
        self.changing = threading.Lock()
        self._out: dict[int, tuple[Brood, int]] = {}  # By key: the brood, and where it was cut.
        self._unanswered: dict[int, int] = {}
        self._keys = 0
        self._shown: set[str] = set()
        self._clock: float | None = None
        self._goal = state.ledger.goal(limits)

    def interrupt(self) -> None:
        self.interrupted = True

    def workers(self) -> list[WorkerStatus]:
        return (self.relay and self.relay.workers()) or self.crew.workers()

    def search(self) -> Finish:
        state = self.state
        self._submit_all()
        try:
            while not (ending := self._turn(state.next_island)):
                for watcher in self.watchers:
                    watcher.tick(self)
        finally:
            if self.relay:
                self.relay.disband()
        self._withdraw()
        ledger, island = state.ledger, state.next_island
        cut_short = island.broods and not state.lags(island)
        if ending in ("evaluations", "time", "interrupted") and cut_short:
            report = island.glimpse(self._allowance(island, island.broods[0]))
            if report.evaluations:
                ledger = copy.deepcopy(ledger)
                ledger.record(report)
                self._show_new_failure(report)
        solved = ledger.solved(self.limits)
        return Finish("solved" if solved else ending, ledger, solved)

    def conclude(self, task: Task, ledger: Ledger) -> Verdict:
        """Have the task's last trials scored. If interrupted, settle for the champion as it is."""
        champion = ledger.champion
        if champion is None:
            errors = [report.error for report in ledger.latest.values() if report.error]
            raise RunError(_nothing_scored(ledger, errors[0] if errors else ""))
        seed = derive(self.state.settings.seed, -1)
        steps = task.conclude(champion, ledger.front, ledger.noisy, seed)
        return self._follow(steps) or Verdict(
            champion.genome,
            champion.score,
            front=ledger.front,
            remarks=["The final check was cut short, so this is the score from the search."],
        )

    def bears_out(self, verdict: Verdict) -> bool:
        """Whether the last fresh episodes, if there were any, agree that the goal is reached."""
        brief = self.state.ledger.brief
        if brief.examined or not self.state.ledger.noisy:
            return True
        return not verdict.failures and brief.sign * verdict.score >= self._goal

    def _turn(self, island: Island) -> Ending | None:
        state, limits = self.state, self.limits
        self._read_clock()
        if ending := state.ledger.ending(limits):
            return ending
        if limits.generations and state.due[island.index] >= limits.generations:
            return "generations"
        if self.interrupted:
            return "interrupted"
        if self.stopped:
            return "stopped"
        if self.relay and self.relay.engaged:
            self._listen(self.relay, island.index)
            return None
        self._ask([island] if self.crew.serial else state.awake)
        brood = island.broods[0]
        if brood.back < len(brood.trials):
            if not any(brood.gaps(self._allowance(island, brood))):
                return "evaluations"
            self._collect()
        if brood.back == len(brood.trials):
            if self._allowance(island, brood) < len(brood.trials):
                return "evaluations"
            self._fold(island)
        return None

    def _ask(self, islands: list[Island]) -> None:
        ferry = self.state.ferry
        horizon = ferry.horizon(min(self.state.due))
        while ready := [one for one in islands if one.has_room(ferry) and one.next_brood < horizon]:
            island = min(ready, key=lambda island: island.next_brood)
            self.changing.acquire()
            brood = island.ask(self._goal, ferry)
            self.changing.release()
            self._submit(island, brood)

    def _fold(self, island: Island) -> None:
        self.changing.acquire()
        repeated, report = self.state.lags(island), island.tell(self.state.ferry)
        if repeated:
            self.changing.release()
            return
        self._record(report)
        if self.relay and self.relay.engage(self.crew):
            self._withdraw()

    def _listen(self, relay: Relay, index: int) -> None:
        if report := relay.hear(index, _TURN_SECONDS):
            self.changing.acquire()
            self._record(report)
        elif not relay.engaged:
            self._submit_all()

    def _record(self, report: Report) -> None:
        """Ends the change that made the report."""
        self._show_new_failure(report)
        self._read_clock()
        self.state.record(report)
        self.changing.release()
        for watcher in self.watchers:
            watcher.folded(self, report)
        if self.state.ledger.failures == self.state.ledger.evaluations >= _HOPELESS:
            raise RunError(_nothing_scored(self.state.ledger, report.error))

    def _show_new_failure(self, report: Report) -> None:
        """Each kind once, so that a NaN does not hide a later exception or crash."""
        if not report.failures or len(self._shown) == _KINDS_SHOWN:
            return
        kind = report.error.strip().rpartition("\n")[2].partition(":")[0]
        if kind not in self._shown:
            self._shown.add(kind)
            log.warning("A network failed and is out of the running:\n%s", report.error.rstrip())

    def _allowance(self, island: Island, brood: Brood, ahead: int = 0) -> int:
        """How much of the brood fits within the limits, with that many trials ahead of it."""
        if self.limits.generations and brood.generation >= self.limits.generations:
            return 0
        if self.limits.evaluations is None or brood.generation < self.state.due[island.index]:
            return len(brood.trials)
        left = self.limits.evaluations - self.state.ledger.evaluations - ahead
        return max(0, min(len(brood.trials), left))

    def _submit_all(self) -> None:
        broods = [(island, brood) for island in self.state.islands for brood in island.broods]
        for island, brood in sorted(broods, key=lambda pair: pair[1].generation):
            self._submit(island, brood)

    def _submit(self, island: Island, brood: Brood) -> None:
        ahead = sum(
            len(other.trials)
            for neighbour in (self.state.islands if self.limits.evaluations else ())
            for other in neighbour.broods
            if other.generation >= self.state.due[neighbour.index]
            and (other.generation, neighbour.index) < (brood.generation, island.index)
        )
        self._send(brood, self._allowance(island, brood, ahead))

    def _withdraw(self) -> None:
        self.crew.withdraw()
        self._out.clear()
        self._unanswered.clear()

    def _send(self, brood: Brood, count: int) -> None:
        for first, last in brood.gaps(count):
            self._keys += 1
            self._out[self._keys], self._unanswered[self._keys] = (brood, first), last - first
            self.crew.submit(self._keys, brood.trials.part(first, last))

    def _collect(self) -> None:
        for key, first, outcome in self.crew.collect(_TURN_SECONDS):
            brood, cut = self._out[key]
            brood.receive(cut + first, outcome)
            self._unanswered[key] -= len(outcome)
            if not self._unanswered[key]:
                del self._out[key], self._unanswered[key]

    def _read_clock(self) -> None:
        """The run's time starts with the first worker, and stands still for compiling."""
        now = perf_counter() - seconds_compiling()
        if self._clock is not None:
            self.state.ledger.seconds += max(0.0, now - self._clock)
        if self._clock is not None or self.crew.workers():
            self._clock = now

    def _follow(self, steps: Generator[Trials, Outcome, Verdict]) -> Verdict | None:
        try:
            trials = next(steps)
            while True:
                brood = Brood(0, trials, len(trials), 0)
                self._send(brood, len(trials))
                while brood.back < len(trials):
                    if self.interrupted:
                        self.crew.withdraw()
                        return None
                    self._collect()
                trials = steps.send(brood.outcome(len(trials)))
        except StopIteration as stop:
            verdict: Verdict = stop.value
            return verdict


def _nothing_scored(ledger: Ledger, error: str) -> str:
    if not ledger.failures:
        return "The run ended before any network was scored. Resume it, or allow it more time."
    cause = error.strip().splitlines()[-1] if error.strip() else "no reason was given"
    return f"All {ledger.failures} networks failed: {cause}"
