"""What a task may ask for beyond one score: a constraint, trade-offs, or many behaviours."""

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles

SCORE_KEY, VIOLATION = "score", "violation"
# Fitness is one number, so violations get a range of their own, below that of every score.
LEAST_FEASIBLE = -1e130
_VIOLATING, _LEAST_VIOLATION = -1e200, 1e-60


class Objective(Struct, frozen=True):
    name: str  # Of a measure.
    minimize: bool

    @property
    def sign(self) -> int:
        return -1 if self.minimize else 1


class Trait(Struct, frozen=True):
    """One axis of a map of behaviours: a measure, whose range is cut into equal cells."""

    name: str
    low: float
    high: float
    cells: int


def constrained(fitness: Doubles, violation: Doubles) -> Doubles:
    """Any violation loses to none, and a greater one to a smaller, whatever their scores."""
    violating = _VIOLATING * violation.clip(_LEAST_VIOLATION, 1 / _LEAST_VIOLATION)
    ranked = np.where(violation > 0, violating, np.maximum(fitness, LEAST_FEASIBLE))
    return np.where(np.isnan(fitness), np.nan, ranked)
