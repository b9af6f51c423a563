"""The best network in each niche."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct, field

from skerry_common.arrays import Doubles, Indices
from skerry_common.measures import named_at
from skerry_common.task import Candidate, TaskSpec
from skerry_common.trials import Outcome, Trials, scored_genomes
from skerry_server.archives.niches import Cells, Sizes, Tradeoffs, cells_of


class Archive(Struct):
    niches: Sizes | Cells | Tradeoffs = field(default_factory=Sizes)
    members: list[Candidate] = []  # In the order of their niches. Replaced, and never changed.

    def consider(self, trials: Trials, outcome: Outcome) -> Indices | None:
        """Returns what `keep` does."""
        points = self.niches.points(scored_genomes(trials, outcome), outcome)
        fitness = outcome.fitness
        if outcome.measures.named:
            fitness = np.where(outcome.violating, np.nan, fitness)
        if (kept := self.niches.keep(fitness, points)) is not None:
            new, places = kept >= len(self.members), kept.copy()
            fresh = candidates(trials, outcome, (kept[new] - len(self.members)).tolist())
            places[new] = len(self.members) + np.arange(len(fresh))
            self.members = [*map((self.members + fresh).__getitem__, places.tolist())]
        return kept


def archive_for(spec: TaskSpec) -> Archive:
    """Of a task that has objectives or behaviours."""
    return Archive(Tradeoffs(spec.objectives) if spec.objectives else cells_of(spec.behaviour))


def best_of(candidates: Iterable[Candidate], empty: Archive | None = None) -> list[Candidate]:
    """Those that an archive would keep: by default, the best of each size."""
    niches, feasible = (empty or Archive()).niches, [one for one in candidates if one.feasible]
    if not feasible:
        return []
    feasible.sort(key=lambda one: one.links)  # The first of equals stays.
    points: Doubles = np.array([*map(niches.point, feasible)])
    kept = niches.keep(np.array([one.fitness for one in feasible]), points)
    return [] if kept is None else [feasible[k] for k in kept.tolist()]


def candidate(trials: Trials, outcome: Outcome, index: int) -> Candidate:
    return candidates(trials, outcome, [index])[0]


def candidates(trials: Trials, outcome: Outcome, chosen: list[int]) -> list[Candidate]:
    return [
        *map(
            Candidate,
            scored_genomes(trials, outcome).apart(chosen),
            outcome.fitness[chosen].tolist(),
            outcome.scores[chosen].tolist(),
            map(trials.order, chosen),
            named_at(outcome.measures, chosen),
            strict=True,
        )
    ]
