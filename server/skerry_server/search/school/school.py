"""Evolution in which every child takes a course of training, and keeps what it learns."""

import math

import numpy as np
from msgspec import field
from numpy.random import Generator

from skerry_common.genome.genomes import Genomes, join
from skerry_common.training import SLICE_WORK, slice_steps, step_work
from skerry_common.trials import Outcome, Trials, scored_genomes
from skerry_server.search.base import Event, Search
from skerry_server.search.school.courses import Budget, Course, Graduate
from skerry_server.search.school.grafter import Grafter
from skerry_server.search.school.planning import OPENINGS, Planner

_IN_FLIGHT = 4  # More courses at once would each be shorter, which costs accuracy on few cores.
_BROOD = 2
_ELITE = 6
_SIBLINGS = 2
_NEWCOMERS = 4  # The nth child is a newcomer with a chance of this over n.


class School(Search):
    # The fittest few, and then the best of each smaller size.
    graduates: list[Graduate] = field(default_factory=list)
    waiting: list[Course] = field(default_factory=list)
    training: list[Course] = field(default_factory=list)  # One for each trial that is out.
    work: float = 0.0
    planned: int = 0

    @property
    def overlap(self) -> int:
        return max(1, math.ceil((self.parallel or _IN_FLIGHT) / self._brood) - 1)

    @property
    def _brood(self) -> int:
        return self.population or max(_BROOD, (self.parallel or 0) // 4)

    def ask(self, seed: int) -> Trials:
        rng = np.random.default_rng(seed)
        courses = [
            self.waiting.pop(0) if self.waiting else self._plan(rng) for _ in range(self._brood)
        ]
        self.training += courses
        orders = [self._next_slice(course) for course in courses]
        return Trials(
            join([course.genome for course in courses]),
            rng.integers(2**63, size=len(courses), dtype=np.uint64),
            {name: np.array([each[name] for each in orders], float) for name in orders[0]},
        )

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        genomes = scored_genomes(trials, outcome)
        for k in range(len(trials)):
            course = self.training.pop(0)
            if math.isnan(outcome.fitness[k]):
                continue
            self.work += float(outcome.measures["work"][k])
            course.genome = genomes.take([k])
            if course.done < course.steps:
                self.waiting.append(course)
            else:
                fitness = float(outcome.fitness[k])
                self._admit(Graduate(course.genome, fitness, course.steps, course.family))
        return []

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        for k in np.flatnonzero(~np.isnan(outcome.fitness)).tolist():
            genome = genomes.take([k])
            steps = self.graduates[0].steps if self.graduates else slice_steps(self.brief, genome)
            self._admit(Graduate(genome, float(outcome.fitness[k]), int(steps)))

    def _budget(self) -> Budget:
        """Courses lengthen as the run does, so a run of any length ends with most of them done."""
        work = max(SLICE_WORK / 2, self.work / (3 * self._brood * (self.overlap + 1)))
        return Budget(self.brief, self.max_links, work)

    def _plan(self, rng: Generator) -> Course:
        budget = self._budget()
        planner = Grafter(rng, budget, self.stock) if self.stock else Planner(rng, budget)
        if self.planned < len(OPENINGS) and isinstance(planner, Planner):
            course = planner.opening(self.planned)
        elif not self.graduates or rng.random() < max(0.1, _NEWCOMERS / (self.planned + 1)):
            course = planner.newcomer()
        else:
            course = planner.child(self._parent(rng), self._parent(rng))
        self.planned += 1
        course.family = course.family or self.planned
        return course

    def _parent(self, rng: Generator) -> Graduate:
        if rng.random() < 0.15:
            return self.graduates[rng.integers(len(self.graduates))]
        return self.graduates[int(rng.integers(min(_ELITE, len(self.graduates)), size=2).min())]

    def _next_slice(self, course: Course) -> dict[str, float]:
        limits = {"keep": course.keep, "ceiling": self.max_links}
        if not (left := course.steps - course.done):
            return {"train": 0, "begin": 0, "end": 1, **limits}
        slices = math.ceil(left * step_work(self.brief, course.genome) / SLICE_WORK)
        steps, begin = max(1, left // slices), course.done / course.steps
        course.done += steps
        return {
            "train": steps / slice_steps(self.brief, course.genome),
            "begin": begin,
            "end": course.done / course.steps,
            **limits,
        }

    def _admit(self, graduate: Graduate) -> None:
        """One family may not fill the elite, or a fresh start could never catch up."""
        elite: list[Graduate] = []
        small: list[Graduate] = []
        for each in sorted([*self.graduates, graduate], key=lambda each: -each.fitness):
            if len(elite) < _ELITE and sum(e.family == each.family for e in elite) < _SIBLINGS:
                elite.append(each)
            elif each.links < 0.7 * min(other.links for other in elite + small):
                small.append(each)
        self.graduates = elite + small
