"""Two Lamarckian searches that begin with what can be solved for directly."""

from functools import lru_cache

from msgspec import field
from numpy.random import Generator

from skerry_common.filters import bank_of, front_of, repeating
from skerry_common.genome.genomes import Genomes
from skerry_common.orders import FitAutomaton, Recipe, Train
from skerry_common.task import TaskSpec
from skerry_common.trials import Outcome, Trials, alike, join_trials, scored_genomes
from skerry_server.algorithms.base import Event
from skerry_server.algorithms.lamarckian.plans import Budget, Member, Plan
from skerry_server.algorithms.lamarckian.search import Lamarckian
from skerry_server.algorithms.series.committees import committee
from skerry_server.algorithms.series.planning import ForecastPlanner

_FIRST_LINEAR = {False: 44, True: 12}  # By whether the series are unlike, and so lean on smoothers.
_LINEAR_KEPT = 8
_LINKS_A_TILE, _ALWAYS_SUPPORTED = 128, 500  # Two for each row: more would only be bulk.
_FEWEST_STEPS = 100
_CANDIDATES, _COMMITTEE_EVERY = 32, 20
# The states of each automaton that is tried. The smallest that fits is likeliest to be the rule.
_AUTOMATA = 2, 3, 4, 4, 5, 5, 5, 5, 5, 5, 6, 6, 6, 6, 7, 8, 10, 12


class Forecasting(Lamarckian):
    """First the last value and smoothers, then linear models, then hidden layers on the best."""

    # The best of each family, fittest first: among linear models, and among all networks.
    linear: list[Member] = field(default_factory=list)
    candidates: list[Member] = field(default_factory=list)

    def _plan(self, rng: Generator) -> Plan:
        plain = _plain_forecasters(self.spec, self.max_links)
        self.planned += 1
        if self.planned <= len(plain):
            return Plan(plain[self.planned - 1], Train(0, Recipe()), family=self.planned)
        supported = max(_LINKS_A_TILE * self.spec.examples.tiles, _ALWAYS_SUPPORTED)
        smoother = plain[:2][-1]
        most_links = supported * self.spec.outputs + len(smoother.links) - len(plain[0].links)
        budget = Budget(
            self.spec, min(self.max_links, most_links), self._budget().work, _FEWEST_STEPS
        )
        planner, unlike = ForecastPlanner(rng, budget), self.spec.examples.history.unlike
        if self.planned % _COMMITTEE_EVERY == 0 and self.candidates:
            return committee(rng, self.spec, self.candidates, budget.links)
        early = _FIRST_LINEAR[unlike] / self.planned
        base = self.linear[int(len(self.linear) * rng.random() ** 2)] if self.linear else None
        if not base or rng.random() < max(early, 0.2):
            if base and rng.random() > max(early, 0.3):
                plan = planner.linear(base.genome, base)
            else:
                plan = planner.linear(smoother if unlike or rng.random() < 0.3 else plain[0], None)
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


@lru_cache(4)
def _plain_forecasters(spec: TaskSpec, max_links: int) -> list[Genomes]:
    """Those that learn nothing: the last value, and then each smoother that is small enough."""
    bank, last = bank_of(spec.interface, spec.examples.history), repeating(spec)
    return [last, *(each for each in bank.smoothers(last) if len(each.links) <= max_links)]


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
        sizes = _AUTOMATA[self.automata :][: max(1, (self.parallel or 0) // (self.overlap + 1))]
        self.automata += len(sizes)
        bare = self.spec.bare_genome()
        return join_trials([alike(bare, seed + k, FitAutomaton(n)) for k, n in enumerate(sizes)])

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        if not isinstance(trials.order(0), FitAutomaton):
            return super().tell(trials, outcome)
        self.adopt(scored_genomes(trials, outcome), outcome)
        return []
