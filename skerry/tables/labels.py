"""A column as classes or keys: numbers where that loses nothing, and else the text as typed."""

from collections.abc import Collection

import polars as pl

from skerry.tables.reading.cells import TEXT
from skerry.tables.reading.table import Table
from skerry_common.arrays import Flags

# Up to 15 digits, which a double holds. NumPy writes any number as 1.000e+00.
_PLAIN = r"^-?((0|[1-9]\d{0,14})([.,]0*|\.\d*[1-9])?|\d\.\d+e[-+]\d+)$"
# Beside these, NA is North America or Namibia. Beside other capitals it is mostly R's gap.
_REGIONS = {"EU", "EMEA", "APAC", "LATAM", "OC", "ZA"}


def as_labels(table: Table, name: str, known: Collection[object] = ()) -> pl.Series:
    """The `known` labels of a network count as labels, whatever else they may mean."""
    cells = table.frame[name]
    if name not in table.spelled:
        return cells
    typed = table.spelled[name]
    words = [label for label in known if isinstance(label, str)]
    others = typed.filter(cells.is_not_null()).unique()
    if table.options.missing is not None:
        # Among numbers, the reader has taken "none" and the like for gaps all the same.
        gaps = typed.filter(cells.is_null()).drop_nulls().unique()
        words += gaps.filter(~gaps.is_in(table.options.words) & ~gaps.str.contains(r"\d")).to_list()
    elif _REGIONS & {*others, *words}:
        words.append("NA")
    restored = cells.is_null() & typed.is_in(words).fill_null(False)
    if cells.dtype == pl.Float64 and others.str.contains(_PLAIN).all() and not restored.any():
        return cells
    return typed.set(cells.is_null() & ~restored, None).cast(TEXT)


def describe_gaps(table: Table, name: str, gaps: Flags) -> str:
    """Words for a message, if the missing labels were not simply empty."""
    typed = table.spelled[name].filter(gaps).to_list() if name in table.spelled else []
    words = [*filter(None, dict.fromkeys(typed))]
    if not words:
        return ""
    return (
        f" There {name!r} has {', '.join(map(repr, words[:4]))}; task.missing says what is missing."
    )
