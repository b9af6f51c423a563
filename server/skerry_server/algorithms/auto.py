"""`auto` for scores without a gradient: the cma and the ga, and who breeds next.

The cma opens alone, since a smooth score needs only some hundreds of its trials. Once it keeps
landing on the same score, or has had many trials, the ga joins, and whichever is ahead gets
nearly all the effort.
"""

import math
from typing import Any

import numpy as np
from msgspec import Struct, field

from skerry_common.genome.genomes import Genomes
from skerry_common.task import TaskSpec
from skerry_common.trials import Outcome, Trials
from skerry_server.algorithms.base import Event, Search
from skerry_server.algorithms.cma.search import Cma
from skerry_server.algorithms.ga import Ga
from skerry_server.algorithms.lamarckian.search import Lamarckian
from skerry_server.algorithms.series.searches import Forecasting, Parsing

_OPENING_TRIALS = 20_000
_OPENING_TIES = {True: 50, False: 1_000}  # Trials that equal CMA-ES's best, by `spec.compiled`.
_GA_SHARE = {"ahead": 0.98, "untried": 0.5, "behind": 0.1}
_BROOD_COST = 600  # In compiled trials: handling a brood can cost more than scoring it.


class Standing(Struct):
    best: float = -math.inf
    recent: float = -math.inf  # Under noise, a running mean of its broods.


class Auto(Search, kw_only=True):
    cma: Cma
    ga: Ga
    tuned: Standing = field(default_factory=Standing)
    swarmed: Standing = field(default_factory=Standing)
    trials: int = 0  # The cma's, as `ties` are.
    ties: int = 0
    owed: float = 0.0  # To the ga, in trials.
    out: list[bool] = field(default_factory=list)  # Whether each brood out is the ga's.

    @classmethod
    def begin(cls, **fields: Any) -> Search:
        spec: TaskSpec = fields["spec"]
        if not spec.training:
            return cls(cma=Cma(**fields), ga=Ga(**fields), **fields)
        if spec.interface.forecast:
            return Forecasting(**fields)
        return Parsing(**fields) if spec.training.symbols else Lamarckian(**fields)

    @property
    def overlap(self) -> int:
        self.cma.parallel = self.parallel  # Resuming may have raised it.
        return self.cma.overlap

    def ask(self, seed: int) -> Trials:
        self.ga.parallel = math.ceil((self.parallel or 1) / (self.overlap + 1))
        share = self._ga_share()
        swarming = share > 0 and self.owed >= 0
        trials = (self.ga if swarming else self.cma).ask(seed)
        self.owed += (share - swarming) * (len(trials) + _BROOD_COST * self.spec.compiled)
        self.out.append(swarming)
        return trials

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        if self.out.pop(0):
            before = self.swarmed.best
            self._rate(self.swarmed, outcome)
            if self.swarmed.best > max(before, self.tuned.best) and not self.spec.noisy:
                self.cma.adopt(trials.genomes, outcome)
            return self.ga.tell(trials, outcome)
        self._rate(self.tuned, outcome)
        self.trials += len(trials)
        self.ties += max(0, int(np.count_nonzero(outcome.fitness == self.tuned.best)) - 1)
        return self.cma.tell(trials, outcome)

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        self.cma.adopt(genomes, outcome)
        self.ga.adopt(genomes, outcome)

    def expect_noise(self) -> None:
        super().expect_noise()
        self.cma.expect_noise()
        self.ga.expect_noise()
        self.tuned, self.swarmed = Standing(), Standing()

    def allow_memory(self, allowed: bool = True) -> None:
        super().allow_memory(allowed)
        self.cma.allow_memory(allowed)
        self.ga.allow_memory(allowed)

    def favourite(self) -> Genomes | None:
        return self.cma.favourite() if self.tuned.best >= self.swarmed.best else None

    def _ga_share(self) -> float:
        ties = _OPENING_TIES[self.spec.compiled]
        if self.trials < _OPENING_TRIALS and self.ties < ties:
            return 0.0
        if self.swarmed.best >= self.tuned.best:
            return _GA_SHARE["ahead"]
        return _GA_SHARE["untried" if self.ga.attempts <= 1 else "behind"]

    def _rate(self, standing: Standing, outcome: Outcome) -> None:
        level = float(np.fmax.reduce(outcome.fitness))
        if math.isnan(level):
            return
        if self.spec.noisy:
            scored = outcome.fitness[~np.isnan(outcome.fitness)]
            level = math.fsum(scored / len(scored))
            if standing.recent > -math.inf:
                level = standing.recent + (level - standing.recent) / 8
        standing.best, standing.recent = max(standing.best, level), level
