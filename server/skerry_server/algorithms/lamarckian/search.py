"""Evolution in which every child is trained to a plan, and keeps what it learns."""

import math

import numpy as np
from msgspec import field
from numpy.random import Generator

from skerry_common.genome.genomes import Genomes, join
from skerry_common.orders import Fit, Layers, Recipe, Train
from skerry_common.training import SLICE_WORK
from skerry_common.trials import Outcome, Trials, scored_genomes
from skerry_common.used_columns import column_places, columns_read
from skerry_server.algorithms.base import Event, Search
from skerry_server.algorithms.lamarckian.designing import Designs, Tried, opening_designs
from skerry_server.algorithms.lamarckian.growing import GrowthPlanner
from skerry_server.algorithms.lamarckian.planning import OPENINGS, Planner
from skerry_server.algorithms.lamarckian.plans import Budget, Member, Plan

_IN_FLIGHT = 4  # More plans at once would each be shorter, which costs accuracy on few cores.
_STRETCH = 3
_BROOD = 2
_ELITE = 6
_SIBLINGS = 2
_NEWCOMERS = 4  # The nth child is a newcomer with a chance of this over n.


class Lamarckian(Search):
    # The fittest few, and then the best of each smaller size.
    members: list[Member] = field(default_factory=list)
    waiting: list[Plan] = field(default_factory=list)
    training: list[Plan | Fit] = field(default_factory=list)  # One for each trial that is out.
    designs: Designs = field(default_factory=Designs)
    clock: float = 0.0  # The work that each plan in flight has had, one after another.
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

    @property
    def _plans(self) -> int:
        """In flight."""
        return self._brood * (self.overlap + 1)

    def ask(self, seed: int) -> Trials:
        rng = np.random.default_rng(seed)
        plans = [self._next(rng) for _ in range(self._brood)]
        self.training += plans
        return Trials(
            join([p.genome if isinstance(p, Plan) else self.spec.bare_genome() for p in plans]),
            rng.integers(2**63, size=len(plans), dtype=np.uint64),
            [(p.next_slice(self.spec) if isinstance(p, Plan) else p, 1) for p in plans],
        )

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        genomes, work = scored_genomes(trials, outcome), outcome.measures.work
        for k in range(len(trials)):
            plan = self.training.pop(0)
            if math.isnan(outcome.fitness[k]) or work is None:
                continue
            self.clock += float(work[k]) / self._plans
            if isinstance(plan, Fit):
                self._fitted(plan, genomes.take([k]), float(outcome.fitness[k]))
                continue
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
        """Plans lengthen as the run does, so a run of any length ends with most of them done.

        With many at once, enough of them end although each takes longer.
        """
        work = max(SLICE_WORK / 2, self.clock / 3) * min(max(self._plans / _IN_FLIGHT, 1), _STRETCH)
        return Budget(self.spec, self.max_links, work)

    def _next(self, rng: Generator) -> Plan | Fit:
        """Where one validation set is too small, a child's score there would be mostly luck.

        Only a network from outside has children then.
        """
        if self.waiting:
            return self.waiting.pop(0)
        folds, budget = 0 if self.base else self.spec.examples.folds, self._budget()
        if (folds > 1 and not self.members) or (
            folds and self.designs.made < self._designs_due(budget)
        ):
            return self.designs.next(rng, budget)
        return self._plan(rng)

    def _designs_due(self, budget: Budget) -> int:
        """The openings and their committee take turns with the first plans."""
        return min(
            self.planned + self.spec.memory, len(opening_designs(budget)) + 4 + self.planned // 8
        )

    def _fitted(self, order: Fit, genome: Genomes, fitness: float) -> None:
        read = columns_read(genome, column_places(self.spec.interface))
        self.designs.record(Tried(order, fitness, len(genome.links), int(read.sum())))
        design = order.parts[0]
        if isinstance(design, Layers) and self.spec.examples.folds == 1:
            self._admit(Member(genome, fitness, Train(design.steps, design.recipe), -design.seed))

    def _plan(self, rng: Generator) -> Plan:
        budget = self._budget()
        planner = GrowthPlanner(rng, budget, self.base) if self.base else Planner(rng, budget)
        if self.planned < len(OPENINGS) and isinstance(planner, Planner):
            plan = planner.opening(self.planned)
        elif not self.members or rng.random() < max(0.1, _NEWCOMERS / (self.planned + 1)):
            plan = planner.newcomer()
        else:
            plan = planner.child(self._parent(rng))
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
