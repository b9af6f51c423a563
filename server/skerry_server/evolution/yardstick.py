"""Fitness as a search should see it, where the task's own would mislead its sense of progress.

A search compares each brood with its records. So violations, whose fitness is out of all
proportion, are brought to just below the scores, after Deb (2000). And when the context changes,
all scores are shifted so that the champion keeps its place.
"""

import math

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from skerry_common.aims import VIOLATION
from skerry_common.arrays import Doubles
from skerry_common.trials import Outcome

_OCTAVES = 64  # Violations of 2 to this power, and of 1 over that, lie two spreads apart.


class Yardstick(Struct):
    shift: float = 0.0
    floor: float = math.inf  # Below every score without a violation so far.
    spread: float = 1.0  # Of the first scores.

    def applied(self, outcome: Outcome, sign: int) -> Outcome:
        violation = (outcome.measures.named or {}).get(VIOLATION)
        if violation is None:
            return replace(outcome, fitness=outcome.fitness + self.shift) if self.shift else outcome
        scored, fitness = ~np.isnan(outcome.fitness), sign * outcome.scores + self.shift
        if self.floor == math.inf and scored.any():
            self.floor = float(fitness[scored].min())
            self.spread = float(np.ptp(fitness[scored])) or abs(self.floor) or 1.0
        self.floor = float(fitness[scored & ~outcome.violating].min(initial=self.floor))
        violating = self.floor - self.spread * _depth(violation)
        return replace(outcome, fitness=np.where(scored & outcome.violating, violating, fitness))


def _depth(violation: Doubles) -> Doubles:
    """Above 0, and like a logarithm, so that each halving counts. It needs no maths library."""
    fraction, exponent = np.frexp(np.maximum(violation, 2.0**-_OCTAVES))
    depth: Doubles = (exponent + 2 * fraction + _OCTAVES) / _OCTAVES
    return depth
