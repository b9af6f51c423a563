"""A table as it was read, which finds columns by name and gives each its type."""

import difflib
import re
import shlex
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from skerry.tables.reading.cells import (
    TEXT,
    decimal_marks,
    finite,
    from_serials,
    is_word,
    looks_dated,
    parse_dates,
    parse_numbers,
    spellings,
)
from skerry.tables.reading.options import DecimalMark, ReadOptions
from skerry_common.columns.spelling import find_name
from skerry_common.errors import UserError

MOSTLY = 0.9  # A column with this share of numbers or dates has mistakes in its other cells.
FEW_VALUES = 12  # Unless it has no more values than this, like 1, 2, 3 and "4+".


@dataclass(frozen=True)
class Table:
    """Columns are typed when asked for, so that one which nobody uses cannot stop a run."""

    name: str  # For messages.
    frame: pl.DataFrame  # Of Float64, Datetime and `TEXT`, with null for what is missing.
    rows: NDArray[np.int64]  # Each row's number, as the user's editor shows it.
    has_header: bool = True  # Without one, the columns are named "1", "2" and so on.
    options: ReadOptions = field(default_factory=ReadOptions)
    notes: tuple[str, ...] = ()  # What was skipped while reading.
    decimal: DecimalMark | None = "point"  # What most columns use; None if none shows it.
    empty_rows: tuple[int, ...] = ()  # Those among the data that have cells, but no value.

    def named(self, wanted: str) -> str | None:
        """The column with this name in any letter case, if there is one."""
        at = find_name(wanted, self.frame.columns)
        return None if at is None else self.frame.columns[at]

    def find(self, wanted: str, option: str) -> str:
        """The column with this name, in any letter case, or at this position from 1."""
        names = self.frame.columns
        if name := self.named(wanted):
            return name
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        remedy = self.choices(option)
        if close := difflib.get_close_matches(wanted, names * self.has_header, n=1):
            flag = f"{option} " if option.startswith("--") else f"--set {option}="
            remedy = f"Did you mean {flag}{shlex.quote(close[0])}?"
        lack = "has" if self.has_header else "has no header, and so"
        raise UserError(f"{self.name} {lack} no column named {wanted!r}. {remedy}")

    def find_all(self, wanted: list[str], option: str) -> list[str]:
        """Likewise for several, where "a,b" means two columns unless one has that name."""
        whole = [[each] if self.named(each) else each.split(",") for each in wanted]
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
        """The column as numbers, times or text, whichever its cells are."""
        cells = self.frame[name]
        if cells.dtype != TEXT:
            return cells
        if looks_dated(cells) and (times := self._times(cells)).count() >= MOSTLY * cells.count():
            return self._all_read(cells, times)
        return self.numbers(name) if _mostly_numbers(cells) else cells

    def numbers(self, name: str) -> pl.Series:
        """The column as numbers, or a refusal that names the first cell which is not one."""
        cells = self.frame[name]
        if cells.dtype == pl.Float64:
            return cells
        cells = cells.cast(pl.String)
        mark = self.options.decimal or decimal_marks(cells)[0] or self.decimal
        numbers, others = parse_numbers(cells, mark or "point")
        self._refuse(cells, others, "is not a number. Correct or empty that cell.")
        if mark is None:
            remedy = "Add --set task.decimal=comma or --set task.decimal=point."
            self._refuse(cells, cells.str.contains(","), f"can be read two ways. {remedy}")
        return finite(numbers)

    def dates(self, name: str) -> pl.Series:
        """The column as times, or a refusal that names the first cell which is not one."""
        cells = self.frame[name]
        if cells.dtype == pl.Datetime:
            return cells
        serials = cells.dtype == pl.Float64
        return self._all_read(cells, from_serials(cells) if serials else self._times(cells))

    def _all_read(self, cells: pl.Series, times: pl.Series) -> pl.Series:
        unread = times.is_null() & cells.is_not_null()
        self._refuse(cells, unread, "is not a date. Write it like 2024-01-31, or empty that cell.")
        return times

    def _times(self, cells: pl.Series) -> pl.Series:
        """Each spelling is read once. Dates with dots may have another order than with slashes."""
        distinct, places = spellings(cells)
        usual = parse_dates(distinct, self.options.dates or "day-first")
        times = usual.fill_null(from_serials(distinct.cast(pl.Float64, strict=False)))
        marks = distinct.str.extract(r"^\d\d?([-/.])\d\d?[-/.]")
        if self.options.dates or not marks.count():
            return times.gather(places)
        other = parse_dates(distinct, "month-first")
        doubtful = pl.repeat(False, len(distinct), eager=True)
        for mark in marks.drop_nulls().unique():
            alike = marks.eq_missing(mark)
            lead = other.filter(alike).count() - usual.filter(alike).count()
            if lead > 0:
                times = other.zip_with(alike, times)
            elif lead == 0:
                doubtful |= alike & (usual != other)
        if (times := times.gather(places)).count() >= MOSTLY * cells.count():
            remedy = "Add --set task.dates=day-first or --set task.dates=month-first."
            self._refuse(cells, doubtful.gather(places), f"can be read two ways. {remedy}")
        return times

    def _refuse(self, cells: pl.Series, faulty: pl.Series, problem: str) -> None:
        if faulty.any():
            at = faulty.arg_true()[0]
            place = f"{self.name}, row {self.rows[at]}, column {cells.name!r}"
            raise UserError(f"{place}: {str(cells[at])[:60]!r} {problem}")


def _mostly_numbers(cells: pl.Series) -> bool:
    distinct = cells.unique().drop_nulls().cast(pl.String)
    if len(distinct) and all(map(is_word, distinct)):
        return False
    others = parse_numbers(distinct, decimal_marks(distinct)[0] or "point")[1]
    if not others.any():
        return True
    wrong = cells.cast(pl.String).is_in(distinct.filter(others).implode()).sum() / cells.count()
    slips = wrong <= 1 - MOSTLY or (wrong < 0.5 and others.sum() <= 3)
    return slips and (~others).sum() > FEW_VALUES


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
