"""Two schools that begin with what can be solved for directly."""

import numpy as np
from msgspec import field
from numpy.random import Generator

from skerry_common.filters import front_of, repeating
from skerry_common.genome.genomes import Operator
from skerry_common.training import SLICE_WORK
from skerry_common.trials import Outcome, Trials, repeats, scored_genomes
from skerry_server.search.base import Event
from skerry_server.search.school.planning import Course, Graduate
from skerry_server.search.school.school import School
from skerry_server.search.series.committees import bonus, committee
from skerry_server.search.series.planning import ForecastPlanner

_FIRST_LINEAR = 40
_CANDIDATES, _COMMITTEE_EVERY = 24, 20
# The states of each automaton that is tried. The smallest that fits is likeliest to be the rule.
_AUTOMATA = 2, 3, 4, 4, 5, 5, 5, 5, 5, 5, 6, 6, 6, 6, 7, 8, 10, 12


class Forecasting(School):
    """Repeating the last value comes first, then linear models, and then grafts on the best."""

    linear: Graduate | None = None  # The best model without hidden neurons.
    candidates: list[Graduate] = field(default_factory=list)  # For a committee, fittest first.

    def _plan(self, rng: Generator) -> Course:
        allowance = max(SLICE_WORK / 2, self.work / (4 * self._brood * (self.overlap + 1)))
        planner = ForecastPlanner(rng, self.brief, self.max_links, allowance)
        self.planned += 1
        if self.planned == 1 and self.brief.outputs <= self.max_links:
            return Course(repeating(self.brief), 1, self.max_links, done=1)
        if self.planned % _COMMITTEE_EVERY == 0 and self.candidates:
            genome = committee(rng, self.brief, self.candidates, self.max_links)
            return Course(genome, 1, self.max_links, done=1)
        early = _FIRST_LINEAR / self.planned
        if not self.linear or rng.random() < max(early, 0.15):
            course = planner.linear(self.linear if rng.random() > early else None)
        elif rng.random() < max(2 * early, 0.15):
            course = planner.graft(self.linear)
        else:
            course = planner.offspring(self._parent(rng), self.linear)
        course.family = course.family or self.planned
        return course

    def _next_slice(self, course: Course) -> dict[str, float]:
        """A course that is done from the start is only scored."""
        orders = {"bonus": bonus(self.brief, course.genome)}
        if course.done < course.steps:
            return super()._next_slice(course) | orders
        return super()._next_slice(Course(course.genome, 1, course.keep)) | orders | {"train": 0}

    def _admit(self, graduate: Graduate) -> None:
        genome = graduate.genome
        is_linear = front_of(genome) + genome.outputs == len(genome.neurons)
        known = any(graduate.fitness == other.fitness for other in self.candidates)
        if self.graduates and (known or genome.ancestry[0, Operator.CROSSOVER]):
            return
        ranked = sorted([*self.candidates, graduate], key=lambda each: -each.fitness)
        self.candidates = ranked[:_CANDIDATES]
        if is_linear and (not self.linear or graduate.fitness > self.linear.fitness):
            self.linear = graduate
        super()._admit(graduate)


class Parsing(School):
    """For strings of symbols: automata of rising size come first, and then networks as usual."""

    automata: int = 0

    def ask(self, seed: int) -> Trials:
        if self.automata == len(_AUTOMATA):
            return super().ask(seed)
        orders = {"states": np.full(1, float(_AUTOMATA[self.automata]))}
        orders["ceiling"] = np.full(1, float(self.max_links))
        self.automata += 1
        trial = repeats(self.brief.bare_genome(), seed, 1)
        return Trials(trial.genomes, trial.seeds, orders)

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        if not trials.order("states").any():
            return super().tell(trials, outcome)
        self.adopt(scored_genomes(trials, outcome), outcome)
        return []
