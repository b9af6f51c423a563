"""Ridge regression on taps, without BLAS, whose bits vary by machine."""

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.lanes import WIDTH, fma, lane_sum, load
from skerry_worker.series.taps import Taps, gather, in_lanes
from skerry_worker.training.algebra import solve

_PENALTIES = 1e-6, 1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0
_BLOCK = 16  # Frames whose products are summed in single precision.


@kernel
def _add_products(cells: Floats, moments: Doubles) -> None:
    count = len(moments)
    for first in range(0, len(cells), _BLOCK * count):
        last = min(first + _BLOCK * count, len(cells))
        for i in range(count):
            for j in range(i + 1):
                total = load(cells, first + i) * load(cells, first + j)
                for frame in range(first + count, last, count):
                    total = fma(load(cells, frame + i), load(cells, frame + j), total)
                moments[i, j] += lane_sum(total)
                moments[j, i] = moments[i, j]


def moments_of(
    values: Floats, taps: Taps, target: Floats, rows: Indices, first: Indices
) -> Doubles:
    """The sums of products of the taps, then 1, then the target, over the rows that have one."""
    values = np.vstack([values, np.ones_like(target), target])
    every = Taps(
        np.append(taps.sources, [len(values) - 2, len(values) - 1]), np.pad(taps.delays, (0, 2))
    )
    cells = gather(values, every, in_lanes(rows[~np.isnan(target[rows])]), first)
    moments = np.zeros((len(every.sources),) * 2)
    _add_products(cells.reshape(-1, WIDTH), moments)
    return moments


def best_ridge(
    taps: Taps, training: Doubles, validation: Doubles, prior: Doubles, final: Doubles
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
        [_error(validation, weights) for weights in _solve(training, penalty, prior)]
        for penalty in choices
    ]
    choice, pull = divmod(int(np.argmin(np.nan_to_num(errors, nan=np.inf))), 2)
    return np.nan_to_num(_solve(final, choices[choice], prior)[pull])


def _solve(moments: Doubles, penalty: Doubles, prior: Doubles) -> list[Doubles]:
    moments = moments / max(moments[-2, -2], 1)
    means = moments[-2]
    spread = moments - means[:, None] * means
    pull = penalty * (spread.diagonal()[:-2].clip(0) + 1e-4)
    sides = spread[:-2, -1], spread[:-2, -1] + pull * prior
    solved = solve(spread[:-2, :-2] + np.diag(pull), np.column_stack(sides))
    return [np.append(w, means[-1] - (w * means[:-2]).sum()) for w in solved.T]


def _error(moments: Doubles, weights: Doubles) -> float:
    miss = np.append(weights, -1)
    return float(((moments * miss[:, None]).sum(axis=0) * miss).sum())
