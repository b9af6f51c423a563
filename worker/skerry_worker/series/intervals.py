"""Intervals from past errors, each measured against its series' usual change at the time.

So one figure for each step serves series of any scale, and widens as a series grows.
"""

from statistics import NormalDist

import numpy as np
from msgspec.structs import replace

from skerry_common.arrays import Doubles, Flags, Indices
from skerry_common.genome.genomes import owners_of
from skerry_common.interface import Interface, Timeline
from skerry_worker.series.series import Series

LEVEL = 0.8
_RECENT_STEPS, _RECENT_SHARE = 24, 0.75
_FEW = 4.0  # With this many independent errors, they count as much as what is usual.
_CAUTION = 1.0  # Few errors make for wider intervals: by this share, over their number.
_USUAL_RATIO, _USUAL_TAILS = 1.6, 1.2  # Of an 80% interval to the mean error; and for other levels.


def usual_changes(series: Series) -> Doubles:
    """By target and row: the mean size of the changes so far, with more weight on recent ones."""
    changes, rows = series.changes(), np.arange(len(series.raw))
    sums, counts = np.zeros((2, len(changes), len(rows) + len(series.start)))
    owners = owners_of(series.start)
    for k, (first, end) in enumerate(zip(series.start[:-1], series.start[1:], strict=True)):
        own = changes[:, first:end]
        sums[:, first + k + 1 : end + k + 1] = np.nancumsum(own, axis=1)
        counts[:, first + k + 1 : end + k + 1] = np.cumsum(~np.isnan(own), axis=1)
    now = rows + owners + 1
    then = np.maximum(now - max(_RECENT_STEPS, 2 * series.season), series.first + owners)
    with np.errstate(invalid="ignore"):
        ever = sums[:, now] / counts[:, now]
        recent = (sums[:, now] - sums[:, then]) / (counts[:, now] - counts[:, then])
    return np.where(np.isnan(recent), ever, ever + _RECENT_SHARE * (recent - ever))


def with_spreads(series: Series, forecasts: Doubles, counted: Flags) -> Interface:
    """The series' interface, with the spreads that the counted forecasts show."""
    timeline, usual = series.timeline, usual_changes(series)[series.target_of]
    settled = np.arange(len(series.raw)) - series.first > 2 * max(series.season, 1)
    counted = counted & (usual > 0)
    counted = counted & settled if (counted & settled).any() else counted
    errors = np.abs(forecasts - series.truth) / np.where(counted, usual, 1)
    steps, spreads, tails = np.array(timeline.steps), list[float](), []
    for own in np.split(np.arange(len(errors)), len(errors) // len(steps)):
        half, power = _spreads([errors[k, counted[k]] for k in own], steps, series.season)
        spreads += half.astype(np.float32).tolist()
        tails.append(power)
    timeline = replace(timeline, spreads=tuple(spreads), tails=round(float(np.mean(tails)), 2))
    return replace(series.interface, timeline=timeline)


def half_widths(series: Series, timeline: Timeline, level: float, rows: Indices | slice) -> Doubles:
    """By output, at those rows; NaN before a series has changed."""
    wider = (_normal(level) / _normal(LEVEL)) ** timeline.tails
    usual = usual_changes(series)[:, rows][series.target_of]
    halves: Doubles = usual * (wider * np.array(timeline.spreads)[:, None])
    return halves


def _normal(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _spreads(errors: list[Doubles], steps: Doubles, season: int) -> tuple[Doubles, float]:
    """Of one target, by step. Where errors are few, they are taken to grow with its root."""
    counts = np.array([*map(len, errors)])
    if not counts.any():
        return _USUAL_RATIO * np.sqrt(steps / max(season, 1)), _USUAL_TAILS
    means = np.array([each.mean() if len(each) else 0 for each in errors])
    independent = counts / steps  # Forecasts that overlap err alike.
    roots = np.sqrt(steps)
    usual = roots * (independent * means / roots).sum() / independent.sum()
    means = np.maximum.accumulate((independent * means + _FEW * usual) / (independent + _FEW))
    relative = np.concatenate(
        [each / (mean or 1) for each, mean in zip(errors, means, strict=True)]
    )
    inner, outer = np.quantile(relative, [LEVEL, 0.95])
    trust = independent.mean() / (independent.mean() + _FEW)
    ratio = (trust * inner + (1 - trust) * _USUAL_RATIO) * (1 + _CAUTION / (independent + 1))
    power = np.log(max(outer / (inner or 1), 1)) / np.log(_normal(0.95) / _normal(LEVEL))
    return ratio * means, float(np.clip(trust * power + (1 - trust) * _USUAL_TAILS, 0.5, 3))
