"""A table as it was read, which finds columns by name and gives each its type."""

import difflib
import re
import shlex
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from skerry.tables.reading.cells import decimal_mark, parse_dates, parse_numbers
from skerry.tables.reading.options import DecimalMark, ReadOptions
from skerry_common.columns.spelling import find_name
from skerry_common.errors import UserError

MOSTLY = 0.9  # A column with this share of numbers or dates has mistakes in its other cells.
FEW_VALUES = 12  # Unless it has no more values than this, like 1, 2, 3 and "4+".


@dataclass(frozen=True)
class Table:
    """Columns are typed when asked for, so that one which nobody uses cannot stop a run."""

    name: str  # For messages.
    frame: pl.DataFrame
    rows: NDArray[np.int64]  # Each row's number, as the user's editor shows it.
    has_header: bool = True  # Without one, the columns are named "1", "2" and so on.
    options: ReadOptions = field(default_factory=ReadOptions)
    notes: tuple[str, ...] = ()  # What was skipped while reading.
    decimal: DecimalMark | None = "point"  # What most columns use; None if none shows it.
    empty_rows: tuple[int, ...] = ()  # Those among the data that have cells, but no value.

    def find(self, wanted: str, option: str) -> str:
        """The column with this name, in any letter case, or at this position from 1."""
        names = self.frame.columns
        if (at := find_name(wanted, names)) is not None:
            return names[at]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        remedy = self.choices(option)
        if close := difflib.get_close_matches(wanted, names * self.has_header, n=1):
            joint = " " if option.startswith("--") else "="
            remedy = f"Did you mean {option}{joint}{shlex.quote(close[0])}?"
        lack = "has" if self.has_header else "has no header, and so"
        raise UserError(f"{self.name} {lack} no column named {wanted!r}. {remedy}")

    def find_all(self, wanted: list[str], option: str) -> list[str]:
        """Likewise for several, where "a,b" means two columns unless one has that name."""
        whole = [
            [w] if find_name(w, self.frame.columns) is not None else w.split(",") for w in wanted
        ]
        return [self.find(name.strip(), option) for names in whole for name in names]

    def choices(self, option: str) -> str:
        names = self.frame.columns
        if not self.has_header:
            return f"Set {option} to a position from 1 to {len(names)}."
        return f"Set {option} to one of: {', '.join(names[:30])}{', ...' if names[30:] else '.'}"

    def filter(self, keep: NDArray[np.bool_]) -> "Table":
        return replace(self, frame=self.frame.filter(keep), rows=self.rows[keep])

    def with_empty_rows(self) -> "Table":
        """The table with its empty rows put back, so that results line up with the file."""
        if not self.empty_rows:
            return self
        rows = np.append(self.rows, self.empty_rows)
        order, nulls = np.argsort(rows), self.frame.clear(len(self.empty_rows))
        return replace(self, frame=self.frame.vstack(nulls)[order], rows=rows[order], empty_rows=())

    def typed(self, name: str, kind: str | None) -> pl.Series:
        """The column as a "number", a "date" or a "category", or as whichever it seems to be."""
        if kind == "number":
            return self.numbers(name)
        if kind == "date":
            return self.dates(name)
        return self.frame[name] if kind else self.column(name)

    def column(self, name: str) -> pl.Series:
        """The column as Float64, Datetime or String, whichever its cells are; missing is null."""
        cells = self.frame[name]
        if cells.dtype != pl.String:
            return cells
        distinct = cells.drop_nulls().unique(maintain_order=True)
        mark = decimal_mark(distinct) or "point"
        others = parse_numbers(distinct, mark)[1]
        wrong = cells.is_in(distinct.filter(others).implode()).sum() / max(cells.count(), 1)
        slips = wrong <= 1 - MOSTLY or (wrong < 0.5 and others.sum() <= 3)
        if not others.any() or (slips and (~others).sum() > FEW_VALUES):
            return self.numbers(name)
        times = self._times(cells)
        if times is not None and times.count() >= MOSTLY * cells.count():
            return self.dates(name)
        return cells

    def numbers(self, name: str) -> pl.Series:
        """The column as numbers, or a refusal that names the first cell which is not one."""
        cells = self.frame[name]
        if cells.dtype == pl.Float64:
            return cells
        cells = cells.cast(pl.String)
        mark = self.options.decimal or decimal_mark(cells) or self.decimal
        numbers, others = parse_numbers(cells, mark or "point")
        self._refuse(cells, others, "is not a number. Correct or empty that cell.")
        if mark is None:
            remedy = (
                "Set task.decimal=comma if that is a decimal comma, or else task.decimal=point."
            )
            self._refuse(cells, cells.str.contains(","), f"can be read two ways. {remedy}")
        return finite(numbers)

    def dates(self, name: str) -> pl.Series:
        """The column as times, or a refusal that names the first cell which is not one."""
        cells = self.frame[name]
        if cells.dtype == pl.Datetime:
            return cells
        cells = cells.cast(pl.String)
        times = self._times(cells)
        if times is None:
            times = pl.Series(name, [None] * len(cells), pl.Datetime("us"))
        unread = times.is_null() & cells.is_not_null()
        self._refuse(cells, unread, "is not a date. Write it like 2024-01-31, or empty that cell.")
        return times

    def _times(self, cells: pl.Series) -> pl.Series | None:
        if (times := parse_dates(cells, None)) is not None:
            return times
        if self.options.dates:
            return parse_dates(cells, self.options.dates)
        day_first, month_first = parse_dates(cells, "day-first"), parse_dates(cells, "month-first")
        if day_first is None or month_first is None:
            return month_first if day_first is None else day_first
        if day_first.count() == month_first.count() >= MOSTLY * cells.count():
            remedy = "Set task.dates=day-first or task.dates=month-first."
            self._refuse(cells, day_first != month_first, f"can be read two ways. {remedy}")
        return max(day_first, month_first, key=pl.Series.count)

    def _refuse(self, cells: pl.Series, faulty: pl.Series, problem: str) -> None:
        if faulty.any():
            at = faulty.arg_true()[0]
            place = f"{self.name}, row {self.rows[at]}, column {cells.name!r}"
            raise UserError(f"{place}: {cells[at][:60]!r} {problem}")


def finite(numbers: pl.Series) -> pl.Series:
    """The numbers with NaN and infinity as missing values."""
    faulty = ~numbers.is_finite().fill_null(True)
    return numbers.set(faulty, None) if faulty.any() else numbers


def distinct_names(header: list[str]) -> list[str]:
    """A nameless column takes its position, and a repeated name has its position added."""
    names: dict[str, None] = {}
    for at, name in enumerate(header, start=1):
        name = " ".join(name.split()) or str(at)
        name += " " * bool(re.fullmatch(r"\*|\^.*\$", name))  # polars would take it for a pattern.
        while name in names:
            name = f"{name} ({at})"
        names[name] = None
    return list(names)
