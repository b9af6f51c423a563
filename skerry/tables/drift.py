"""Whether later rows of a table differ from earlier ones, so that only they can test a network."""

import math
from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from skerry.tables.encoding import as_arrays
from skerry.tables.inputs import learn_inputs, learn_scaling
from skerry.tables.reading.table import Table
from skerry.tables.settings import TableSettings, listed
from skerry.tables.targets import Target
from skerry.tables.time_columns import date_columns
from skerry.tables.times import Times, read_any_times
from skerry_common.arrays import Doubles
from skerry_common.columns.encoding import raw_inputs, scale_column
from skerry_common.errors import UserError
from skerry_common.interface import Input, Interface
from skerry_common.kernels.algebra import inner, solve

_FALSE_ALARMS = 0.001
_MOST_ROWS, _MOST_COLUMNS, _MOST_NEURONS, _MOST_CLASSES = 5_000, 40, 100, 3


def time_of_rows(
    table: Table,
    settings: TableSettings,
    inputs: Mapping[str, pl.Series],
    target: Target,
    targets: Collection[str],
) -> tuple[Times | None, list[str]]:
    """The times to split by, if any, and a note."""
    if settings.time is not None:
        names = table.find_all([*filter("none".__ne__, listed(settings.time))], "task.time")
        if not names:
            return None, []
        if clash := {*names} & {*targets}:
            raise UserError(f"{clash.pop()!r} orders the rows, so it cannot be the target as well.")
        times = read_any_times(table, names)
        if len(np.unique(times.values[~np.isnan(times.values)])) < 3:
            raise UserError(
                f"{names[0]!r} has fewer than three different times, so no later rows can be held "
                "out. Name another column in task.time, or set it to none."
            )
        return times, [f"The latest rows by {names[0]!r} are held out."]
    if settings.group is not None or not (dates := date_columns(table, targets)):
        return None, []
    others = {name: inputs[name] for name in inputs if all(name not in each for each in dates)}
    sample = np.flatnonzero(~np.isnan(target.values))
    sample = sample[:: -(-len(sample) // _MOST_ROWS)]
    scores = _scores({n: c.gather(sample) for n, c in others.items()}, target, sample)
    found = {names[0]: read_any_times(table, names) for names in dates}
    drifts = {name: _drift(times.values[sample], scores) for name, times in found.items()}
    if drifts[name := max(drifts, key=drifts.__getitem__)] < 1:
        return None, [f"Later rows by {name!r} look like earlier ones, so the split is by lot."]
    return found[name], [
        f"Later rows by {name!r} differ from earlier ones, so the latest are held out. "
        "If the network is not for later rows, add --set task.time=none."
    ]


def _scores(columns: dict[str, pl.Series], target: Target, sample: np.ndarray) -> Doubles:
    """A column each for what would move with time: the target, what a linear model misses of it,
    and that times each input."""
    values, columns = target.values[sample], dict([*columns.items()][:_MOST_COLUMNS])
    if target.labels:
        common = np.argsort(-np.bincount(values.astype(np.int64)), kind="stable")
        y = (values[:, None] == common[: min(_MOST_CLASSES, len(common) - 1)]).astype(np.float64)
    else:
        y = scale_column(Input("", *learn_scaling(values)), values)[:, None].astype(np.float64)
    neurons = learn_inputs(columns, np.ones(len(values), np.bool_)).values()
    inputs = tuple(each for column in neurons for each in column)[:_MOST_NEURONS]
    raw = raw_inputs(Interface(inputs, ()), as_arrays(columns))
    x = np.column_stack([np.ones(len(y)), *map(scale_column, inputs, raw, strict=True)])
    misses = y - inner(x.T, solve(inner(x, x), 1.0, inner(y, x))[0].T)
    return np.hstack([y, *(x * each[:, None] for each in misses.T)], dtype=np.float64)


def _drift(times: Doubles, scores: Doubles) -> float:
    """The CUSUM test for structural change: the widest swing over what chance explains."""
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    if len(steps := np.flatnonzero(np.diff(times[order]))) < 2 or not scores.size:
        return 0.0
    scores = scores[order] - scores[order].mean(axis=0)
    swings = np.abs(scores.cumsum(axis=0)[steps]).max(axis=0)
    widest = (swings / np.sqrt(np.square(scores).sum(axis=0) + 1e-6 * len(order))).max()
    return float(widest / np.float32(math.sqrt(math.log(2 * len(swings) / _FALSE_ALARMS) / 2)))
