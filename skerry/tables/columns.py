"""Which columns are inputs: all but the targets and those that could only be learned by heart."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from skerry.tables.categories import coded, count_categories
from skerry.tables.reading.cells import TEXT
from skerry.tables.reading.table import Table
from skerry_common.columns.spelling import some_names
from skerry_common.errors import UserError

_ID_WORD = re.compile(r"(^|[\W_])((?i:id|uuid|guid))$|^(?i:id)[\W_]|[a-z](Id|ID)$")
_ID_NAME = re.compile(
    r"(index|idx|row|rownames?|key|no|nr|unnamed0|(sample|row|record|serial|case|customer|patient"
    r"|subject|account|order|invoice|ticket|phone)(code)?(number|num|no|nr|id))"
)
_JUDGED_FROM = 10  # In fewer rows, a column whose values all differ is nothing unusual.


def choose_inputs(
    table: Table, excluded: Collection[str], keep: Collection[str] = (), needed: bool = True
) -> tuple[dict[str, pl.Series], list[str]]:
    """The typed input columns, and a note for each kind of column that was left out."""
    names = [name for name in table.frame.columns if name not in excluded]
    inputs, left_out = {}, dict[str, list[str]]()
    for name in names:
        cells, kept = table.frame[name], name in keep or table.all_features
        if table.has_header and name == "1" == table.frame.columns[0] and "2" not in table.frame:
            cells = cells.alias("index")  # pandas and R leave their row labels nameless.
        reason = None if kept else _reason_by_name(cells)
        if reason is None:
            as_text = name in keep and table.kind(name) == "faulty"
            column = inputs[name] = table.frame[name] if as_text else table.column(name)
            alone = needed and len(names) == 1
            reason = None if kept else _reason_by_values(column, alone, table.has_header)
        if reason:
            inputs.pop(name, None)
            left_out.setdefault(reason, []).append(name)
    notes = [note_left_out(reason, columns) for reason, columns in left_out.items()]
    notes += [remark for column in inputs.values() for remark in table.remarks(column)][:8]
    if needed and not inputs:
        remedy = (
            "Add --set task.keep=COLUMN to use one anyway."
            if notes
            else "Add a column to learn from."
        )
        raise UserError(" ".join([f"{table.name} has no input column.", *notes, remedy]))
    return inputs, notes


def note_left_out(reason: str, names: list[str]) -> str:
    return f"Left out as {reason}: {some_names(names)}."


def notes_on_constants(columns: list[pl.Series]) -> list[str]:
    """For columns that do not vary in the training rows."""
    reasons: dict[str, list[str]] = {}
    for column in columns:
        values = count_categories(column) if column.dtype == TEXT else column.drop_nulls().unique()
        reason = "constant" + " in the training rows" * (len(values) > 1)
        reasons.setdefault(reason, []).append(column.name)
    return [note_left_out(*each) for each in reasons.items()]


def _reason_by_name(cells: pl.Series) -> str | None:
    plain = re.sub(r"[\W_]", "", cells.name).lower()
    named = _ID_WORD.search(cells.name) or _ID_NAME.fullmatch(plain)
    if not (named or plain.endswith("id")) or len(cells) < _JUDGED_FROM or _has_fractions(cells):
        return None
    # An id with few values, such as that of a shop, is a useful category. So may be "lipid".
    least = max(_JUDGED_FROM, len(cells) / 5) if named else len(cells)
    return "identifiers" if cells.n_unique() >= least else None


def _reason_by_values(column: pl.Series, alone: bool, named: bool) -> str | None:
    values = column.drop_nulls()
    if values.is_empty():
        return "empty"
    if len(column) < _JUDGED_FROM or column.dtype == pl.Datetime:
        return None
    if column.dtype == pl.Float64:
        numbers = np.sort(values.to_numpy()) if values.min() in (0, 1) else np.zeros(0)
        counts_rows = len(numbers) == len(column) and (np.diff(numbers) == 1).all()
        counts_rows = counts_rows or (not named and _are_serial_numbers(values))
        return "identifiers" if counts_rows and not alone else None
    distinct, places = coded(values)
    once = np.count_nonzero(np.bincount(places) == 1)
    words = np.mean([len(text.split()) for text in distinct[np.unique(places[:10_000])]])
    if words >= 4 and 3 * once >= len(distinct):
        return "free text"
    return "identifiers" if 2 * once > len(values) or 2 * len(distinct) > len(values) > 40 else None


def _are_serial_numbers(values: pl.Series) -> bool:
    """Long, whole and mostly rising. Dates as 20240131 and Unix times are that too, and stay."""
    if (values < 100_000).any() or _has_fractions(values):
        return False
    times = values.is_between(19_000_101, 21_001_231).all() or values.is_between(1e9, 2e9).all()
    rises = int((values.diff() > 0).sum())
    distinct = values.n_unique() > 0.9 * len(values)
    return distinct and rises > max(_JUDGED_FROM, 0.75 * len(values)) and not times


def _has_fractions(cells: pl.Series) -> bool:
    return cells.dtype == pl.Float64 and bool((cells != cells.floor()).any())
