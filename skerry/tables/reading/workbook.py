"""Reading one sheet of a spreadsheet."""

from difflib import get_close_matches
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from skerry.tables.reading.grid import Grid
from skerry.tables.reading.layout import SAMPLE_ROWS, Row, names_found
from skerry.tables.reading.options import Hints, ReadOptions
from skerry.tables.reading.table import Table
from skerry_common.columns.spelling import find_name
from skerry_common.errors import UserError


def read_workbook(path: Path, hints: Hints) -> Table:
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheet = _choose_sheet(path.name, book, hints.expected, hints.options)
        return Grid(path.name, _rows(book, sheet), hints).table()
    except fastexcel.FastExcelError:
        raise UserError(
            f"{path.name} is not a workbook that can be read. Unzip it, or save it as CSV."
        ) from None


def _choose_sheet(
    name: str, book: fastexcel.ExcelReader, expected: frozenset[str], options: ReadOptions
) -> str:
    sheets = book.sheet_names
    remedy = "Add --set task.sheet=NAME, with one of:"
    if options.sheet is not None:
        wanted = str(options.sheet)
        if (at := find_name(wanted, sheets)) is not None:
            return sheets[at]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
            return sheets[int(wanted) - 1]
        raise UserError(f"{name} has no sheet {wanted!r}. {remedy} {', '.join(sheets)}.")
    if len(sheets) > 1:
        found = {sheet: _merit(_rows(book, sheet, SAMPLE_ROWS), expected) for sheet in sheets}
        sheets = [sheet for sheet in sheets if found[sheet] == max(found.values())]
    if len(sheets) != 1:
        raise UserError(f"{name} has several sheets. {remedy} {', '.join(sheets)}.")
    return sheets[0]


def _merit(rows: list[Row], expected: frozenset[str]) -> float:
    """How many of the names a sheet has. A near miss counts a little, so a typo gets its answer."""
    if not rows:
        return -1
    if found := max(names_found(cells, expected) for _, cells in rows):
        return found
    words = {cell.lower() for _, cells in rows[:20] for cell in cells}
    return any(get_close_matches(name.lower(), words, cutoff=0.75) for name in expected) / 2


def _rows(book: fastexcel.ExcelReader, sheet: str, most: int | None = None) -> list[Row]:
    texts, numbers = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=most, dtypes=kind)
        for kind in ("string", "float")
    )
    if not texts.height:
        return []
    columns = map(_spelled, texts.to_polars(), numbers.to_polars(), strict=True)
    return [(at, list(row)) for at, row in enumerate(zip(*columns, strict=True), start=1)]


def _spelled(texts: pl.Series, numbers: pl.Series) -> list[str]:
    """The cells as a CSV would have them.

    The reader's own text for a number stops at nine decimals. It gives a date a time of day, and
    a time of day or a duration the date from which its workbook counts, in 1899 or in 1904.
    """
    rounded = texts.cast(pl.Float64, strict=False)
    texts = texts.zip_with((rounded == numbers).fill_null(True), numbers.cast(pl.String))
    moments = texts.filter(texts.str.to_datetime("%F %T%.f", strict=False).is_not_null())
    early = moments.str.contains("^(1899|1900|1904)").all()
    if early and not moments.str.ends_with(" 00:00:00").all():
        texts = texts.replace({text: _duration(text) for text in moments.unique()})
    texts = texts.str.replace(r"^1899-12-31 ([\d:.]+)$|^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}${2}")
    return texts.str.strip_chars().fill_null("").to_list()


def _duration(moment: str) -> str:
    day = np.datetime64(moment[:10])
    # Spreadsheets count a 29 February 1900, which never was.
    zero = "1904-01-01" if moment > "1904" else "1899-12-30" if moment > "1900-03" else "1899-12-31"
    return f"{24 * (day - np.datetime64(zero)).astype(int) + int(moment[11:13]):02}{moment[13:]}"
