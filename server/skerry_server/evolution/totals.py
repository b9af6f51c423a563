"""The totals of a run, from its islands' reports in (generation, island) order."""

import math
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from skerry_common.aims import LEAST_FEASIBLE
from skerry_common.task import Candidate, TaskSpec
from skerry_server.archives.archive import archive_for, best_of
from skerry_server.evolution.reasons import Reason, merged
from skerry_server.evolution.report import Report
from skerry_server.settings import Limits

Ending = Literal[
    "solved",
    "target",
    "generations",
    "evaluations",
    "time",
    "stalled",
    "stopped",
    "interrupted",
]
_WORTHWHILE = 1e-3  # The least gain that counts as progress, as a share of all gains so far.


class Totals(Struct):
    spec: TaskSpec
    evaluations: int = 0
    generations: int = 0
    failures: int = 0
    immigrants: int = 0
    seconds: float = 0.0
    work: float = 0.0
    steps: int = 0  # In an environment or a simulation.
    latest: dict[int, Report] = {}  # By island.
    leader: int | None = None  # The island that has the champion.
    first_fitness: float | None = None
    last_gain: tuple[float, float] = (-math.inf, 0.0)  # The fitness then, and the work.
    refutations: int = 0
    reasons: list[Reason] = []  # Of the failures.

    @property
    def champion(self) -> Candidate | None:
        return None if self.leader is None else self.latest[self.leader].champion

    @property
    def front(self) -> list[Candidate]:
        return best_of(member for report in self.latest.values() for member in report.front)

    @property
    def collection(self) -> list[Candidate]:
        kept = [report.collection.members for report in self.latest.values() if report.collection]
        members = [member for each in kept for member in each]
        return best_of(members, archive_for(self.spec)) if kept[1:] and self.spec.aimed else members

    @property
    def noisy(self) -> bool:
        return any(report.noisy for report in self.latest.values())

    @property
    def has_scored(self) -> bool:
        return self.first_fitness is not None

    def record(self, report: Report) -> None:
        self.evaluations += report.evaluations
        self.failures += report.failures
        if report.reasons:
            self.reasons = merged([*self.reasons, *report.reasons])
        self.work += report.work
        self.steps += report.steps
        self.immigrants += report.immigrants
        self.generations = max(self.generations, report.generation + 1)
        before = self.latest.get(report.island)
        if before and before.champion and not report.champion and self.spec.moving:
            report = replace(report, champion=before.champion)  # It is scored again at the end.
        self.latest[report.island] = report
        if report.collection and report.collection.gains > _gains(before):
            self.last_gain = self.last_gain[0], self.work
        if before and before.champion is report.champion and _claim(before) == _claim(report):
            return
        if self.leader is None or self.leader == report.island:
            self._elect(self.latest)
        else:
            self._elect([self.leader, report.island])

    def refute(self) -> int:
        """Strike out what the champion was assured of. Returns its island."""
        island = self.leader
        assert island is not None
        self.latest[island] = replace(self.latest[island], assured=-math.inf)
        self.refutations += 1
        self._elect(self.latest)
        return island

    def expect_noise(self) -> None:
        for island, report in self.latest.items():
            self.latest[island] = replace(report, assured=-math.inf, noisy=True)

    def expect_context(self) -> None:
        for island, report in self.latest.items():
            self.latest[island] = replace(report, assured=-math.inf, passed=False)

    def goal(self, limits: Limits) -> float:
        """The easier of the task's best score and the user's target, times `spec.sign`."""
        scores = [score for score in (self.spec.best, limits.target_score) if score is not None]
        return min((self.spec.sign * score for score in scores), default=math.inf)

    def solved(self, limits: Limits) -> bool:
        """A task that names no solution is solved by the user's target."""
        if self.leader is None:
            return False
        if self.spec.best is None and not self.spec.examined:
            return self.on_target(limits)
        return self._solves(self.latest[self.leader])

    def ending(self, limits: Limits) -> Ending | None:
        """Why the run ends here, apart from its generations, which end with the last island's."""
        if self.solved(limits):
            return "solved"
        if self.on_target(limits):
            return "target"
        if limits.evaluations and self.evaluations >= limits.evaluations:
            return "evaluations"
        if limits.time and self.seconds >= limits.time:
            return "time"
        unlimited = not (limits.generations or limits.evaluations or limits.time)
        since = self.last_gain[1]
        if unlimited and self.work - since > max(self.spec.patience, since):
            return "stalled"
        return None

    def seconds_left(self, limits: Limits) -> float | None:
        """Until the nearest limit, at the pace so far."""
        shares = [
            done / limit
            for done, limit in (
                (self.seconds, limits.time),
                (self.evaluations, limits.evaluations),
                (self.generations, limits.generations),
            )
            if done and limit
        ]
        return max(0.0, self.seconds * (1 / max(shares) - 1)) if shares else None

    def on_target(self, limits: Limits) -> bool:
        if self.leader is None or limits.target_score is None:
            return False
        return self.latest[self.leader].assured >= self.spec.sign * limits.target_score

    def _elect(self, islands: Iterable[int]) -> None:
        exact = self.spec.noisy is False
        standings = [
            (r.passed, self._solves(r), 0 if exact else r.assured, r.champion.rank, -r.island)
            for r in map(self.latest.__getitem__, islands)
            if r.champion
        ]
        if standings:
            *_, (fitness, _, _), island = max(standings)
            self.leader = -island
            self._note_progress(fitness)

    def _solves(self, report: Report) -> bool:
        if self.spec.examined:
            return report.passed
        return self.spec.best is not None and report.assured >= self.spec.sign * self.spec.best

    def _note_progress(self, fitness: float) -> None:
        if self.first_fitness is None or self.first_fitness < LEAST_FEASIBLE <= fitness:
            self.first_fitness = fitness
        if self.spec.game:  # Its scores are against ever other rivals.
            return
        luck = self.spec.training.luck if self.spec.training else 0
        least = max(_WORTHWHILE * abs(fitness - self.first_fitness), luck / 2)
        if fitness - self.last_gain[0] > least:
            self.last_gain = fitness, self.work
        elif fitness < self.last_gain[0]:  # Fresh episodes showed that it was luck.
            self.last_gain = fitness, self.last_gain[1]


def _gains(report: Report | None) -> int:
    return report.collection.gains if report and report.collection else 0


def _claim(report: Report) -> tuple[bool, float]:
    return report.passed, report.assured
