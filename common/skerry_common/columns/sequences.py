"""Sequences as users hold them, as consecutive rows."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from skerry_common.arrays import Indices
from skerry_common.columns.encoding import as_days, as_numbers
from skerry_common.columns.rows import Column, columns_of, spell
from skerry_common.columns.spelling import find_names, fold_category
from skerry_common.errors import UserError
from skerry_common.genome.genomes import MAX_DELAY, offsets, owners_of
from skerry_common.interface import Interface, Timeline

_STRAY = 4  # A spelling is a slip if another is more than this many times as common.


def has_names(rows: Any) -> bool:
    """Whether this is one table with named columns, and so no list of sequences."""
    if isinstance(rows, Sequence) and rows and isinstance(rows[0], Mapping):
        return True
    return isinstance(rows, Mapping) or hasattr(rows, "columns")


def are_sequences(data: Any) -> bool:
    """Whether this is a list of strings, of tables or of lists that differ in length."""
    if getattr(data, "ndim", 0) == 3:
        return True
    ragged = isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.kind in "OU"
    if not (ragged or isinstance(data, list | tuple)) or has_names(data) or not len(data):
        return False
    if not all(isinstance(each, Sized) for each in data):
        return False
    longest = max(data, key=len)
    if isinstance(longest, str) or has_names(longest) or len({*map(len, data)}) > 1:
        return True
    return len(longest) > 0 and np.ndim(next(iter(longest))) > 0


def end_to_end(sequences: Any) -> tuple[list[str] | None, list[Column], Indices]:
    """The columns' names, their values through all sequences, and the row where each starts.

    A sequence is a table, a list of values, or a string of symbols. An empty one is a blank row.
    """
    if isinstance(sequences, str) or not isinstance(sequences, Iterable):
        raise UserError(f"Give a list of sequences, as in [{sequences!r:.40}].")
    parts = []
    for number, sequence in enumerate(sequences, start=1):
        if not isinstance(sequence, Sized):
            raise UserError(f"Item {number} is {sequence!r:.40}. Give a list of sequences.")
        steps: Sized = [*sequence] if isinstance(sequence, str) else sequence
        parts.append(columns_of(steps) if len(steps) else None)
    names, first = next((part for part in parts if part), (None, [np.zeros(0)]))
    blank = [np.full(1, np.nan if each.dtype.kind in "iuf" else None) for each in first]
    for number, part in enumerate(parts, start=1):
        if part and (part[0] != names or len(part[1]) != len(first)):
            raise UserError(f"Sequence {number} has other columns than the first. Make them alike.")
    tables = [part[1] if part else blank for part in parts]
    columns = [np.concatenate(pieces) for pieces in zip(*tables, strict=True)]
    return names, columns or first, offsets(np.array([len(each[0]) for each in tables], np.int64))


def grouped(keys: Sequence[Column], in_stretches: bool = False) -> tuple[Indices, Indices]:
    """An order that brings rows with equal keys together, and where each sequence starts in it.

    `in_stretches`, a sequence ends wherever the keys change from one row to the next.
    """
    code = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        pairs = code * len(code) + _numbered(key)
        _, firsts, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        code = np.argsort(np.argsort(firsts))[inverse]  # In the order in which they first come.
    if in_stretches:
        code = np.cumsum(np.diff(code, prepend=0) != 0)
    return np.argsort(code, kind="stable"), offsets(np.bincount(code))


def _numbered(key: Column) -> Indices:
    """Equal for equal cells, and for a stray `oak.` among `Oak`. Ids that differ only in case or in
    zeros are common, so those stay apart unless one is far the rarer, and numbers always do."""
    texts: dict[str, int] = {}
    number = cache(lambda value: texts.setdefault(spell(value) or str(value), len(texts)))
    numbers = np.fromiter(map(number, key.tolist()), np.int64, len(key))
    counts, meant, usual = np.bincount(numbers).tolist(), np.arange(len(texts)), dict[str, int]()
    for text, own in sorted(texts.items(), key=lambda each: -counts[each[1]]):
        if text[:1].isalpha():
            commonest = usual.setdefault(fold_category(text), own)
            meant[own] = commonest if _STRAY * counts[own] < counts[commonest] else own
    return meant.take(numbers)


def lacks_label_key(interface: Interface, names: Sequence[str]) -> bool:
    """Whether a target helped to tell the sequences apart, and is not among these columns."""
    keys = [key for key in (interface.timeline or Timeline()).keys if key in interface.targets()]
    return len(find_names(keys, names)) < len(keys)


def are_few(repeats: int, rows: int) -> bool:
    """Of times that repeat, as when summer time ends. The first row of each then counts."""
    return repeats <= max(rows / 100, 4)


def in_order(
    interface: Interface, names: list[str], columns: list[Column], count: int
) -> tuple[Indices, Indices, Indices]:
    """The row at each step, or -1 for a skipped date; each row's step; each sequence's first."""
    timeline = interface.timeline or Timeline()
    order, start = np.arange(count), np.array([0, count])
    if keys := [columns[at] for at in find_names(timeline.keys, names).values()]:
        order, start = grouped(keys, lacks_label_key(interface, names))
    moves, places = np.ones(count, np.int64), [*find_names(timeline.time, names).values()]
    with suppress(UserError):  # Times in other spellings than ISO 8601 are taken as they come.
        if places and len(places) == len(timeline.time):
            first, *finer = (columns[at] for at in places)
            times = [as_days("", first), *(as_numbers("", each) for each in finer)]
            owner = owners_of(start)
            order = order[np.lexsort([*(each[order] for each in times[::-1]), owner])]
            if timeline.forecast and timeline.spacing and not finer and first.dtype.kind in "MOU":
                gaps = np.nan_to_num(np.diff(times[0][order]) / timeline.spacing)
                moves[1:] = np.where(np.diff(owner), 1, gaps.round().clip(1, MAX_DELAY))
                repeats = np.flatnonzero((np.diff(times[0][order]) == 0) & (np.diff(owner) == 0))
                moves[repeats + 1] = not are_few(len(repeats), count)
    steps = np.cumsum(moves) - 1
    row = np.full(moves.sum(), -1)
    row[steps[moves > 0]] = order[moves > 0]
    return row, steps[np.argsort(order)], np.append(steps, len(row))[start]
