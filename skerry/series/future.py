"""`skerry forecast`: the steps after the end of each series, with their times and intervals."""

import logging
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from skerry.configuring import configure, task_settings
from skerry.loading import load
from skerry.series.applying import forecasts_of, read_series
from skerry.series.layout import SeriesLayout, in_steps, key_columns, step_times, with_gaps
from skerry.series.roles import with_index
from skerry.tables.applying import read_with
from skerry.tables.categories import to_array
from skerry.tables.encoding import input_columns
from skerry.tables.reading.options import ReadOptions
from skerry.tables.reading.table import Table
from skerry.tables.times import Times, as_written
from skerry_common.arrays import Doubles, Indices
from skerry_common.columns.calendar import later_times
from skerry_common.columns.rows import Column
from skerry_common.errors import UserError
from skerry_common.interface import Timeline
from skerry_common.network.network import Network
from skerry_worker.series.intervals import half_widths, with_spreads
from skerry_worker.series.series import Series

log = logging.getLogger("skerry")


def forecast(
    network: Network | str | PathLike[str],
    data: object,
    *,
    level: float = 80,
    set: Mapping[str, Any] | None = None,
) -> pl.DataFrame:
    """What `skerry forecast` prints: a row for each series and future step, with an interval."""
    loaded = network if isinstance(network, Network) else load(network)
    return pl.DataFrame(future_of(loaded, data, level, task_settings(set or {})))


def future_of(
    network: Network, data: object, level: float, settings: dict[str, Any]
) -> dict[str, Column]:
    """A series ends at its last target. Rows after that may give times and known columns."""
    share = level if level < 1 else level / 100
    if not 0.01 <= share <= 0.9999:
        raise UserError(f"--level cannot be {level:g}. Give a percentage, such as 80 or 95.")
    _require_forecaster(network)
    network, table = read_with(network, with_index(data), configure(ReadOptions, settings, "task."))
    interface, timeline = network.interface, network.interface.timeline or Timeline()
    layout, series = read_series(network, table := with_gaps(table, timeline))
    filled = ~np.isnan(series.raw[:, series.targets]).all(axis=1)
    origins = np.maximum.reduceat(filled * np.arange(len(series.raw)), series.start[:-1])
    _require_known(network, table, layout, origins)
    forecasts, steps = forecasts_of(network, series), np.array(timeline.steps)
    halves = half_widths(series, _with_spreads(series, forecasts, table), share, origins)
    if np.isnan(halves).any():
        log.info("A series with only one value gets no interval.")
    columns: dict[str, Column] = {}
    for name, ids in key_columns(table, timeline).items():
        typed = to_array(table.spelled.get(ids.name, ids))
        columns[name] = typed[layout.row[origins]].repeat(len(steps))
    columns |= _times(table, layout, timeline, origins)
    for first in range(0, len(forecasts), len(steps)):
        name, own = interface.forecasts()[first][0], slice(first, first + len(steps))
        middle, half = forecasts[own, origins].T, halves[own].T
        # A series that has never been negative is not expected to be.
        least = np.fmin.reduceat(series.raw[:, series.sources[first, 0]], series.start[:-1])
        floor = np.where(least[:, None] < 0, -np.inf, np.minimum(middle, 0))
        ends = middle, np.maximum(middle - half, floor), middle + half
        columns |= dict(
            zip((name, f"{name} low", f"{name} high"), map(np.ravel, ends), strict=True)
        )
    return columns


def _require_forecaster(network: Network) -> None:
    interface, read = network.interface, network.interface.input_columns()
    timeline = interface.timeline or Timeline()
    whole = not len(interface.outputs) % len(timeline.steps)
    if not (
        interface.forecast
        and whole
        and all(read.get(n) == "number" for n, _ in interface.forecasts())
    ):
        raise UserError(
            "This network does not forecast a series that it reads. Evolve one with --forecast, "
            "or use skerry predict."
        )


def _require_known(network: Network, table: Table, layout: SeriesLayout, origins: Indices) -> None:
    timeline = network.interface.timeline or Timeline()
    columns, wanted = input_columns(table, network.interface), origins[:, None] + timeline.steps
    for name in (name for name in timeline.known if name in network.lean.interface.input_columns()):
        present = in_steps(columns[name], layout).is_not_null().to_numpy()
        lacking = (wanted >= layout.start[1:, None]) | ~present[wanted.clip(max=len(present) - 1)]
        if lacking.any():
            series, step = np.argwhere(lacking)[0]
            raise UserError(
                f"{table.name} lacks the future of the known column {name!r}: it has no value at "
                f"step {timeline.steps[step]} after row {table.rows[layout.row[origins[series]]]}, "
                f"where a series ends. Add {timeline.forecast} more rows to each series, with "
                f"{name!r} filled in and the target empty."
            )


def _with_spreads(series: Series, forecasts: Doubles, table: Table) -> Timeline:
    """Only a run's final network has them."""
    timeline = series.timeline
    if len(timeline.spreads) == len(forecasts):
        return timeline
    log.info("The network holds no intervals, so they come from its errors on %s.", table.name)
    return with_spreads(series, forecasts, ~np.isnan(series.truth)).timeline or timeline


def _times(
    table: Table, layout: SeriesLayout, timeline: Timeline, origins: Indices
) -> dict[str, Column]:
    times, steps = step_times(layout, only_dates=False), np.array(timeline.steps)
    if times is None or not layout.times:
        return {"steps ahead": np.tile(steps, len(origins))}
    future = []
    for first, origin, end in zip(layout.start, origins, layout.start[1:], strict=False):
        more = later_times(
            times[first:end], timeline.spacing, layout.times.dated, timeline.forecast
        )
        future.append(np.append(times[origin:end], more)[steps])
    names = [table.named(name) or name for name in timeline.time]
    written = as_written(table, names, Times(np.concatenate(future), layout.times.dated))
    return dict(zip(timeline.time, written.values(), strict=True))
