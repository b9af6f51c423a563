"""What the run loop asks of whoever scores its broods."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from math import exp
from time import monotonic

from msgspec import Struct

from skerry_server.evolution.brood import Brood

_RECENT_SECONDS = 30.0  # What speed and utilisation are averaged over.


class WorkerStatus(Struct, frozen=True):
    name: str
    host: str
    evaluations: int = 0
    per_second: float = 0.0
    utilisation: float = 0.0
    failures: int = 0
    overdue_seconds: float = 0.0  # How long its present trial has run, if that is unusually long.


class Crew(ABC):
    serial = False  # Whether it scores one brood at a time, so that breeding ahead gains nothing.
    seconds = 0.0  # Spent scoring, by all its workers together.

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
        """Those that are ready to score. A run's clock starts with the first."""

    @abstractmethod
    def close(self, finished: bool) -> None:
        """Workers elsewhere exit if the run is finished, and otherwise wait for it to resume."""


@dataclass(slots=True)
class Tally:
    """What one worker has done."""

    name: str
    host: str
    evaluations: int = 0
    failures: int = 0
    updated: float = field(default_factory=monotonic)
    # Sums that fade with time.
    trials: float = 0.0
    busy: float = 0.0
    present: float = 1e-9

    def add(self, trials: int, failures: int, seconds: float) -> None:
        elapsed = monotonic() - self.updated
        kept = exp(-elapsed / _RECENT_SECONDS)
        self.updated += elapsed
        self.evaluations += trials
        self.failures += failures
        self.trials = kept * self.trials + trials
        self.busy = kept * self.busy + seconds
        self.present = kept * self.present + elapsed

    def status(self, running: float = 0.0, overdue: bool = False) -> WorkerStatus:
        """`running` is how long it has been at its present job."""
        present = self.present + monotonic() - self.updated
        return WorkerStatus(
            self.name,
            self.host,
            self.evaluations,
            self.trials / present,
            min((self.busy + running) / present, 1.0),
            self.failures,
            running if overdue else 0.0,
        )
