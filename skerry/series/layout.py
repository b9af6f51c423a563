"""Where each row of a table stands in its series: in order of time, with room for skipped steps."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from skerry.tables.categories import to_array
from skerry.tables.labels import as_labels, describe_gaps
from skerry.tables.reading.table import Table
from skerry.tables.times import Times, read_times
from skerry_common.arrays import Doubles, Indices
from skerry_common.columns.sequences import are_few, grouped
from skerry_common.errors import UserError
from skerry_common.genome.genomes import MAX_DELAY, offsets, owners_of
from skerry_common.interface import Timeline

_MOST_STEPS_A_ROW = 10


@dataclass(frozen=True)
class SeriesLayout:
    step: Indices  # Of each row. Rows with one time share a step.
    row: Indices  # At each step, or -1 where the table skips it.
    start: Indices  # The first step of each series, and then the count of steps.
    times: Times | None  # By row.
    notes: list[str]


def with_gaps(table: Table, timeline: Timeline) -> Table:
    """An empty row is a step, unless other columns say where each row belongs."""
    return table if timeline.time or timeline.id else table.with_empty_rows()


def lay_out(table: Table, timeline: Timeline, in_stretches: bool = False) -> SeriesLayout:
    """A table without the id column is one series, and one without the time is in order."""
    order, start, times = _ordered(table, timeline, in_stretches)
    moves, notes = np.ones(len(order), np.int64), []
    if times is not None and (np.diff(order)[_within(start)] < 0).any():
        notes.append(f"The rows of {table.name} are not in order of time, so they were sorted.")
    if times is not None and timeline.forecast:
        gaps = np.diff(times.values[order])
        if timeline.spacing:
            moves[1:] = np.round(
                gaps.clip(0, MAX_DELAY * timeline.spacing) / timeline.spacing
            ).clip(1)
        moves[1:][gaps == 0] = 0
        moves[start[:-1]] = 1
        notes += _check(table, timeline, order, moves)
    steps = np.cumsum(moves) - 1
    step, row = np.empty_like(steps), np.full(steps[-1] + 1, -1)
    step[order], row[steps[moves > 0]] = steps, order[moves > 0]
    return SeriesLayout(step, row, np.append(steps[start[:-1]], len(row)), times, notes)


def find_spacing(tables: list[Table], timeline: Timeline) -> tuple[float, bool]:
    """The time from one row to the next, and whether it is in days. It is 0 if the rows are not
    evenly spaced, or if they skip the same steps every week."""
    parts = [_ordered(table, timeline) for table in tables]
    timed = [(times.values[order], start, times.dated) for order, start, times in parts if times]
    gaps = np.concatenate([[], *(np.diff(values)[_within(start)] for values, start, _ in timed)])
    if not len(gaps := gaps[gaps > 0]):
        return 0.0, False
    usual = np.quantile(gaps, 0.3, method="lower")
    spacing = float(f"{gaps[abs(gaps / usual - 1) < 0.25].mean():.7g}")
    steps, dated = gaps / spacing, timed[0][2]
    if (abs(steps - steps.round().clip(1)) > 0.25).mean() > 0.1:
        return 0.0, dated
    days = np.concatenate([values for values, _, _ in timed])
    if dated and spacing < 1.1 and np.ptp(days) >= 14 and (steps > 1.5).any():
        hours = np.unique(np.floor(days * 24 + 1e-6) % 168)
        if len(hours) < 0.9 * min(168, 7 / spacing):
            return 0.0, dated
    return spacing, dated


def key_columns(table: Table, timeline: Timeline) -> dict[str, pl.Series]:
    """Those of the columns that tell sequences apart which the table has."""
    keys = {key: as_labels(table, own) for key in timeline.keys if (own := table.named(key))}
    for name, ids in keys.items():
        if (gaps := ids.is_null().to_numpy()).any():
            raise UserError(
                f"{table.name}, row {table.rows[gaps.argmax()]}: column {name!r} is empty. "
                f"Say which sequence each row belongs to.{describe_gaps(table, ids.name, gaps)}"
            )
    return keys


def _ordered(
    table: Table, timeline: Timeline, in_stretches: bool = False
) -> tuple[Indices, Indices, Times | None]:
    count = len(table.frame)
    order, start = np.arange(count), offsets(np.array([count]))
    if keys := key_columns(table, timeline):
        order, start = grouped([*map(to_array, keys.values())], in_stretches)
    names = [own for each in timeline.time if (own := table.named(each))]
    if not names or len(names) < len(timeline.time):
        return order, start, None
    times = read_times(table, names)
    owner = owners_of(start)
    return order[np.lexsort((times.values[order], owner))], start, times


def _within(start: Indices) -> Indices:
    """The rows that another of their series follows."""
    return np.delete(np.arange(start[-1]), start[1:] - 1)


def _check(table: Table, timeline: Timeline, order: Indices, moves: Indices) -> list[str]:
    notes, rows = [], table.rows[order]
    if len(repeats := np.flatnonzero(moves == 0)):
        pair = f"rows {rows[repeats[0] - 1]} and {rows[repeats[0]]}"
        if not are_few(len(repeats), len(moves)):
            raise UserError(
                f"{table.name}: {pair} have the same {timeline.time[0]!r}, as do many others. "
                "If columns tell several series apart, name them all in --sequence; "
                "or add --set task.time=none to take the rows as they come."
            )
        notes.append(f"Times that repeat: {len(repeats):,}, as in {pair}. The first row counts.")
    if len(jumps := np.flatnonzero(moves > 1)):
        skipped = int((moves[jumps] - 1).sum())
        if skipped > _MOST_STEPS_A_ROW * len(moves) + MAX_DELAY:
            raise UserError(
                f"{table.name} has {len(moves):,} rows but skips {skipped:,} steps, first before "
                f"row {rows[jumps[0]]}. Space the rows as those that the network learned from."
            )
        notes.append(
            f"Steps that {table.name} skips: {skipped:,}, first before row {rows[jumps[0]]}. "
            "They count as rows of missing values."
        )
    return notes


def step_times(layout: SeriesLayout, only_dates: bool = True) -> Doubles | None:
    """The time of every step, skipped ones too."""
    if not layout.times or (only_dates and not layout.times.dated):
        return None
    present = np.flatnonzero(layout.row >= 0)
    return np.interp(np.arange(len(layout.row)), present, layout.times.values[layout.row[present]])


def in_steps(column: pl.Series, layout: SeriesLayout) -> pl.Series:
    """A value for each step, with a null where the table skips one."""
    return column.extend_constant(None, 1).gather(layout.row % (len(column) + 1))
