"""What each column of a series or of sequences is for."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from skerry.series.settings import SeriesSettings
from skerry.tables.columns import choose_inputs, note_left_out, notes_on_constants
from skerry.tables.inputs import learn_inputs
from skerry.tables.labels import as_labels
from skerry.tables.reading.sources import read_table
from skerry.tables.reading.table import Table
from skerry.tables.settings import listed
from skerry.tables.time_columns import find_time
from skerry.tables.weights import weight_column
from skerry_common.arrays import Flags, Indices
from skerry_common.errors import UserError
from skerry_common.genome.genomes import owners_of
from skerry_common.interface import Input, Timeline

MAX_INPUTS = 500


@dataclass(frozen=True)
class Roles:
    targets: list[str]
    inputs: dict[str, pl.Series]  # Apart from the targets.
    groups: list[str]
    weight: list[str]  # One column, or none.
    timeline: Timeline
    notes: list[str]


def with_index(source: Any) -> Any:
    """A pandas index of times becomes a column."""
    timed = hasattr(source, "iloc") and hasattr(source.index, "year")
    return source.reset_index() if timed else source


def read_source(source: object, settings: SeriesSettings) -> Table:
    names = settings.named_columns() + listed(settings.sequence)
    return read_table(with_index(source), names, settings, (), settings.label_columns())


def assign_roles(table: Table, settings: SeriesSettings) -> Roles:
    targets = table.find_all(listed(settings.target), "--target")
    targets = targets or table.frame.columns * (table.frame.width == 1)
    keep = table.find_all(listed(settings.keep), "task.keep")
    groups = table.find_all(listed(settings.group), "task.group")
    ignored = table.find_all(listed(settings.ignore), "--ignore")
    weight = weight_column(table, settings.weight)
    ignored += [name for name in (*groups, *weight) if name not in keep]
    # Rows of different groups are never one series.
    ids = table.find_all(listed(settings.sequence), "--sequence") or groups
    if settings.time is None:
        time = find_time(table, {*targets, *ids, *keep, *ignored}, several=bool(ids))
    else:
        time = tuple(table.find_all([*filter("none".__ne__, listed(settings.time))], "task.time"))
    others = [name for name in table.frame.columns if name not in (*ids, *time, *ignored)]
    if not targets and len(others) != 1:
        raise UserError(f"Say which column of {table.name} to predict. {table.choices('--target')}")
    targets = targets or others
    labels = [name for name in ids if name in targets]
    if labels and (labels == ids or settings.forecast):
        raise UserError(
            f"--sequence names the target {labels[0]!r}, which cannot "
            "tell sequences apart by itself. Name a column that does, such as a recording's number."
        )
    if clash := {*targets} & {*time}:
        raise UserError(f"{clash.pop()!r} orders the rows, so it cannot be the target as well.")
    known = table.find_all(listed(settings.known), "task.known")
    if known and settings.forecast is None:
        raise UserError("task.known is for a forecast. Leave it out, or add --forecast.")
    if clash := {*known} & {*targets, *ids, *ignored} - {*time}:
        raise UserError(
            f"task.known names {clash.pop()!r}, which is no input. Name only columns such as "
            "holidays or prices, or the time column for its calendar."
        )
    excluded = {*targets, *ignored, *ids, *time}
    inputs, notes = choose_inputs(table, excluded, keep + known, needed=False)
    if dates := [name for name, column in inputs.items() if column.dtype == pl.Datetime]:
        notes.append(note_left_out("dates", dates))
    order = f"in order of {' and '.join(map(repr, time))}" if time else "in the order given"
    return Roles(
        targets,
        {name: column for name, column in inputs.items() if name not in dates},
        groups,
        weight,
        Timeline(
            settings.steps()[1],
            ids[0] if ids else None,
            time,
            more_ids=tuple(ids[1:]),
            first=settings.steps()[0],
            known=tuple(known),
        ),
        [*table.notes, f"Rows are taken {order}.", *notes],
    )


def group_of_each(table: Table, name: str, row: Indices, start: Indices) -> pl.Series:
    """The one value that each series or sequence has in a column of `task.group`."""
    owner = owners_of(start)[row >= 0]
    cells = as_labels(table, table.find(name, "task.group")).gather(row[row >= 0]).alias("group")
    frame = pl.DataFrame({"owner": owner, "group": cells, "row": table.rows[row[row >= 0]]})
    firsts = frame.drop_nulls().unique(["owner", "group"], keep="first", maintain_order=True)
    if len(second := firsts.filter(~firsts["owner"].is_first_distinct())):
        raise UserError(
            f"{table.name}, row {second['row'][0]}: {name!r} changes within one sequence, so "
            "task.group cannot keep it on one side. Add that column to --sequence."
        )
    by_owner = frame.group_by("owner", maintain_order=True)
    return by_owner.agg(pl.col("group").drop_nulls().first())["group"]


def input_neurons(columns: dict[str, pl.Series], training: Flags) -> tuple[list[Input], list[str]]:
    """One for each column of numbers, even a constant one, and for each category; and notes."""
    neurons, constant = [], []
    for name, learned in learn_inputs(columns, training).items():
        idle = [Input(name, scale=0.0)] * (columns[name].dtype == pl.Float64)
        neurons += [each for each in learned if each.kind != "missing"] or idle
        constant += [] if learned else [columns[name]]
    if len(neurons) > MAX_INPUTS:
        raise UserError(
            f"The columns need {len(neurons):,} input neurons, and the limit for sequences is "
            f"{MAX_INPUTS}. Leave some out with --ignore."
        )
    return neurons, notes_on_constants(constant)
