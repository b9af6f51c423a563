"""Two Lamarckian searches that begin with what can be solved for directly."""

from msgspec import field
from numpy.random import Generator

from skerry_common.filters import front_of, repeating
from skerry_common.orders import FitAutomaton, Recipe, Train
from skerry_common.trials import Outcome, Trials, alike, scored_genomes
from skerry_server.algorithms.base import Event
from skerry_server.algorithms.lamarckian.plans import Budget, Member, Plan
from skerry_server.algorithms.lamarckian.search import Lamarckian
from skerry_server.algorithms.series.committees import committee
from skerry_server.algorithms.series.planning import ForecastPlanner

_FIRST_LINEAR, _LINEAR_KEPT = 40, 8
_LINKS_A_TILE, _ALWAYS_SUPPORTED = 128, 500  # Two for each row: more would only be bulk.
_FEWEST_STEPS = 100
_CANDIDATES, _COMMITTEE_EVERY = 32, 20
# The states of each automaton that is tried. The smallest that fits is likeliest to be the rule.
_AUTOMATA = 2, 3, 4, 4, 5, 5, 5, 5, 5, 5, 6, 6, 6, 6, 7, 8, 10, 12


class Forecasting(Lamarckian):
    """First repeating the last value, then linear models, and then hidden layers on the best."""

    # The best of each family, fittest first: among linear models, and among all networks.
    linear: list[Member] = field(default_factory=list)
    candidates: list[Member] = field(default_factory=list)

    def _plan(self, rng: Generator) -> Plan:
        supported = max(_LINKS_A_TILE * self.spec.examples.tiles, _ALWAYS_SUPPORTED)
        most_links = min(self.max_links, supported * self.spec.outputs)
        budget = Budget(self.spec, most_links, self._budget().work, _FEWEST_STEPS)
        planner = ForecastPlanner(rng, budget)
        self.planned += 1
        if self.planned == 1:
            return Plan(repeating(self.spec), Train(0, Recipe()))
        if self.planned % _COMMITTEE_EVERY == 0 and self.candidates:
            return committee(rng, self.spec, self.candidates, most_links)
        early = _FIRST_LINEAR / self.planned
        base = self.linear[int(len(self.linear) * rng.random() ** 2)] if self.linear else None
        if not base or rng.random() < max(early, 0.2):
            plan = planner.linear(base if rng.random() > max(early, 0.3) else None)
        elif rng.random() < max(2 * early, 0.5):
            plan = planner.nonlinear(base)
        else:
            plan = planner.offspring(self._parent(rng), base)
        plan.family = plan.family or self.planned
        return plan

    def _admit(self, member: Member) -> None:
        genome = member.genome
        if self.members and member.last.committee > 1:
            return  # A committee is a result, and no parent.
        if front_of(genome) + genome.outputs == len(genome.neurons):
            self.linear = _best_of_families([*self.linear, member])[:_LINEAR_KEPT]
        self.candidates = _best_of_families([*self.candidates, member])[:_CANDIDATES]
        super()._admit(member)


def _best_of_families(members: list[Member]) -> list[Member]:
    best: dict[int, Member] = {}
    for each in sorted(members, key=lambda each: -each.fitness):
        best.setdefault(each.family, each)
    return [*best.values()]


class Parsing(Lamarckian):
    """For strings of symbols: automata of rising size come first, and then networks as usual."""

    automata: int = 0

    def ask(self, seed: int) -> Trials:
        if self.automata == len(_AUTOMATA):
            return super().ask(seed)
        self.automata += 1
        return alike(self.spec.bare_genome(), seed, FitAutomaton(_AUTOMATA[self.automata - 1]))

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        if not isinstance(trials.order(0), FitAutomaton):
            return super().tell(trials, outcome)
        self.adopt(scored_genomes(trials, outcome), outcome)
        return []
