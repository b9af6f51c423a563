"""From rows of text cells, as a text file or a spreadsheet gives them, to a table."""

import re
from collections import Counter
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from skerry.tables.reading.cells import (
    FOOTNOTE,
    TEXT,
    UNIT,
    decimal_marks,
    finite,
    is_word,
    parse_numbers,
    tidy,
)
from skerry.tables.reading.layout import Row, find_layout
from skerry.tables.reading.options import DecimalMark, Hints
from skerry.tables.reading.table import Table, meant_by
from skerry_common.columns.spelling import distinct_names, find_names
from skerry_common.errors import UserError

MAX_COLUMNS = 20_000
_VOTING_ROWS = 2_000  # They settle each column's decimal mark.
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.I)


class Grid:
    """Gathers a table block by block. Each is made compact at once: text takes much room."""

    def __init__(self, name: str, head: list[Row], hints: Hints) -> None:
        expected, options, as_text, labels = hints
        self.empty_rows: list[Row] = []
        if not (head := self._filled(head)):
            raise UserError(f"{name} is empty. Check that it was saved in full.")
        self.name, self.options = name, options
        self.layout = find_layout(head, expected, options.header)
        if self.layout.width > MAX_COLUMNS:
            raise UserError(
                f"{name} has {self.layout.width:,} columns; the limit is {MAX_COLUMNS:,}."
            )
        self.names = distinct_names(self.layout.header or [""] * self.layout.width)
        self.as_text = {self.names[at] for at in find_names(as_text, self.names).values()}
        # Positions count without a spreadsheet's margins.
        header, body = self.layout.header, head[self.layout.start :]
        filled = [
            name
            for at, name in enumerate(self.names)
            if not header or header[at] or any(any(row[at : at + 1]) for _, row in body)
        ]
        self.spelled: dict[str, list[pl.Series]] = {name: [] for name in meant_by(labels, filled)}
        self.blocks: list[pl.DataFrame] = []
        self.row_numbers: list[NDArray[np.int64]] = []
        self.header_row = head[self.layout.start - 1][0] if self.layout.header else None
        self.last: Row | None = None
        self.footnotes: list[str] = []
        body = self._without_footnotes(body)
        cells = self._as_frame(body)
        voters = pl.concat(cells.head(_VOTING_ROWS).get_columns(), rechunk=True)
        shown = dict(zip(self.names, decimal_marks(voters, len(self.names)), strict=True))
        votes = Counter(filter(None, shown.values())).most_common(1)
        self.decimal = options.decimal or (votes[0][0] if votes else None)
        self.marks: dict[str, DecimalMark | None] = {
            name: options.decimal or mark or self.decimal for name, mark in shown.items()
        }
        self.add(cells, np.array([number for number, _ in body], np.int64))
        self.spelled = {
            n: s for n, s in self.spelled.items() if not _is_quantity(self.blocks[0][n])
        }

    def add_rows(self, rows: list[Row]) -> None:
        rows = self._without_footnotes(self._filled(rows))
        self.add(self._as_frame(rows), np.array([number for number, _ in rows], np.int64))

    def add(self, cells: pl.DataFrame, row_numbers: NDArray[np.int64]) -> None:
        """The cells come tidied, but for those whose spelling is kept."""
        for name, parts in self.spelled.items():
            parts.append(cells[name])
        words, spelled = self.options.words, self.spelled
        columns = (tidy(each, words) if each.name in spelled else each for each in cells)
        self.blocks.append(pl.DataFrame([*map(self._compact, columns)]))
        self.row_numbers.append(row_numbers)

    def misread(self) -> set[str]:
        """The columns of text whose first blocks lost their spelling as numbers."""
        texts = [name for name, dtype in self.blocks[-1].schema.items() if dtype == TEXT]
        parts = (block[name] for block in self.blocks for name in texts)
        return {part.name for part in parts if part.dtype != TEXT and part.count()}

    def table(self) -> Table:
        frame = pl.DataFrame([self._joined(name) for name in self.names])
        rows, notes = np.concatenate(self.row_numbers), [*self.layout.notes]
        if self.last and len(rows) > 2 and self.last[0] == rows[-1] and _is_total(self.last, frame):
            notes.append(f"Skipped row {rows[-1]}, which holds totals.")
            frame, rows = frame.head(-1), rows[:-1]
        if not len(rows):
            raise UserError(
                f"{self.name} has a header but no rows. Check that it was saved in full."
            )
        header = self.layout.header
        # Trailing separators and a spreadsheet's margins make columns with no name and no value.
        unnamed = [name for at, name in enumerate(self.names) if not (header and header[at])]
        void = [name for name in unnamed if not frame[name].count()]
        if header is None:  # Here an empty column keeps its place, unless it is the last.
            void = [name for name in void if name == self.names[-1]]
        frame = frame.drop(void)
        below = self.header_row or rows[0]
        empty = [
            n
            for n, cells in self.empty_rows
            if below < n < rows[-1] and len(cells) >= len(self.names)
        ]
        return Table(
            self.name,
            frame,
            rows,
            bool(header),
            self.options,
            (*notes, *self.footnotes),
            self.decimal,
            tuple(empty),
            {name: _trimmed(parts).head(len(rows)) for name, parts in self.spelled.items()},
        )

    def _filled(self, rows: list[Row]) -> list[Row]:
        self.empty_rows += [row for row in rows if not any(row[1])]
        return [row for row in rows if any(row[1])]

    def _without_footnotes(self, rows: list[Row]) -> list[Row]:
        """Drop a few words that stand alone on each of the last rows, below a blank one."""
        end = len(rows)
        while end and " " in rows[end - 1][1][0] and not any(rows[end - 1][1][1:]):
            end -= 1
        above = rows[end - 1] if end else self.last
        if self.layout.width < 3 or end == len(rows) or not above or rows[end][0] == above[0] + 1:
            return rows
        self.footnotes.append(f"Skipped the text below row {above[0]}.")
        return rows[:end]

    def _as_frame(self, rows: list[Row]) -> pl.DataFrame:
        width = self.layout.width
        for number, cells in rows:
            if len(cells) < width or any(cells[width:]):
                usual = "the header has" if self.layout.header else "the other rows have"
                raise UserError(
                    f"{self.name} is ragged: row {number} has {len(cells)} "
                    f"field{'s' * (len(cells) > 1)}, but {usual} {width}. "
                    "Look there for a missing or extra separator or quote."
                )
        self.last = rows[-1] if rows else self.last
        # As one series, since polars takes longer over a call than over a wide table's column.
        columns = zip(*(cells[:width] for _, cells in rows), strict=True)
        every, height = pl.Series([*chain.from_iterable(columns)], dtype=pl.String), len(rows)
        tidied = tidy(every, self.options.words)
        return pl.DataFrame(
            [
                (every if name in self.spelled else tidied).slice(k * height, height).alias(name)
                for k, name in enumerate(self.names)
            ]
        )

    def _compact(self, cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return cells if cells.dtype == TEXT else finite(cells)
        was_text = self.blocks and self.blocks[-1][cells.name].dtype == TEXT
        is_text = was_text or cells.name in self.as_text
        numbers = None if is_text else _as_numbers(cells, self.marks[cells.name])
        return cells.cast(TEXT) if numbers is None else finite(numbers)

    def _joined(self, name: str) -> pl.Series:
        parts = [block[name] for block in self.blocks]
        if any(part.dtype == TEXT for part in parts):
            parts = [
                part if part.dtype == TEXT else part.cast(pl.String).cast(TEXT) for part in parts
            ]
        return pl.concat(parts, rechunk=False)


def _trimmed(parts: list[pl.Series]) -> pl.Series:
    return pl.concat(part.cast(pl.String) for part in parts).str.strip_chars()


def _is_quantity(cells: pl.Series) -> bool:
    """Too many fractions to be labels, so that the column can be read the quick way."""
    return cells.dtype == pl.Float64 and cells.filter(cells % 1 != 0).n_unique() > 100


def _as_numbers(cells: pl.Series, mark: DecimalMark | None) -> pl.Series | None:
    """None if any cell is, or may yet turn out to be, something else."""
    plain = cells.cast(pl.Float64, strict=False)
    if mark != "comma" and plain.null_count() == cells.null_count():
        return plain
    if any(is_word(cell) for cell in cells.head(10) if cell):
        return None
    # Units and marks are judged over the whole column.
    if cells.str.contains(f"{UNIT}|{FOOTNOTE}|[€£¥]" + "|," * (mark is None)).any():
        return None
    numbers, others = parse_numbers(cells, mark or "point")
    # Dashes alone could be a category's name; more rows may tell.
    return None if others.any() or numbers.count() == 0 < cells.count() else numbers


def _is_total(row: Row, frame: pl.DataFrame) -> bool:
    at, word = next((at, cell) for at, cell in enumerate(row[1]) if cell)
    return bool(_TOTAL.fullmatch(word)) and (frame.to_series(at).cast(pl.String) == word).sum() == 1
