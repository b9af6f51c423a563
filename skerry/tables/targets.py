"""What to predict: whether a target holds classes or numbers, and its output neurons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from skerry.tables.categories import coded, count_categories
from skerry.tables.labels import as_labels
from skerry.tables.reading.cells import parse_numbers
from skerry.tables.reading.table import Table
from skerry.tables.settings import TargetKind
from skerry_common.arrays import Doubles, Flags
from skerry_common.columns.encoding import MISSING_CODE, category_codes
from skerry_common.columns.rows import Column, spell
from skerry_common.errors import UserError
from skerry_common.interface import Label, Output

MAX_CLASSES = 5_000


@dataclass(frozen=True)
class Target:
    name: str
    labels: list[Label]  # Empty for a number.
    values: Doubles  # The number or the label's place; NaN where missing, negative if unknown.

    def outputs(self, training: Flags) -> list[Output]:
        if self.labels:
            return [Output(self.name, label=label) for label in self.labels]
        known = self.values[training & ~np.isnan(self.values)]
        known = known if len(known) else self.values[~np.isnan(self.values)]
        return [Output(self.name, float(known.mean()), float(known.std()) or 1.0)]

    def describe(self) -> str:
        if not self.labels:
            return f"Regression: predicting {self.name!r} as a number."
        shown = ", ".join(map(repr, self.labels[:6])) + ", ..." * (len(self.labels) > 6)
        numbered = not isinstance(self.labels[0], str) and len(self.labels) > 2
        hint = " For a quantity, add --set task.kind=regress." if numbered else ""
        return f"Classification: {self.name!r} has {len(self.labels)} classes ({shown}).{hint}"

    def on_stretches(self) -> list[str]:
        """Classes that keep coming back, each time for many rows, look like those of recordings."""
        stretches = 1 + int(np.count_nonzero(np.diff(self.values)))
        if not (self.labels and 2 * len(self.labels) <= stretches <= len(self.values) / 20):
            return []
        return [
            f"{self.name!r} stays the same for {len(self.values) // stretches:,} rows at a time. "
            "If those are recordings, name the columns that tell them apart in --sequence."
        ]


def learn_target(table: Table, name: str, kind: TargetKind | None) -> Target:
    """A target of the given kind, or of the kind that its values suggest."""
    column = table.typed(name, {"classify": "category", "regress": "number", None: None}[kind])
    if not column.count():
        raise UserError(
            f"The target {name!r} is empty in every row of {table.name}. Check --target."
        )
    if column.dtype == pl.Datetime:
        raise UserError(
            f"The target {name!r} holds dates. Give it as a number, such as days elapsed."
        )
    numeric = column.dtype == pl.Float64
    if kind == "regress" or (kind is None and numeric and not _numbers_are_classes(column)):
        if column.drop_nulls().n_unique() < 2 and kind is None:
            raise _one_valued(table, column, "value")
        if (column.abs() > 1e150).any():
            raise UserError(f"The target {name!r} has values beyond 1e150. Change its unit.")
        return Target(name, [], column.to_numpy())
    labels = labels_of(column := as_labels(table, name))
    if len(labels) < 2:
        raise _one_valued(table, column, "class")
    if len(labels) > min(MAX_CLASSES, max(100, len(column) // 2)):
        raise UserError(
            f"The target {name!r} has {len(labels):,} different values in {len(column):,} rows, "
            "too many for classes. Check --target, or for numbers add --set task.kind=regress."
        )
    return Target(name, labels, _places(column, labels))


def known_target(table: Table, column: str, name: str, labels: list[Label]) -> Target:
    """A table's column as the target of a network that already has its labels."""
    if labels:
        return Target(name, labels, _places(as_labels(table, column, labels), labels))
    return Target(name, [], table.numbers(column).to_numpy())


def _numbers_are_classes(column: pl.Series) -> bool:
    values = column.drop_nulls()
    if (values != values.floor()).any():
        return False
    counts = values.unique_counts().to_numpy()
    # Many codes are still classes if each is about as common as the next; quantities have tails.
    even = len(counts) <= 100 and 3 * counts.min() >= max(counts.max(), 30)
    return bool(len(counts) <= 2 or even or len(counts) <= min(12, len(values) / 4))


def labels_of(column: pl.Series) -> list[Label]:
    if column.dtype == pl.Float64:
        numbers = column.drop_nulls().unique().sort().to_list()
        whole = all(number.is_integer() and abs(number) < 2**53 for number in numbers)
        return [int(number) if whole else number for number in numbers]
    texts = list(count_categories(column))
    if texts == ["False", "True"]:
        return [False, True]
    values = parse_numbers(pl.Series(texts, dtype=pl.String), "point")[0]
    return (
        [*texts] if values.has_nulls() else [t for _, t in sorted(zip(values, texts, strict=True))]
    )


def label_places(column: Column, labels: Sequence[Label]) -> Doubles:
    codes = category_codes(column, [spell(label) or str(label) for label in labels])
    return np.where(codes == MISSING_CODE, np.nan, codes)


def _places(column: pl.Series, labels: Sequence[Label]) -> Doubles:
    values, rows = coded(column)
    return label_places(values, labels)[rows]


def _one_valued(table: Table, column: pl.Series, what: str) -> UserError:
    return UserError(
        f"The target {column.name!r} has only one {what}, {spell(column.drop_nulls()[0])!r:.60}, "
        f"in rows {table.rows[0]} to {table.rows[-1]} of {table.name}. "
        "Add other rows, or check --target."
    )
