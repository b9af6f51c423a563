"""A table as examples for the trainer, through the same code that `net.predict` uses."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
import polars as pl
from msgspec.structs import replace

from skerry.tables.categories import coded, to_array
from skerry.tables.codes import given_codes
from skerry.tables.reading.options import ReadOptions
from skerry.tables.reading.sources import read_table
from skerry.tables.reading.table import Table
from skerry.tables.targets import Target
from skerry.tables.weights import relative
from skerry_common.arrays import Doubles, Indices
from skerry_common.columns.encoding import (
    SERIAL_OF_1970,
    SERIALS,
    match_columns,
    raw_inputs,
    scale_column,
)
from skerry_common.columns.rows import Column
from skerry_common.interface import Codes, Interface
from skerry_common.kernels.lanes import WIDTH
from skerry_worker.training.examples import Examples, Folds, Head, blank_table


def as_arrays(columns: Mapping[str, pl.Series]) -> dict[str, Column]:
    return {name: to_array(column) for name, column in columns.items()}


def locate_columns(table: Table, interface: Interface) -> dict[str, str]:
    """The table's name for each input column of a network, and for each target that it holds."""
    names = table.frame.columns
    places = match_columns(interface, names if table.has_header else None, len(names), table.name)
    return {name: names[at] for name, at in places.items()}


def read_as_trained(
    interface: Interface, source: object, options: ReadOptions, more: Sequence[str] = ()
) -> Table:
    """Data for a network, read as its training table was. `more` are labels that are new to it."""
    keys = interface.timeline.keys if interface.timeline else ()
    expected = [*interface.input_columns(), *interface.targets(), *more]
    # A category may be spelled like a number, as "5 mg" is.
    text, labels = [*interface.categories()], [*interface.classes(), *keys, *more]
    table = read_table(source, expected, with_words(interface, options), text, labels)
    return without_codes(table, interface)


def with_words(interface: Interface, options: ReadOptions) -> ReadOptions:
    remembered = options.missing is None and interface.missing
    return replace(options, missing=[*interface.missing]) if remembered else options


def without_codes(table: Table, interface: Interface) -> Table:
    """With gaps for the network's codes, and for any in `task.missing`."""
    codes: Codes = ()
    if interface.codes or table.options.missing is not None:
        found = locate_columns(table, interface)
        codes = tuple((found[name], code) for name, code in interface.codes if name in found)
        texts = {*interface.categories(), *interface.classes()}
        codes += given_codes(table, [own for name, own in found.items() if name not in texts])
    return table.without(codes)


def input_columns(table: Table, interface: Interface) -> dict[str, pl.Series]:
    """The columns that a network reads, each typed as it was in training."""
    found = locate_columns(table, interface)
    columns = {}
    # The training table may have had its dates as a spreadsheet's serial numbers.
    serials = {each.name for each in interface.inputs if SERIALS[0] < each.center < SERIALS[1]}
    for name, kind in interface.given_columns().items():
        if kind == "number" and name in serials and table.column(found[name]).dtype == pl.Datetime:
            columns[name] = table.dates(found[name]).cast(pl.Int64) / 86_400e6 + SERIAL_OF_1970
        else:
            columns[name] = table.typed(found[name], kind)
    return columns


def heads_of(interface: Interface) -> tuple[Head, ...]:
    return tuple(
        Head(name, tuple(places), tuple(map(str, interface.labels(name))))
        for name, places in interface.targets().items()
    )


def encode_examples(
    interface: Interface,
    inputs: Mapping[str, pl.Series],
    targets: Sequence[Target],
    splits: Indices,
    folds: Folds | None = None,
    weights: Doubles | None = None,
) -> Examples:
    examples, places = blank_table(splits, len(interface.inputs), heads_of(interface))
    # Gathering rows and writing whole lanes is several times as fast as scattering.
    row_at = np.full((len(examples.inputs), WIDTH), len(places))
    row_at.ravel()[places] = np.arange(len(places))
    neurons = iter(examples.inputs.swapaxes(0, 1))
    for name, of_column in groupby(interface.inputs, key=lambda each: each.name):
        part, (values, place) = Interface(tuple(of_column), ()), coded(inputs[name])
        value_at = np.append(place, len(values)).take(row_at)
        for each, raw in zip(part.inputs, raw_inputs(part, {name: values}), strict=True):
            next(neurons)[:] = np.append(scale_column(each, raw), np.float32(0)).take(value_at)
    put_targets(examples, places, interface, targets)
    if weights is not None:
        examples.weigh(places, relative(weights))
    return examples.with_folds(places, folds)


def put_targets(
    examples: Examples, places: Indices, interface: Interface, targets: Sequence[Target]
) -> None:
    """`targets` are in the order of the interface's."""
    for at, (head, target) in enumerate(zip(examples.heads, targets, strict=True)):
        output = interface.outputs[head.outputs[0]]
        examples.put_target(places, at, (target.values - output.center) / output.scale)
