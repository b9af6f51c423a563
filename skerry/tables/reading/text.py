"""Reading delimited text, a block at a time so that a file may be larger than memory allows."""

import csv
import gzip
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl
from charset_normalizer import from_bytes

from skerry.tables.reading.cells import TEXT, looks_numeric, tidy
from skerry.tables.reading.grid import Grid
from skerry.tables.reading.layout import SAMPLE_ROWS, Row, names_found, usual_width
from skerry.tables.reading.options import Hints
from skerry.tables.reading.table import Table
from skerry_common.errors import UserError

HEAD_SIZE = 1 << 18  # Characters from which the layout is worked out.
BLOCK_SIZE = 1 << 22
_LONG_LINE = 2_000
SEPARATORS = "\t;|, "  # The first wins a tie, since commas and spaces also occur inside cells.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # Almost any bytes fit the last.
_DECORATION = re.compile(r"```\w*|sep=.")


def read_text(path: Path, hints: Hints) -> Table:
    try:
        with io.TextIOWrapper(open_bytes(path), _encoding(path)) as file:
            blocks = _blocks(file)
            head = next(blocks, "").removeprefix("\ufeff")
            if 4 * head.count("\0") > len(head):
                raise UnicodeError
            # One that the text lacks makes a single column, as any other such would.
            absent = [mark for mark in SEPARATORS[:-1] if mark not in head][1:]
            marks = (mark for mark in SEPARATORS if mark not in absent)
            separator = max(marks, key=lambda mark: _merit(head, mark, hints.expected))
            rows = list(_rows(head, separator, 1))
            grid = Grid(path.name, rows, hints)
            line = 1 + head.count("\n")
            for block in blocks:
                lines = _count(block, "\n")
                if (cells := _read_regular(block, lines, separator, grid)) is None:
                    grid.add_rows(list(_rows(block, separator, line)))
                else:
                    grid.add(cells, np.arange(line, line + lines))
                    grid.last = next(
                        _rows(block[block.rfind("\n", 0, -1) + 1 :], separator, line + lines - 1),
                        None,
                    )
                line += lines
    except UnicodeError:
        raise UserError(f"{path.name} is not text in a known encoding. Save it as UTF-8.") from None
    except csv.Error as error:
        raise UserError(
            f"{path.name} has a quote that is never closed, {error}, or a cell of more than "
            f"{csv.field_size_limit():,} characters. Correct that row."
        ) from None
    if misread := grid.misread():
        del grid
        return read_text(path, hints._replace(as_text={*hints.as_text, *misread}))
    return grid.table()


def open_bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _encoding(path: Path) -> str:
    with open_bytes(path) as file:
        # ASCII says nothing about an encoding, and half a character at the end would mislead.
        pieces = iter(lambda: file.read(BLOCK_SIZE), b"")
        sample = next((piece for piece in pieces if not piece.isascii()), b"")
    if len(sample) == BLOCK_SIZE:
        sample = sample.rstrip(bytes(range(128, 256)))
    fitting = {match.encoding for match in from_bytes(sample, cp_isolation=ENCODINGS, threshold=1)}
    return min(fitting, key=ENCODINGS.index, default="utf_8")


def _blocks(file: TextIO) -> Iterator[str]:
    """Runs of whole lines that do not end inside a quoted cell."""
    lines = [file.read(HEAD_SIZE), *islice(file, SAMPLE_ROWS)]
    # Each block costs some calls for each column, so those of a wide table are larger.
    size = BLOCK_SIZE * min(1 + len(lines[-1]) // _LONG_LINE, 8)
    while lines[0]:
        inside = sum(line.count('"') for line in lines if '"' in line) % 2
        # An inch mark never closes, so do not wait long.
        for line in islice(file, 1000 * inside):
            lines.append(line)
            if line.count('"') % 2:
                break
        yield "".join(lines) + "\n" * (not "".join(lines[-2:]).endswith("\n"))
        lines = [file.read(size), file.readline()]


def _rows(text: str, separator: str, first_line: int) -> Iterator[Row]:
    """Each row that is not an empty line, with the number of the line on which it begins."""
    lines: Iterator[str] = io.StringIO(text)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number, last_line = first_line, first_line + text.count("\n")
    try:
        for cells in reader:
            following = first_line + reader.line_num
            if following == last_line > number + 1 and cells[-1].endswith("\n"):
                raise csv.Error
            cells = [cell.strip() for cell in cells]
            if cells and not (len(cells) < 3 and _DECORATION.fullmatch(separator.join(cells))):
                yield number, cells
            number = following
    except csv.Error:
        raise csv.Error(f"in row {number}") from None


def _merit(head: str, separator: str, expected: frozenset[str]) -> float:
    """How much like a table the text looks when split at this separator."""
    try:
        rows = list(islice((row for row in _rows(head, separator, 1) if any(row[1])), 50))
    except csv.Error:
        return 1.0 if separator in head[: head.find("\n")] and separator != " " else 0.0
    if not rows:
        return 0.0
    width = usual_width(rows)
    regular = [cells for _, cells in rows if len(cells) == width]
    cells = [cell for row in regular for cell in row[:100]]
    named = any(names_found(row, expected) for row in regular[:10])
    numeric = sum(map(looks_numeric, cells)) / len(cells)
    # Spaces can split a title into as many words as there are columns.
    trust = 0.5 if width == 1 else 0.93 if separator == " " else 1
    return trust * len(regular) / len(rows) + numeric / 4 + named


def _read_regular(block: str, lines: int, separator: str, grid: Grid) -> pl.DataFrame | None:
    """A block of one full row a line, read by polars at ten times the speed; None for any other."""
    if separator == " ":
        spaced = pl.Series([block]).str.replace_all(r"[ \t]{2,}|\t", " ")
        block = spaced.str.replace_all(r"(?m)^ | $", "")[0]
    unquoted = block
    if '"' in block:
        if f'{separator} "' in block:
            return None
        unquoted = pl.Series([block]).str.replace_all(r'"[^"\n]*"', "")[0]
    if _count(unquoted, separator) != lines * (len(grid.names) - 1):
        return None
    data, comma, words = block.encode(), grid.decimal == "comma", grid.options.words
    read = partial(pl.read_csv, data, has_header=False, separator=separator, decimal_comma=comma)
    typed = {
        name: dtype if dtype == TEXT or (grid.marks[name] == "comma") == comma else pl.String()
        for name, dtype in grid.blocks[-1].schema.items()
    }
    typed |= {name: pl.String() for name in grid.spelled if typed[name] != TEXT}
    as_text: dict[str, pl.DataType] = dict.fromkeys(grid.names, pl.String())
    # Looking for the spellings of a missing value doubles the time, so first do without.
    attempts = [(typed, None), (typed, words), (as_text, None)]
    # polars would take the 1.234 of a decimal-comma file for a fraction.
    for schema, missing in attempts[-1:] if comma and "." in block else attempts:
        try:
            cells = read(schema=schema, null_values=missing)
            for name in grid.spelled if missing else ():
                if cells[name].has_nulls():  # Its "NA" may be a label.
                    spelled = read(columns=[grid.names.index(name)], infer_schema=False)
                    cells = cells.with_columns(spelled.to_series().alias(name))
        except pl.exceptions.PolarsError:
            continue
        cells = pl.DataFrame([c if c.name in grid.spelled else tidy(c, words) for c in cells])
        blank = cells.select(pl.all_horizontal(pl.all().is_null()).any()).item()
        return None if blank or len(cells) != lines else cells
    return None


def _count(text: str, character: str) -> int:
    """`str.count` for an ASCII character, several times as fast."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord(character)))
