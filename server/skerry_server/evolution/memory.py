"""When a search may use memory that nobody asked for.

A fitness that loops over fixed cases can be satisfied by counting steps, with a network that is
of no use in any other order. So the search starts without memory, and its first trial finds out
how the fitness steps.
"""

import math

from msgspec import Struct

from skerry_common.measures import StepOrder
from skerry_common.trials import Outcome

_FIRST_REVIEW = 1_000  # Evaluations. Each further review comes at twice as many.
_WORTHWHILE = 0.2  # Of the way left, or with no goal of the way come.


class MemoryGate(Struct):
    order: StepOrder | None = None
    evaluations: int = 0
    review: int = _FIRST_REVIEW
    first: float = -math.inf  # The best fitness of the first brood, at the last review, and now.
    reviewed: float = -math.inf
    best: float = -math.inf

    def opens(self, outcome: Outcome, best: float, goal: float) -> bool:
        """After each brood. Under a fixed order, memory comes once the search stalls without."""
        if self.order is None:
            found = outcome.measures.step_order
            self.order = next(
                (o for o in StepOrder if found is not None and o == found[0]), StepOrder.FREE
            )
        if self.order != StepOrder.FIXED:
            return self.order == StepOrder.FREE
        self.evaluations, self.best = self.evaluations + len(outcome), max(self.best, best)
        self.first = self.best if self.first == -math.inf else self.first
        if self.evaluations < self.review:
            return False
        gain, self.reviewed, self.review = self.best - self.reviewed, self.best, 2 * self.review
        way = goal - self.best if goal < math.inf else max(self.best - self.first, abs(self.best))
        return gain <= _WORTHWHILE * way
