"""The two rules that turn a gradient into a step. Both leave the gradient at 0."""

import math
from typing import NamedTuple

from skerry_common.arrays import Doubles, Floats
from skerry_common.genome.genomes import MAX_WEIGHT
from skerry_common.kernels.compiling import inline
from skerry_common.kernels.lanes import fma, load, sqrt, store
from skerry_common.network.activation import clip

_FIRST, _SECOND = 0.9, 0.995  # How much of its two moments Adam keeps at each step.
_WARM_UP = 0.95  # Its steps start small, since the moments begin anew with each trial.
_MAX_GRADIENT = 1e9
_FLOOR = 1e-15  # Keeps the moments of an idle link clear of denormals, which are slow.
_SMALL_WEIGHT = 0.01  # Above this, the sparse part of the decay no longer grows.


class Learner(NamedTuple):
    """Rows of lanes with a number for each parameter, but for the clock."""

    weights: Floats
    gradient: Floats
    rates: Floats  # Slowed by age, and 0 for a pruned link.
    velocity: Floats
    inertia: Floats  # The momentum under the plain rule, and the second moment under Adam.
    clock: Doubles  # The three constants above, each to the power of the steps so far.


@inline
def descend(learner: Learner, scale: float, rate_scale: float) -> None:
    """The gradient times the rate, plus the last step times the momentum."""
    for row in range(len(learner.weights)):
        gradient = clip(fma(load(learner.gradient, row), scale, _FLOOR), _MAX_GRADIENT)
        carried = load(learner.inertia, row) * load(learner.velocity, row)
        step = clip(fma(load(learner.rates, row) * rate_scale, gradient, carried), MAX_WEIGHT)
        store(learner.gradient, row, 0.0)
        store(learner.velocity, row, step)
        store(learner.weights, row, clip(load(learner.weights, row) - step, MAX_WEIGHT))


@inline
def adam(
    learner: Learner, scale: float, rate_scale: float, link_rows: int, decay: float, sparsity: float
) -> None:
    clock = learner.clock
    clock[0], clock[1], clock[2] = clock[0] * _FIRST, clock[1] * _SECOND, clock[2] * _WARM_UP
    for k in range(3):
        clock[k] *= clock[k] > 1e-9
    rate_scale *= 1 - clock[2]
    size = rate_scale * math.sqrt(1 - clock[1]) / (1 - clock[0])
    for row in range(len(learner.weights)):
        pull = rate_scale * decay if row < link_rows else 0.0
        gradient = clip(fma(load(learner.gradient, row), scale, _FLOOR), _MAX_GRADIENT)
        mean = fma(load(learner.velocity, row), _FIRST, gradient * (1 - _FIRST))
        square = fma(load(learner.inertia, row), _SECOND, gradient * (1 - _SECOND) * gradient)
        weight = load(learner.weights, row)
        sparse = clip(weight, _SMALL_WEIGHT) * (pull * sparsity * 0.3 / _SMALL_WEIGHT)
        step = fma(mean / (sqrt(square) + 1e-8), size, fma(weight, pull * (1 - sparsity), sparse))
        store(learner.gradient, row, 0.0)
        store(learner.velocity, row, mean)
        store(learner.inertia, row, square)
        store(learner.weights, row, clip(weight - load(learner.rates, row) * step, MAX_WEIGHT))
