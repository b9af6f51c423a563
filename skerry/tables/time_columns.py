"""Which of a table's columns give the time."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from skerry.tables.reading.table import Table
from skerry.tables.times import PARTS, PERIOD, all_match, holds_serials, unpacked
from skerry_common.arrays import Doubles
from skerry_common.errors import UserError

_TIME_NAME = re.compile(
    r"(date|time|datetime|timestamp|timestep|epoch|unix(time)?|step|tick|frame|period|t|ts|ds|dt"
    r"|year|quarter|month|yearmonth|week|day|hour|minute|second|index|idx)(s|ms|sec|utc)?"
)
_DATE_NAME = re.compile(r"(?<![A-Za-z])(?i:date|datum)|Date")
_BIRTH = re.compile(r"(?i)birth|born|(?<![a-z])dob(?![a-z])")  # It does not date its row.
_CLOCK = r"^\d{1,2}(:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?|\.\d\d\.\d\d)$"
_CYCLES = {"month", "week", "day", "hour", "minute", "second"}


def find_time(table: Table, taken: Collection[str], several: bool) -> tuple[str, ...]:
    """A column of dates, perhaps with one of clock times; columns of year, month and so on; or a
    column of numbers that is named as a time, or comes first and counts evenly. With `several`
    series in the table, times may repeat."""
    names = [name for name in table.frame.columns if name not in taken]
    plain = {_plain(name): name for name in reversed(names)}
    clocks = [name for name in names if all_match(table.frame[name], _CLOCK)]
    for name in names:
        dated = all_match(table.frame[name], PERIOD) or table.column(name).dtype == pl.Datetime
        if dated or (_DATE_NAME.search(name) and holds_serials(table, name)):
            repeats = table.frame[name].is_duplicated().any()
            return (name, *(clocks or _hours(table, name, plain))[:1]) if repeats else (name,)
    numeric = [n for n in names if n not in clocks and table.column(n).dtype == pl.Float64]
    parts = [plain.get(part, "") for part in PARTS]
    known = next((k for k, name in enumerate(parts) if name not in numeric), len(parts))
    if known > 1:
        return tuple(parts[:known])
    for name in numeric:
        steps = np.diff(values := table.numbers(name).to_numpy())
        # An hour or a month that comes round again is an input like any other.
        wraps = _plain(name) in _CYCLES and (steps < 0).sum() == 1 and values[-1] < values[0]
        fresh = several or (table.frame[name].n_unique() > 0.9 * len(table.frame) and not wraps)
        advances = abs(np.nansum(np.sign(steps))) > np.count_nonzero(steps) / 3
        if _TIME_NAME.fullmatch(_plain(name)) and advances and fresh:
            return (name,)
        if name == table.frame.columns[0] and _counts(steps):
            return (name,)
    return ()


def date_columns(table: Table, taken: Collection[str]) -> list[tuple[str, ...]]:
    """Of a table whose rows may be in any order: each column, or set of them, that dates a row."""
    names = [name for name in table.frame.columns if name not in taken and not _BIRTH.search(name)]
    plain, found = {_plain(name): name for name in reversed(names)}, list[tuple[str, ...]]()
    for name in names:
        cells, named = table.frame[name], _DATE_NAME.search(name) or "time" in _plain(name)
        if cells.dtype != pl.Float64:
            if all_match(cells, PERIOD) or _holds_dates(table, name):
                found.append((name,))
        elif named and len(numbers := cells.drop_nulls().to_numpy()):
            unix = any(((low <= numbers) & (numbers < 4 * low)).all() for low in (6e8, 6e11))
            serials = _DATE_NAME.search(name) and holds_serials(table, name)
            found += [(name,)] * bool(unix or serials or len(unpacked(numbers)) > 1)
    parts = tuple(plain.get(part, "") for part in PARTS[:2])
    if all(name and table.frame[name].dtype == pl.Float64 for name in parts):
        year, month = (table.frame[name] for name in parts)
        found += [parts] * (year.is_between(1700, 2200) & month.is_between(1, 12)).all()
    return found


def _holds_dates(table: Table, name: str) -> bool:
    try:
        return table.column(name).dtype == pl.Datetime
    except UserError:  # A column that the run leaves out may hold anything.
        return False


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _hours(table: Table, date: str, plain: dict[str, str]) -> list[str]:
    """A column of hours from 0 to 24, if it tells the rows of a date apart."""
    names = [plain[word] for word in ("hour", "hr", "time") if word in plain]
    names = [
        n for n in names if table.frame[n].dtype == pl.Float64 and not table.frame[n].has_nulls()
    ]
    days = table.frame[date].n_unique()
    fitting = (name for name in names if table.frame[name].is_between(0, 24).all())
    return [name for name in fitting if table.frame[[date, name]].n_unique() > 2 * days]


def _counts(steps: Doubles) -> bool:
    """Whether a column rises evenly, but for rows that are skipped."""
    if len(steps) < 3 or not (steps > 0).all():
        return False
    return bool(np.isclose(steps, steps.min()).mean() > 0.7)
