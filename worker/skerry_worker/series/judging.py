"""What a forecaster's errors are worth: the loss that selects, and how much of it may be luck.

A forecast belongs to the split of the row that it is for. So each held-out row is forecast from
every origin in the range: the origins roll.
"""

import math
from functools import cached_property

import numpy as np

from skerry_common.arrays import Doubles, Flags, Indices
from skerry_worker.series.series import Series
from skerry_worker.training.examples import Split
from skerry_worker.training.metrics import Metric, metric_of

# The standard errors by which a network must beat the likeliest smoother: the first, and as in
# Student's t, the second over the degrees of freedom.
_PROOF, _MORE_PROOF = 2.0, 16.0
_ENOUGH_BLOCKS = 20  # To tell whether a smoother is worse than the last value.
_PERFECT = 1e-9


class ForecastJudge:
    def __init__(self, series: Series, splits: Indices, unlike: bool) -> None:
        """`splits` has each row's `Split`."""
        self.series, self.splits, given = series, splits, metric_of(series.interface)
        self.metric, self._by_mase = given or Metric.RMSE, unlike and not given
        self.absolute = self._by_mase or given is Metric.MAE
        self.counted = [series.forecasts_of(splits == split) for split in Split]

    @cached_property
    def scales(self) -> Doubles:
        return self.series.scales(self.splits == self.splits[self.series.first])

    @property
    def is_short(self) -> bool:
        return bool(self._blocks.max() < _ENOUGH_BLOCKS)

    def losses(self, forecasts: Doubles, counted: Flags) -> Doubles:
        """Of each counted forecast."""
        shared = np.array([[each.scale] for each in self.series.interface.outputs])
        units = self.scales if self._by_mase else shared
        misses: Doubles = (np.abs(forecasts - self.series.truth) / units)[counted]
        return misses if self.absolute else misses * misses

    def validation_losses(self, forecasts: Doubles) -> Doubles:
        return self.losses(forecasts, self.counted[Split.VALIDATION])

    def loss(self, losses: Doubles) -> float:
        """As a squared error, so that the prices mean the same; and never quite 0."""
        mean = float(losses.mean())
        return (mean * mean if self.absolute else mean) + _PERFECT

    def beats_last_value(self, forecasts: Doubles) -> bool:
        ours, plain = map(self.validation_losses, (forecasts, self.series.repeated()))
        return bool(ours.sum() < plain.sum())

    def chance(self, losses: Doubles, theirs: Doubles) -> float:
        """How far luck may lower the logarithm of the loss below a rival's, by paired blocks.

        One more block is taken to differ by its whole share, since a few can agree by luck.
        """
        if np.array_equal(losses, theirs):
            return 0.0
        gaps = self._shares(losses) - self._shares(theirs)
        error = math.sqrt((gaps * gaps).sum() + 1 / len(gaps) ** 2)
        proof = _PROOF + _MORE_PROOF / max(len(gaps) - 1, 1)
        return proof * (2 * error if self.absolute else error)

    @cached_property
    def _blocks(self) -> Indices:
        """For each validation forecast, a number that it shares with those that err alike."""
        series, counted = self.series, self.counted[Split.VALIDATION]
        rows, length = series.outcomes[counted], math.ceil(series.steps.mean())
        keys = series.first[rows] + (rows - series.first[rows]) // length
        return np.unique(keys, return_inverse=True)[1]

    def _shares(self, losses: Doubles) -> Doubles:
        """Each block's, of the validation loss."""
        return np.bincount(self._blocks, losses) / (float(losses.sum()) or 1)
