"""From one table or several to the task of forecasting them."""

import logging
from collections.abc import Mapping
from hashlib import sha256
from os import PathLike

import numpy as np
import polars as pl
from msgspec.structs import replace

from skerry.series.history import with_history
from skerry.series.known import notes_on_future, with_calendar
from skerry.series.roles import assign_roles, input_neurons, read_source
from skerry.series.settings import SeriesSettings
from skerry.series.stacking import Stack, stacked, steps_left
from skerry.tables.encoding import as_arrays
from skerry.tables.reading.sources import source_name
from skerry.tables.reading.table import Table
from skerry.tables.settings import listed
from skerry.tables.splitting import split_groups
from skerry_common.arrays import Doubles, Indices
from skerry_common.columns.encoding import raw_inputs
from skerry_common.columns.known import with_future
from skerry_common.errors import UserError
from skerry_common.genome.genomes import MAX_ENDS
from skerry_common.interface import Input, Interface, Output, Timeline
from skerry_common.training import History
from skerry_worker.series.forecasting import ForecastTask
from skerry_worker.series.series import Series
from skerry_worker.training.examples import Split
from skerry_worker.training.metrics import metric_named

log = logging.getLogger("skerry")
VALIDATION, TEST = 0.2, 0.1
_FEWEST_FORECASTS = 10, 3  # To train on, and to select with.
_UNLIKE = 3.0
_BY_TIME = (
    "The first {:,} forecasts train, the next {:,} select networks and the last {:,} are kept "
    "for the score."
)
_BY_GROUP = "By whole groups, {:,} forecasts train, {:,} select networks and {:,} give the score."


def forecast_task(source: object, settings: SeriesSettings) -> ForecastTask:
    """`source` is a path or a table in memory, or a list of them."""
    if settings.kind == "classify":
        raise UserError("A forecast predicts numbers, not classes. Leave out task.kind.")
    if settings.weight is not None:
        raise UserError("A forecast does not take task.weight. Leave it out.")
    sources = [*(source if _several(source) else [source]), *listed(settings.files)]  # type: ignore[misc]
    tables = [read_source(each, settings) for each in sources]
    roles = assign_roles(tables[0], settings)
    stack = stacked(tables, roles, settings.split_seed)
    columns, start, days, timeline = stack.columns, stack.start, stack.days, stack.timeline
    splits = _split(stack, roles.targets[0], settings)
    unlike = _are_unlike(columns[roles.targets[0]].to_numpy(), start, splits, settings.scale)
    interface, constant = _interface(columns, roles.targets, splits, tables[0], timeline, unlike)
    interface = with_calendar(interface, days, start)
    metric = "" if settings.metric is None else metric_named(settings.metric, [False]).key
    interface = replace(interface, missing=settings.given_words, codes=stack.codes, metric=metric)
    raw = np.column_stack([*raw_inputs(interface, as_arrays(columns))])
    series = Series(interface, with_future(interface, raw, start, days), start)
    counts = _count_forecasts(series, splits, tables[0].name)
    series, history = with_history(series, splits, settings, stack.days_a_step, unlike)
    ahead = f"{timeline.first} to " * bool(timeline.first) + str(timeline.forecast)
    notes = [
        f"{tables[0].name}{f' and {len(tables) - 1} more' * (len(tables) > 1)}: {len(raw):,} steps"
        f"{f' in {len(start) - 1:,} series' * (len(start) > 2)}. Forecasting "
        f"{', '.join(map(repr, roles.targets))} {ahead} ahead, from the past of "
        f"{len(columns)} column{'s' * (len(columns) > 1)}.",
        *roles.notes,
        *constant,
        *notes_on_future(interface),
        *stack.notes,
        *["The series differ in scale, so each counts by its own."] * unlike,
        (_BY_GROUP if roles.groups else _BY_TIME).format(*counts),
    ]
    for note in notes:
        log.info("%s", note)
    name, identity = source_name(sources[0], "series"), _identity(series, splits, history)
    return ForecastTask(name, identity, series, splits, days, history, settings.size_penalty)


