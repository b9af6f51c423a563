"""Evolution in which every child takes a course of training, and keeps what it learns."""

import math
from functools import partial

import numpy as np
from msgspec import field
from numpy.random import Generator

from skerry_common.genome.genomes import Genomes, join
from skerry_common.training import SLICE_WORK, slice_steps, step_work
from skerry_common.trials import Outcome, Trials, scored_genomes
from skerry_server.search.base import Event, Search
from skerry_server.search.school.grafter import Grafter
from skerry_server.search.school.planning import Course, Graduate, Planner

_IN_FLIGHT = 4
_BROOD = 2
_ELITE = 6
_FIRST_NEWCOMERS = 8


class School(Search):
    # The fittest few and the best of each size, fittest first.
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
                self._admit(Graduate(course.genome, float(outcome.fitness[k]), course.steps))
        return []

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        for k in np.flatnonzero(~np.isnan(outcome.fitness)).tolist():
            genome = genomes.take([k])
            steps = self.graduates[0].steps if self.graduates else slice_steps(self.brief, genome)
            self._admit(Graduate(genome, float(outcome.fitness[k]), int(steps)))

    def _plan(self, rng: Generator) -> Course:
        # Courses lengthen as the run does, so a run of any length ends with most of them done.
        allowance = max(SLICE_WORK / 2, self.work / (4 * self._brood * (self.overlap + 1)))
        kind = partial(Grafter, self.stock) if self.stock else Planner
        planner = kind(rng, self.brief, self.max_links, allowance)
        self.planned += 1
        if not self.graduates or rng.random() < max(0.05, _FIRST_NEWCOMERS / self.planned - 0.2):
            return planner.newcomer()
        return planner.child(self._parent(rng), self._parent(rng))

    def _parent(self, rng: Generator) -> Graduate:
        if rng.random() < 0.15:
            return self.graduates[rng.integers(len(self.graduates))]
        return self.graduates[int(rng.integers(min(_ELITE, len(self.graduates)), size=2).min())]

    def _next_slice(self, course: Course) -> dict[str, float]:
        left = course.steps - course.done
        slices = math.ceil(left * step_work(self.brief, course.genome) / SLICE_WORK)
        steps, begin = max(1, left // slices), course.done / course.steps
        course.done += steps
        return {
            "train": steps / slice_steps(self.brief, course.genome),
            "begin": begin,
            "end": course.done / course.steps,
            "keep": course.keep,
            "ceiling": self.max_links,
        }

    def _admit(self, graduate: Graduate) -> None:
        ranked = sorted([*self.graduates, graduate], key=lambda each: -each.fitness)
        self.graduates = ranked[:_ELITE]
        for each in ranked[_ELITE:]:
            if each.links < 0.7 * min(other.links for other in self.graduates):
                self.graduates.append(each)
