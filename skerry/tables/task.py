"""From a file, a data frame or arrays to a task."""

import logging
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import NamedTuple

import msgspec
import numpy as np

from skerry.tables.categories import count_categories
from skerry.tables.codes import find_codes
from skerry.tables.columns import choose_inputs, notes_on_constants
from skerry.tables.drift import time_of_rows
from skerry.tables.encoding import encode_examples
from skerry.tables.inputs import learn_inputs
from skerry.tables.labels import as_labels, describe_gaps
from skerry.tables.reading.sources import read_labelled, read_table, source_name
from skerry.tables.reading.table import Table
from skerry.tables.sampling import rows_that_fit
from skerry.tables.settings import TableSettings, listed
from skerry.tables.splitting import split_rows
from skerry.tables.targets import Target, learn_target
from skerry.tables.weights import read_weights, weight_column
from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.genome.ageing import AGEING
from skerry_common.genome.genomes import MAX_ENDS
from skerry_common.interface import Interface
from skerry_worker.training.examples import Examples, Split
from skerry_worker.training.metrics import metric_named
from skerry_worker.training.task import TrainedTask

log = logging.getLogger("skerry")


class Features(NamedTuple):
    """A pair whose columns the caller has chosen, so that none is left out."""

    inputs: object
    targets: object
    weights: Doubles | None = None


@dataclass(frozen=True)
class Prepared:
    interface: Interface
    examples: Examples
    notes: list[str]  # Every choice made on the user's behalf.


def table_task(source: object, settings: TableSettings) -> TrainedTask:
    """`source` is a path, a table in memory, or a pair of inputs and targets."""
    if isinstance(source, Features) or (isinstance(source, tuple) and len(source) == 2):
        table, targets = read_labelled(source[0], source[1], listed(settings.target), settings)
        settings = msgspec.structs.replace(settings, target=[*targets])
        table = replace(table, all_features=table.all_features or isinstance(source, Features))
    else:
        table = read_table(source, settings.named_columns(), settings, (), settings.label_columns())
    prepared = prepare(table, settings, source.weights if isinstance(source, Features) else None)
    for note in prepared.notes:
        log.info("%s", note)
    return TrainedTask(
        source_name(source, "table"),
        identity_of(prepared.examples),
        prepared.interface,
        prepared.examples,
        AGEING if settings.ageing is None else settings.ageing,
        settings.size_penalty,
    )


def prepare(table: Table, settings: TableSettings, weights: Doubles | None = None) -> Prepared:
    """Choose the columns, split the rows, and learn an encoding from those that train."""
    names = table.find_all(listed(settings.target), "--target")
    if not names:
        raise UserError(f"Say which column of {table.name} to predict. {table.choices('--target')}")
    ignored = table.find_all(listed(settings.ignore), "--ignore")
    groups = table.find_all(listed(settings.group), "task.group")
    keep = table.find_all(listed(settings.keep), "task.keep")
    weighing = weight_column(table, settings.weight)
    notes, ignored = list(table.notes), ignored + [name for name in weighing if name not in keep]
    weights = read_weights(table, weighing) if weights is None else weights
    if weights is not None and not weights.all():
        notes.append(f"Left out rows that have a weight of 0: {np.count_nonzero(weights == 0):,}.")
        table, weights = table.filter(weights > 0), weights[weights > 0]
    targets = [learn_target(table, name, settings.kind) for name in names]
    skipped = {*ignored, *groups, *(target.name for target in targets if target.labels)}
    if codes := find_codes(table, [n for n in table.frame.columns if n not in skipped], names):
        table = table.without(codes)
        targets = [learn_target(table, name, settings.kind) for name in names]
    labelled = ~np.all([np.isnan(target.values) for target in targets], axis=0)
    if not labelled.all():
        first = table.rows[labelled.argmin()]
        notes.append(
            f"Left out rows that have no target: {(~labelled).sum():,}, from row {first}."
            + describe_gaps(table, names[0], ~labelled)
        )
        table, weights = table.filter(labelled), None if weights is None else weights[labelled]
        targets = [learn_target(table, name, settings.kind) for name in names]
    columns, left_out = choose_inputs(table, {*names, *ignored, *({*groups} - {*keep})}, keep)
    if not (kept := rows_that_fit(columns, targets[0], settings.split_seed)).all():
        notes.append(
            f"Drew {kept.sum():,} of the {len(kept):,} rows by lot, so that the categories fit."
        )
        table, targets = table.filter(kept), [replace(t, values=t.values[kept]) for t in targets]
        columns = {name: column.filter(kept) for name, column in columns.items()}
        weights = None if weights is None else weights[kept]
    grouping = [as_labels(table, name) for name in groups]
    times, on_time = time_of_rows(table, settings, columns, targets[0], names)
    splits, division, folds = split_rows(
        [*columns.values()], grouping, targets[0], settings, times.values if times else None
    )
    training = splits == Split.TRAIN
    neurons = learn_inputs(columns, training)
    if constant := [name for name in neurons if not neurons[name]]:
        left_out += notes_on_constants([columns[name] for name in constant])
    interface = Interface(
        tuple(each for column in neurons.values() for each in column),
        tuple(each for target in targets for each in target.outputs(training)),
        columns=tuple(table.frame.columns),
        constant=tuple(name for name in constant if columns[name].dtype.is_numeric()),
        missing=settings.given_words,
        codes=codes,
        metric=metric_key(settings.metric, targets),
    )
    for name, categories in interface.categories().items():
        column = columns[name]
        if column.n_unique() > len(categories) < len(count_categories(column.filter(training))):
            left_out.append(f"Only the {len(categories)} commonest categories of {name!r} count.")
    if not interface.inputs:
        raise UserError(
            f"No input column of {table.name} varies in the training rows. Add one that does."
        )
    if (ends := len(interface.inputs) + len(interface.outputs)) > 2 * MAX_ENDS:
        raise UserError(
            f"{table.name} needs {ends:,} input and output neurons, and the limit is "
            f"{2 * MAX_ENDS:,}. Leave out columns with --ignore."
        )
    used = len(columns) - len(constant)
    size = f"{table.name}: {len(splits):,} rows, {used:,} input column{'s' * (used > 1)}."
    notes += [r for t in targets if not t.labels for r in table.remarks(table.numbers(t.name))]
    notes = [
        size,
        *notes,
        *(target.describe() for target in targets),
        *(() if groups else targets[0].on_stretches()),
        *left_out,
        *on_time,
        division,
    ]
    examples = encode_examples(interface, columns, targets, splits, folds, weights)
    return Prepared(interface, examples, notes)


def metric_key(name: str | None, targets: list[Target]) -> str:
    return "" if name is None else metric_named(name, [bool(t.labels) for t in targets]).key


def identity_of(examples: Examples) -> str:
    """A hash of what is trained on, however the file spelled it."""
    digest = sha256(repr([head.outputs for head in examples.heads]).encode())
    for array in examples.inputs, examples.targets, examples.weights, examples.splits:
        digest.update(array.data)
    return digest.hexdigest()
