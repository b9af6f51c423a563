"""A finished network on a file of series or sequences: its predictions, and its score."""

import logging
from typing import Any

import numpy as np
import polars as pl

from skerry.series.forecast import in_steps
from skerry.series.layout import Layout, key_columns, lay_out, with_gaps
from skerry.series.sequences import last_labels
from skerry.tables.applying import TableScore, mention_unknown, predict_rows, score_predictions
from skerry.tables.categories import to_array
from skerry.tables.encoding import as_arrays, input_columns, locate_columns
from skerry.tables.reading.table import Table
from skerry.tables.settings import ScoreOptions
from skerry.tables.weights import read_weights, weight_column
from skerry_common.columns.encoding import raw_inputs, require_values
from skerry_common.columns.rows import Column
from skerry_common.errors import UserError
from skerry_common.filters import settling_rows
from skerry_common.interface import Timeline
from skerry_common.network.network import Network
from skerry_worker.series.series import Series, describe_baselines

log = logging.getLogger("skerry")


def predict_series(network: Network, table: Table, probabilities: bool) -> dict[str, Column]:
    """For each row, the forecast made there or the class of its sequence; and last its keys."""
    timeline = network.interface.timeline or Timeline()
    lines, table = table.with_empty_rows().rows, with_gaps(table, timeline)
    rows = (table.rows.searchsorted(lines, "right") - 1).clip(0)  # An empty one repeats the last.
    layout, results = _predictions(network, table, probabilities)
    results = {name: column[layout.step[rows]] for name, column in results.items()}
    for name, ids in key_columns(table, timeline).items():
        typed = table.spelled.get(ids.name, ids)
        results[name] = to_array(typed)[rows]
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
    read = network.interface.input_columns()
    if lacking := [name for name in network.interface.targets() if read.get(name) != "number"]:
        raise UserError(
            f"The network forecasts {lacking[0]!r} without reading it, so there is nothing to "
            "score against. Use skerry predict."
        )
    layout, columns = _steps(network, with_gaps(table, network.interface.timeline or Timeline()))
    raw = np.column_stack([*raw_inputs(network.interface, as_arrays(columns))])
    series = Series(network.interface, raw, layout.start)
    rows = np.flatnonzero(~np.isnan(series.truth).all(axis=0))
    if not len(rows):
        raise UserError(
            f"{table.name} ends before any forecast comes true. Add rows, or use skerry predict."
        )
    forecasts = series.in_units(network.predictor.outputs(raw, layout.start))
    result: dict[str, Any] = {
        "score": series.rmse(forecasts, rows),
        "unit": "RMSE",
        "rows": len(rows),
    }
    if len(later := rows[rows - series.first[rows] >= settling_rows(network.genome)]):
        result["settled_score"] = series.rmse(forecasts, later)
    result |= series.baselines(rows)
    settled = result.get("settled_score")
    words = "" if settled is None else f", and {settled:.5g} once the memory has filled"
    return result, f"on {result['rows']:,} forecasts{words}. {describe_baselines(result)}"


def _steps(network: Network, table: Table) -> tuple[Layout, dict[str, pl.Series]]:
    columns = input_columns(table, network.interface)
    layout = lay_out(table, network.interface.timeline or Timeline())
    mention_unknown(network.interface, columns, table)
    for note in layout.notes:
        log.info("%s", note)
    return layout, {name: in_steps(column, layout) for name, column in columns.items()}


def _predictions(
    network: Network, table: Table, probabilities: bool
) -> tuple[Layout, dict[str, Column]]:
    layout, columns = _steps(network, table)
    rows, timeline = as_arrays(columns), network.interface.timeline
    read = [
        name for name in network.interface.targets() if name in rows and rows[name].dtype == float
    ]
    for name in read if network.interface.forecast else ():
        for steps in np.split(np.arange(len(layout.row)), layout.start[1:-1]):
            where = f"The series from row {table.rows[layout.row[steps[0]]]} of {table.name}"
            require_values(name, rows[name][steps], where)
    if timeline and timeline.id:
        rows[timeline.id] = np.repeat(np.arange(len(layout.start) - 1), np.diff(layout.start))
    return layout, predict_rows(network, rows, probabilities)
