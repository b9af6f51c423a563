"""From a table's columns to the raw value of each input neuron, in training and in prediction."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.columns.rows import Column, spell
from skerry_common.columns.spelling import (
    clock_seconds,
    distinct_names,
    find_names,
    fold_category,
    some_names,
)
from skerry_common.errors import UserError
from skerry_common.interface import Input, Interface, scale_input
from skerry_common.kernels.compiling import inline, kernel

MISSING_CODE, UNKNOWN_CODE = -1, -2
SERIALS = 18_264, 73_051  # A spreadsheet's count of days, in 1950 and in 2100.
SERIAL_OF_1970 = 25_569


def match_columns(
    interface: Interface, names: Sequence[str] | None, count: int, where: str
) -> dict[str, int]:
    """Which of `count` columns holds each that the network knows: by name, or else by position."""
    needed, targets = list(interface.given_columns()), interface.targets()
    known = list(interface.columns or needed)
    # Columns that were numbered from 1 must not be matched to those that pandas numbers from 0.
    if names is not None and not ("0" in names[:1] and known[0] == "1"):
        found = find_names([*needed, *targets], distinct_names([*names]))
        lacking = [name for name in needed if name not in found]
        if not lacking:
            return found
        # A file's reader trims " a" to "a", and then numbers the second "a".
        theirs, ours = (distinct_names([n.strip() for n in each]) for each in (names, known))
        if theirs == ours[:count] and {*needed} <= {*known[:count]}:
            return {name: at for at, name in enumerate(known[:count])}
        if not all(name.isdecimal() for name in needed):
            hint = "" if interface.forecast else ", with empty cells if its values are unknown"
            raise UserError(
                f"{where} has no column {some_names(lacking)}, which the network needs. "
                f"Add it{hint}."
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
    """For each input neuron in turn, its raw value in every row. The calendar's are left out."""
    inputs, categories, codes = (
        interface.inputs,
        interface.categories(),
        interface.category_places(),
    )
    name, gaps = None, interface.missing_codes()
    values: Column
    given = interface.given_columns()
    for each in (each for each in inputs if each.name in given):
        if each.name != name:
            name, column = each.name, columns[each.name]
            if interface.missing and column.dtype.kind in "OU":
                absent = np.isin(np.char.strip(column.astype(str)), interface.missing)
                column = np.where(absent, np.array(None), column)
            if name in categories:
                values = category_codes(column, categories[name])
            else:
                values = _measurements(each, column, gaps.get(name, []))
            if interface.forecast and each.kind == "number" and each.scale:
                require_values(name, values, "The data")
        if each.kind == "category":
            yield (values == codes[name, each.category]).astype(np.float64)
        elif each.kind == "missing":
            missing = values == MISSING_CODE if name in categories else ~np.isfinite(values)
            yield missing.astype(np.float64)
        else:
            yield values.astype(np.float64, copy=False)


def _measurements(neuron: Input, column: Column, codes: list[float]) -> Doubles:
    """Dates and a spreadsheet's serial numbers stand for each other."""
    if neuron.kind == "date":
        days = as_days(neuron.name, column)
        late = np.fmin.reduce(days, initial=np.inf) - neuron.center
        serials = (
            column.dtype.kind in "iuf" and late > SERIAL_OF_1970 / 2 and late * neuron.scale > 6
        )
        return days - SERIAL_OF_1970 * serials
    if column.dtype.kind == "M" and SERIALS[0] < neuron.center < SERIALS[1]:
        return as_days(neuron.name, column) + SERIAL_OF_1970
    numbers = as_numbers(neuron.name, column)
    if codes:  # In the column's own precision, where -99.9 is another number.
        own = column.dtype if column.dtype.kind == "f" else np.float64
        return np.where(np.isin(numbers, np.array(codes, own)), np.nan, numbers)
    return numbers


def require_values(name: str, numbers: Column, where: str) -> None:
    """A forecaster bridges a gap with the last value, so there must be one."""
    if len(numbers) and not np.isfinite(numbers).any():
        raise UserError(f"{where} has no values in column {name!r} to forecast from. Fill them in.")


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
            if (text := spell(value)) is None:  # "NA" may be a category's name.
                return (
                    exact.get(value.strip(), MISSING_CODE)
                    if isinstance(value, str)
                    else MISSING_CODE
                )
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
    if column.dtype.kind == "M":
        column = column.astype(str)  # Else its nanoseconds would pass for numbers.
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
            elif ":" in text and (seconds := clock_seconds(text)) is not None:
                values[row] = seconds
            else:
                values[row] = text if isinstance(value, timedelta) else value
        except TypeError, ValueError, OverflowError:
            raise UserError(
                f"Column {name!r}, row {row + 1}: {value!r:.60} is not {wanted}. "
                "Correct it, or give None for a missing value."
            ) from None
    return values
