"""The threshold functions. The kernels, the exports and the drawings are all made from this table.

Every value must be finite for every sum. Add a row at the end: its place is its number in a genome.
"""

from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from skerry_common.formulas import (
    NUMPY,
    Term,
    fma,
    if_above,
    maximum,
    minimum,
    name,
    python_function,
)

MAX_VALUE = 1e9  # No input or activation is larger.
_LOG_2, _ROOT_2 = 0.6931471805599453, 1.4142135623730951
_TANH_REACH = 4.96  # The approximant passes 1 a little beyond this.

# A neuron's sum, its value, its value a step ago, and the slope of the loss by its value.
SUM, VALUE, BEFORE, ERROR = map(name, ("total", "value", "before", "error"))


def clip(x: Term, bound: float) -> Term:
    return minimum(maximum(x, -bound), bound)


def tanh(x: Term) -> Term:
    """The Padé [7/6] approximant: within 1e-4 of tanh, and never outside [-1, 1]."""
    x = clip(x, _TANH_REACH)
    s = x * x
    above = x * fma(s, fma(s, s + 378.0, 17325.0), 135135.0)
    return above / fma(s, fma(s, fma(s, 28.0, 3150.0), 62370.0), 135135.0)


def _log(x: Term) -> Term:
    """Halving brings x between 1 and 2. Nothing counts as less than 2 ** -63."""
    x = minimum(maximum(x, 2.0**-63), MAX_VALUE) * 2.0**63
    twos = x * 0.0 - 62.5
    for k in 64, 32, 16, 8, 4, 2, 1:
        x, twos = if_above(x, 2.0**k, x * 2.0**-k, x), if_above(x, 2.0**k, twos + k, twos)
    z = (x - _ROOT_2) / (x + _ROOT_2)
    s = z * z
    return fma(twos, _LOG_2, z * fma(s, fma(s, fma(s, 2 / 7, 2 / 5), 2 / 3), 2.0))


def _exp(x: Term) -> Term:
    """From exp(-44) to just under MAX_VALUE. Powers of 2 leave a rest of at most log 2."""
    rest = abs(x := minimum(maximum(x, -44.0), 20.7))
    power = rest * 0.0 + _ROOT_2
    for k in 32, 16, 8, 4, 2, 1:
        step = k * _LOG_2
        power = if_above(rest, step, power * 2.0**k, power)
        rest = if_above(rest, step, rest - step, rest)
    r = rest - _LOG_2 / 2
    series = fma(r, fma(r, fma(r, fma(r, 1 / 720, 1 / 120), 1 / 24), 1 / 6), 0.5)
    value = power * fma(r, fma(r, series, 1.0), 1.0)
    return if_above(x, 0.0, value, 1.0 / value)


_X = clip(SUM, MAX_VALUE)
_SIGMOID = fma(tanh(_X * 0.5), 0.5, 0.5)
_GATE = if_above(abs(SUM), 1e-10, VALUE / SUM, 0.5)  # A swish's sigmoid, from its value.
# A memory's input is its own gate: near 0 it holds its value, and near ±1 it is overwritten.
_WRITTEN = tanh(SUM)
_KEPT = 1.0 - abs(_WRITTEN)
_LOST = if_above(0.0, _WRITTEN, 0.0 - BEFORE, BEFORE)


class Function(IntEnum):
    """A row has the value, the slope of the loss by the sum, and a colour. One that reads BEFORE
    ends with the slope of the loss by that."""

    IDENTITY = _X, ERROR, "#66727f"
    TANH = tanh(SUM), ERROR * (1.0 - VALUE * VALUE), "#0f8f83"
    SIGMOID = _SIGMOID, ERROR * (VALUE * (1.0 - VALUE)), "#7a5bd0"
    RELU = minimum(maximum(SUM, 0.0), MAX_VALUE), ERROR * if_above(SUM, 0.0, 1.0, 0.0), "#4c9a2a"
    BUMP = 1.0 / fma(_X, _X, 1.0), ERROR * (SUM * VALUE * VALUE * -2.0), "#c98a00"
    SWISH = _X * _SIGMOID, ERROR * fma(VALUE, 1.0 - _GATE, _GATE), "#cf4d8f"
    MEMORY = (
        fma(_KEPT, BEFORE, _WRITTEN),
        ERROR * (1.0 - _LOST) * (1.0 - _WRITTEN * _WRITTEN),
        "#8a5a3c",
        ERROR * _KEPT,
    )
    CLIP = clip(SUM, 1.0), ERROR * if_above(abs(SUM), 1.0, 0.0, 1.0), "#3a7bd5"
    LOG = _log(SUM), ERROR * if_above(SUM, 1e-3, 1.0 / maximum(SUM, 1e-3), 0.0), "#2f8fbf"
    EXP = _exp(SUM), ERROR * VALUE, "#c2553a"

    formula: Term
    by_sum: Term
    colour: str
    by_before: Term | None

    def __new__(cls, *row: Any) -> Function:
        member = int.__new__(cls, len(cls.__members__))
        member._value_ = int(member)
        member.formula, member.by_sum, member.colour, *rest = row
        member.by_before = rest[0] if rest else None
        return member

    def of(self, total: Any, before: Any = 0.0) -> Any:
        """In NumPy."""
        return _in_numpy()(self, total, before)


# These span too many powers of ten for mutation to draw, or for integers to hold.
WIDE = Function.LOG, Function.EXP
REMEMBERS = np.array([each.by_before is not None for each in Function])


def numpy_source() -> str:
    return python_function("_activate", "total, before", {f: f.formula for f in Function}, NUMPY)


@cache
def _in_numpy() -> Any:
    exec(numpy_source(), scope := {"np": np})
    return scope["_activate"]
