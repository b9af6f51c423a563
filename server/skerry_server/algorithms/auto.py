"""`auto` and `cma`: which searches a task gets."""

from typing import Any

import numpy as np

from skerry_common.attachments import Steps
from skerry_common.genome.genomes import MAX_LINKS
from skerry_common.genome.weights import scaling_of
from skerry_common.task import TaskSpec
from skerry_server.algorithms.base import Search
from skerry_server.algorithms.cma.search import Cma
from skerry_server.algorithms.ga import Ga
from skerry_server.algorithms.lamarckian.search import Lamarckian
from skerry_server.algorithms.novelty import MOST_INPUTS, Novelty
from skerry_server.algorithms.portfolio import BROOD_COST, TRIAL, Member, Portfolio
from skerry_server.algorithms.reinforcement.search import Reinforcement
from skerry_server.algorithms.series.searches import Forecasting, Parsing
from skerry_server.algorithms.surrogate.model import new_model
from skerry_server.algorithms.surrogate.search import Surrogate, fixed_steps

_OPENING = 6  # The handicap of hidden neurons against direct links, in broods of ten trials.
_GA_HANDICAP = {False: 3_000, True: 50_000}  # In trials, by whether they come cheap.
_NOVELTY_HANDICAP = 250
_FEW_LINKS, _FAIR_TRIAL = 24, 120  # The second is in episodes.
_LEARNER_HANDICAP = 30
# In an exact simulation, over the square of the direct links: a few are best searched whole.
_EXACT_HANDICAP = 200_000_000


class OnlyCma(Portfolio, kw_only=True):
    @classmethod
    def begin(cls, **fields: Any) -> Search:
        return cls(members=_strategies(fields), **fields)


class Auto(Portfolio, kw_only=True):
    @classmethod
    def begin(cls, **fields: Any) -> Search:
        spec: TaskSpec = fields["spec"]
        if not spec.training:
            members = [
                *_strategies(fields),
                Member(Ga(**fields), _GA_HANDICAP[spec.compiled or spec.batch > 0]),
            ]
            if spec.rewards and spec.inputs * spec.outputs <= fields.get("max_links", MAX_LINKS):
                _make_way_for_a_learner(members, spec)
                members.append(_learner(fields))
            return cls(members=members, **fields)
        if spec.interface.forecast:
            return Forecasting(**fields)
        return Parsing(**fields) if spec.training.symbols else Lamarckian(**fields)

    def expect_steps(self, traces: list[Steps]) -> None:
        super().expect_steps(traces)
        shared = {name: getattr(self, name) for name in Search.__struct_fields__}
        if steps := fixed_steps(traces, self.spec):
            count = len(steps.rows) * self.spec.outputs
            model, scaling = new_model(np.zeros(count)), scaling_of(steps.rows)
            search = Surrogate(steps=steps, scaling=scaling, model=model, **shared)
            # It needs about a trial for each output before it can show anything.
            self.members.append(Member(search, -3.0 * (count + 32)))
        elif self.spec.inputs <= MOST_INPUTS and self.spec.plain and not self.spec.noisy:
            self.members.append(Member(Novelty(**shared), _NOVELTY_HANDICAP))


def _strategies(fields: dict[str, Any]) -> list[Member]:
    """Direct links are quickly tuned, and if they do not suffice then more effort will not help."""
    handicap = _OPENING * (10 + BROOD_COST * fields["spec"].compiled)
    return [Member(Cma(hidden=0, **fields), charge=1.0), Member(Cma(**fields), handicap)]


def _make_way_for_a_learner(members: list[Member], spec: TaskSpec) -> None:
    if spec.compiled:
        return
    for member in members:
        member.charge = 1.0  # Early leads say little: standing still is easy to find.
    if spec.inputs * spec.outputs <= _FEW_LINKS:
        # So few weights are soon tuned on whole episodes, which no step's reward can mislead.
        members[0].idle = -2 * _FAIR_TRIAL * (spec.horizon or 0) / TRIAL


def _learner(fields: dict[str, Any]) -> Member:
    spec: TaskSpec = fields["spec"]
    handicap = _LEARNER_HANDICAP * (1 + BROOD_COST * spec.compiled)
    if spec.compiled and not spec.noisy:
        handicap = _EXACT_HANDICAP // (spec.inputs * spec.outputs) ** 2
    return Member(Reinforcement(**fields), handicap, charge=0.05)
