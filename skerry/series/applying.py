"""A finished network on a file of series or sequences: its predictions, and its score."""

import logging
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from skerry.series.layout import SeriesLayout, in_steps, key_columns, lay_out, step_times, with_gaps
from skerry.series.sequences import last_labels
from skerry.tables.applying import mention_unknown, predict_rows
from skerry.tables.categories import to_array
from skerry.tables.encoding import as_arrays, input_columns, locate_columns
from skerry.tables.reading.table import Table
from skerry.tables.scoring import TableScore, score_predictions
from skerry.tables.settings import ScoreOptions
from skerry.tables.weights import read_weights, weight_column
from skerry_common.arrays import Doubles
from skerry_common.columns.encoding import raw_inputs, require_values
from skerry_common.columns.known import with_future
from skerry_common.columns.rows import Column
from skerry_common.columns.sequences import lacks_label_key
from skerry_common.errors import UserError
from skerry_common.filters import settling_rows
from skerry_common.genome.genomes import owners_of
from skerry_common.interface import Timeline
from skerry_common.network.network import Network
from skerry_worker.series.series import Series, describe_baselines
from skerry_worker.training.metrics import Metric, metric_of

log = logging.getLogger("skerry")
_BLOCK_STEPS = 300_000  # Whole sequences are classified about this many steps at a time.


def predict_series(network: Network, table: Table, probabilities: bool) -> dict[str, Column]:
    """For each row, the forecast made there or the class of its sequence; and last its keys."""
    timeline = network.interface.timeline or Timeline()
    lines, table = table.with_empty_rows().rows, with_gaps(table, timeline)
    rows = (table.rows.searchsorted(lines, "right") - 1).clip(0)  # An empty one repeats the last.
    layout, results = _predictions(network, table, probabilities)
    if known := [name for name in timeline.known if name in network.interface.input_columns()]:
        log.info(
            "In the last %s rows of a series the future of %r is not known, so its last value "
            "stands in. Add rows for those steps, with an empty target.",
            *(timeline.forecast, known[0]),
        )
    results = {name: column[layout.step[rows]] for name, column in results.items()}
    for name, ids in key_columns(table, timeline).items():
        typed = table.spelled.get(ids.name, ids)
        results.setdefault(name, to_array(typed)[rows])  # A target may be among them.
    return results


def score_sequences(network: Network, table: Table, options: ScoreOptions) -> TableScore:
    interface, weight = network.interface, weight_column(table, options.weight)
    layout, results = _predictions(network, table, bool(interface.classes()))
    found = locate_columns(table, interface)
    named = {name: found[name] for name in interface.targets() if name in found}
    names = [*dict.fromkeys([*(named or found).values(), *weight])]
    labels = last_labels(table, names, layout.row, layout.start)
    last = {name: column[layout.start[1:] - 1] for name, column in results.items()}
    weights = read_weights(labels, weight)
    return score_predictions(interface, labels, named, last, options.metric, weights)


@np.errstate(over="ignore")
def score_forecasts(
    network: Network, table: Table, options: ScoreOptions
) -> tuple[dict[str, Any], str]:
    """Of every forecast whose outcome is in the table; and words for what that rests on."""
    interface, read = network.interface, network.interface.input_columns()
    if lacking := [name for name, _ in interface.forecasts() if read.get(name) != "number"]:
        raise UserError(
            f"The network forecasts {lacking[0]!r} without reading it, so there is nothing to "
            "score against. Use skerry predict."
        )
    if options.weight is not None:
        raise UserError("A forecast does not take task.weight. Leave it out.")
    metric = metric_of(replace(interface, metric=options.metric or interface.metric)) or Metric.RMSE
    series = read_series(network, with_gaps(table, interface.timeline or Timeline()))[1]
    if not (counted := ~np.isnan(series.truth)).any():
        raise UserError(
            f"{table.name} ends before any forecast comes true. Add rows, or use skerry predict."
        )
    forecasts, count = forecasts_of(network, series), int(counted.any(axis=0).sum())
    result: dict[str, Any] = {
        "score": series.score(forecasts, counted, metric),
        "unit": metric.unit,
        "rows": count,
    }
    ages = np.arange(len(series.raw)) - series.first
    if (later := counted & (ages >= settling_rows(network.genome))).any():
        result["settled_score"] = series.score(forecasts, later, metric)
    result |= series.baselines(counted, metric)
    settled = result.get("settled_score")
    words = "" if settled is None else f", and {settled:.5g} once the memory has filled"
    return result, f"on the forecasts made at {count:,} rows{words}. {describe_baselines(result)}"


def read_series(network: Network, table: Table) -> tuple[SeriesLayout, Series]:
    """As a forecaster takes it."""
    interface, (layout, columns) = network.interface, _steps(network, table)
    rows = as_arrays(columns)
    for name in {name for name, _ in interface.forecasts()} & {*rows}:
        if rows[name].dtype == float:
            k = np.logical_or.reduceat(np.isfinite(rows[name]), layout.start[:-1]).argmin()
            first, end = layout.start[k : k + 2]
            where = f"The series from row {table.rows[layout.row[first]]} of {table.name}"
            require_values(name, rows[name][first:end], where)
    raw = np.column_stack([*raw_inputs(interface, rows)])
    raw = with_future(interface, raw, layout.start, step_times(layout))
    return layout, Series(interface, raw, layout.start)


def forecasts_of(network: Network, series: Series) -> Doubles:
    return series.in_units(network.predictor.outputs(series.raw, series.start))


def _steps(network: Network, table: Table) -> tuple[SeriesLayout, dict[str, pl.Series]]:
    columns = input_columns(table, network.interface)
    in_stretches = lacks_label_key(network.interface, table.frame.columns)
    layout = lay_out(table, network.interface.timeline or Timeline(), in_stretches)
    if in_stretches:
        log.info(
            "Without the labels, a sequence ends wherever the other --sequence columns change. "
            "That makes %s.",
            f"{len(layout.start) - 1:,}",
        )
    mention_unknown(network.interface, columns, table)
    for note in layout.notes:
        log.info("%s", note)
    return layout, {name: in_steps(column, layout) for name, column in columns.items()}


def _predictions(
    network: Network, table: Table, probabilities: bool
) -> tuple[SeriesLayout, dict[str, Column]]:
    if network.interface.forecast and not probabilities:
        layout, series = read_series(network, table)
        names = [each.name for each in network.interface.outputs]
        return layout, dict(zip(names, forecasts_of(network, series), strict=True))
    layout, columns = _steps(network, table)
    id_column, parts = (network.interface.timeline or Timeline()).id, []
    owners, frame = owners_of(layout.start), pl.DataFrame(columns)
    cuts = layout.start[layout.start.searchsorted(np.arange(0, len(frame), _BLOCK_STEPS))]
    for first, end in pairwise(np.unique([*cuts, len(frame)]).tolist()):
        rows = as_arrays(frame[first:end].to_dict())
        rows |= {id_column: owners[first:end]} if id_column else {}
        parts.append(predict_rows(network, rows, probabilities))
    return layout, {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
