"""Two schools that begin with what can be solved for directly."""

import numpy as np
from numpy.random import Generator

from skerry_common.filters import front_of, repeating
from skerry_common.training import SLICE_WORK
from skerry_common.trials import Outcome, Trials, repeats, scored_genomes
from skerry_server.search.base import Event
from skerry_server.search.school.planning import Course, Graduate
from skerry_server.search.school.school import School
from skerry_server.search.series.planning import ForecastPlanner

_FIRST_LINEAR = 40
# The states of each automaton that is tried. The smallest that fits is likeliest to be the rule.
_AUTOMATA = 2, 3, 4, 4, 5, 5, 5, 5, 5, 5, 6, 6, 6, 6, 7, 8, 10, 12


class Forecasting(School):
    """Repeating the last value comes first, then linear models, and then grafts on the best."""

    linear: Graduate | None = None  # The best model without hidden neurons.

    def _plan(self, rng: Generator) -> Course:
        allowance = max(SLICE_WORK / 2, self.work / (4 * self._brood * (self.overlap + 1)))
        planner = ForecastPlanner(rng, self.brief, self.max_links, allowance)
        self.planned += 1
        if self.planned == 1 and self.brief.outputs <= self.max_links:
            return Course(repeating(self.brief), 1, self.max_links, done=1)
        early = _FIRST_LINEAR / self.planned
        if not self.linear or rng.random() < early:
            return planner.linear(self.linear if rng.random() > early else None)
        if rng.random() < max(early, 0.1):
            return planner.graft(self.linear)
        return planner.offspring(self._parent(rng), self._parent(rng), self.linear)

    def _next_slice(self, course: Course) -> dict[str, float]:
        """A course that is done from the start is only scored."""
        if course.done < course.steps:
            return super()._next_slice(course)
        return super()._next_slice(Course(course.genome, 1, course.keep)) | {"train": 0}

    def _admit(self, graduate: Graduate) -> None:
        genome = graduate.genome
        is_linear = front_of(genome) + genome.outputs == len(genome.neurons)
        if is_linear and (not self.linear or graduate.fitness > self.linear.fitness):
            self.linear = graduate
        if all(graduate.fitness != other.fitness for other in self.graduates):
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
