"""Reading a table from wherever the user has it."""

import logging
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Collection
from dataclasses import replace
from gzip import BadGzipFile
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from skerry.tables.reading.cells import TEXT, finite, tidy
from skerry.tables.reading.options import Hints, ReadOptions
from skerry.tables.reading.table import Table, meant_by
from skerry.tables.reading.text import open_bytes, read_text
from skerry.tables.reading.workbook import read_workbook
from skerry_common.columns.encoding import as_numbers
from skerry_common.columns.rows import Column, columns_of, spell
from skerry_common.columns.spelling import distinct_names
from skerry_common.errors import UserError

log = logging.getLogger("skerry")
LARGE_FILE = 50 * 2**20
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# By how they begin. Read as text, they would be refused for a reason that misleads.
OTHER_FORMATS = {
    rb"\x1f\x8b": "compressed with gzip, but not named .gz",
    rb"\xfd7zX|\x28\xb5\x2f\xfd|BZh\d1AY|7z\xbc\xaf": "compressed",
    rb"(?i)(\s*%[^\n]*\n)*+\s*@relation\s": "in Weka's ARFF format",
    rb'\s*(\[\s*[\[{]|\{\s*")': "JSON",
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "XML or HTML",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF": "HDF5",
    rb"ARROW1": "an Arrow file",
    rb"SQLite format": "a database",
    rb"MATLAB \d.\d MAT": "a MATLAB file",
    rb"%PDF": "a PDF",
}


def read_table(
    source: object,
    expected: Collection[str] = (),
    options: ReadOptions | None = None,
    as_text: Collection[str] = (),
    labels: Collection[str] = (),
) -> Table:
    """Read a path, a data frame, an array, or a list of rows.

    Column names that the caller expects, such as the target's, help to find a file's header.
    The columns in `as_text` are text, even if every cell could be a number. Those in `labels` may
    hold classes or keys, so the table also keeps them as they were typed.
    """
    options = options or ReadOptions()
    if not isinstance(source, str | PathLike):
        return _read_object(source, options, labels)
    path = Path(source).expanduser()
    names = frozenset(name for name in expected if not name.isdecimal())
    try:
        return _read_file(path, Hints(names, options, as_text, labels))
    except (BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path.name} is a damaged gzip file ({error}). Save it again.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None


def source_name(source: object, otherwise: str) -> str:
    """What to call the task."""
    return Path(source).stem if isinstance(source, str | PathLike) else otherwise


def read_labelled(
    inputs: object, targets: object, names: list[str], options: ReadOptions
) -> tuple[Table, list[str]]:
    """The `X` and `y` of scikit-learn as one table, and what its targets are called."""
    table = read_table(inputs, (), options)
    if isinstance(name := getattr(targets, "name", None), str) and name:
        targets = {name: targets}
    elif hasattr(targets, "iloc") and np.ndim(targets) == 1:  # type: ignore[arg-type]
        targets = np.asarray(targets)
    count = len(columns_of(targets)[1])
    labels = read_table(targets, (), options, labels=[str(at + 1) for at in range(count)])
    if len(labels.frame) != len(table.frame):
        raise UserError(
            f"There are {len(table.frame):,} rows of inputs but {len(labels.frame):,} targets. "
            "Give one target for each row."
        )
    if names and len(names) != count:
        raise UserError(f"{len(names)} targets are named, but y has {count}. Leave out `target`.")
    if not names and labels.has_header:
        names = labels.frame.columns
    elif not names:
        plain = ["target"] if count == 1 else [f"target {at + 1}" for at in range(count)]
        names = distinct_names(table.frame.columns + plain)[-count:]
    renamed = dict(zip(labels.frame.columns, names, strict=True))
    frame = table.frame.drop(names, strict=False).hstack(labels.frame.rename(renamed))
    spelled = {renamed[name]: cells.alias(renamed[name]) for name, cells in labels.spelled.items()}
    return replace(table, frame=frame, spelled=spelled), names


def _read_file(path: Path, hints: Hints) -> Table:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise UserError(f"{path} is a pipe or a device. Save the table to a file first.")
    with open_bytes(path) as file:
        start = file.read(2**16)
    if (size := path.stat().st_size) > LARGE_FILE:
        log.info("Reading %s (%s MB).", path.name, f"{size >> 20:,}")
    if start.startswith(WORKBOOK_STARTS):
        return read_workbook(path, hints)
    for opening, what in OTHER_FORMATS.items():
        if re.match(opening, start.removeprefix(BOM_UTF8)):
            raise UserError(
                f"{path.name} is {what}, which skerry does not read. Save the table as CSV or "
                "Parquet, or load it in Python and pass it to skerry.evolve."
            )
    if not start.startswith(b"PAR1"):
        return read_text(path, hints)
    try:
        frame = pl.read_parquet(path, glob=False)
        return _from_frame(path.name, frame, True, hints.options, hints.labels)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise UserError(
            f"{path.name} is a damaged Parquet file ({error}). Save it again."
        ) from None


def _read_object(source: object, options: ReadOptions, labels: Collection[str]) -> Table:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return _from_frame("The table", source, True, options, labels)
    header, columns = columns_of(source)
    names = distinct_names(header or [""] * len(columns))
    frame = pl.DataFrame(
        [_series(name, values) for name, values in zip(names, columns, strict=True)]
    )
    table = _from_frame("The table", frame, header is not None, options, labels)
    return replace(table, all_features=header is None)


def _series(name: str, values: Column) -> pl.Series:
    if values.dtype.kind in "biuf":
        return pl.Series(name, values)
    if values.dtype.kind == "m":
        return pl.Series(name, as_numbers(name, values))
    if values.dtype.kind == "M":
        return pl.Series(name, values.astype("datetime64[us]"))
    texts = [each if type(each) is str else spell(each) for each in values]
    column = pl.Series(name, texts, pl.String)
    if any(isinstance(each, str | bytes) for each in values):
        return column
    # Numbers in a list of rows that also holds words.
    fitting = (column.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64))
    return next((each for each in fitting if each.count() == column.count()), column)


def _from_frame(
    name: str, frame: pl.DataFrame, has_header: bool, options: ReadOptions, labels: Collection[str]
) -> Table:
    if frame.is_empty():
        raise UserError(f"{name} is empty. Give it at least a row and a column.")
    names = distinct_names(frame.columns)
    columns = {own: column.alias(own) for own, column in zip(names, frame, strict=True)}
    spelled = {
        own: tidy(columns[own].cast(pl.String), [""])
        for own in meant_by(labels, names)
        if columns[own].dtype in (pl.String, pl.Categorical, pl.Enum, pl.Int64, pl.UInt64)
    }
    frame = pl.DataFrame([_plain(column, options.words) for column in columns.values()])
    return Table(name, frame, np.arange(1, len(frame) + 1), has_header, options, spelled=spelled)


def _plain(column: pl.Series, words: list[str]) -> pl.Series:
    """The column in one of the types that a table holds."""
    dtype = column.dtype
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        # Every row gets its own value, so the column is left out like any identifier.
        numbered = pl.int_range(len(column), eager=True).cast(pl.String).alias(column.name)
        return (numbered + f" {dtype}").cast(TEXT)
    if dtype == pl.Boolean:
        return column.cast(pl.String).str.to_titlecase().cast(TEXT)
    if dtype in (pl.Date, pl.Datetime):
        return column.cast(pl.Datetime("us"))
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if dtype.is_numeric():
        return finite(column.cast(pl.Float64))
    return tidy(column.cast(pl.String), words).cast(TEXT)
