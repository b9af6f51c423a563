"""The threshold functions in 16.16 fixed point, made from their formulas.

A quotient is read from a table, as a curve over the one value that it depends on. Every other
operation has an integer form of its own, so a new function needs nothing here.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from skerry_common.arrays import Doubles, Indices
from skerry_common.formulas import NUMPY, Term, name, python_function
from skerry_common.functions import MAX_VALUE, SUM, WIDE, Function

ONE = 2**16
MOST = 2**30 - 1  # Numbers stay between -MOST - 1 and this, so two can be added in 32 bits.
MOST_VALUE = 2**15 - 1  # Of a neuron's value, and of an entry in a table.
FULL = MOST_VALUE + 1
SQUASH = len(Function)  # An input's, numbered after the threshold functions.
FORMULAS = {int(each): each.formula for each in Function if each not in WIDE}
FORMULAS[SQUASH] = SUM / (1.0 + abs(SUM))

_X = name("x")
_PROBES = np.outer([-1, 0, 1], np.geomspace(1e-3, 1e3, 61)).ravel()


def _is_homogeneous(function: Function) -> bool:
    total, before = np.meshgrid(_PROBES, _PROBES)
    return np.allclose(function.of(8 * total, 8 * before), 8 * function.of(total, before), atol=0)


def _flat_from(function: Function) -> float:
    sizes = 2.0 ** np.arange(-4, 31)
    values = function.of(np.array([sizes, -sizes]))
    last = np.flatnonzero(abs(values - values[:, -1:]).max(axis=0) > 1 / ONE).max(initial=0)
    return float(2 * sizes[last]) if sizes[last] < MOST / ONE else math.inf


# Such a function, as ReLU is, works at any scale, and so has no limit to its range.
HOMOGENEOUS = np.array([*map(_is_homogeneous, Function)])
# Beyond a sum of this size the function has stopped changing, as tanh has.
FLAT_FROM = np.array([*map(_flat_from, Function)])
BOUNDS = np.array([abs(f.of(np.append(_PROBES, MAX_VALUE), 1.0)).max() for f in Function])


def _subterms(term: Any) -> Iterator[Term]:
    """The innermost first."""
    if isinstance(term, Term):
        for operand in term.operands:
            yield from _subterms(operand)
        yield term


def _replaced(term: Any, old: Term) -> Any:
    if not isinstance(term, Term):
        return term
    operands = (_replaced(each, old) for each in term.operands)
    return _X if term == old else Term(term.operation, tuple(operands))


def _as_curve(quotient: Term) -> tuple[Term, Term]:
    """Its formula in x, and the term that x stands for. Raises LookupError if there is none."""
    for argument in [*dict.fromkeys(_subterms(quotient))][:-1]:
        curve = _replaced(quotient, argument)
        if {each for each in _subterms(curve) if each.operation == "name"} == {_X}:
            return curve, argument
    raise LookupError


def fixed(number: float) -> int:
    return round(min(max(number * ONE, -MOST), MOST))


class Translation(NamedTuple):
    """Lines that are the same in C and in Python, each of which gives t0, t1 and so on."""

    steps: list[str]
    result: str
    curves: list[int]  # The places in CURVES of those that it reads.


_FORMS: Mapping[str, str] = {
    "+": "${{ours}}limit({} + {})",
    "-": "${{ours}}limit({} - {})",
    "*": "${{ours}}times({}, {})",
    "abs": "${{ours}}limit(${{ours}}if_above({0}, 0, {0}, -{0}))",
    "max": "${{ours}}if_above({0}, {1}, {0}, {1})",
    "min": "${{ours}}if_above({0}, {1}, {1}, {0})",
    "if_above": "${{ours}}if_above({}, {}, {}, {})",
}
CURVES: list[Term] = []


def _translated(formula: Term) -> Translation:
    steps: dict[str, str] = {}
    curves = []

    def emit(step: str) -> str:
        return steps.setdefault(step, f"t{len(steps)}")

    def visit(term: Any) -> str:
        if not isinstance(term, Term):
            return str(fixed(term))
        match term.operation, term.operands:
            case "name", (text,):
                return str(text)
            case (("max" | "min"), (a, float(bound))) if abs(bound) == MAX_VALUE:
                return visit(a)
            case "fma", (a, b, c):
                return visit(Term("*", (a, b)) + c)
            case "*", (a, float(b)) if math.frexp(b)[0] == 0.5 and 1 / ONE <= b < 1:
                return emit(f"${{ours}}shifted({visit(a)}, {1 - math.frexp(b)[1]})")
            case "/", (a, b) if not isinstance(b, Term):
                return visit(a * (1 / b))
            case "/", (a, b):
                with suppress(LookupError):
                    curve, argument = _as_curve(term)
                    CURVES.extend({curve} - {*CURVES})
                    curves.append(CURVES.index(curve))
                    return emit(f"${{look_up}}{curves[-1]}, {visit(argument)})")
                return visit(a * (1.0 / b))
        return emit(_FORMS[term.operation].format(*map(visit, term.operands)))

    result = visit(formula)
    return Translation([*steps], result, curves)


TRANSLATIONS = {number: _translated(formula) for number, formula in FORMULAS.items()}


class Table(NamedTuple):
    """A curve in straight pieces: 2 ** `bits` up to 1, and half as many for each doubling after."""

    entries: Indices  # A row for positive x, and one for negative x.
    reach: int  # It is flat from this size of x on.
    ends: list[int]  # What it is there, on either side.
    shift: int  # From an entry, with the bits that interpolation adds, to 16.16.


def tabulate(curve: Term, bits: int, reach: float) -> Table:
    """Up to `reach`, or to where what is left of its rise is no more than the pieces' error."""
    exec(python_function("curve", "x", {0: curve}, NUMPY), scope := dict[str, Any](np=np))
    half, doublings = 2**bits // 2, math.ceil(math.log2(min(max(reach, 1), MOST / ONE)))
    octaves = 2.0 ** np.arange(doublings)[:, None] * (1 + np.arange(1, half + 1) / half)
    x = np.concatenate([np.linspace(0, 1, 2 * half + 1), octaves.ravel()])
    with np.errstate(all="ignore"):
        y: Doubles = np.nan_to_num(scope["curve"](0, np.array([x, -x]))).clip(
            -MOST / ONE, MOST / ONE
        )
    peak = max(abs(y).max(), 1 / ONE)
    moving = np.flatnonzero(abs(y - y[:, -1:]).max(axis=0) > peak / 4**bits / 4).max(initial=0)
    end = max(moving // half + 1, 2) * half
    places = math.floor(math.log2((MOST_VALUE + 1) / peak))
    entries = np.rint(y[:, : end + 1] * 2.0**places).clip(-MOST_VALUE, MOST_VALUE)
    return Table(entries.astype(np.int64), fixed(x[end]), [*map(fixed, y[:, -1])], places - bits)
