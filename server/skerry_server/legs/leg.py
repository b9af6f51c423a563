"""A leg: some generations of one island, bred and scored away from the run's own process."""

from collections.abc import Iterator
from time import perf_counter

from msgspec import Raw, Struct
from msgspec.structs import replace

from skerry_common.arrays import decode, encode
from skerry_common.kernels.compiling import seconds_compiling
from skerry_common.task import Task
from skerry_server.evolution.island import Island, Report
from skerry_server.evolution.migration import Ferry


class Departure(Struct):
    island: Raw  # Encoded, since the run's own process seldom needs to look inside.
    ferry: Ferry
    goal: float
    horizon: int  # The first generation that may not be bred.
    until: int  # The first that need not be scored.
    evaluations: float  # At most, as `seconds` is roughly.
    seconds: float


class Leg(Struct):
    index: int
    island: Raw  # As it stands after the last report.
    abridged: list[Report] = []  # Those that lack a champion have the one before's, and its front.
    scoring: float = 0.0  # Seconds.
    solved: bool = False

    def reports(self) -> Iterator[Report]:
        before = None
        for report in self.abridged:
            if before and not report.champion:
                report.champion, report.front = before.champion, before.front
            yield (before := report)


def run_leg(encoded: bytes, task: Task) -> bytes:
    """The same asks and tells, in the same order, as the run loop would make."""
    departure = decode(encoded, Departure)
    island, ferry = decode(memoryview(departure.island), Island), departure.ferry
    leg, left = Leg(island.index, departure.island), departure.evaluations
    before: Report | None = None
    end = _clock() + departure.seconds
    while island.generation < departure.until and not leg.solved:
        while island.has_room(ferry) and island.next_brood < departure.horizon:
            island.ask(departure.goal, ferry)
        if island.has_room(ferry) or (left := left - len(island.broods[0].trials)) < 0:
            break
        brood, began = island.broods[0], _clock()
        for first, last in list(brood.gaps(len(brood.trials))):
            brood.receive(first, task.evaluate(brood.trials.part(first, last)))
        leg.scoring += _clock() - began
        report = island.tell(ferry)
        same = before and before.champion is report.champion and before.front is report.front
        leg.abridged.append(replace(report, champion=None, front=[]) if same else report)
        leg.solved = report.passed if task.brief.examined else report.assured >= departure.goal
        before = report
        if _clock() > end:
            break
    leg.island = Raw(encode(island))
    return encode(leg)


def _clock() -> float:
    return perf_counter() - seconds_compiling()
