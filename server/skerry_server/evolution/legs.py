"""A leg: some generations of one island, bred and scored away from the run's own process."""

from collections.abc import Iterator
from time import monotonic
from typing import Protocol

from msgspec import Raw, Struct
from msgspec.structs import replace

from skerry_common.arrays import decode, encode
from skerry_common.task import Task
from skerry_server.crews.crew import Crew, WorkerStatus
from skerry_server.evolution.island import Island, Report
from skerry_server.evolution.migration import Ferry


class Departure(Struct):
    island: Raw  # Encoded, since the run's own process seldom needs to look inside.
    ferry: Ferry
    goal: float
    horizon: int  # The first generation that may not be bred.
    until: int  # The first that need not be scored.
    seconds: float


class Leg(Struct):
    island: Raw  # As it stands after the last report.
    abridged: list[Report]  # Those that lack a champion have the one before's, and its front.

    def reports(self) -> Iterator[Report]:
        before = None
        for report in self.abridged:
            if before and not report.champion:
                report.champion, report.front = before.champion, before.front
            yield (before := report)


class Relay(Protocol):
    """Runs legs side by side, and hands their reports back one at a time."""

    @property
    def engaged(self) -> bool: ...

    def engage(self, crew: Crew) -> bool:
        """Take over from the crew, if that pays now."""

    def hear(self, island: int, seconds: float) -> Report | None:
        """The island's next, unless that takes longer, or the relay has to disband."""

    def disband(self) -> None:
        """Drop the legs under way. The islands stay where their last whole legs ended."""

    def workers(self) -> list[WorkerStatus]: ...


def run_leg(task: Task, departure: Departure) -> Leg:
    island, end = decode(memoryview(departure.island), Island), monotonic() + departure.seconds
    abridged = []
    before: Report | None = None
    for report in _generations(task, island, departure):
        same = before and before.champion is report.champion and before.front is report.front
        abridged.append(replace(report, champion=None, front=[]) if same else report)
        before = report
        if monotonic() > end:
            break
    return Leg(Raw(encode(island)), abridged)


def _generations(task: Task, island: Island, departure: Departure) -> Iterator[Report]:
    """The same asks and tells, in the same order, as the run loop would make."""
    ferry = departure.ferry
    while island.generation < departure.until:
        while island.has_room(ferry):
            if island.next_brood >= departure.horizon:
                return
            island.ask(departure.goal, ferry)
        brood = island.broods[0]
        for first, last in list(brood.gaps(len(brood.trials))):
            brood.receive(first, task.evaluate(brood.trials.part(first, last)))
        yield island.tell(ferry)
