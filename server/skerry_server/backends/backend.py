"""What the run loop asks of whoever scores its broods."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from math import exp
from time import perf_counter

from msgspec import Struct

from skerry_common.errors import RunError
from skerry_common.kernels.compiling import seconds_compiling
from skerry_common.trials import Outcome, Trials
from skerry_server.evolution.brood import Brood

TURN_SECONDS = 0.1  # The longest wait between looks at the clock.
OUTAGE_SECONDS = 4.0  # How long every trial may fail before the run stops.
_RECENT_SECONDS = 30.0  # What speed and utilisation are averaged over.


class WorkerStatus(Struct, frozen=True):
    name: str
    host: str
    evaluations: int = 0
    per_second: float = 0.0
    utilisation: float = 0.0
    failures: int = 0
    overdue_seconds: float = 0.0  # How long its present trial has run, if that is unusually long.


class Backend(ABC):
    serial = False  # Whether it scores one brood at a time, so that breeding ahead gains nothing.
    seconds = 0.0  # Spent scoring, by all its workers together.
    seconds_compiling = 0.0  # In which nothing came back, while a worker compiled.
    has_workers = True

    def score(self, trials: Trials, give_up: Callable[[int], bool]) -> Outcome | None:
        """Wait for these, while nothing else is submitted. `give_up` hears how many are back."""
        brood = Brood(0, trials, len(trials), 0)
        self.submit(brood, len(trials))
        while not brood.has(len(trials)):
            if give_up(brood.back):
                self.withdraw()
                return None
            self.collect(TURN_SECONDS)
        return brood.outcome(len(trials))

    @abstractmethod
    def submit(self, brood: Brood, count: int) -> None:
        """Score what is not back of its first `count` trials. Earlier broods are more urgent."""

    @abstractmethod
    def collect(self, seconds: float) -> None:
        """Give the broods what is done, waiting about that long at most for the first piece."""

    @abstractmethod
    def withdraw(self) -> None:
        """Forget all that was submitted: none of it comes back."""

    @abstractmethod
    def workers(self) -> list[WorkerStatus]:
        """Those that are ready to score."""

    @abstractmethod
    def close(self, finished: bool) -> None:
        """Workers elsewhere exit if the run is finished, and otherwise wait for it to resume."""


def longest_job(timeout: float) -> float:
    """What a job may aim to take. A process is stopped when its whole job passes the timeout."""
    return timeout / 8


def working_time() -> float:
    """A clock that stands still while this process compiles, which holds up every worker."""
    return perf_counter() - seconds_compiling()


@dataclass(slots=True)
class WorkerStats:
    """What one worker has done."""

    name: str
    host: str
    updated: float  # By the clock.
    clock: Callable[[], float] = working_time
    evaluations: int = 0
    failures: int = 0
    # Sums that fade with time.
    trials: float = 0.0
    busy: float = 0.0
    present: float = 1e-9

    def add(self, trials: int, failures: int, seconds: float) -> None:
        elapsed = max(self.clock() - self.updated, 0.0)
        kept = exp(-elapsed / _RECENT_SECONDS)
        self.updated += elapsed
        self.evaluations += trials
        self.failures += failures
        self.trials = kept * self.trials + trials
        self.busy = kept * self.busy + seconds
        self.present = kept * self.present + elapsed

    def status(self, running: float = 0.0, overdue: bool = False) -> WorkerStatus:
        """`running` is how long it has been at its present job."""
        present = self.present + max(self.clock() - self.updated, 0.0)
        return WorkerStatus(
            self.name,
            self.host,
            self.evaluations,
            self.trials / present,
            min((self.busy + running) / present, 1.0),
            self.failures,
            running if overdue else 0.0,
        )


def outage(error: str) -> RunError:
    return RunError(
        f"The task now fails even on a network that it scored before:\n{error.strip()}\n"
        "The run has stopped, and keeps its best network. Resume it once that is mended."
    )
