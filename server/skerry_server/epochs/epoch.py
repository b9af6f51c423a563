"""An epoch: some generations of one island, bred and scored away from the run's own process."""

from collections.abc import Iterator

from msgspec import Raw, Struct
from msgspec.structs import replace

from skerry_common.arrays import decode, encode
from skerry_common.task import Task
from skerry_server.backends.backend import working_time
from skerry_server.evolution.island import Island
from skerry_server.evolution.migration import MigrationQueue
from skerry_server.evolution.report import Report


class EpochOrder(Struct):
    island: Raw  # Encoded, since the run's own process seldom needs to look inside.
    queue: MigrationQueue
    goal: float
    horizon: int  # The first generation that may not be bred.
    until: int  # The first that need not be scored.
    evaluations: float  # At most, as `seconds` is roughly.
    seconds: float


class Epoch(Struct):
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


def run_epoch(encoded: bytes, task: Task) -> bytes:
    """The same asks and tells, in the same order, as the run loop would make."""
    order = decode(encoded, EpochOrder)
    island, queue = decode(memoryview(order.island), Island), order.queue
    epoch, left = Epoch(island.index, order.island), order.evaluations
    before: Report | None = None
    end = working_time() + order.seconds
    while island.generation < order.until and not epoch.solved:
        while island.has_room(queue) and island.next_brood < order.horizon:
            island.ask(order.goal, queue)
        if island.has_room(queue) or (left := left - len(island.broods[0].trials)) < 0:
            break
        brood, began = island.broods[0], working_time()
        for first, last in list(brood.gaps(len(brood.trials))):
            brood.receive(first, task.evaluate(brood.trials.part(first, last)))
        epoch.scoring += working_time() - began
        report = island.tell(queue)
        same = before and before.champion is report.champion and before.front is report.front
        epoch.abridged.append(replace(report, champion=None, front=[]) if same else report)
        epoch.solved = report.passed if task.spec.examined else report.assured >= order.goal
        before = report
        if working_time() > end:
            break
    epoch.island = Raw(encode(island))
    return encode(epoch)
