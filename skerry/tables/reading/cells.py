"""The spellings of numbers, dates and missing values in a column of text."""

import math
import re
import unicodedata

import numpy as np
import polars as pl

from skerry.tables.reading.options import DateOrder, DecimalMark
from skerry_common.arrays import Indices
from skerry_common.columns.encoding import SERIAL_OF_1970, SERIALS
from skerry_common.columns.rows import MISSING

# How a table holds text: each spelling once, and four bytes for each cell.
TEXT = pl.Categorical(pl.Categories("skerry"))

# Among words these can be real categories: "none" is a diagnosis and "-" a charge.
_NO_VALUE = re.compile(
    rf"(?i)^({'|'.join(map(re.escape, MISSING))}|[-–—.*?_]+|none|n\.a\.|nil|missing|unknown)$"
)

UNIT = r"^[-+]?[\d.,]*\d( [\pL°/]{1,6}|[kmc]?[gm]|°[CF]?)$"
WITH_UNIT = rf"{UNIT}|^-?[$€£¥] ?\d|\d ?[$€£¥]$"
FOOTNOTE = r"(\d) ?[*#†‡]+$"
_BOOKKEEPING_MINUS = r"^\((.*\d.*)\)$|^(.*\d)-$"
_CURRENCY = r"^([-+]?)[$€£¥] ?| ?[$€£¥%]$"
_NUMBER = re.compile(
    r"[-+−]?[$€£¥]? ?(\d{1,3}([ ,.'\xa0]\d{3})+|\d*)[.,]?\d+\.?(e[-+]?\d+)? ?[€%]?", re.I
)
_INFINITE = re.compile("inf(inity)?", re.I)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(rf"\d{{1,4}}[-/. ](\d\d?|{_MONTH})\b|{_MONTH}[- ]\d{{1,4}}\b", re.I)

_LAST_SHORT_YEAR = 2039  # 39 is 2039, and 40 is 1940.
_TIMES = ["", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z", " %H:%M%#z"]
_PLAIN_DAYS = ["%Y-%m-%d", "%d-%B-%y", "%d-%B-%Y", "%d %B %Y", "%B %d, %Y", "%B %d %Y"]
_DAYS: dict[DateOrder, list[str]] = {
    "day-first": ["%d-%m-%y", "%d-%m-%Y"],
    "month-first": ["%m-%d-%y", "%m-%d-%Y"],
}


def looks_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell)) is not None


def looks_like_data(cell: str) -> bool:
    """Is this a number or a date, and so unlikely to be a column's name?"""
    return looks_numeric(cell) or (cell[:1].isdigit() and _DATE.match(cell) is not None)


def looks_missing(cell: str) -> bool:
    return _NO_VALUE.match(cell) is not None


def holds_value(cells: pl.Series) -> pl.Series:
    """False for what can only mean "no value" among numbers or dates."""
    return ~cells.str.contains(_NO_VALUE.pattern).fill_null(True)


def is_word(cell: str) -> bool:
    """A quick test, which spares most columns of text the search for numbers."""
    return cell[:1].isalpha() and not looks_missing(cell) and not _INFINITE.fullmatch(cell)


def tidy(cells: pl.Series, words: list[str]) -> pl.Series:
    """Trim the cells, and turn the spellings of "no value" into nulls."""
    if cells.dtype == TEXT:
        texts = cells.unique().drop_nulls().to_list()
        if texts != [*map(str.strip, texts)] or not {*words}.isdisjoint(texts):
            cells = cells.cast(pl.String)
    if cells.dtype != pl.String:
        return cells
    cells = cells.str.strip_chars()
    return cells.set(cells.is_in(words).fill_null(False), None)


def spellings(cells: pl.Series) -> tuple[pl.Series, Indices]:
    """The distinct cells of a `TEXT` column as strings, null too, and each row's place there."""
    distinct = cells.unique(maintain_order=True)
    keys, rows = ((each.to_physical() + 1).fill_null(0).to_numpy() for each in (distinct, cells))
    place = np.empty(keys.max(initial=0) + 1, np.int64)
    place[keys] = np.arange(len(keys))
    return distinct.cast(pl.String), place.take(rows)


