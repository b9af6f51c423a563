"""What each column of a series or of sequences is for."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from skerry.series.settings import SeriesSettings
from skerry.series.times import find_time
from skerry.tables.columns import choose_inputs, note_left_out
from skerry.tables.inputs import learn_inputs
from skerry.tables.reading.sources import read_table
from skerry.tables.reading.table import Table
from skerry.tables.settings import listed
from skerry_common.arrays import Flags
from skerry_common.errors import UserError
from skerry_common.network.interface import Input, Timeline

MAX_INPUTS = 500


@dataclass(frozen=True)
class Roles:
    targets: list[str]
    inputs: dict[str, pl.Series]  # Apart from the targets.
    timeline: Timeline
    notes: list[str]


def read_source(source: Any, settings: SeriesSettings) -> Table:
    if hasattr(source, "iloc") and hasattr(source.index, "year"):  # pandas, indexed by time.
        source = source.reset_index()
    return read_table(source, settings.named_columns() + listed(settings.sequence), settings)


def assign_roles(table: Table, settings: SeriesSettings) -> Roles:
    targets = list(dict.fromkeys(table.find_all(listed(settings.target), "--target")))
    targets = targets or table.frame.columns * (table.frame.width == 1)
    ignored = table.find_all(listed(settings.ignore), "--ignore")
    keep = table.find_all(listed(settings.keep), "task.keep")
    ids = [table.find(name, "--sequence") for name in listed(settings.sequence)]
    if settings.time is None:
        time = find_time(table, {*targets, *ids, *keep, *ignored}, several=bool(ids))
    else:
        time = tuple(table.find_all([*filter("none".__ne__, listed(settings.time))], "task.time"))
    others = [name for name in table.frame.columns if name not in (*ids, *time, *ignored)]
    if not targets and len(others) != 1:
        raise UserError(f"Say which column of {table.name} to predict. {table.choices('--target')}")
    targets = targets or others
    if clash := {*targets} & {*ids, *time}:
        raise UserError(f"{clash.pop()!r} orders the rows, so it cannot be the target as well.")
    inputs, notes = choose_inputs(table, {*targets, *ignored, *ids, *time}, keep, needed=False)
    if dates := [name for name, column in inputs.items() if column.dtype == pl.Datetime]:
        notes.append(note_left_out("dates", dates))
    order = f"in order of {' and '.join(map(repr, time))}" if time else "in the order given"
    return Roles(
        targets,
        {name: column for name, column in inputs.items() if name not in dates},
        Timeline(settings.forecast or 0, ids[0] if ids else None, time),
        [*table.notes, f"Rows are taken {order}.", *notes],
    )


def input_neurons(columns: dict[str, pl.Series], training: Flags) -> list[Input]:
    """One for each column of numbers, even a constant one, and one for each category."""
    neurons = []
    for name, learned in learn_inputs(columns, training).items():
        idle = [Input(name, scale=0.0)] * (columns[name].dtype == pl.Float64)
        neurons += [each for each in learned if each.kind != "missing"] or idle
    if len(neurons) > MAX_INPUTS:
        raise UserError(
            f"The columns need {len(neurons):,} input neurons, and the limit for sequences is "
            f"{MAX_INPUTS}. Leave some out with --ignore."
        )
    return neurons
