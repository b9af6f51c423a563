"""Training, validation and test rows, such that no row has a twin or a group mate elsewhere."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from skerry.tables.categories import coded, count_categories
from skerry.tables.reading.cells import TEXT
from skerry.tables.settings import TableSettings
from skerry.tables.targets import Target
from skerry_common.arrays import Doubles, Flags, Indices
from skerry_common.columns.encoding import as_days, category_codes
from skerry_common.errors import UserError
from skerry_worker.training.examples import Folds, Split

SHARE = 0.15  # For validation, and as much for the test.
ENOUGH_HELD_OUT = 20_000  # More rows than this would sharpen a score very little.
FEWEST_ROWS = 40  # Distinct ones, below which nothing is held out.
FEWEST_GROUPS = 3
_FEWEST_TO_FOLD, _ENOUGH_TO_CHOOSE = 16, 150
_FOLDS, _ORIGINS = 6, 4


class Division(NamedTuple):
    splits: Indices  # Each row's `Split`.
    note: str
    folds: Folds | None = None


def split_rows(
    inputs: Sequence[pl.Series],
    groups: Sequence[pl.Series],
    target: Target,
    settings: TableSettings,
    times: Doubles | None = None,
    may_fold: bool = True,
) -> Division:
    """With `times` the latest rows are held out, and otherwise some of each kind."""
    twins = _equal_rows(inputs)
    distinct = int(np.count_nonzero(twins == np.arange(len(twins))))
    if times is None:
        units = _with_group_mates(twins, groups)
    elif groups:
        units = _with_group_mates(np.arange(len(times)), groups)
    else:
        units, distinct = _equal_rows([pl.Series(times)]), len(times)
    firsts, unit_of_row, sizes = np.unique(units, return_inverse=True, return_counts=True)
    usual = min(SHARE, ENOUGH_HELD_OUT / len(units))
    test, validation = (usual if s is None else s for s in (settings.test, settings.validation))
    everything = np.full(len(units), Split.TRAIN, np.int64)
    if len(firsts) < FEWEST_GROUPS <= distinct:
        return Division(everything, "The rows form too few groups to split, so all of them train.")
    logical = all(column.n_unique() == 2 for column in inputs)
    if logical and distinct == 2 ** len(inputs) >= FEWEST_ROWS:
        return Division(everything, "This is a whole truth table, so all its rows train.")
    shuffle = np.random.default_rng(settings.split_seed).permutation(len(firsts))
    strata = _strata(target, firsts)
    by_lot = np.lexsort((shuffle, strata))
    usual_class = float(np.median(np.bincount(strata, sizes))) if target.labels else distinct
    may_fold = may_fold and validation > 0 and usual_class > 1
    scarce = usual_class * SHARE < 1 and not settings.test and settings.validation is None
    if distinct < FEWEST_ROWS or (may_fold and scarce and times is None):
        if not may_fold or logical or distinct < _FEWEST_TO_FOLD:
            return Division(
                everything, f"{distinct} distinct rows are too few to split, so all of them train."
            )
        folds = Folds(np.argsort(by_lot)[unit_of_row] % _FOLDS, min(_FOLDS, len(firsts)))
        note = f"No rows can be spared for a test, so {folds.count} parts are held out in turn."
        return Division(everything, note, folds)
    if times is None:
        splits = _divide(strata, sizes, shuffle, test, validation)
    else:
        latest = np.full(len(firsts), -np.inf)  # A row without a time counts as early.
        np.fmax.at(latest, unit_of_row, times)
        by_time = np.argsort(-latest, kind="stable")
        splits = _divide(0 * strata, sizes, np.argsort(by_time), test, validation, by_time=True)
    counts = np.bincount(splits, sizes, len(Split)).astype(np.int64)
    note = "{:,} rows train, {:,} select networks and {:,} are kept for the score.".format(*counts)
    if len(firsts) < len(units) and (groups or times is None):
        note += f" {'Groups and repeated' if groups else 'Repeated'} rows stay together."
    training = int(np.count_nonzero(splits == Split.TRAIN))
    if not (
        may_fold and training > 1 and _too_few(target, splits[unit_of_row] == Split.VALIDATION)
    ):
        return Division(splits[unit_of_row], note)
    of, count = np.choose(splits, [1, 0, -1]), min(_FOLDS, training + 1)
    if times is None:
        of[by_lot[splits[by_lot] == Split.TRAIN]] += np.arange(training) % (count - 1)
    else:  # The earliest part is never held out, since nothing comes before it.
        count = min(_ORIGINS, training)
        parts = np.arange(training) * min(_FOLDS - 1, training) // training
        of[by_time[splits[by_time] == Split.TRAIN]] += parts
    note += f" Those that select are few, so {count - 1} more parts are held out in turn."
    return Division(splits[unit_of_row], note, Folds(of[unit_of_row], count, times is not None))


def _too_few(target: Target, validating: Flags) -> bool:
    """To choose a network by. Where one class dominates, only the others tell networks apart."""
    values = target.values[validating & ~np.isnan(target.values)]
    commonest = np.bincount(values.astype(np.int64), minlength=1).max() if target.labels else 0
    return bool(
        validating.any() and min(len(values), 2 * (len(values) - commonest)) < _ENOUGH_TO_CHOOSE
    )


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
    strata: Indices,
    sizes: Indices,
    shuffle: Indices,
    test: float,
    validation: float,
    by_time: bool = False,
) -> Indices:
    """Line up each stratum's units by their places in `shuffle`. The first are the test, and
    validation takes the last, or by time the next."""
    order = np.lexsort((shuffle, strata))
    totals = np.bincount(strata, sizes)
    before = np.cumsum(totals) - totals
    middle = np.empty(len(order))
    middle[order] = np.cumsum(sizes[order]) - sizes[order] / 2
    middle = (middle - before[strata]) / totals[strata]
    tested, validated = middle < test, middle > 1 - validation
    if by_time:
        validated = ~tested & (middle < test + validation)
    shares = np.array([sizes[tested].sum(), sizes[validated].sum()]) / sizes.sum()
    if (shares < np.array([test, validation]) / 3).any() or (tested | validated).all():
        # The strata or groups are too small or too few to give up their share.
        units, most = len(order), (len(order) - 1) // 2
        tested = shuffle < min(np.ceil(test * units), most)
        count = min(np.ceil(validation * units), most)
        validated = shuffle < tested.sum() + count if by_time else shuffle >= units - count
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
