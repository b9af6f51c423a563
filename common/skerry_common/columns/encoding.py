"""From a table's columns to the raw value of each input neuron, in training and in prediction."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.columns.rows import Column, spell
from skerry_common.columns.spelling import find_names, fold_category
from skerry_common.errors import UserError
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.network.interface import Input, Interface, scale_input

MISSING_CODE, UNKNOWN_CODE = -1, -2


def match_columns(
    interface: Interface, names: Sequence[str] | None, count: int, where: str
) -> dict[str, int]:
    """Which of `count` columns holds each that the network knows: by name, or else by position."""
    needed, targets = list(interface.input_columns()), interface.targets()
    known = list(interface.columns or needed)
    # Columns that were numbered from 1 must not be matched to those that pandas numbers from 0.
    if names is not None and not ("0" in names[:1] and known[0] == "1"):
        found = find_names([*needed, *targets], names)
        lacking = [name for name in needed if name not in found]
        if not lacking:
            return found
        if not all(name.isdecimal() for name in needed):
            more = f" and {len(lacking) - 5} more" if len(lacking) > 5 else ""
            listed = ", ".join(map(repr, lacking[:5])) + more
            raise UserError(
                f"{where} has no column {listed}, which the network needs. "
                "Add it, with empty cells if its values are unknown."
            )
    for layout in known, [name for name in known if name not in targets], needed:
        if len(layout) == count and {*needed} <= {*layout}:
            return {name: at for at, name in enumerate(layout)}
    raise UserError(
        f"{where} has {count} column{'s' * (count != 1)}, but the network reads {len(needed)}: "
        f"{', '.join(needed[:20])}{', ...' * (len(needed) > 20)}. "
        "Give those, named or in that order."
    )


def raw_inputs(interface: Interface, columns: Mapping[str, Column]) -> Iterator[Doubles]:
    """For each input neuron in turn, its raw value in every row."""
    inputs, categories, codes = (
        interface.inputs,
        interface.categories(),
        interface.category_places(),
    )
    dates = {each.name for each in inputs if each.kind == "date"}
    name = None
    values: Column
    for each in inputs:
        if each.name != name:
            name, column = each.name, columns[each.name]
            if name in categories:
                values = category_codes(column, categories[name])
            else:
                values = as_days(name, column) if name in dates else as_numbers(name, column)
        if each.kind == "category":
            yield (values == codes[name, each.category]).astype(np.float64)
        elif each.kind == "missing":
            missing = values == MISSING_CODE if name in categories else ~np.isfinite(values)
            yield missing.astype(np.float64)
        else:
            yield values.astype(np.float64, copy=False)


def scale_column(neuron: Input, raw: Doubles) -> Floats:
    """What the neuron holds for each of its raw values."""
    held = np.empty(len(raw), np.float32)
    _scale(np.require(raw, None, ["C", "W"]), neuron.center, neuron.scale, neuron.squash, held)
    return held


@kernel
def _scale(raw: Doubles, center: float, scale: float, squash: float, held: Floats) -> None:
    for row in range(len(raw)):
        held[row] = scale_cell(raw[row], center, scale, squash)


@inline
def scale_cell(raw: float, center: float, scale: float, squash: float) -> float:
    """In a table, infinity counts as missing."""
    return scale_input(raw, center, scale, squash) if abs(raw) < np.inf else 0.0


def category_codes(column: Column, categories: Sequence[str]) -> Indices:
    """Each value's place among the categories, spelled exactly so or else in another style."""
    exact = {category: code for code, category in enumerate(categories)}
    folded = {fold_category(category): code for category, code in reversed(exact.items())}
    folded.setdefault("1.0", folded.get("true", UNKNOWN_CODE))
    folded.setdefault("0.0", folded.get("false", UNKNOWN_CODE))

    class Codes(dict[object, int]):
        def __missing__(self, value: object) -> int:
            if (text := spell(value)) is None:
                return MISSING_CODE
            self[value] = exact.get(text, folded.get(fold_category(text), UNKNOWN_CODE))
            return self[value]

    return np.fromiter(map(Codes().__getitem__, column.tolist()), np.int64, len(column))


def as_numbers(name: str, column: Column) -> Doubles:
    """NaN where a value is missing."""
    if column.dtype.kind in "biuf":
        return column.astype(np.float64, copy=False)
    if column.dtype.kind == "m":
        seconds: Doubles = column / np.timedelta64(1, "s")
        return seconds
    return _converted(name, column, "a number", np.float64)


def as_days(name: str, column: Column) -> Doubles:
    """Dates as days since 1970, NaN where missing."""
    if column.dtype.kind in "iuf":
        return as_numbers(name, column)
    if column.dtype.kind != "M":
        column = _converted(name, column, "a date like 2024-01-31", "datetime64[us]")
    days: Doubles = (column - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return days


def _converted(name: str, column: Column, wanted: str, dtype: type | str) -> Column:
    values = np.empty(len(column), dtype)
    for row, value in enumerate(column.tolist()):
        try:
            if (text := spell(value)) is None:
                values[row] = None
            elif values.dtype.kind == "M":  # In UTC.
                moment = datetime.fromisoformat(text + "-01" * (len(text) == 7))
                values[row] = moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())
            else:
                values[row] = value
        except (TypeError, ValueError, OverflowError):
            raise UserError(
                f"Column {name!r}, row {row + 1}: {value!r:.60} is not {wanted}. "
                "Correct it, or give None for a missing value."
            ) from None
    return values
