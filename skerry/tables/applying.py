"""A finished network on a table: its predictions as CSV, and its score."""

import logging
from typing import BinaryIO

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from skerry.tables.categories import coded
from skerry.tables.encoding import as_arrays, input_columns, locate_columns, read_as_trained
from skerry.tables.reading.options import ReadOptions
from skerry.tables.reading.sources import read_table
from skerry.tables.reading.table import Table
from skerry.tables.settings import ScoreOptions
from skerry.tables.targets import Target, known_target, label_places
from skerry.tables.weights import read_weights, weight_column
from skerry.wording import some_names
from skerry_common.arrays import Doubles
from skerry_common.columns.encoding import UNKNOWN_CODE, category_codes
from skerry_common.columns.rows import Column, columns_of
from skerry_common.columns.spelling import distinct_names
from skerry_common.errors import UserError
from skerry_common.interface import Interface
from skerry_common.network.network import Network
from skerry_worker.training.closing import all_metrics, guessing, on_rare_classes
from skerry_worker.training.metrics import Answers, Metric, metric_of, usual_metric

log = logging.getLogger("skerry")
_USUAL = ScoreOptions()
_BLOCK_ROWS = 100_000  # Predicted or written at a time, so that no whole table is copied.


class TableScore(Struct):
    score: float
    unit: str
    baseline: float  # Of always guessing this table's commonest class or its mean.
    rows: int
    targets: dict[str, float]  # Each one's own.
    minimize: bool
    metrics: dict[str, float]  # All that suit the targets.
    remarks: list[str]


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


def read_with(network: Network, source: object, options: ReadOptions) -> tuple[Network, Table]:
    """The table, and the network in a form that fits it: unused columns need not be there."""
    if type(network) is Network and network.lean is not network:
        try:
            table = read_for(network, source, options)
            input_columns(table, network.interface)
            return network, table
        except UserError:
            network = network.lean
    return network, read_for(network, source, options)


def predict_table(network: Network, table: Table, probabilities: bool = False) -> dict[str, Column]:
    """A column for each target, and then on request one for each class."""
    columns = input_columns(table, network.interface)
    mention_unknown(network.interface, columns, table)
    parts = [
        predict_rows(network, as_arrays(block.to_dict()), probabilities)
        for block in pl.DataFrame(columns).iter_slices(_BLOCK_ROWS)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def predict_rows(network: Network, rows: object, probabilities: bool) -> dict[str, Column]:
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


def score_table(network: Network, table: Table, options: ScoreOptions = _USUAL) -> TableScore:
    """As a run scores its test rows."""
    found, interface = locate_columns(table, network.interface), network.interface
    predictions = predict_table(network, table, probabilities=bool(interface.classes()))
    weights = read_weights(table, weight_column(table, options.weight))
    return score_predictions(interface, table, found, predictions, options.metric, weights)


def score_pair(
    network: Network, inputs: object, targets: object, options: ScoreOptions
) -> TableScore:
    """Likewise on rows or sequences, with their targets in the network's order."""
    interface, names = network.interface, [*network.interface.targets()]
    if options.weight is not None:
        raise UserError(
            "task.weight names a column. Give one table with inputs, targets and weights."
        )
    predictions = predict_rows(network, inputs, probabilities=bool(interface.classes()))
    truth = dict(zip(names, columns_of(targets)[1], strict=False))
    table = read_table(truth, labels=names)
    if len(table.frame) != (count := len(predictions[names[0]])):
        raise UserError(f"There are {count:,} inputs but {len(table.frame):,} targets. Pair them.")
    found = dict(zip(names, table.frame.columns, strict=False))
    return score_predictions(interface, table, found, predictions, options.metric, None)


@np.errstate(over="ignore")  # An absurd value gives an infinite error.
def score_predictions(
    interface: Interface,
    table: Table,
    found: dict[str, str],
    predictions: dict[str, Column],
    metric_name: str | None,
    weights: Doubles | None,
) -> TableScore:
    """`found` has the table's name for each target."""
    answers = {}
    for name in interface.targets():
        labels = interface.labels(name)
        target = known_target(table, found[name], name, labels) if name in found else None
        if target is None or np.isnan(target.values).all():
            raise UserError(
                f"{table.name} has no values for the target {name!r}, so there is nothing to "
                "score against. Add that column, or use skerry predict."
            )
        answers[name] = _answers(target, predictions, weights)
    given = metric_of(replace(interface, metric=metric_name or interface.metric))
    metric, every = given or usual_metric(bool(interface.classes())), [*answers.values()]
    own, remarks = {}, list[str]()
    for name, each in answers.items():
        classifies = each.shares is not None
        own[name] = (metric if metric.classes == classifies else usual_metric(classifies)).of(
            [each]
        )
        remarks += on_rare_classes(each, interface.labels(name), "rows")
    return TableScore(
        metric.of(every),
        metric.unit,
        metric.of([each.of_guessing(each.usual) for each in every]),
        max(len(each.truth) for each in every),
        own,
        metric.minimize,
        all_metrics(every),
        remarks,
    )


def describe_score(marks: TableScore, row_name: str) -> str:
    """Words for what a score rests on, without the last full stop."""
    guess = guessing(next(each for each in Metric if each.unit == marks.unit))
    first = f"on {marks.rows:,} {row_name}. {guess} scores {marks.baseline:.5g}."
    return "\n".join([first, *marks.remarks]).removesuffix(".")


def _answers(target: Target, predictions: dict[str, Column], weights: Doubles | None) -> Answers:
    rows, guesses = ~np.isnan(target.values), predictions[target.name]
    truth, counted = target.values[rows], np.ones(rows.sum()) if weights is None else weights[rows]
    if not target.labels:
        return Answers(truth, counted, guesses[rows])
    if unknown := np.count_nonzero(truth < 0):
        log.info("Rows of a class that the network does not know count as wrong: %s.", unknown)
    shares = [predictions[f"p({target.name}={label})"][rows] for label in target.labels]
    return Answers(truth, counted, label_places(guesses[rows], target.labels), np.array(shares).T)


def mention_unknown(interface: Interface, columns: dict[str, pl.Series], table: Table) -> None:
    empty = [name for name, column in columns.items() if not column.count()]
    if empty and not interface.forecast:
        log.info("No row has a value in %s. The network goes by the rest.", some_names(empty))
    for name, categories in interface.categories().items():
        if name not in columns:
            continue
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
