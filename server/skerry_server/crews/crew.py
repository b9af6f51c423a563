"""What the run loop asks of whoever scores its trials."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from msgspec import Struct

from skerry_common.trials import Outcome, Trials


class Piece(NamedTuple):
    """The outcome of some consecutive trials of one submission, already checked."""

    key: int
    first: int
    outcome: Outcome


class WorkerStatus(Struct, frozen=True):
    name: str
    host: str
    evaluations: int = 0
    per_second: float = 0.0
    utilisation: float = 0.0
    failures: int = 0
    overdue_seconds: float = 0.0  # How long its present trial has run, if that is unusually long.


class Crew(ABC):
    @property
    def serial(self) -> bool:
        """Whether it scores one brood at a time, so that breeding ahead only takes up memory."""
        return False

    @abstractmethod
    def submit(self, key: int, trials: Trials) -> None:
        """Each trial comes back in exactly one piece. Lower keys are more urgent."""

    @abstractmethod
    def collect(self, seconds: float) -> list[Piece]:
        """What is done, waiting about that long at most for the first piece."""

    @abstractmethod
    def withdraw(self) -> None:
        """Forget all that was submitted: none of it comes back."""

    @abstractmethod
    def workers(self) -> list[WorkerStatus]:
        """Those that are ready to score. A run's clock starts with the first."""

    def close(self, finished: bool) -> None:  # noqa: B027
        """Workers elsewhere exit if the run is finished, and otherwise wait for it to resume."""
