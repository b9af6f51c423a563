"""Evolution in which every child is trained to a plan, and keeps what it learns."""

import math

import numpy as np
from msgspec import field
from numpy.random import Generator

from skerry_common.genome.genomes import Genomes, join
from skerry_common.orders import Recipe, Train
from skerry_common.training import SLICE_WORK
from skerry_common.trials import Outcome, Trials, scored_genomes
from skerry_server.algorithms.base import Event, Search
from skerry_server.algorithms.lamarckian.growing import GrowthPlanner
from skerry_server.algorithms.lamarckian.planning import OPENINGS, Planner
from skerry_server.algorithms.lamarckian.plans import Budget, Member, Plan

_IN_FLIGHT = 4  # More plans at once would each be shorter, which costs accuracy on few cores.
_BROOD = 2
_ELITE = 6
_SIBLINGS = 2
_NEWCOMERS = 4  # The nth child is a newcomer with a chance of this over n.


class Lamarckian(Search):
    # The fittest few, and then the best of each smaller size.
    members: list[Member] = field(default_factory=list)
    waiting: list[Plan] = field(default_factory=list)
    training: list[Plan] = field(default_factory=list)  # One for each trial that is out.
    work: float = 0.0
    planned: int = 0

    @property
    def grows(self) -> bool:
        return True

    @property
    def overlap(self) -> int:
        return max(1, math.ceil((self.parallel or _IN_FLIGHT) / self._brood) - 1)

    @property
    def _brood(self) -> int:
        return self.population or max(_BROOD, (self.parallel or 0) // 4)

    def ask(self, seed: int) -> Trials:
        rng = np.random.default_rng(seed)
        plans = [
            self.waiting.pop(0) if self.waiting else self._plan(rng) for _ in range(self._brood)
        ]
        self.training += plans
        return Trials(
            join([plan.genome for plan in plans]),
            rng.integers(2**63, size=len(plans), dtype=np.uint64),
            [(plan.next_slice(self.spec), 1) for plan in plans],
        )

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        genomes, work = scored_genomes(trials, outcome), outcome.measures.work
        for k in range(len(trials)):
            plan = self.training.pop(0)
            if math.isnan(outcome.fitness[k]) or work is None:
                continue
            self.work += float(work[k])
            plan.genome = genomes.take([k])
            if plan.done < plan.order.steps:
                self.waiting.append(plan)
            else:
                fitness = float(outcome.fitness[k])
                self._admit(Member(plan.genome, fitness, plan.order, plan.family))
        return []

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        for k in np.flatnonzero(~np.isnan(outcome.fitness)).tolist():
            genome = genomes.take([k])
            usual = Train(int(self.spec.examples.slice_steps(genome)), Recipe())
            last = (
                Train(self.members[0].last.steps, self.members[0].recipe) if self.members else usual
            )
            self._admit(Member(genome, float(outcome.fitness[k]), last))

    def _budget(self) -> Budget:
        """Plans lengthen as the run does, so a run of any length ends with most of them done."""
        work = max(SLICE_WORK / 2, self.work / (3 * self._brood * (self.overlap + 1)))
        return Budget(self.spec, self.max_links, work)

    def _plan(self, rng: Generator) -> Plan:
        budget = self._budget()
        planner = GrowthPlanner(rng, budget, self.base) if self.base else Planner(rng, budget)
        if self.planned < len(OPENINGS) and isinstance(planner, Planner):
            plan = planner.opening(self.planned)
        elif not self.members or rng.random() < max(0.1, _NEWCOMERS / (self.planned + 1)):
            plan = planner.newcomer()
        else:
            plan = planner.child(self._parent(rng), self._parent(rng))
        self.planned += 1
        plan.family = plan.family or self.planned
        return plan

    def _parent(self, rng: Generator) -> Member:
        if rng.random() < 0.15:
            return self.members[rng.integers(len(self.members))]
        return self.members[int(rng.integers(min(_ELITE, len(self.members)), size=2).min())]

    def _admit(self, member: Member) -> None:
        """One family may not fill the elite, or a fresh start could never catch up."""
        elite: list[Member] = []
        small: list[Member] = []
        for each in sorted([*self.members, member], key=lambda each: -each.fitness):
            if len(elite) < _ELITE and sum(e.family == each.family for e in elite) < _SIBLINGS:
                elite.append(each)
            elif each.links < 0.7 * min(other.links for other in elite + small):
                small.append(each)
        self.members = elite + small