def _identity(series: Series, splits: Indices, history: History) -> str:
    """Stored runs are known by this very text."""
    interface = series.interface
    past: dict[str, float] = {f"season {k}": each for k, each in enumerate(history.seasons)}
    past |= {f"gain {k}": each for k, each in enumerate(history.gains)} | {"reach": history.reach}
    digest = sha256(f"{(interface.forecast, past, interface.outputs)!r}{interface.metric}".encode())
    for array in series.raw, series.start, splits:
        digest.update(array.tobytes())
    return digest.hexdigest()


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


def _split(stack: Stack, target: str, settings: SeriesSettings) -> Indices:
    """Each step's `Split`: by its group, or else by its place in its series."""
    test = TEST if settings.test is None else settings.test
    validation = VALIDATION if settings.validation is None else settings.validation
    if not validation:
        raise UserError("A forecast needs later rows to select networks. Raise task.validation.")
    sizes, left = np.diff(stack.start), steps_left(stack.start)
    if stack.groups:
        return split_groups(stack.groups, sizes, test, validation, settings.split_seed).repeat(
            sizes
        )
    # Rows at the end that only tell what is known of the future take no share.
    filled = stack.columns[target].is_not_null().to_numpy() | (not stack.timeline.known)
    future = np.minimum.reduceat(np.where(filled, left, left.max()), stack.start[:-1]) - 1
    left, lengths = left - future.repeat(sizes), (sizes - future).repeat(sizes)
    return np.select(
        [left <= np.round(test * lengths), left <= np.round((test + validation) * lengths)],
        [Split.TEST, Split.VALIDATION],
        Split.TRAIN,
    )


def _are_unlike(values: Doubles, start: Indices, splits: Indices, given: str | None) -> bool:
    """Whether the series differ so much in scale that the large ones would be all that counts."""
    if given or len(start) < 3:
        return given == "own"
    pieces = np.split(np.where(splits == Split.TRAIN, values, np.nan), start[1:-1])
    changes = [np.abs(np.diff(each[~np.isnan(each)])) for each in pieces]
    sizes = [each.mean() for each in changes if each.any()]
    return len(sizes) > 1 and bool(np.quantile(sizes, 0.95) > _UNLIKE * np.quantile(sizes, 0.05))


def _interface(
    columns: dict[str, pl.Series],
    targets: list[str],
    splits: Indices,
    table: Table,
    timeline: Timeline,
    unlike: bool,
) -> tuple[Interface, list[str]]:
    """A target's input and outputs share a scale, so a weight of 1 between them repeats it."""
    training, scaling = splits == Split.TRAIN, {}
    for name in targets:
        known = columns[name].filter(training).drop_nulls().to_numpy()
        if not len(known) or abs(known).max() > 1e150:
            raise UserError(f"The target {name!r} has no usable early values. Check --target.")
        center = float(known.mean())
        scaling[name] = center, float(known.std()) or abs(center) or 1.0
        if unlike:  # Any center would cost a small series its digits.
            scaling[name] = 0.0, float(max(np.median(abs(known)), abs(known).max() / 1e6)) or 1.0
    neurons, notes = input_neurons(columns, training)
    inputs = [
        Input(each.name, own[0], 1 / own[1]) if (own := scaling.get(each.name)) else each
        for each in neurons
    ]
    suffixes = [f"+{step}" * bool(timeline.first) for step in timeline.steps]
    outputs = [Output(name + each, *scaling[name]) for name in targets for each in suffixes]
    if len(outputs) > MAX_ENDS:
        raise UserError(f"That range needs {len(outputs):,} outputs. Lower --forecast.")
    ends = tuple(inputs), tuple(outputs)
    return Interface(*ends, columns=tuple(table.frame.columns), timeline=timeline), notes


def _count_forecasts(series: Series, splits: Indices, name: str) -> list[int]:
    counted = [series.forecasts_of(splits == split) for split in Split]
    counts, ahead = [int(each.sum()) for each in counted], series.interface.forecast
    few = any(count < least for count, least in zip(counts, _FEWEST_FORECASTS, strict=False))
    if few or not counted[Split.VALIDATION].any(axis=1).all():
        raise UserError(
            f"{name} is too short to forecast {ahead} ahead: its longest series has "
            f"{np.diff(series.start).max():,} steps, and {counted[0][-1].sum():,} such forecasts "
            f"would train and {counted[1][-1].sum():,} select networks. Add rows, or lower "
            "--forecast."
        )
    return counts
