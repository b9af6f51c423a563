"""What an exported network takes: one number for each column, whatever neurons read it."""

import logging
import math
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.columns.rows import spell
from skerry_common.errors import UserError
from skerry_common.interface import Input, Interface, Output, Timeline

log = logging.getLogger("skerry")
VALUE, IS_MISSING = -1, -2  # How a neuron reads its column, if not as a test for one category.
MAX_FLOAT = float(np.finfo(np.float32).max)
_FEW_CATEGORIES = 12
_BLUR = 1e-3  # The share of a column's spread that rounding to a float may hide.


class Columns(NamedTuple):
    """A category is given as its place in `categories`, a date in days, and a gap as NaN."""

    names: list[str]
    kinds: list[str]
    categories: list[list[str]]
    column_of: list[int]  # By input neuron, as `reading` is.
    reading: list[int]
    codes: list[list[float]]  # By column again: the numbers that stand for a gap.
    # Where a float is too coarse, what may be subtracted first; else 0. The column's values lie
    # so close to it that the two forms cannot be confused.
    offsets: list[float]

    def described(self) -> list[str]:
        """Each column's name, with the codes of its categories if they are few."""
        notes = {"date": " (days since 1970)", "category": " (a category's code)"}
        return [
            f"{name!r} ({', '.join(f'{k} = {each!r}' for k, each in enumerate(known))})"
            if 0 < len(known) <= _FEW_CATEGORIES
            else repr(name) + notes.get(kind, "")
            for name, kind, known in zip(self.names, self.kinds, self.categories, strict=True)
        ]

    def raw(self, rows: Doubles) -> Doubles:
        """What `net.step` takes for the same row, or for each of several."""
        cells, reading = rows[..., self.column_of], np.array(self.reading)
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
    coarse = (each for each in interface.inputs if _step(each.center) * abs(each.scale) > _BLUR)
    offsets = {
        each.name: each.center - math.remainder(each.center, _step(each.center)) for each in coarse
    }
    gaps = interface.missing_codes()
    return Columns(
        names,
        [kinds[name] for name in names],
        [categories.get(name, []) for name in names],
        [place[each.name] for each in interface.inputs],
        reading,
        [gaps.get(name, []) for name in names],
        [offsets.get(name, 0.0) for name in names],
    )


def inputs_ahead(interface: Interface) -> list[str]:
    """The columns that a forecaster takes from the last step that it forecasts."""
    timeline = interface.timeline or Timeline()
    known = {*timeline.known, *timeline.calendar_columns}
    return [name for name in interface.input_columns() if name in known]


def made_up_rows(
    interface: Interface, count: int, rng: np.random.Generator, spread: float = 1.0
) -> Doubles:
    """With any category, and with numbers that the network scales to within ±`spread`."""
    columns = columns_of(interface)
    rows = np.zeros((count, len(columns.names)))
    for each, column in zip(interface.inputs, columns.column_of, strict=True):
        if each.kind == "category":
            rows[:, column] = rng.integers(len(columns.categories[column]), size=count)
        elif each.kind != "missing":
            rows[:, column] = each.center + rng.uniform(-spread, spread, count) / (each.scale or 1)
    return rows


@np.errstate(over="ignore")
def split_centers(interface: Interface, columns: Columns) -> tuple[Doubles, Doubles]:
    """Each input's, less its column's offset, as the sum of two floats: one is too coarse."""
    offsets = np.where(
        np.equal(columns.reading, VALUE), np.take(columns.offsets, columns.column_of), 0
    )
    centers = np.array([each.center for each in interface.inputs]) - offsets
    coarse = centers.astype(np.float32).astype(np.float64)
    return coarse, centers - coarse


def check_floats(interface: Interface) -> None:
    """For C and ONNX. Refuse what a float cannot hold, and say what it would blur."""
    ends: list[Input | Output] = [*interface.inputs, *interface.outputs]
    for each in ends:
        if (most := max(abs(each.center), abs(each.scale), 1 / abs(each.scale or 1))) > MAX_FLOAT:
            raise UserError(
                f"{each.name!r} needs {most:g}, which is too large for a C float. "
                "Rescale that column and run again."
            )
    columns = columns_of(interface)
    for name, offset in zip(columns.names, columns.offsets, strict=True):
        if offset:
            log.warning(
                "A float cannot carry the input %r: it moves in steps of %g. Subtract %s in "
                "double precision, and pass the difference.",
                *(name, _step(offset), spell(offset)),
            )
    for output in interface.outputs:
        if _step(output.center) > _BLUR * abs(output.scale):
            log.warning(
                "A float gives the output %r only in steps of %g. For finer ones, subtract %s "
                "from that column and run again.",
                *(output.name, _step(output.center), spell(float(np.float32(output.center)))),
            )


def _step(value: float) -> float:
    """From a float of this size to the next."""
    return 2.0 ** (math.frexp(value)[1] - 24) if value else 0.0
