"""From one table or several to the task of forecasting them."""

import logging
from collections.abc import Mapping
from hashlib import sha256
from os import PathLike

import numpy as np
import polars as pl
from msgspec.structs import replace

from skerry.series.layout import Layout, find_spacing, lay_out, step_times, with_gaps
from skerry.series.roles import assign_roles, group_of_each, input_neurons, read_source
from skerry.series.seasons import find_seasons
from skerry.series.settings import SeriesSettings
from skerry.tables.codes import find_codes
from skerry.tables.encoding import as_arrays
from skerry.tables.reading.cells import TEXT
from skerry.tables.reading.sources import source_name
from skerry.tables.reading.table import Table
from skerry.tables.settings import listed
from skerry.tables.splitting import split_groups
from skerry_common.arrays import Doubles, Indices
from skerry_common.columns.encoding import raw_inputs
from skerry_common.errors import UserError
from skerry_common.filters import Bank
from skerry_common.functions import Function
from skerry_common.genome.genomes import bare, offsets
from skerry_common.interface import Codes, Input, Interface, Output, Timeline
from skerry_common.network.stepping import stream
from skerry_common.training import History
from skerry_worker.series.forecasting import ForecastTask, forecasts_within
from skerry_worker.series.series import Series
from skerry_worker.training.examples import Split

log = logging.getLogger("skerry")
VALIDATION, TEST = 0.2, 0.1
MAX_STEPS = 200_000  # Of more than this, the latest are used.
_FEWEST_FORECASTS = 10, 3  # To train on, and to select with.
_GAIN_ROWS = 20_000
_BY_TIME = (
    "The first {:,} forecasts train, the next {:,} select networks and the last {:,} are kept "
    "for the score."
)
_BY_GROUP = "By whole groups, {:,} forecasts train, {:,} select networks and {:,} give the score."


def forecast_task(source: object, settings: SeriesSettings) -> ForecastTask:
    """`source` is a path or a table in memory, or a list of them."""
    if settings.kind == "classify":
        raise UserError("A forecast predicts numbers, not classes. Leave out task.kind.")
    sources = [*(source if _several(source) else [source]), *listed(settings.files)]  # type: ignore[misc]
    tables = [read_source(each, settings) for each in sources]
    roles = assign_roles(tables[0], settings)
    kinds = {n: "category" if c.dtype == TEXT else "number" for n, c in roles.inputs.items()}
    kinds |= dict.fromkeys(roles.targets, "number")
    codes = _codes(tables, [name for name in kinds if kinds[name] == "number"], roles.targets)
    tables = [with_gaps(table.without(codes), roles.timeline) for table in tables]
    spacing, dated = find_spacing(tables, roles.timeline)
    timeline = replace(roles.timeline, spacing=spacing)
    layouts = [lay_out(table, timeline) for table in tables]
    lengths = np.concatenate([np.diff(layout.start) for layout in layouts])
    used = np.ceil(lengths * min(1, MAX_STEPS / lengths.sum())).astype(np.int64)
    left = np.repeat(np.cumsum(lengths), lengths) - np.arange(lengths.sum())
    recent = left <= np.repeat(used, lengths)
    columns = {
        name: _stacked(tables, layouts, name, kinds[name]).filter(recent)
        for name in tables[0].frame.columns
        if name in kinds
    }
    if roles.groups:
        groups = [_groups(tables, layouts, name) for name in roles.groups]
        splits = np.repeat(
            split_groups(groups, used, *_shares(settings), settings.split_seed), used
        )
    else:
        splits = _split(left[recent], np.repeat(used, used), *_shares(settings))
    interface, constant = _interface(columns, roles.targets, splits, tables[0], timeline)
    interface = replace(interface, missing=settings.given_words, codes=codes)
    raw = np.column_stack([*raw_inputs(interface, as_arrays(columns))])
    series = Series(interface, raw, offsets(used))
    counts = _count_forecasts(series, splits, tables[0].name)
    series, history = _with_seasons(series, splits, settings.season, spacing * dated)
    notes = [
        f"{tables[0].name}{f' and {len(tables) - 1} more' * (len(tables) > 1)}: {len(raw):,} steps"
        f"{f' in {len(used):,} series' * (len(used) > 1)}. Forecasting "
        f"{', '.join(map(repr, roles.targets))} {timeline.forecast} ahead, from the past of "
        f"{len(columns)} column{'s' * (len(columns) > 1)}.",
        *roles.notes,
        *constant,
        *(note for layout in layouts for note in layout.notes),
        *["The times are not evenly spaced, so each row is one step."]
        * (bool(timeline.time) and not spacing),
        *[f"Only the latest {MAX_STEPS:,} steps or so are used."] * (not recent.all()),
        (_BY_GROUP if roles.groups else _BY_TIME).format(*counts),
    ]
    for note in notes:
        log.info("%s", note)
    dates = [times for layout in layouts if (times := step_times(layout)) is not None]
    # Stored runs are known by this very text.
    past: dict[str, float] = {f"season {k}": each for k, each in enumerate(history.seasons)}
    past |= {f"gain {k}": each for k, each in enumerate(history.gains)} | {"reach": history.reach}
    digest = sha256(repr((timeline.forecast, past, series.interface.outputs)).encode())
    for array in raw, series.start, splits:
        digest.update(array.tobytes())
    name = source_name(sources[0], "series")
    days = np.concatenate(dates)[recent] if len(dates) == len(layouts) else None
    return ForecastTask(
        name, digest.hexdigest(), series, splits, days, history, settings.size_penalty
    )


