"""The input neurons for a column, learned from its training rows alone."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import polars as pl

from skerry.tables.categories import count_categories
from skerry.tables.reading.cells import TEXT
from skerry_common.arrays import Doubles, Flags, Indices
from skerry_common.columns.encoding import as_days
from skerry_common.errors import UserError
from skerry_common.interface import Input

MAX_CATEGORIES = 100  # The commonest of a column; the rest count as unknown.
CATEGORY_VALUES = 60_000_000  # Rows times category neurons: bounds what they add to memory.
SAMPLE = 50_000
LARGEST = 6.0  # No training row puts more on an input neuron.
USUAL_KURTOSIS = 4.5  # A normal distribution has 3.
SQUASHES = 0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0


def learn_inputs(columns: Mapping[str, pl.Series], training: Flags) -> dict[str, list[Input]]:
    """Each column's neurons; none if it is constant."""
    wanted, room = categories_wanted(columns), CATEGORY_VALUES // len(training)
    most = next((n for n in range(MAX_CATEGORIES, 2, -1) if np.minimum(wanted, n).sum() <= room), 2)
    rows = pl.Series(training)
    return {name: _neurons(column.filter(rows), most) for name, column in columns.items()}


def categories_wanted(columns: Mapping[str, pl.Series]) -> Indices:
    """For each column of text, the neurons that it gets if there is room."""
    texts = [each for each in columns.values() if each.dtype == TEXT]
    return np.array([min(each.n_unique(), MAX_CATEGORIES) for each in texts], np.int64)


def _neurons(column: pl.Series, most_categories: int) -> list[Input]:
    name, values = column.name, column.drop_nulls()
    # A few gaps are too few to learn from; they get the usual value, or no category.
    gaps = column.null_count() >= max(3, len(column) / 100) and len(values) > 0
    missing = [Input(name, kind="missing")] if gaps else []
    if column.dtype == TEXT:
        counts = count_categories(values)
        if len(counts) + gaps < 2:
            return []
        common = sorted(counts, key=counts.__getitem__, reverse=True)[:most_categories]
        return [
            Input(name, kind="category", category=text) for text in counts if text in common
        ] + missing
    numbers = as_days(name, values.to_numpy())
    if not len(numbers) or (numbers.min() == numbers.max() and not gaps):
        return []
    if max(-numbers.min(), numbers.max()) > 1e300:
        raise UserError(f"Column {name!r} has values beyond 1e300. Change its unit, or empty them.")
    kind: Literal["date", "number"] = "date" if column.dtype == pl.Datetime else "number"
    return [Input(name, *learn_scaling(numbers), kind=kind), *missing]


def learn_scaling(numbers: Doubles) -> tuple[float, float, float]:
    """Center, scale and the least squash that leaves no long tail, for a spread of about 1."""
    sample = numbers[:: -(-len(numbers) // SAMPLE)]
    ends = np.array([numbers.min(), numbers.max()])
    center = float(np.median(sample))
    # In a column that is mostly one value, the other values set the scale.
    others = np.append(sample, ends) - center
    others = others[others != 0]
    if not len(others):
        return center, 0.0, 0.0
    unit = max(float(np.quantile(np.abs(others), 0.68)), 1e-300)
    others = np.clip(others / unit, -1e9, 1e9)
    squash = next(
        (s for s in SQUASHES if _kurtosis(_squashed(others, s)) <= USUAL_KURTOSIS), SQUASHES[-1]
    )
    held = _squashed(np.clip((sample - center) / unit, -1e9, 1e9), squash)
    shift = 0.0 if squash else float(held.mean())
    spread = max(
        float(held.std()), float(np.abs(_squashed(others, squash) - shift).max()) / LARGEST
    )
    return center + shift * unit, 1 / (unit * spread), squash * spread


def _squashed(values: Doubles, squash: float) -> Doubles:
    return values / (1 + squash * np.abs(values))


def _kurtosis(deviations: Doubles) -> float:
    squares = deviations * deviations
    return float((squares * squares).mean() / squares.mean() ** 2)
