"""What the search is told of a series, from its training rows: seasons, gains and smoothers."""

import numpy as np
from msgspec.structs import replace

from skerry.series.seasons import calendar_seasons, find_seasons
from skerry.series.settings import SeriesSettings
from skerry_common.arrays import Flags, Indices
from skerry_common.filters import Bank
from skerry_common.functions import Function
from skerry_common.genome.genomes import bare
from skerry_common.network.stepping import stream
from skerry_common.smoothing import MOST_SEASON
from skerry_common.training import History
from skerry_worker.series.series import Series, in_own_scales
from skerry_worker.training.examples import Split

_GAIN_ROWS = 20_000
_MOST_SMOOTHED = 8  # Targets.
_MOST_ZEROS = 0.02  # Of a target that is smoothed by its logarithm.
_FLAT = 30  # At this many spreads above 0, a logarithm is all but a straight line.


def with_history(
    series: Series, splits: Indices, settings: SeriesSettings, days_a_step: float, unlike: bool
) -> tuple[Series, History]:
    """The series with the season that repeats best, and its history."""
    interface, training, given = series.interface, splits == Split.TRAIN, series
    if unlike:
        series = in_own_scales(series, series.scales(training))
    counted, held = series.forecasts_of(training), series.repeated()[0]
    spans = zip(series.start, series.start[1:], strict=False)
    pieces = [held[first:end][training[first:end]] for first, end in spans if training[first]]
    seasons = (
        [settings.season] * (settings.season > 1)
        if settings.season is not None
        else find_seasons(pieces, days_a_step)
    )
    later = counted & (np.arange(len(held)) - series.first >= max(seasons, default=0))
    errors = {
        s: series.score(series.repeated(s), later if later.any() else counted) for s in seasons
    }
    best = min(errors, key=errors.__getitem__, default=0)
    history = History(tuple(seasons), unlike=unlike)
    history = replace(
        history,
        gains=_gains(series, history, training, counted),
        reach=max(max(map(len, pieces)) // 3, 2, *(each + 3 for each in seasons)),
    )
    if settings.smoothing and len(targets := series.targets.tolist()) <= _MOST_SMOOTHED:
        # A smoother gives a season no vote until it has helped, so it can try one on few rows.
        likely = calendar_seasons(days_a_step) if settings.season is None else []
        likely = seasons or [each for each in likely if each < max(map(len, pieces))]
        smoothed = [each for each in dict.fromkeys([*likely[:1], best]) if 1 < each <= MOST_SEASON]
        positive = [k for k in targets if _grows_by_shares(series, k, training)]
        history = replace(history, smoothed=tuple(smoothed or [1]), positive=tuple(positive))
    timeline = replace(series.timeline, season=best)
    return Series(replace(interface, timeline=timeline), given.raw, given.start), history


def _gains(series: Series, history: History, training: Flags, counted: Flags) -> tuple[float, ...]:
    interface = series.interface
    bank = Bank(interface, history)
    genome = bank.whole(bare(bank.size, len(interface.outputs), Function.IDENTITY))
    begin, filters = int(training.argmax()), bank.inputs + np.arange(len(bank.filters))
    first = slice(begin, min(np.flatnonzero(counted.any(axis=0))[-1] + 1, begin + _GAIN_ROWS))
    start = series.start.clip(begin, first.stop) - begin
    values = stream(genome, interface, series.raw[first], start, filters)[:, training[first]]
    return bank.gains_for(np.sqrt(np.square(values, dtype=np.float64).mean(axis=1)).tolist())


def _grows_by_shares(series: Series, target: int, training: Flags) -> bool:
    """Whether its logarithm may be the better thing to smooth."""
    values, own = series.raw[training, target], series.interface.inputs[target]
    flat = own.center * own.scale > _FLAT
    return not (flat or (values < 0).any() or (values == 0).mean() > _MOST_ZEROS)
