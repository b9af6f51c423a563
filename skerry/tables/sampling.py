"""Fewer rows of a table whose categories would not fit in memory: rows are the smaller loss."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from skerry.tables.inputs import CATEGORY_VALUES, categories_wanted
from skerry.tables.targets import Target
from skerry_common.arrays import Flags

FEWEST_ROWS = 100_000  # Below this, rare categories give way instead.
FEWEST_OF_A_CLASS = 100


def rows_that_fit(columns: Mapping[str, pl.Series], target: Target, seed: int) -> Flags:
    """A sample drawn by lot, with the rows of rare classes first."""
    rows = len(target.values)
    most = max(FEWEST_ROWS, CATEGORY_VALUES // max(1, int(categories_wanted(columns).sum())))
    if rows <= most:
        return np.ones(rows, bool)
    lots = np.random.default_rng(seed).random(rows)
    if target.labels:
        _, classes, counts = np.unique(target.values, return_inverse=True, return_counts=True)
        lots *= np.minimum(1, counts * most / rows / FEWEST_OF_A_CLASS)[classes]
    return np.asarray(lots < np.partition(lots, most)[most])