def finite(numbers: pl.Series) -> pl.Series:
    """The numbers with NaN and infinity as missing values."""
    if math.isfinite(numbers.sum()):
        return numbers
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def parse_numbers(cells: pl.Series, mark: DecimalMark) -> tuple[pl.Series, pl.Series]:
    """The cells as numbers, and a mask of those that hold something else."""
    plain = cells.cast(pl.Float64, strict=False)
    if mark == "point" and plain.null_count() == cells.null_count():
        return plain, pl.repeat(False, len(cells), eager=True)
    decimal, thousands = (r"\.", "[, '’]") if mark == "point" else (",", "[. '’]")  # noqa: RUF001
    grouped = rf"^[-+]?[1-9]\d{{0,2}}({thousands}\d{{3}})+({decimal}\d*)?$"
    text = cells.str.normalize("NFKC").str.replace(FOOTNOTE, "${1}")
    bare = text.str.replace("−", "-", literal=True).str.replace(_BOOKKEEPING_MINUS, "-${1}${2}")
    # Two currencies or units would need converting.
    if bare.str.extract("([$€£¥])").drop_nulls().n_unique() < 2:
        bare = bare.str.replace_all(_CURRENCY, "${1}")
    if len(units := bare.str.extract(UNIT).drop_nulls().unique()) == 1:
        bare = bare.str.strip_suffix(units[0])
    bare = bare.zip_with(~bare.str.contains(grouped), bare.str.replace_all(thousands, ""))
    numbers = bare.str.replace(decimal, ".").cast(pl.Float64, strict=False)
    numbers = numbers.zip_with(~text.str.ends_with("%"), numbers / 100)
    return numbers, numbers.is_null() & holds_value(cells)


def decimal_marks(cells: pl.Series, columns: int = 1) -> list[DecimalMark | None]:
    """The decimal mark that most cells show, for each of some columns that stand end to end."""
    either = cells.str.contains(r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$")  # As 1,234 and 1.234.
    telling = cells.str.contains(r"^\PL*\d\PL*([eE].?\d+)?$") & ~either
    # The last mark in a number is the decimal one, unless it comes twice, as in 1,234,567.
    point = cells.str.contains(r"^[^.]*\.[^.,]*$|^\D*\d{1,3}(,\d{3}){2,}$")
    comma = cells.str.contains(r"^[^,]*,[^.,]*$|^\D*\d{1,3}(\.\d{3}){2,}$")
    votes = (point.cast(pl.Int8) - comma.cast(pl.Int8)) * telling.cast(pl.Int8)
    leads = np.reshape(votes.fill_null(0).to_numpy(), (columns, len(cells) // columns)).sum(axis=1)
    return ["point" if lead > 0 else "comma" if lead else None for lead in leads]


def from_serials(numbers: pl.Series) -> pl.Series:
    """Serial numbers as times; null outside `SERIALS`."""
    seconds = ((numbers - SERIAL_OF_1970) * 86_400).round()
    seconds = seconds.set(~numbers.is_between(*SERIALS).fill_null(False), None)
    return (seconds.cast(pl.Int64) * 10**6).cast(pl.Datetime("us"))


def looks_dated(cells: pl.Series) -> bool:
    return any(_DATE.match(cell) for cell in cells.drop_nulls().head(20))


def parse_dates(cells: pl.Series, order: DateOrder) -> pl.Series:
    """The cells as times in UTC, null where they are not. Each may have a layout of its own."""
    text = _in_one_style(cells)
    times = pl.Series(cells.name, dtype=pl.Datetime("us")).clear(len(cells))
    layouts = [day + time for day in _PLAIN_DAYS + _DAYS[order] for time in _TIMES]
    while len(unread := text.filter(times.is_null()).drop_nulls().head(20)):
        layout = next((each for each in layouts if _parse(unread, each).count()), None)
        if layout is None:
            break
        times = times.fill_null(_parse(text, layout))
    return times


def _in_one_style(cells: pl.Series) -> pl.Series:
    """Dashes between the parts of a date, a space before the time, and a day for a bare month."""
    if cells.str.contains(r"^\d{4}-\d\d-\d\d").all():  # ISO 8601, at a tenth of the cost.
        return cells.str.replace("T", " ", literal=True)
    cells = cells.str.replace(r"^(\d{1,4})[/.](\d{1,2})[/.](\d{1,4})", "${1}-${2}-${3}")
    cells = cells.str.replace(r"^(\d{4})[-/](\d{1,2})$", "${1}-${2}-01")
    cells = cells.str.replace(r"^(\d{1,2})[-/](\d{4})$", "${2}-${1}-01")
    cells = cells.str.replace(r"^([A-Za-z]{3,9})[- ](\d{4})$", "1 ${1} ${2}")
    cells = cells.str.replace(r"^(\d{4})[- ]([A-Za-z]{3,9})$", "1 ${2} ${1}")
    return cells.str.replace(r"(\d)T(\d)", "${1} ${2}")


def _parse(cells: pl.Series, layout: str) -> pl.Series:
    times = cells.str.to_datetime(layout, time_unit="us", strict=False).dt.replace_time_zone(None)
    if "%y" in layout:
        times = times.dt.offset_by("-100y").zip_with(times.dt.year() > _LAST_SHORT_YEAR, times)
    # %Y also takes "31" as a year, which would read 31-01-24 as a day in the first century.
    return times.set((times.dt.year() < 1000).fill_null(False), None)
