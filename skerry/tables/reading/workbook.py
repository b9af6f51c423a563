"""Reading one sheet of a spreadsheet."""

from collections.abc import Collection
from pathlib import Path

import fastexcel
import polars as pl

from skerry.tables.reading.grid import Grid
from skerry.tables.reading.layout import SAMPLE_ROWS, Row, names_found
from skerry.tables.reading.options import ReadOptions
from skerry.tables.reading.table import Table
from skerry_common.columns.spelling import find_name
from skerry_common.errors import UserError


def read_workbook(path: Path, expected: Collection[str], options: ReadOptions) -> Table:
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheet = _choose_sheet(path.name, book, expected, options)
        return Grid(path.name, _rows(book, sheet), expected, options).table()
    except fastexcel.FastExcelError:
        raise UserError(
            f"{path.name} is not a workbook that can be read. Save it as .xlsx or CSV."
        ) from None


def _choose_sheet(
    name: str, book: fastexcel.ExcelReader, expected: Collection[str], options: ReadOptions
) -> str:
    sheets = book.sheet_names
    if options.sheet is not None:
        wanted = str(options.sheet)
        if (at := find_name(wanted, sheets)) is not None:
            return sheets[at]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
            return sheets[int(wanted) - 1]
        raise UserError(
            f"{name} has no sheet {wanted!r}. Set task.sheet to one of: {', '.join(sheets)}."
        )
    if len(sheets) > 1:
        found = {
            sheet: max(
                (names_found(cells, expected) for _, cells in _rows(book, sheet, SAMPLE_ROWS)),
                default=-1,
            )
            for sheet in sheets
        }
        sheets = [sheet for sheet in sheets if found[sheet] == max(found.values())]
    if len(sheets) != 1:
        raise UserError(
            f"{name} has several sheets. Set task.sheet to one of: {', '.join(sheets)}."
        )
    return sheets[0]


def _rows(book: fastexcel.ExcelReader, sheet: str, most: int | None = None) -> list[Row]:
    texts, numbers = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=most, dtypes=kind)
        for kind in ("string", "float")
    )
    if not texts.height:
        return []
    columns = map(_spelled, texts.to_polars(), numbers.to_polars())
    return [(at, list(row)) for at, row in enumerate(zip(*columns, strict=True), start=1)]


def _spelled(texts: pl.Series, numbers: pl.Series) -> list[str]:
    """The cells as text. The reader's own text for a number stops at nine decimals."""
    rounded = texts.cast(pl.Float64, strict=False)
    texts = texts.zip_with((rounded == numbers).fill_null(True), numbers.cast(pl.String))
    return texts.str.strip_chars().fill_null("").to_list()
