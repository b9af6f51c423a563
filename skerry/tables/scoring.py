"""A finished network's score on labelled rows."""

import logging

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from skerry.tables.applying import predict_rows, predict_table
from skerry.tables.encoding import locate_columns
from skerry.tables.reading.sources import read_table
from skerry.tables.reading.table import Table
from skerry.tables.settings import ScoreOptions
from skerry.tables.targets import Target, known_target, label_places
from skerry.tables.weights import read_weights, weight_column
from skerry_common.arrays import Doubles
from skerry_common.columns.rows import Column, columns_of
from skerry_common.errors import UserError
from skerry_common.interface import Interface
from skerry_common.network.network import Network
from skerry_worker.training.closing import all_metrics, guessing, on_rare_classes
from skerry_worker.training.metrics import Answers, Metric, metric_of, usual_metric

log = logging.getLogger("skerry")
_USUAL = ScoreOptions()


class TableScore(Struct):
    score: float
    unit: str
    baseline: float  # Of always guessing this table's commonest class or its mean.
    rows: int
    targets: dict[str, float]  # Each one's own.
    minimize: bool
    metrics: dict[str, float]  # All that suit the targets.
    remarks: list[str]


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
        own[name] = metric.or_usual(each).of([each])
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
