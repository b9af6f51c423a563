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


class Ridge:
    """Validation chooses the penalty, whether it grows with a tap's delay, and whether it pulls
    towards 0 or towards a prior."""

    def __init__(self, biased: bool) -> None:
        self._biased, self._last = biased, (0, 0)

    def weights(
        self, taps: Taps, moments: list[Doubles], prior: Doubles, like_last: bool
    ) -> Doubles:
        """And then the bias. The `moments` are of the training rows, of the validation rows and
        perhaps of other rows to learn from in the end. `like_last` tries only penalties next to the
        last call's."""
        training, validation, *final = moments
        order = np.lexsort((taps.delays, taps.sources))
        rank = np.empty(len(order))
        rank[order] = np.arange(len(order)) - taps.sources[order].searchsorted(taps.sources[order])
        penalties = {
            (grows, k): size * (1 + grows * rank)
            for grows in (0, 1)
            for k, size in enumerate(_PENALTIES)
            if not like_last or (grows == self._last[0] and abs(k - self._last[1]) <= 1)
        }
        errors = [
            [_error(validation, each) for each in _solve(training, penalty, prior, self._biased)]
            for penalty in penalties.values()
        ]
        choice, pull = divmod(int(np.argmin(np.nan_to_num(errors, nan=np.inf))), 2)
        self._last = [*penalties][choice]
        solved = _solve((final or [training])[0], penalties[self._last], prior, self._biased)
        return np.nan_to_num(solved[pull])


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
