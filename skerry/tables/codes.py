"""Numbers that stand for a missing value, such as -999: those given, or else those far off."""

import logging
import re
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np
import polars as pl

from skerry.tables.reading.cells import TEXT, is_word
from skerry.tables.reading.kinds import FEW_VALUES
from skerry.tables.reading.table import Table
from skerry_common.arrays import Doubles
from skerry_common.columns.rows import spell
from skerry_common.errors import UserError
from skerry_common.interface import Codes

log = logging.getLogger("skerry")
_NINES = re.compile(r"-?9+(\.9+)?")


def find_codes(table: Table, names: Collection[str], targets: Collection[str] = ()) -> Codes:
    """Each column's codes. `targets` are quantities, whose rows a wrong guess would discard."""
    if table.options.missing is not None:
        return given_codes(table, names)
    columns = {name: column for name in names if (column := _numbers(table, name)) is not None}
    found = {name: _far_off(column) for name, column in columns.items()}
    # A file has one code for all its columns, though in some it lies near enough to pass.
    usual = {code for codes in found.values() for code in codes if code <= -9 or code >= 999}
    for name, column in columns.items():
        if usual and not found[name] and column.n_unique() > FEW_VALUES:
            found[name] = _repeated_ends(column, usual)
        for code in found[name]:
            _announce(table, column, code, name in targets)
    return tuple((name, code) for name, codes in found.items() for code in codes)


def given_codes(table: Table, names: Collection[str]) -> Codes:
    """The numbers in `task.missing`, which match however they are written."""
    given = pl.Series(table.options.words).cast(pl.Float64, strict=False)
    codes = given.filter(given.is_finite())
    return tuple((n, code) for code in codes for n in names if table.kind(n) == "numbers")


def _numbers(table: Table, name: str) -> pl.Series | None:
    if table.frame[name].dtype == TEXT and any(
        map(is_word, filter(None, table.frame[name].head(9)))
    ):
        return None
    with suppress(UserError):  # A column that nobody uses must not stop a run.
        if table.kind(name) == "numbers" and (numbers := table.numbers(name)).count():
            return numbers
    return None


def _far_off(column: pl.Series) -> list[float]:
    """The lowest or highest value, for as long as it stands apart like a code. Never 0."""
    for code in column.min(), column.max():
        assert isinstance(code, float)
        nines = bool(_NINES.fullmatch(str(spell(code))))
        if not code or (column == code).sum() < (1 if nines and abs(code) >= 99 else 3):
            continue
        others = column.filter(column != code)
        if len(others) and _stands_apart(code, nines, others.to_numpy()):
            return [code, *_far_off(others)]
    return []


def _stands_apart(code: float, nines: bool, others: Doubles) -> bool:
    low, high = float(others.min()), float(others.max())
    gap, span = max(low - code, code - high), high - low
    if nines:
        return span > 0 and (gap > max(span, code / 10) or (code <= -99 and low >= 0))
    # A few settings of a dial, such as 1, 10 and 100, also lie far apart.
    return gap > 2 * span and len(np.unique(others)) > (2 if code < 0 else FEW_VALUES)


def _repeated_ends(column: pl.Series, codes: Iterable[float]) -> list[float]:
    ends = column.min(), column.max()
    return [code for code in sorted(codes) if code in ends and (column == code).sum() >= 3]


def _announce(table: Table, column: pl.Series, code: float, is_target: bool) -> None:
    rows, text = table.rows[(column == code).fill_null(False).to_numpy()], spell(code)
    fact = (
        f"{table.name}: {text} lies far from the other values of {column.name!r}, in "
        f"{len(rows):,} row{'s' * (len(rows) > 1)} from row {rows[0]}."
    )
    real = "If it is a measurement, add --set task.missing=NA."
    usual = code < 0 or _NINES.fullmatch(str(text))
    if is_target and not (usual and 2 * len(rows) < column.count()):
        raise UserError(f"{fact} If it means no value, add --set task.missing={text}. {real}")
    log.warning("%s It counts as missing. %s", fact, real)
