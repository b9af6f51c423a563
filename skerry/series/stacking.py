"""The series of one table or several, laid end to end, as far as a forecaster learns from them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace

from skerry.series.layout import (
    SeriesLayout,
    find_spacing,
    in_steps,
    lay_out,
    step_times,
    with_gaps,
)
from skerry.series.roles import Roles, group_of_each
from skerry.tables.codes import find_codes
from skerry.tables.reading.cells import TEXT
from skerry.tables.reading.table import Table
from skerry_common.arrays import Doubles, Indices
from skerry_common.errors import UserError
from skerry_common.genome.genomes import offsets
from skerry_common.interface import Codes, Timeline

MAX_STEPS = 200_000
_MOST_FORECASTS = 4_000_000
_FEWEST_STEPS, _FEWEST_HORIZONS = 1_000, 10  # A series that is cut shorter loses its seasons.


@dataclass(frozen=True)
class Stack:
    columns: dict[str, pl.Series]  # With a value for each step.
    days: Doubles | None  # Each step's date.
    start: Indices  # The first step of each series, and then the count of steps.
    groups: list[pl.Series]  # With a value for each series.
    timeline: Timeline
    days_a_step: float  # 0 without evenly spaced dates.
    codes: Codes
    notes: list[str]


def stacked(tables: list[Table], roles: Roles, seed: int) -> Stack:
    kinds = {n: "category" if c.dtype == TEXT else "number" for n, c in roles.inputs.items()}
    kinds |= dict.fromkeys(roles.targets, "number")
    codes = _codes(tables, [name for name in kinds if kinds[name] == "number"], roles.targets)
    tables = [with_gaps(table.without(codes), roles.timeline) for table in tables]
    spacing, dated = find_spacing(tables, roles.timeline)
    timeline = replace(roles.timeline, spacing=spacing)
    layouts = [lay_out(table, timeline) for table in tables]
    notes = [note for layout in layouts for note in layout.notes]
    if timeline.time and not spacing:
        notes.append("The times are not evenly spaced, so each row is one step.")

    lengths = np.concatenate([np.diff(layout.start) for layout in layouts])
    most = min(MAX_STEPS, _MOST_FORECASTS // (len(timeline.steps) * len(roles.targets)))
    fewest = max(_FEWEST_STEPS, _FEWEST_HORIZONS * timeline.forecast)
    used = _steps_to_use(lengths, most, min(fewest, most), seed)
    if not (drawn := used > 0).all():
        notes.append(
            f"Drew {drawn.sum():,} of the {len(used):,} series by lot. The network serves them all."
        )
    if (used < lengths)[drawn].any():
        notes.append(f"Only the latest {used.sum():,} steps are used.")
    kept = steps_left(offsets(lengths)) <= np.repeat(used, lengths)

    columns = {
        name: _column(tables, layouts, name, kinds[name]).filter(kept)
        for name in tables[0].frame.columns
        if name in kinds
    }
    dates = [times for layout in layouts if (times := step_times(layout)) is not None]
    days = np.concatenate(dates)[kept] if len(dates) == len(layouts) else None
    groups = [_groups(tables, layouts, name).filter(drawn) for name in roles.groups]
    start = offsets(used[drawn])
    return Stack(columns, days, start, groups, timeline, spacing * dated, codes, notes)


def steps_left(start: Indices) -> Indices:
    """How many steps each step has left in its series, itself included."""
    return np.repeat(start[1:], np.diff(start)) - np.arange(start[-1])


def _steps_to_use(lengths: Indices, most: int, fewest: int, seed: int) -> Indices:
    """The latest of each series, about `most` in all. Rather than cut any below the `fewest`, it
    leaves some series out."""
    shares = np.ceil(lengths * min(1, most / lengths.sum())).astype(np.int64)
    used = np.maximum(shares, np.minimum(lengths, fewest))
    order = np.random.default_rng(seed).permutation(len(used))
    used[order[offsets(used[order])[:-1] >= shares.sum()]] = 0
    return used


def _column(tables: list[Table], layouts: list[SeriesLayout], name: str, kind: str) -> pl.Series:
    parts = []
    for table, layout in zip(tables, layouts, strict=True):
        if not (own := table.named(name)):
            raise UserError(f"{table.name} has no column {name!r}. Add it, or --ignore it.")
        column = table.typed(own, kind).alias(name)
        parts.append(
            in_steps(column.cast(pl.String).cast(TEXT) if kind == "category" else column, layout)
        )
    return pl.concat(parts, rechunk=True)


def _codes(tables: list[Table], names: list[str], targets: list[str]) -> Codes:
    """A code that shows in one file holds for all."""
    codes = []
    for table in tables:
        ours = {own: name for name in names if (own := table.named(name))}
        found = find_codes(table, ours, [own for own in ours if ours[own] in targets])
        codes += [(ours[own], code) for own, code in found]
    return tuple(dict.fromkeys(codes))


def _groups(tables: list[Table], layouts: list[SeriesLayout], name: str) -> pl.Series:
    parts = (
        group_of_each(t, name, at.row, at.start) for t, at in zip(tables, layouts, strict=True)
    )
    return pl.concat(part.cast(pl.String) for part in parts).cast(TEXT)
