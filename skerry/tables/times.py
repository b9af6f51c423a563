"""What the cells of a time column mean, and later times written as they are."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from skerry.tables.reading.cells import TEXT, spellings
from skerry.tables.reading.table import Table
from skerry_common.arrays import Doubles
from skerry_common.columns.calendar import moments
from skerry_common.columns.encoding import SERIALS, as_days
from skerry_common.columns.rows import Column
from skerry_common.columns.spelling import clock_seconds
from skerry_common.errors import UserError

PARTS = "year", "month", "day", "hour", "minute"
PERIOD = r"^(?i)(\d{4})[-/ ]?([QMW])(\d{1,2})$"


class Times(NamedTuple):
    values: Doubles
    dated: bool  # Whether they are days since 1970.


def read_any_times(table: Table, names: Sequence[str]) -> Times:
    """NaN where a row has none."""
    with np.errstate(invalid="ignore"):
        return Times(*_read(table, names))


def read_times(table: Table, names: Sequence[str]) -> Times:
    values, dated = read_any_times(table, names)
    if (lacking := np.isnan(values)).any():
        raise UserError(
            f"{table.name}, row {table.rows[lacking.argmax()]}: column {names[0]!r} has no time. "
            "Fill it in, remove the row, or take the rows as they come with --set task.time=none."
        )
    return Times(values, dated)


def _read(table: Table, names: Sequence[str]) -> tuple[Doubles, bool]:
    cells = table.frame[names[0]]
    if all_match(cells, PERIOD):
        years, unit, count = cells.cast(pl.String).str.extract_groups(PERIOD).struct.unnest()
        return _periods(_numbers(years), unit.drop_nulls()[0].upper(), _numbers(count) - 1), True
    if table.column(names[0]).dtype != pl.Float64 or holds_serials(table, names[0]):
        days = as_days(names[0], table.dates(names[0]).to_numpy())
        for name in names[1:]:
            days = days + _share_of_day(table.frame[name])
        return days, True
    numbers = [table.numbers(name).to_numpy() for name in names]
    if len(numbers) == 1:
        numbers = unpacked(numbers[0])
    if len(numbers) == 1:
        return numbers[0], False
    year, month, day, hour, minute = np.broadcast_arrays(*numbers, *(1, 0, 0)[len(numbers) - 2 :])
    return _days(year, month, day) + (hour + minute / 60) / 24, True


def as_written(table: Table, names: Sequence[str], times: Times) -> dict[str, Column]:
    """Other times for those columns, in the form that the columns have. Dates are in ISO 8601."""
    cells, values = table.frame[names[0]], times.values
    if not times.dated:
        rounded = np.array([float(f"{each:.12g}") for each in values])
        return {names[0]: rounded if (rounded % 1).any() else rounded.astype(np.int64)}
    when = (
        pl.Series(moments(values)).dt.round("1s")
        if (values % 1).any()
        else pl.Series(moments(values))
    )
    parts = [getattr(when.dt, part)().to_numpy().astype(np.int64) for part in PARTS]
    if all_match(cells, PERIOD):
        example = str(cells.drop_nulls()[0])
        found = re.match(PERIOD.replace("(?i)", ""), example, re.I)
        assert found
        unit = found[2].upper()
        years = when.dt.iso_year() if unit == "W" else when.dt.year()
        counts = {"Q": when.dt.quarter, "M": when.dt.month, "W": when.dt.week}[unit]()
        joint, digits = example[4 : found.start(3)], 1 if unit == "Q" else 2
        texts = [f"{y}{joint}{n:0{digits}}" for y, n in zip(years, counts, strict=True)]
        return {names[0]: np.array(texts)}
    if table.column(names[0]).dtype == pl.Float64 and not holds_serials(table, names[0]):
        if len(names) > 1:
            return dict(zip(names, parts, strict=False))
        packed = parts[0] * 100 + parts[1]
        with_days = len(unpacked(table.numbers(names[0]).to_numpy())) > 2
        return {names[0]: packed * 100 + parts[2] if with_days else packed}
    clocked = len(names) == 1 and any(
        each.any() for each in (*parts[3:], when.dt.second().to_numpy())
    )
    written = {
        names[0]: when.dt.strftime("%Y-%m-%d %H:%M:%S" if clocked else "%Y-%m-%d").to_numpy()
    }
    for name in names[1:]:
        hours = table.frame[name].dtype == pl.Float64
        written[name] = parts[3] if hours else when.dt.strftime("%H:%M:%S").to_numpy()
    return written


def _share_of_day(cells: pl.Series) -> Doubles:
    """From clock times, or from hours."""
    if cells.dtype == pl.Float64:
        return _numbers(cells) / 24
    texts, places = spellings(cells.cast(pl.String).cast(TEXT))
    texts = texts.str.replace(r"^(\d+)\.(\d\d)\.", "${1}:${2}:").fill_null("")
    return np.array([*map(clock_seconds, texts)], np.float64).take(places) / 86_400


def holds_serials(table: Table, name: str) -> bool:
    """Whether a column of numbers has dates that lost their format in a spreadsheet."""
    if table.kind(name) != "numbers" or len(numbers := table.numbers(name).drop_nulls()) < 2:
        return False
    # Under any other name they give themselves away by skipping weekends, on which 0 and 1 fall.
    weekdays = len(numbers) > 14 and (numbers % 1 == 0).all() and (numbers % 7 >= 2).all()
    named = re.search("date|datum|time|day", name, re.I)
    return bool((named or weekdays) and numbers.is_between(*SERIALS).all())


def _periods(year: Doubles, unit: str, before: Doubles) -> Doubles:
    """The first day of the quarter, month or week that has that many before it in its year."""
    if unit != "W":
        return _days(year, before * (3 if unit == "Q" else 1) + 1, 1)
    fourth = _days(year, 1, 4)  # It always lies in the first week.
    return fourth - (fourth + 3) % 7 + 7 * before


def unpacked(numbers: Doubles) -> list[Doubles]:
    """20240131 and 202401 as their parts; any other numbers as they are."""
    for parts in (
        [numbers // 10_000, numbers // 100 % 100, numbers % 100],
        [numbers // 100, numbers % 100],
    ):
        ranges = zip(parts, ((1700, 2200), (1, 12), (1, 31)), strict=False)
        if not any(((p < low) | (p > high) | (p % 1 > 0)).any() for p, (low, high) in ranges):
            return parts
    return [numbers]


def _days(year: Doubles, month: Doubles | int, day: Doubles | int) -> Doubles:
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    return as_days("", months.astype("datetime64[D]")) + day - 1


def _numbers(cells: pl.Series) -> Doubles:
    return cells.cast(pl.Float64).to_numpy()


def all_match(cells: pl.Series, pattern: str) -> bool:
    if cells.dtype != TEXT or not cells.count():
        return False
    parts = cells.head(100), cells  # The first rows mostly settle it.
    return all(part.unique().cast(pl.String).str.contains(pattern).all() for part in parts)
