"""Reading a table from wherever the user has it."""

import logging
from collections.abc import Collection
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from skerry.tables.reading.cells import TEXT, finite, tidy
from skerry.tables.reading.options import ReadOptions
from skerry.tables.reading.table import Table, distinct_names
from skerry.tables.reading.text import read_text
from skerry.tables.reading.workbook import read_workbook
from skerry_common.columns.encoding import as_numbers
from skerry_common.columns.rows import Column, columns_of, spell
from skerry_common.errors import UserError

log = logging.getLogger("skerry")
LARGE_FILE = 50 * 2**20
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
COMPRESSED_STARTS = (b"\x1f\x8b", b"\xfd7zX", b"\x28\xb5\x2f\xfd")


def read_table(
    source: object,
    expected: Collection[str] = (),
    options: ReadOptions | None = None,
    as_text: Collection[str] = (),
) -> Table:
    """Read a path, a data frame, an array, or a list of rows.

    Column names that the caller expects, such as the target's, help to find a file's header.
    The columns in `as_text` keep their spelling, even if every cell could be a number.
    """
    if not isinstance(source, str | PathLike):
        return _read_object(source, options or ReadOptions())
    path = Path(source).expanduser()
    names = [name for name in expected if not name.isdecimal()]
    try:
        return _read_file(path, names, options or ReadOptions(), as_text)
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
    labels = read_table(targets, (), options)
    if len(labels.frame) != len(table.frame):
        raise UserError(
            f"There are {len(table.frame):,} rows of inputs but {len(labels.frame):,} targets. "
            "Give one target for each row."
        )
    count = labels.frame.width
    if names and len(names) != count:
        raise UserError(f"{len(names)} targets are named, but y has {count}. Leave out `target`.")
    if not names and labels.has_header:
        names = labels.frame.columns
    elif not names:
        plain = ["target"] if count == 1 else [f"target {at + 1}" for at in range(count)]
        names = distinct_names(table.frame.columns + plain)[-count:]
    frame = table.frame.drop(names, strict=False)
    frame = frame.hstack(
        [column.alias(name) for name, column in zip(names, labels.frame, strict=True)]
    )
    return replace(table, frame=frame), names


def _read_file(
    path: Path, expected: Collection[str], options: ReadOptions, as_text: Collection[str]
) -> Table:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise UserError(f"{path} is a pipe or a device. Save the table to a file first.")
    with path.open("rb") as file:
        start = file.read(4)
    if (size := path.stat().st_size) > LARGE_FILE:
        log.info("Reading %s (%s MB).", path.name, f"{size >> 20:,}")
    if start in WORKBOOK_STARTS:
        return read_workbook(path, expected, options, as_text)
    if start.startswith(COMPRESSED_STARTS):
        raise UserError(f"{path.name} is compressed. Unpack it first.")
    if start != b"PAR1":
        return read_text(path, expected, options, as_text)
    try:
        return _from_frame(path.name, pl.read_parquet(path, glob=False), True, options)
    except pl.exceptions.PolarsError as error:
        raise UserError(
            f"{path.name} is a damaged Parquet file ({error}). Save it again."
        ) from None


def _read_object(source: object, options: ReadOptions) -> Table:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return _from_frame("The table", source, True, options)
    header, columns = columns_of(source)
    names = distinct_names(header or [""] * len(columns))
    frame = pl.DataFrame(
        [_series(name, values) for name, values in zip(names, columns, strict=True)]
    )
    return _from_frame("The table", frame, header is not None, options)


def _series(name: str, values: Column) -> pl.Series:
    if values.dtype.kind in "biuf":
        return pl.Series(name, values)
    if values.dtype.kind == "m":
        return pl.Series(name, as_numbers(name, values))
    if values.dtype.kind == "M":
        return pl.Series(name, values.astype("datetime64[us]"))
    return pl.Series(
        name, [each if type(each) is str else spell(each) for each in values], pl.String
    )


def _from_frame(name: str, frame: pl.DataFrame, has_header: bool, options: ReadOptions) -> Table:
    if frame.is_empty():
        raise UserError(f"{name} is empty. Give it at least a row and a column.")
    named = zip(frame, distinct_names(frame.columns), strict=True)
    frame = pl.DataFrame([_plain(column.alias(name)) for column, name in named])
    return Table(name, frame, np.arange(1, len(frame) + 1), has_header, options)


def _plain(column: pl.Series) -> pl.Series:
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
    return tidy(column.cast(pl.String)).cast(TEXT)
