"""A leg: some generations of one island, bred and scored away from the run's own process."""

from collections.abc import Iterator
from time import monotonic
from typing import NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from skerry_common.task import Task
from skerry_server.crews.crew import WorkerStatus
from skerry_server.evolution.island import Island, Report
from skerry_server.evolution.migration import Ferry


class Departure(Struct):
    island: Island
    ferry: Ferry
    goal: float
    horizon: int  # The first generation that may not be bred.
    until: int  # The first that need not be scored.


class Leg(Struct):
    island: Island  # As it stands after the last report.
    abridged: list[Report]  # Those that lack a champion have the one before's, and its front.

    def reports(self) -> Iterator[Report]:
        before = None
        for report in self.abridged:
            if before and not report.champion:
                report.champion, report.front = before.champion, before.front
            yield (before := report)


class Word(NamedTuple):
    report: Report
    island: Island | None  # With the last report of a leg.


class Relay(Protocol):
    """Runs legs side by side, and hands their reports back one at a time."""

    @property
    def engaged(self) -> bool: ...

    def engage(self) -> bool:
        """Take over from the crew, if that pays now."""

    def hear(self, island: int, seconds: float) -> Word | None:
        """The island's next, unless that takes longer, or the relay has to disband."""

    def disband(self) -> None:
        """Drop the legs under way. The islands stay where their last whole legs ended."""

    def workers(self) -> list[WorkerStatus]: ...


def run_leg(task: Task, departure: Departure, seconds: float) -> Leg:
    """The same asks and tells, in the same order, as the run loop would make."""
    island, ferry = departure.island, departure.ferry
    leg, before, end = Leg(island, []), None, monotonic() + seconds
    while island.generation < departure.until and not (before and monotonic() > end):
        while island.has_room(ferry):
            if island.next_brood >= departure.horizon:
                return leg
            island.ask(departure.goal, ferry)
        brood = island.broods[0]
        for first, last in list(brood.gaps(len(brood.trials))):
            brood.receive(first, task.evaluate(brood.trials.part(first, last)))
        report = island.tell(ferry)
        same = before and before.champion is report.champion and before.front is report.front
        leg.abridged.append(replace(report, champion=None, front=[]) if same else report)
        before = report
    return leg
