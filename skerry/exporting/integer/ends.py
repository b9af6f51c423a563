"""The integer units in which a header takes its inputs and gives its outputs."""

import math
from typing import Any

import numpy as np

from skerry.exporting.integer.functions import FULL, MOST, ONE, SQUASH, fixed
from skerry_common.errors import UserError
from skerry_common.interface import Input, Output

YES = 2**15  # What an input neuron is given for its category, or for a missing value.


def fill_input(row: Any, neuron: Input, peak: float, headroom: float) -> tuple[float, float]:
    """Returns the neuron's scale, and the largest x that its squash is to take."""
    scale, squash = neuron.scale, neuron.squash
    if neuron.kind in ("category", "missing"):
        widest, unit = 2 * abs(scale) * (abs(neuron.center - 0.5) + 0.5) or 1, float(YES)
    else:
        widest = headroom * (peak / max(1 - squash * peak, 1e-4) or 1)
        # A squash is there for a long tail, which must not blur the usual values.
        usual = min(widest, 8 * headroom) if squash else widest
        unit = _unit(usual / abs(scale or 1), FULL)
    row["unit"], (row["offset"], row["center"]) = unit, _centered(neuron, unit)
    if squash * widest > 2**-10:
        row["function"], row["gain"] = SQUASH, fixed(squash * scale * ONE / unit)
        total_scale = ONE * squash
    else:
        row["gain"], total_scale, squash = np.sign(scale) * ONE, unit / abs(scale or 1), 0
    row["narrow"] = math.ceil(math.log2(total_scale * widest / (1 + squash * widest) / FULL))
    return total_scale / 2.0 ** row["narrow"], squash * widest


def fill_output(row: Any, output: Output, scale: float, reach: float) -> None:
    """Classes and actions get one unit, so that they can be compared."""
    row["unit"] = unit = _unit(reach * abs(output.scale or 1), ONE)
    row["offset"], row["center"] = _centered(output, unit)
    row["gain"] = fixed(output.scale * unit / scale)


def _unit(span: float, steps: int) -> float:
    """The least power of ten that divides the span into that many steps."""
    return float(10.0 ** min(math.ceil(math.log10(steps) - math.log10(span)), 300))


def _centered(end: Input | Output, unit: float) -> tuple[int, int]:
    """A round offset, if 32 bits cannot hold the center, and what is left of that."""
    if not abs(center := end.center * unit) < 2**62:
        raise UserError(
            f"{end.name!r} varies too little around {end.center:g} for a 64-bit integer. "
            "Subtract that from the column and run again."
        )
    offset = round(round(center), -8) if abs(center) > MOST / 2 else 0
    return offset, round(center) - offset