def in_steps(column: pl.Series, layout: Layout) -> pl.Series:
    """A value for each step, with a null where the table skips one."""
    return column.extend_constant(None, 1).gather(layout.row % (len(column) + 1))


def _several(source: object) -> bool:
    """Whether this is a list of tables, as opposed to a list of values or of rows."""
    if not isinstance(source, list | tuple) or not source:
        return False
    first = source[0]
    if isinstance(first, Mapping):
        return any(np.ndim(value) for value in first.values())
    if isinstance(first, str | PathLike) or hasattr(first, "columns"):
        return True
    return np.ndim(first) > 1 or (np.ndim(first) == 1 and len(first) > len(source))


def _stacked(tables: list[Table], layouts: list[Layout], name: str, kind: str) -> pl.Series:
    parts = []
    for table, layout in zip(tables, layouts, strict=True):
        if not (own := table.named(name)):
            raise UserError(f"{table.name} has no column {name!r}. Add it, or --ignore it.")
        column = table.typed(own, kind).alias(name)
        parts.append(
            in_steps(column.cast(pl.String).cast(TEXT) if kind == "category" else column, layout)
        )
    return pl.concat(parts, rechunk=True)


def _codes(tables: list[Table], names: list[str], targets: list[str]) -> Codes:
    """A code that shows in one file holds for all."""
    codes = []
    for table in tables:
        ours = {own: name for name in names if (own := table.named(name))}
        found = find_codes(table, ours, [own for own in ours if ours[own] in targets])
        codes += [(ours[own], code) for own, code in found]
    return tuple(dict.fromkeys(codes))


def _groups(tables: list[Table], layouts: list[Layout], name: str) -> pl.Series:
    parts = (
        group_of_each(t, name, at.row, at.start) for t, at in zip(tables, layouts, strict=True)
    )
    return pl.concat(part.cast(pl.String) for part in parts).cast(TEXT)


def _shares(settings: SeriesSettings) -> tuple[float, float]:
    test = TEST if settings.test is None else settings.test
    validation = VALIDATION if settings.validation is None else settings.validation
    if not validation:
        raise UserError("A forecast needs later rows to select networks. Raise task.validation.")
    return test, validation


def _split(left: Indices, lengths: Indices, test: float, validation: float) -> Indices:
    """By how many steps each step has left in its series, itself included."""
    return np.select(
        [left <= np.round(test * lengths), left <= np.round((test + validation) * lengths)],
        [Split.TEST, Split.VALIDATION],
        Split.TRAIN,
    )


def _interface(
    columns: dict[str, pl.Series],
    targets: list[str],
    splits: Indices,
    table: Table,
    timeline: Timeline,
) -> tuple[Interface, list[str]]:
    """A target's input and output share a scale, so a weight of 1 between them repeats it."""
    training, outputs = splits == Split.TRAIN, {}
    for name in targets:
        known = columns[name].filter(training).drop_nulls().to_numpy()
        if not len(known) or abs(known).max() > 1e150:
            raise UserError(f"The target {name!r} has no usable early values. Check --target.")
        center = float(known.mean())
        outputs[name] = Output(name, center, float(known.std()) or abs(center) or 1.0)
    neurons, notes = input_neurons(columns, training)
    inputs = [
        Input(each.name, own.center, 1 / own.scale) if (own := outputs.get(each.name)) else each
        for each in neurons
    ]
    ends = tuple(inputs), tuple(outputs.values())
    return Interface(*ends, columns=tuple(table.frame.columns), timeline=timeline), notes


def _count_forecasts(series: Series, splits: Indices, name: str) -> list[int]:
    counts = [len(forecasts_within(series, splits, split)) for split in Split]
    if any(count < least for count, least in zip(counts, _FEWEST_FORECASTS, strict=False)):
        raise UserError(
            f"{name} is too short to forecast {series.interface.forecast} ahead: {counts[0]} "
            f"forecasts would train and {counts[1]} select networks. Add rows, or lower --forecast."
        )
    return counts


def _with_seasons(
    series: Series, splits: Indices, season: int | None, days_a_step: float
) -> tuple[Series, History]:
    """The series with the season that repeats best, and what the search is told of it."""
    interface, training = series.interface, splits == Split.TRAIN
    rows = forecasts_within(series, splits, Split.TRAIN)
    held: Doubles = series.repeated()[0]
    spans = zip(series.start, series.start[1:], strict=False)
    pieces = [held[first:end][training[first:end]] for first, end in spans if training[first]]
    seasons = find_seasons(pieces, days_a_step) if season is None else [season] * (season > 1)
    later = rows[rows - series.first[rows] >= max(seasons, default=0)]
    errors = {
        each: series.rmse(series.repeated(each), later if len(later) else rows) for each in seasons
    }
    timeline = replace(
        interface.timeline or Timeline(), season=min(errors, key=errors.__getitem__, default=0)
    )
    bank = Bank(interface, History(tuple(seasons)))
    genome = bank.whole(bare(bank.size, len(interface.outputs), Function.IDENTITY))
    begin = int(training.argmax())
    first = slice(begin, min(rows[-1] + 1, begin + _GAIN_ROWS))
    start, filters = series.start.clip(begin, first.stop) - begin, np.arange(bank.inputs, bank.size)
    values = stream(genome, interface, series.raw[first], start, filters)[:, training[first]]
    gains = bank.gains_for(np.sqrt(np.square(values, dtype=np.float64).mean(axis=1)).tolist())
    reach = max(max(map(len, pieces)) // 3, 2, *(each + 3 for each in seasons))
    series = Series(replace(interface, timeline=timeline), series.raw, series.start)
    return series, History(tuple(seasons), gains, reach)
