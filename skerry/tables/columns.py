"""Which columns are inputs: all but the targets and those that could only be learned by heart."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import polars as pl

from skerry.tables.categories import coded
from skerry.tables.reading.table import Table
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
        cells = table.frame[name]
        if table.has_header and name == "1" == table.frame.columns[0] and "2" not in table.frame:
            cells = cells.alias("index")  # pandas and R leave their row labels nameless.
        reason = None if name in keep else _reason_by_name(cells)
        if reason is None:
            column = inputs[name] = table.column(name)
            reason = None if name in keep else _reason_by_values(column, needed and len(names) == 1)
        if reason:
            inputs.pop(name, None)
            left_out.setdefault(reason, []).append(name)
    notes = [note_left_out(reason, columns) for reason, columns in left_out.items()]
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


def some_names(names: Iterable[object]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - 8:,} more" if len(distinct) > 8 else ""
    return ", ".join(map(repr, distinct[:8])) + more


def _reason_by_name(cells: pl.Series) -> str | None:
    plain = re.sub(r"[\W_]", "", cells.name).lower()
    named = _ID_WORD.search(cells.name) or _ID_NAME.fullmatch(plain)
    if not (named or plain.endswith("id")) or len(cells) < _JUDGED_FROM or _has_fractions(cells):
        return None
    # An id with few values, such as that of a shop, is a useful category. So may be "lipid".
    least = max(_JUDGED_FROM, len(cells) / 5) if named else len(cells)
    return "identifiers" if cells.n_unique() >= least else None


def _reason_by_values(column: pl.Series, alone: bool) -> str | None:
    values = column.drop_nulls()
    if values.is_empty():
        return "empty"
    if len(column) < _JUDGED_FROM or column.dtype == pl.Datetime:
        return None
    if column.dtype == pl.Float64:
        numbers = np.sort(values.to_numpy()) if values.min() in (0, 1) else np.zeros(0)
        counts_rows = len(numbers) == len(column) and (np.diff(numbers) == 1).all()
        return "identifiers" if counts_rows and not alone else None
    distinct, places = coded(values)
    once = np.count_nonzero(np.bincount(places) == 1)
    words = np.mean([len(text.split()) for text in distinct[np.unique(places[:10_000])]])
    if words >= 4 and 3 * once >= len(distinct):
        return "free text"
    return "identifiers" if 2 * once > len(values) or 2 * len(distinct) > len(values) > 40 else None


def _has_fractions(cells: pl.Series) -> bool:
    return cells.dtype == pl.Float64 and bool((cells != cells.floor()).any())
