"""Rows as users hold them (arrays, lists, dicts, data frames), taken apart into columns."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry_common.errors import UserError

Column = NDArray[Any]

MISSING = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N"]
MISSING += ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]


def columns_of(rows: Any) -> tuple[list[str] | None, list[Column]]:
    """The columns' names, if they have any, and their values."""
    if hasattr(rows, "get_columns"):  # polars
        return rows.columns, [column.to_numpy() for column in rows.get_columns()]
    if hasattr(rows, "iloc") and rows.ndim == 2:  # pandas, whose default names are mere positions
        named = list(rows.columns) != list(range(rows.shape[1]))
        return [*map(str, rows.columns)] if named else None, [v.to_numpy() for _, v in rows.items()]
    if isinstance(rows, Mapping) or (hasattr(rows, "iloc") and rows.index.dtype.kind not in "iu"):
        columns: list[Column] = [np.atleast_1d(as_array(values)) for _, values in rows.items()]
        if len({column.shape for column in columns}) > 1 or any(c.ndim > 1 for c in columns):
            raise UserError("The columns differ in length. Give each one value a row.")
        return [str(name) for name, _ in rows.items()], columns
    if isinstance(rows, Sequence) and rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return columns_of({name: [row.get(name) for row in rows] for name in names})
    array = as_array(rows)
    if array.dtype.names:
        return list(array.dtype.names), [np.atleast_1d(array[name]) for name in array.dtype.names]
    if array.ndim == 1 and not any(np.ndim(value) for value in array[:1]):
        return None, [array]
    if array.ndim != 2:
        raise UserError(
            "The rows must be a data frame, a dict of columns, a 2-D array, "
            "or a list of dicts or of lists of one length."
        )
    return None, list(array.T)


def spell(value: object) -> str | None:
    """A value as text, with 7.0 as 7; None if it is missing."""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53:
        return str(int(value))
    if isinstance(value, timedelta):
        return spell(value.total_seconds())
    text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
    return None if value is None or text in MISSING else text


def as_array(values: Any) -> Column:
    if hasattr(values, "__array__"):
        return np.asarray(values)
    # NumPy would turn a row of numbers and words into words alone.
    array = np.array(values, dtype=object)
    plain = all(type(value) in (int, float) for value in array.flat)
    return array.astype(np.float64) if plain else array
