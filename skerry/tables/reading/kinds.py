"""Whether a column of text holds numbers, categories, or numbers with mistakes among them."""

from typing import Literal

import polars as pl

from skerry.tables.reading.cells import WITH_UNIT, decimal_marks, holds_value, parse_numbers

MOSTLY = 0.9  # A column with this share of numbers or dates has mistakes in its other cells.
FEW_VALUES = 12  # No more numbers than this may be categories, like 1, 2, 3 and "4+".
_FEW_CLOCKS = 24
_CLOCK = r"^\d+:[0-5]\d(:[0-5]\d)?(\.\d+)?( ?[AaPp][Mm])?$"
_OPEN_ENDED = r"^[<>≤≥]=? ?\d+$|^\d+ ?(\+|(or )?more)$|^[Oo]ther$"
_NUMERALS = r"(?i)^(zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)$"

Kind = Literal["numbers", "clocks", "faulty", "mixed", "text"]


def kind_of(cells: pl.Series) -> Kind:
    """Both "faulty" and "mixed" have numbers and words; only the second is like categories."""
    distinct, total = cells.unique().drop_nulls().cast(pl.String), cells.count()
    if total and not distinct.str.contains(r"(?i)^\PL|^inf").any() and holds_value(distinct).all():
        return "text"
    if are_clocks(distinct):
        # A few times that recur, such as those of shifts, are learned best as categories.
        return "text" if len(distinct) <= min(_FEW_CLOCKS, total / 2) else "clocks"
    numbers, others = parse_numbers(distinct, decimal_marks(distinct)[0] or "point")
    if not others.any():
        return "numbers" if numbers.count() or len(distinct) < 2 else "text"
    words, cells = distinct.filter(others), cells.cast(pl.String)
    counts = cells.filter(cells.is_in(words.implode())).unique_counts()
    share = counts.sum() / total
    if numbers.count() > FEW_VALUES:
        # "<0.5" and "<0.2" are one sort of word, as are "2.5 e" and "3.1 e".
        sorts = words.str.replace(r"^(\W{0,3})\d[\d.,]*", "${1}0").n_unique()
        faulty = share <= 1 - MOSTLY or sorts <= 3
    elif words.str.contains(WITH_UNIT).sum() > max(FEW_VALUES, MOSTLY * len(words)):
        faulty = True
    elif numbers.count() < 2 or distinct.str.contains(r"^0\d").any():
        return "text"  # One number has no order to lose, and nor have codes such as 007.
    else:
        rare = share <= 1 - MOSTLY and (counts <= max(2, total / 50)).all()
        spelled_out = share < 0.5 and words.str.contains(_NUMERALS).any()
        faulty = spelled_out or (rare and not words.str.contains(_OPEN_ENDED).all())
    return "faulty" if faulty else "mixed" if share < 0.5 else "text"


def are_clocks(cells: pl.Series) -> bool:
    """Times of day or durations. Beside 1:02:10, 59:30 could be hours or minutes."""
    cells = cells.drop_nulls()
    return cells.str.contains(_CLOCK).all() and cells.str.count_matches(":").n_unique() == 1
