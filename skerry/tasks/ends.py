"""A task's inputs, outputs and goal, from the way its author describes them."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from skerry_common.errors import UserError
from skerry_common.genome.genomes import MAX_ENDS
from skerry_common.interface import Input, Interface, Output
from skerry_worker.tasks.calling import as_number

Range = tuple[float, float]
Ends = int | Sequence[Range] | Mapping[str, Range]


def interface_for(inputs: Ends, outputs: Ends) -> Interface:
    """Each is a count, a list of (low, high) ranges, or a dict of names to ranges."""
    return Interface(
        tuple(input_in(name, *bounds) for name, bounds in _ranges("input", inputs).items()),
        tuple(output_in(name, *bounds) for name, bounds in _ranges("output", outputs).items()),
    )


def input_in(name: str, low: float, high: float) -> Input:
    """The network sees low as -1 and high as 1."""
    return Input(name, low / 2 + high / 2, 1 / (high / 2 - low / 2))


def output_in(name: str, low: float, high: float) -> Output:
    """The user sees -1 as low and 1 as high, and rounding never takes it outside."""
    center, scale = low / 2 + high / 2, high / 2 - low / 2
    while center - scale < low or center + scale > high:
        scale = max(0.0, scale - math.ulp(max(abs(low), abs(high))))
    return Output(name, center, scale)


def checked_best(best: object) -> float | None:
    number = as_number(best)
    if best is not None and (number is None or not math.isfinite(number)):
        raise UserError(f"best is {best!r:.60}. Give the score that solves the task, or None.")
    return number


def _ranges(end: str, given: Any) -> dict[str, Range]:
    counted = isinstance(given, Integral) and not isinstance(given, bool)
    if not counted and (isinstance(given, str) or not hasattr(given, "__len__")):
        raise UserError(
            f"{end}s={given!r:.60} is not a count, a list of (low, high) ranges, "
            "or a dict of names to ranges."
        )
    count = int(given) if counted else len(given)
    if not 1 <= count <= MAX_ENDS:
        raise UserError(f"A task needs from 1 to {MAX_ENDS:,} {end}s, but this one has {count:,}.")
    if not isinstance(given, Mapping):
        ranges = [(-1, 1)] * count if counted else given
        given = {f"{end} {place}": bounds for place, bounds in enumerate(ranges)}
    return {str(name): checked_range(str(name), bounds) for name, bounds in given.items()}


def checked_range(name: str, bounds: Any) -> Range:
    try:
        low, high = map(float, bounds)
    except TypeError, ValueError:
        low = high = math.nan
    if not 1e-300 < high / 2 - low / 2 < math.inf:
        raise UserError(
            f"The range of {name} is {bounds!r:.60}. Give each a pair of finite numbers with "
            "the lower first, as in [(0, 10), (-1, 1)]."
        )
    return low, high
