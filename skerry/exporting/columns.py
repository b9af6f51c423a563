"""What an exported network takes: one number for each column, whatever neurons read it."""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.network.interface import Interface

VALUE, IS_MISSING = -1, -2  # How a neuron reads its column, if not as a test for one category.
_FEW_CATEGORIES = 12


class Columns(NamedTuple):
    """A category is given as its place in `categories`, a date in days, and a gap as NaN."""

    names: list[str]
    kinds: list[str]
    categories: list[list[str]]
    column_of: list[int]  # By input neuron, as `reading` is.
    reading: list[int]

    def described(self) -> list[str]:
        """Each column's name, with the codes of its categories if they are few."""
        notes = {"date": " (days since 1970)", "category": " (a category's code)"}
        return [
            f"{name!r} ({', '.join(f'{k} = {each!r}' for k, each in enumerate(known))})"
            if 0 < len(known) <= _FEW_CATEGORIES
            else repr(name) + notes.get(kind, "")
            for name, kind, known in zip(self.names, self.kinds, self.categories, strict=True)
        ]

    def raw(self, row: Doubles) -> Doubles:
        """What `net.step` takes for the same row."""
        cells, reading = row[self.column_of], np.array(self.reading)
        tested = np.where(reading == IS_MISSING, np.isnan(cells), cells == reading)
        return np.where(reading == VALUE, cells, tested)


def columns_of(interface: Interface) -> Columns:
    """In the order of the training table, and with its constant columns, so that its rows fit."""
    kinds = interface.input_columns() | dict.fromkeys(interface.constant, "number")
    names = [*dict.fromkeys([*(name for name in interface.columns if name in kinds), *kinds])]
    place, categories = {name: k for k, name in enumerate(names)}, interface.categories()
    codes, plainly = interface.category_places(), {"missing": IS_MISSING}
    reading = [
        codes[i.name, i.category] if i.kind == "category" else plainly.get(i.kind, VALUE)
        for i in interface.inputs
    ]
    return Columns(
        names,
        [kinds[name] for name in names],
        [categories.get(name, []) for name in names],
        [place[each.name] for each in interface.inputs],
        reading,
    )


def split_centers(centers: Doubles) -> tuple[Doubles, Doubles]:
    """Each as the sum of two floats, since one is too coarse for a date with a narrow spread."""
    coarse = centers.astype(np.float32).astype(np.float64)
    return coarse, centers - coarse
