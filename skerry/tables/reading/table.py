"""A table as it was read, which finds columns by name and gives each its type."""

import difflib
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from skerry.tables.reading.cells import (
    FOOTNOTE,
    TEXT,
    WITH_UNIT,
    decimal_marks,
    finite,
    from_serials,
    holds_value,
    looks_dated,
    parse_dates,
    parse_numbers,
    spellings,
)
from skerry.tables.reading.kinds import MOSTLY, Kind, are_clocks, kind_of
from skerry.tables.reading.options import DecimalMark, ReadOptions
from skerry_common.columns.spelling import clock_seconds, find_name, find_names
from skerry_common.errors import UserError

_NOT_A_NUMBER = (
    "is not a number. Correct or empty that cell, or name the word in task.missing. "
    "To take an input column as categories, name it in task.keep."
)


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
    spelled: dict[str, pl.Series] = field(default_factory=dict)  # Labels and keys, as typed.
    all_features: bool = False  # As in an array, where no column is an identifier.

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
        parts = [[w] if self.named(w) else map(str.strip, w.split(",")) for w in wanted]
        return [*dict.fromkeys(self.find(name, option) for names in parts for name in names)]

    def choices(self, option: str) -> str:
        names = self.frame.columns
        if not self.has_header:
            return f"Set {option} to a position from 1 to {len(names)}."
        return f"Set {option} to one of: {', '.join(names[:30])}{', ...' if names[30:] else '.'}"

    def filter(self, keep: NDArray[np.bool_]) -> Table:
        spelled = {name: cells.filter(keep) for name, cells in self.spelled.items()}
        return replace(self, frame=self.frame.filter(keep), rows=self.rows[keep], spelled=spelled)

    def without(self, codes: Collection[tuple[str, float]]) -> Table:
        """With gaps where the columns have these numbers."""
        names, columns = self.frame.columns, dict[str, pl.Series]()
        places = find_names({name for name, _ in codes}, names)
        for name, code in codes:
            if name in places and self.kind(own := names[places[name]]) == "numbers":
                numbers = columns[own] if own in columns else self.numbers(own)
                columns[own] = numbers.set(numbers.eq_missing(code), None)
        return replace(self, frame=self.frame.with_columns(*columns.values())) if columns else self

    def with_empty_rows(self) -> Table:
        """The table with its empty rows put back, so that results line up with the file."""
        if not self.empty_rows:
            return self
        rows = np.append(self.rows, self.empty_rows)
        order, nulls = np.argsort(rows), self.frame.clear(len(self.empty_rows))
        spelled = {n: c.extend_constant(None, len(nulls))[order] for n, c in self.spelled.items()}
        frame = self.frame.vstack(nulls)[order]
        return replace(self, frame=frame, rows=rows[order], empty_rows=(), spelled=spelled)

    def kind(self, name: str) -> Kind:
        cells = self.frame[name]
        if cells.dtype == TEXT:
            return kind_of(cells)
        return "numbers" if cells.dtype == pl.Float64 else "text"

    def remarks(self, column: pl.Series) -> list[str]:
        """What was passed over in giving a column its type."""
        cells = self.frame[column.name]
        if cells.dtype != TEXT or (column.dtype == TEXT and kind_of(cells) == "text"):
            return []
        texts = cells.unique(maintain_order=True).cast(pl.String)
        if column.dtype == pl.Float64 and len(marked := texts.filter(texts.str.contains(FOOTNOTE))):
            return [f"Marks in {column.name!r} are passed over, as in {marked[0]!r:.40}."]
        if column.dtype == TEXT:
            word = texts.filter(parse_numbers(texts, decimal_marks(texts)[0] or "point")[1])[0]
            return [f"{column.name!r} has {word!r:.40} among its numbers, so all are categories."]
        return []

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
        if looks_dated(cells) and _mostly_read(cells, times := self._times(cells)):
            return self._all_read(cells, times)
        return cells if kind_of(cells) in ("text", "mixed") else self.numbers(name)

    def numbers(self, name: str) -> pl.Series:
        """The column as numbers, or a refusal that names the first cell which is not one."""
        cells = self.frame[name]
        if cells.dtype == pl.Float64:
            return cells
        cells = cells.cast(pl.String)
        if are_clocks(cells):
            seconds = {text: clock_seconds(text) for text in cells.drop_nulls().unique()}
            return cells.replace_strict(seconds, return_dtype=pl.Float64)
        mark = self.options.decimal or decimal_marks(cells)[0] or self.decimal
        numbers, others = parse_numbers(cells, mark or "point")
        if (others & cells.str.contains(WITH_UNIT)).sum() == others.sum():
            self._refuse(cells, others, "is in one of several units. Give the column one.")
        self._refuse(cells, others, _NOT_A_NUMBER)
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
        if times.has_nulls():
            unread = times.is_null() & holds_value(cells.cast(pl.String))
            remedy = "Write it like 2024-01-31, or empty that cell."
            self._refuse(cells, unread, f"is not a date. {remedy}")
        return times

    @cached_property
    def _parsed(self) -> dict[str, pl.Series]:
        return {}

    def _times(self, cells: pl.Series) -> pl.Series:
        if cells.name not in self._parsed:
            self._parsed[cells.name] = self._parse_times(cells)
        return self._parsed[cells.name]

    def _parse_times(self, cells: pl.Series) -> pl.Series:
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
        if _mostly_read(cells, times := times.gather(places)):
            remedy = "Add --set task.dates=day-first or --set task.dates=month-first."
            self._refuse(cells, doubtful.gather(places), f"can be read two ways. {remedy}")
        return times

    def _refuse(self, cells: pl.Series, faulty: pl.Series, problem: str) -> None:
        if faulty.any():
            at = faulty.arg_true()[0]
            place = f"{self.name}, row {self.rows[at]}, column {cells.name!r}"
            raise UserError(f"{place}: {str(cells[at])[:60]!r} {problem}")


def _mostly_read(cells: pl.Series, times: pl.Series) -> bool:
    unread = int(holds_value(cells.filter(times.is_null()).cast(pl.String)).sum())
    return 0 < times.count() >= MOSTLY * (times.count() + unread)


def meant_by(wanted: Collection[str], names: list[str]) -> list[str]:
    """The columns that `Table.find_all` may give for these names and positions."""
    parts = {*wanted, *(part.strip() for each in wanted for part in each.split(","))}
    places = {*find_names(parts, names).values()}
    return [name for at, name in enumerate(names) if at in places or str(at + 1) in parts]
