"""A finished network on a table: its predictions as CSV, and its score."""

import logging
import math
from typing import BinaryIO

import numpy as np
import polars as pl
from msgspec import Struct

from skerry.tables.categories import coded
from skerry.tables.columns import some_names
from skerry.tables.encoding import as_arrays, input_columns, locate_columns, read_as_trained
from skerry.tables.reading.options import ReadOptions
from skerry.tables.reading.sources import read_table
from skerry.tables.reading.table import Table
from skerry.tables.targets import Target, known_target, label_places
from skerry_common.columns.encoding import UNKNOWN_CODE, category_codes
from skerry_common.columns.rows import Column, columns_of
from skerry_common.columns.spelling import distinct_names
from skerry_common.errors import UserError
from skerry_common.interface import Interface
from skerry_common.network.network import Network

log = logging.getLogger("skerry")
_BLOCK_ROWS = 100_000  # Predicted or written at a time, so that no whole table is copied.


class TableScore(Struct):
    score: float
    unit: str
    baseline: float  # Of always guessing this table's commonest class or its mean.
    rows: int
    targets: dict[str, float]  # Each one's own accuracy or RMSE.


def read_for(network: Network, source: object, options: ReadOptions) -> Table:
    interface = network.interface
    table = read_as_trained(interface, source, options)
    for note in table.notes:
        log.info("%s", note)
    if table.empty_rows and not interface.timeline:
        log.info(
            "Rows with no values: %s, from row %s. skerry predict can only guess there.",
            *(len(table.empty_rows), table.empty_rows[0]),
        )
    return table


def predict_table(network: Network, table: Table, probabilities: bool = False) -> dict[str, Column]:
    """A column for each target, and then on request one for each class."""
    columns = input_columns(table, network.interface)
    mention_unknown(network.interface, columns, table)
    parts = [
        predict_rows(network, as_arrays(block.to_dict()), probabilities)
        for block in pl.DataFrame(columns).iter_slices(_BLOCK_ROWS)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def predict_rows(
    network: Network, rows: dict[str, Column], probabilities: bool
) -> dict[str, Column]:
    results = network.predictor.predict(rows)
    if probabilities:
        for name, shares in network.predictor.probabilities(rows).items():
            for label, column in zip(network.interface.labels(name), shares.T, strict=True):
                results[f"p({name}={label})"] = column
    return results


def write_csv(columns: dict[str, Column], file: BinaryIO) -> None:
    """UTF-8, numbers in full precision, and no text that a spreadsheet would run."""
    names = _as_plain_text(pl.Series(distinct_names(list(columns))))
    series = [pl.Series(name, values) for name, values in zip(names, columns.values(), strict=True)]
    series = [s.cast(pl.String).str.to_titlecase() if s.dtype == pl.Boolean else s for s in series]
    frame = pl.DataFrame([_as_plain_text(s) if s.dtype == pl.String else s for s in series])
    for first in range(0, len(frame), _BLOCK_ROWS):
        file.write(frame.slice(first, _BLOCK_ROWS).write_csv(include_header=not first).encode())


def score_table(network: Network, table: Table) -> TableScore:
    """Accuracy over all class targets, or else RMSE, as a run scores its test rows."""
    found = locate_columns(table, network.interface)
    return score_predictions(network.interface, table, found, predict_table(network, table))


def score_pair(network: Network, inputs: object, targets: object) -> TableScore:
    """Likewise on rows or sequences, with their targets in the network's order."""
    predictions, names = network.predictor.predict(inputs), [*network.interface.targets()]
    truth = dict(zip(names, columns_of(targets)[1], strict=False))
    table = read_table(truth, labels=names)
    if len(table.frame) != (count := len(predictions[names[0]])):
        raise UserError(f"There are {count:,} inputs but {len(table.frame):,} targets. Pair them.")
    found = dict(zip(names, table.frame.columns, strict=False))
    return score_predictions(network.interface, table, found, predictions)


@np.errstate(over="ignore")  # An absurd value gives an infinite error.
def score_predictions(
    interface: Interface, table: Table, found: dict[str, str], predictions: dict[str, Column]
) -> TableScore:
    """`found` has the table's name for each target."""
    targets = []
    for name in interface.targets():
        target = (
            known_target(table, found[name], name, interface.labels(name))
            if name in found
            else None
        )
        if target is None or np.isnan(target.values).all():
            raise UserError(
                f"{table.name} has no values for the target {name!r}, so there is nothing to "
                "score against. Add that column, or use skerry predict."
            )
        targets.append(target)
    marks = {target.name: _marks(target, predictions[target.name]) for target in targets}
    classifies = any(target.labels for target in targets)
    pooled = np.hstack([marks[t.name] for t in targets if bool(t.labels) == classifies])
    return TableScore(
        _summed_up(pooled[0], classifies),
        "accuracy" if classifies else "RMSE",
        _summed_up(pooled[1], classifies),
        max(mark.shape[1] for mark in marks.values()),
        {t.name: _summed_up(marks[t.name][0], bool(t.labels)) for t in targets},
    )


def _marks(target: Target, predictions: Column) -> Column:
    """Hits or squared errors in the labelled rows: the network's, and below them the baseline's."""
    labelled = ~np.isnan(target.values)
    truth = target.values[labelled]
    if not target.labels:
        return np.square([predictions[labelled] - truth, truth.mean() - truth])
    if unknown := np.count_nonzero(truth < 0):
        log.info("Rows of a class that the network does not know count as wrong: %s.", unknown)
    commonest = np.bincount(truth[truth >= 0].astype(int), minlength=1).argmax()
    return np.array(
        [label_places(predictions[labelled], target.labels) == truth, truth == commonest]
    )


def _summed_up(marks: Column, classifies: bool) -> float:
    return float(marks.mean()) if classifies else math.sqrt(marks.mean())


def mention_unknown(interface: Interface, columns: dict[str, pl.Series], table: Table) -> None:
    empty = [name for name, column in columns.items() if not column.count()]
    if empty and not interface.forecast:
        log.info("No row has a value in %s. The network goes by the rest.", some_names(empty))
    for name, categories in interface.categories().items():
        texts, places = coded(columns[name])
        if (unknown := (category_codes(texts, categories) == UNKNOWN_CODE)[places]).any():
            at = int(unknown.argmax())
            log.info(
                "Column %r has categories that the network does not know, such as %r in row %s. "
                "It goes by the other columns there.",
                *(name, str(columns[name][at])[:60], table.rows[at]),
            )


def _as_plain_text(cells: pl.Series) -> pl.Series:
    formula = (
        cells.str.contains(r"(?s)^[-=+@\t\r].") & cells.cast(pl.Float64, strict=False).is_null()
    )
    return cells.zip_with(~formula, "'" + cells)
