"""A whole run at one instant: what a checkpoint holds."""

import math
from collections.abc import Mapping
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from skerry_common.genome.checking import has_memory
from skerry_common.genome.genomes import Genomes
from skerry_common.task import TaskSpec
from skerry_server.algorithms.base import Event
from skerry_server.algorithms.registry import AnySearch, new_search
from skerry_server.evolution.brood import Brood
from skerry_server.evolution.champion import ChampionSelector
from skerry_server.evolution.island import Control, Island
from skerry_server.evolution.memory import MemoryGate
from skerry_server.evolution.migration import NEVER, MigrationQueue
from skerry_server.evolution.report import Report
from skerry_server.evolution.totals import Totals
from skerry_server.settings import Limits, Settings
from skerry_server.widths import AUTO, Widths, widths_of

# What a simulation gets by default, so that it can use several cores. They wake one by one.
_ISLANDS, _OPENING = 8, 1_000_000
ASLEEP = NEVER  # The generation of an island that has yet to wake.


class RunState(Struct):
    """An island may lag behind the totals, after an epoch in another process that was cut short.
    It then repeats those generations, with the same results, before any more are recorded."""

    settings: Settings
    islands: list[Island]
    totals: Totals
    queue: MigrationQueue
    due: list[int]  # By island, the next generation to record.
    alarm: int | None = None  # The evaluations at which the next island wakes.
    widths: Widths = field(default_factory=Widths)
    sharers: int = 1  # Of each width: the islands that were awake at the start.
    # The best of a search that could not go on, the champion first.
    restoring: Genomes | None = None
    context: bytes = b""
    steered: int = -1  # The generation for which the context was last decided.

    @property
    def next_island(self) -> Island:
        """Whose report is recorded next."""
        return self.islands[self.due.index(min(self.due))]

    @property
    def awake(self) -> list[Island]:
        return [island for island in self.islands if island.generation != ASLEEP]

    @property
    def control(self) -> Control | None:
        return self.islands[self.totals.leader or 0].control

    def tolerance(self, score: float) -> float:
        return self.islands[self.totals.leader or 0].selector.tolerance(score)

    def lags(self, island: Island) -> bool:
        return island.generation < self.due[island.index]

    def allowance(self, island: Island, brood: Brood, limits: Limits) -> int:
        """How many of its trials fit within the limits, after the broods that are out before it."""
        if limits.generations and brood.generation >= limits.generations:
            return 0
        if limits.evaluations is None or brood.generation < self.due[island.index]:
            return len(brood.trials)
        ahead = sum(
            len(other.trials)
            for neighbour, due in zip(self.islands, self.due, strict=True)
            for other in neighbour.broods
            if due <= other.generation < brood.generation + (neighbour.index < island.index)
        )
        return max(0, min(len(brood.trials), limits.evaluations - self.totals.evaluations - ahead))

    def record(self, report: Report) -> None:
        self.totals.record(report)
        self.due[report.island] = report.generation + 1
        if report.emigrants:
            self.queue.forget_before(min(island.generation for island in self.islands))
            self.queue.send(report.island, report.generation, report.emigrants)
        if self.alarm and self.totals.evaluations >= self.alarm:
            sleeper = self.islands[self.due.index(ASLEEP)]
            sleeper.generation = self.due[sleeper.index] = report.generation + 1
            self.alarm = 2 * self.alarm if ASLEEP in self.due else None

    @property
    def repeatable(self) -> Settings:
        """The settings that give this same run on any workers."""
        if self.settings.parallel != AUTO and self.widths == widths_of(self.settings.parallel):
            return self.settings
        return replace(self.settings, parallel=str(self.widths))

    def move(self, context: bytes, details: dict[str, Any]) -> None:
        """Settle the next generation's context. `details` are for the history, if it is new."""
        self.steered = min(self.due)
        if context != self.context:
            self.context = context
            self.totals.expect_context()
            for island in self.islands:
                island.move(context)
            self.next_island.news.append(Event("context", details))

    def adjust(self, settings: Settings) -> None:
        """Go on with another `parallel` or `timeout`."""
        if settings.parallel not in (self.settings.parallel, AUTO):
            width = widths_of(settings.parallel).last
            for island in self.islands:  # A search may refuse the value.
                replace(island.search, parallel=self._share(width)).__post_init__()
            self.widen(width)
        self.settings = settings

    def widen(self, width: int) -> None:
        """From the first generation that no island has bred."""
        bred = [max(one.next_brood, self.due[one.index]) for one in self.awake]
        self.widths.changes[max(bred)] = width
        self.share_widths()

    def share_widths(self) -> None:
        for island in self.islands:
            island.widths = {when: self._share(one) for when, one in self.widths.changes.items()}

    def _share(self, width: int) -> int | None:
        return _width(self.totals.spec, math.ceil(width / self.sharers))


def _width(spec: TaskSpec, parallel: int) -> int | None:
    """In trials. Where they are scored together, the user's width counts batches."""
    return max(parallel, 1) * spec.batch or parallel or None


def layout(spec: TaskSpec, settings: Settings) -> tuple[int, int]:
    """How many islands there are, and for how many evaluations the first works alone."""
    cheap = (
        spec.compiled and settings.algorithm == "auto" and not isinstance(settings.parallel, int)
    )
    by_default = cheap and spec.plain and not settings.islands and not settings.island
    count = settings.islands or (_ISLANDS if by_default else 1)
    opening = _OPENING * by_default if settings.opening is None else settings.opening
    return count, opening if count > 1 else 0


def new_state(
    spec: TaskSpec,
    settings: Settings,
    start: Genomes | None = None,
    special: Mapping[int, Settings] | None = None,
) -> RunState:
    """`special` has the settings of those islands that differ."""
    count, opening = layout(spec, settings)
    wakings = [ASLEEP if opening and index else 0 for index in range(count)]
    widths = widths_of(settings.parallel)
    parallel = _width(spec, math.ceil(widths.changes.get(0, 0) / wakings.count(0)))
    islands = []
    for index, waking in enumerate(wakings):
        own = replace((special or {}).get(index, settings), parallel=parallel)
        island = Island(index, settings.seed, _search(spec, own), ChampionSelector(spec))
        island.generation, island.migrants = waking, [start] if start else []
        if spec.memory_last and not (start and has_memory(start)):
            island.search.allow_memory(False)
            island.memory = MemoryGate()
        islands.append(island)
    queue = MigrationQueue(settings.migration, len(islands))
    state = RunState(settings, islands, Totals(spec), queue, wakings, opening or None, widths)
    state.sharers = wakings.count(0)
    state.share_widths()
    return state


def _search(spec: TaskSpec, settings: Settings) -> AnySearch:
    shared = {
        name: getattr(settings, name) for name in ("population", "parallel", "max_links", "give_up")
    }
    return new_search(
        settings.algorithm, getattr(settings, settings.algorithm, None), spec=spec, **shared
    )
