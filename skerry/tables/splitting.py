"""Training, validation and test rows, such that no row has a twin or a group mate elsewhere."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from skerry.tables.categories import coded, count_categories
from skerry.tables.reading.cells import TEXT
from skerry.tables.settings import TableSettings
from skerry.tables.targets import Target
from skerry_common.arrays import Doubles, Indices
from skerry_common.columns.encoding import as_days, category_codes
from skerry_common.errors import UserError
from skerry_worker.training.examples import Split

SHARE = 0.15  # For validation, and as much for the test.
ENOUGH_HELD_OUT = 20_000  # More rows than this would sharpen a score very little.
FEWEST_ROWS = 40  # Distinct ones, below which nothing is held out.
FEWEST_GROUPS = 3


def split_rows(
    inputs: Sequence[pl.Series],
    groups: Sequence[pl.Series],
    target: Target,
    settings: TableSettings,
) -> tuple[Indices, str]:
    """Each row's `Split`, and a note that says how they were divided."""
    twins = _equal_rows(inputs)
    units = _with_group_mates(twins, groups)
    firsts, unit_of_row, sizes = np.unique(units, return_inverse=True, return_counts=True)
    distinct = np.count_nonzero(twins == np.arange(len(twins)))
    usual = min(SHARE, ENOUGH_HELD_OUT / len(units))
    test, validation = (usual if s is None else s for s in (settings.test, settings.validation))
    everything = np.full(len(units), Split.TRAIN, np.int64)
    if len(firsts) < FEWEST_GROUPS <= distinct:
        return everything, "The rows form too few groups to split, so all of them train."
    if distinct < FEWEST_ROWS:
        return everything, f"{distinct} distinct rows are too few to split, so all of them train."
    if distinct == 2 ** len(inputs) and all(column.n_unique() == 2 for column in inputs):
        return everything, "This is a whole truth table, so all its rows train."
    shuffle = np.random.default_rng(settings.split_seed).permutation(len(firsts))
    splits = _divide(_strata(target, firsts), sizes, shuffle, test, validation)[unit_of_row]
    counts = np.bincount(splits, minlength=len(Split))
    note = "{:,} rows train, {:,} select networks and {:,} are kept for the score.".format(*counts)
    if len(firsts) < len(units):
        note += f" {'Groups and repeated' if groups else 'Repeated'} rows stay together."
    return splits, note


def split_groups(
    groups: Sequence[pl.Series], lengths: Indices, test: float, validation: float, seed: int
) -> Indices:
    """The `Split` of each of some series, which have those lengths."""
    units = np.unique(_with_group_mates(np.arange(len(lengths)), groups), return_inverse=True)[1]
    sizes = np.bincount(units, lengths).astype(np.int64)
    if len(sizes) < FEWEST_GROUPS:
        raise UserError(
            f"task.group needs {FEWEST_GROUPS} groups to hold any out, and there are {len(sizes)}. "
            "Leave it out, and the end of each series is held out."
        )
    shuffle = np.random.default_rng(seed).permutation(len(sizes))
    return _divide(np.zeros(len(sizes), np.int64), sizes, shuffle, test, validation)[units]


def _with_group_mates(units: Indices, groups: Sequence[pl.Series]) -> Indices:
    for group in groups:
        # A row without a group is a group of its own.
        alone = np.arange(len(group))
        units = _linked(units, np.where(group.is_null().to_numpy(), alone, _equal_rows([group])))
    return units


def _divide(
    strata: Indices, sizes: Indices, shuffle: Indices, test: float, validation: float
) -> Indices:
    """Line up each stratum's units: one end is the test and the other validation."""
    order = np.lexsort((shuffle, strata))
    totals = np.bincount(strata, sizes)
    before = np.cumsum(totals) - totals
    middle = np.empty(len(order))
    middle[order] = np.cumsum(sizes[order]) - sizes[order] / 2
    middle = (middle - before[strata]) / totals[strata]
    tested, validated = middle < test, middle > 1 - validation
    shares = np.array([sizes[tested].sum(), sizes[validated].sum()]) / sizes.sum()
    if (shares < np.array([test, validation]) / 3).any() or (tested | validated).all():
        # The strata or groups are too small or too few to give up their share.
        units, most = len(order), (len(order) - 1) // 2
        tested = shuffle < min(np.ceil(test * units), most)
        validated = shuffle >= units - min(np.ceil(validation * units), most)
    return np.select([tested, validated], [Split.TEST, Split.VALIDATION], Split.TRAIN)


def _strata(target: Target, rows: Indices) -> Indices:
    """Classes, or up to ten bands of a number."""
    values = target.values[rows]
    if target.labels:
        return np.unique(values, return_inverse=True)[1]
    ranks = np.argsort(np.argsort(values, kind="stable"))
    return ranks * min(10, max(1, len(rows) // 20)) // len(rows)


def _equal_rows(columns: Iterable[pl.Series]) -> Indices:
    """For each row, the first row that equals it, going by a 64-bit hash."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        hashes = (hashes ^ _as_numbers(column).view(np.uint64)) * np.uint64(0xBF58476D1CE4E5B9)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x94D049BB133111EB)
        hashes ^= hashes >> np.uint64(29)
    _, firsts, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts[inverse]


def _as_numbers(column: pl.Series) -> Doubles:
    if column.dtype == TEXT:
        texts, places = coded(column)
        return category_codes(texts, list(count_categories(column))).astype(np.float64)[places]
    numbers = as_days(column.name, column.to_numpy())
    return np.where(np.isnan(numbers), np.inf, numbers + 0.0)  # One NaN and one zero.


def _linked(one: Indices, other: Indices) -> Indices:
    """The first row of each row's unit, where a row is tied to a row in each array."""
    units = np.arange(len(one))
    while True:
        before = units.copy()
        for tied in one, other:
            ends = units.copy(), units[tied]
            np.minimum.at(units, np.maximum(*ends), np.minimum(*ends))
        while ((shorter := units[units]) != units).any():
            units = shorter
        if (units == before).all():
            return units
