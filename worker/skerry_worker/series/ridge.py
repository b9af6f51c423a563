"""Ridge regression on taps, without BLAS, whose bits vary by machine."""

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.kernels.algebra import gram, solve
from skerry_worker.series.taps import Taps, gather, in_lanes

_PENALTIES = 1e-6, 1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0
_BLOCK = 16  # Frames whose products are summed in single precision.


def moments_of(values: Floats, taps: Taps, rows: Indices, first: Indices) -> Doubles:
    """The sums over those rows of products of the taps, then 1, then the target. The last two
    lines of `values` are those."""
    every = Taps(
        np.append(taps.sources, [len(values) - 2, len(values) - 1]), np.pad(taps.delays, (0, 2))
    )
    cells = gather(values, every, in_lanes(rows), first).swapaxes(0, 1)
    moments = np.zeros((len(every.sources),) * 2)
    for frame in range(0, cells.shape[1], _BLOCK):
        moments += gram(cells[:, frame : frame + _BLOCK].reshape(len(cells), -1))
    return moments


def best_ridge(
    taps: Taps, training: Doubles, validation: Doubles, prior: Doubles, final: Doubles, biased: bool
) -> Doubles:
    """The weights and then the bias, from the moments `final`.

    Validation chooses the penalty, whether it grows with a tap's delay, and whether it pulls
    towards 0 or towards `prior`.
    """
    order = np.lexsort((taps.delays, taps.sources))
    rank = np.empty(len(order))
    rank[order] = np.arange(len(order)) - taps.sources[order].searchsorted(taps.sources[order])
    choices = [size * shape for shape in (np.ones(len(rank)), 1 + rank) for size in _PENALTIES]
    errors = [
        [_error(validation, weights) for weights in _solve(training, penalty, prior, biased)]
        for penalty in choices
    ]
    choice, pull = divmod(int(np.argmin(np.nan_to_num(errors, nan=np.inf))), 2)
    return np.nan_to_num(_solve(final, choices[choice], prior, biased)[pull])


def _solve(moments: Doubles, penalty: Doubles, prior: Doubles, biased: bool) -> list[Doubles]:
    moments = moments / max(moments[-2, -2], 1)
    means = moments[-2] * biased
    spread = moments - means[:, None] * means
    pull = penalty * (spread.diagonal()[:-2].clip(0) + 1e-4)
    sides = spread[:-2, -1], spread[:-2, -1] + pull * prior
    solved = solve(spread[:-2, :-2], pull, np.array(sides))[0]
    return [np.append(w, means[-1] - (w * means[:-2]).sum()) for w in solved]


def _error(moments: Doubles, weights: Doubles) -> float:
    miss = np.append(weights, -1)
    return float(((moments * miss[:, None]).sum(axis=0) * miss).sum())
