"""How a fitness function steps its network, and when a search may use memory that nobody asked for.

A fitness that loops over fixed cases can be satisfied by counting steps, with a network that is
of no use in any other order. So the search starts without memory, until two probes tell.
"""

import math
from enum import IntEnum

import numpy as np
from msgspec import Struct

from skerry_common.attachments import Steps
from skerry_common.genome.weights import with_numbers
from skerry_common.orders import Trace
from skerry_common.task import TaskSpec
from skerry_common.trials import Outcome, Trials

_FIRST_REVIEW = 1_000  # Evaluations. Each further review comes at twice as many.
_WORTHWHILE = 0.2  # Of the way left, or with no goal of the way come.
_NEGLIGIBLE = 0.02
_REPETITIVE = 4  # With this many steps for each distinct one, the steps are a sequence.


class StepOrder(IntEnum):
    FREE = 0  # Counting steps cannot help.
    FIXED = 1  # The same steps for every network: a series, or independent cases.
    CASES = 2  # Surely independent cases.


def probes(spec: TaskSpec, seed: int) -> Trials:
    """Two networks with unlike outputs, in two episodes."""
    biases = np.outer([1, -1], np.linspace(0.7, -0.4, spec.outputs))
    seeds = np.uint64(seed) + np.arange(2, dtype=np.uint64)
    return Trials(with_numbers(spec.bare_genome(), biases), seeds, [(Trace(), 2)])


def traces_in(outcome: Outcome) -> list[Steps]:
    """Of both probes, or of neither."""
    traces = [each for each in outcome.attachments.values() if isinstance(each, Steps)]
    return traces if len(traces) == len(outcome) else []


def step_order(first: Steps, second: Steps) -> StepOrder:
    short, long = sorted((first, second), key=lambda each: len(each.rows))
    steps, episodes = [*map(tuple, long.rows.tolist())], len(long.start) - 1
    if episodes == len(steps) > 1:
        return StepOrder.CASES
    if (long.rows[: len(short.rows)] != short.rows).any() or episodes != 1 or len(steps) == 1:
        return StepOrder.FREE
    distinct = {*steps}
    if len(steps) > _REPETITIVE * len(distinct):
        return StepOrder.FREE
    levels = [len({*column}) for column in zip(*distinct, strict=True)]
    is_grid = math.prod(levels) == len(steps) and (
        max(levels) < len(steps) or sorted(steps) == steps
    )
    is_table = is_grid or max(levels) == 2
    return StepOrder.CASES if is_table and len(distinct) == len(steps) else StepOrder.FIXED


class MemoryGate(Struct):
    order: StepOrder | None = None
    evaluations: int = 0
    review: int = _FIRST_REVIEW
    first: float = -math.inf  # The best fitness of the first brood, at the last review, and now.
    reviewed: float = -math.inf
    best: float = -math.inf

    def opens(self, trials: int, best: float, spec: TaskSpec) -> bool:
        """After each brood. Under a fixed order, memory comes once the search stalls without."""
        if self.order != StepOrder.FIXED:
            return self.order == StepOrder.FREE
        self.evaluations, self.best = self.evaluations + trials, max(self.best, best)
        self.first = self.best if self.first == -math.inf else self.first
        if self.evaluations < self.review:
            return False
        gain, self.reviewed, self.review = self.best - self.reviewed, self.best, 2 * self.review
        come, left = self.best - self.first, spec.ceiling(self.best) - self.best
        if spec.best is None and left < _NEGLIGIBLE * come:
            return False  # Memory could do little more than learn the order of the cases.
        return gain <= _WORTHWHILE * (left if left < math.inf else max(come, self.best))
