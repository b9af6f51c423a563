"""What a table holds that a network does not know: classes, targets and input columns."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from skerry.growth.settings import GrowthSettings
from skerry.tables.codes import find_codes
from skerry.tables.columns import choose_inputs
from skerry.tables.encoding import input_columns, locate_columns
from skerry.tables.labels import as_labels
from skerry.tables.reading.cells import TEXT
from skerry.tables.reading.table import Table
from skerry.tables.settings import listed
from skerry.tables.targets import MAX_CLASSES, Target, known_target, labels_of, learn_target
from skerry_common.arrays import Flags
from skerry_common.columns.rows import spell
from skerry_common.errors import UserError
from skerry_common.interface import Codes, Interface, Label


@dataclass(frozen=True)
class Rows:
    """The rows of all the tables, one table after another."""

    inputs: dict[str, pl.Series]  # Those that the network reads.
    new_inputs: dict[str, pl.Series]
    groups: list[pl.Series]
    targets: list[Target]  # The network's, with any new labels last, and then the new targets.
    unlabelled: list[Flags]  # For each old target, the rows whose table has no such column.
    has_new_classes: bool
    codes: Codes  # Of the new columns.
    notes: list[str]


def gather(tables: list[Table], interface: Interface, settings: GrowthSettings) -> Rows:
    """The first table says what is new; a second holds old rows."""
    data, found = tables[0], [locate_columns(table, interface) for table in tables]
    named = data.find_all(listed(settings.target), "--target")
    fresh = [name for name in named if name not in found[0].values()]
    groups = data.find_all(listed(settings.group), "task.group")
    classes = [name for name in fresh if learn_target(data, name, settings.kind).labels]
    old = [*found[0].values(), *filter(None, map(data.named, interface.columns))]
    skipped = {*old, *classes, *groups}
    codes = find_codes(data, [name for name in data.frame.columns if name not in skipped], fresh)
    data, *_ = tables = [table.without(codes) for table in tables]
    typed = [input_columns(table, interface) for table in tables]
    inputs = {name: _stacked([columns[name] for columns in typed], name) for name in typed[0]}
    targets, unlabelled = [], []
    for name in interface.targets():
        columns = [at.get(name) for at in found]
        targets.append(_old_target(tables, columns, name, interface.labels(name)))
        unlabelled.append(np.repeat([c is None for c in columns], [len(t.rows) for t in tables]))
    new_classes = any(t.labels != interface.labels(t.name) for t in targets)
    if read := [name for name in interface.input_columns() if found[0][name] in named]:
        raise UserError(f"The network reads {read[0]!r}, so it cannot be a target. Check --target.")
    for name in fresh:
        learned = learn_target(data, name, settings.kind)
        targets.append(_target(tables, [_column(t, name) for t in tables], name, learned.labels))
    for table, at in zip(tables, found, strict=True):
        if not (at.keys() & interface.targets().keys() or (table is data and fresh)):
            raise UserError(
                f"{table.name} has no column {targets[0].name!r}, which the network "
                "predicts. Add it, or name a new column to predict with --target."
            )
    new_inputs, notes = _new_inputs(data, interface, settings, {*found[0].values(), *fresh})
    return Rows(
        inputs,
        {name: _extended(column, tables[1:], new_classes) for name, column in new_inputs.items()},
        [_group(tables, name) for name in groups],
        targets,
        unlabelled,
        new_classes,
        codes,
        [*(note for table in tables for note in table.notes), *notes],
    )


def borrowed(column: pl.Series, count: int) -> pl.Series:
    """Random values of a column, for rows that never had one. Blanks would mark them as old."""
    return column.gather(np.random.default_rng(0).integers(len(column), size=count))


def _column(table: Table, name: str) -> str | None:
    return table.named(name) if table.has_header else None


def _stacked(parts: list[pl.Series], name: str) -> pl.Series:
    if len({part.dtype for part in parts}) > 1:
        parts = [pl.Series([*map(spell, part)], dtype=TEXT) for part in parts]
    return pl.concat(parts).alias(name)


def _old_target(
    tables: list[Table], columns: list[str | None], name: str, labels: list[Label]
) -> Target:
    in_text = bool(labels) and all(isinstance(label, str) for label in labels)
    for table, column in zip(tables, columns, strict=True):
        if labels and column:
            cells = as_labels(table, column, labels)
            known = known_target(table, column, name, labels).values >= 0
            unknown = cells.is_not_null().to_numpy() & ~known
            fresh = labels_of(cells.filter(unknown))
            labels = labels + [spell(label) or str(label) if in_text else label for label in fresh]
            if len(labels) > MAX_CLASSES or len(fresh) > max(20, unknown.sum() / 2):
                raise UserError(
                    f"Column {column!r} of {table.name} has {len(fresh):,} new values in "
                    f"{unknown.sum():,} rows, too many for classes. Check that column."
                )
    return _target(tables, columns, name, labels)


def _target(
    tables: list[Table], columns: list[str | None], name: str, labels: list[Label]
) -> Target:
    values = np.concatenate(
        [
            known_target(t, column, name, labels).values if column else np.full(len(t.rows), np.nan)
            for t, column in zip(tables, columns, strict=True)
        ]
    )
    return Target(name, labels, np.where(values < 0, np.nan, values) if labels else values)


def _new_inputs(
    data: Table, interface: Interface, settings: GrowthSettings, used: set[str]
) -> tuple[dict[str, pl.Series], list[str]]:
    """A column that the first run left out stays out, unless `task.keep` names it."""
    keep = data.find_all(listed(settings.keep), "task.keep")
    seen = {_column(data, name) for name in interface.columns} if data.has_header else None
    unwanted = {name for name in data.frame.columns if seen is None or name in seen}
    unwanted |= {*data.find_all(listed(settings.group), "task.group")}
    excluded = used | {*data.find_all(listed(settings.ignore), "--ignore")} | (unwanted - {*keep})
    return choose_inputs(data, excluded, keep, needed=False)


def _extended(column: pl.Series, others: list[Table], disguise: bool) -> pl.Series:
    kind = (
        "category" if column.dtype == TEXT else "number" if column.dtype == pl.Float64 else "date"
    )
    parts = [column]
    for table in others:
        name = _column(table, column.name)
        filler = borrowed(column, len(table.rows)) if disguise else column.clear(len(table.rows))
        parts.append(table.typed(name, kind) if name else filler)
    return _stacked(parts, column.name)


def _group(tables: list[Table], name: str) -> pl.Series:
    parts = [tables[0].frame[name]]
    for table in tables[1:]:
        column = _column(table, name)
        parts.append(table.frame[column] if column else parts[0].clear(len(table.rows)))
    return _stacked(parts, name)
