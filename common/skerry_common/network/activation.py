"""The table of threshold functions as compiled code."""

from collections.abc import Callable, Mapping

from skerry_common.arrays import Floats
from skerry_common.formulas import INFIX, Operation, Term, python_function
from skerry_common.functions import REMEMBERS, Function
from skerry_common.kernels.compiling import inline
from skerry_common.kernels.lanes import Lanes, absolute, fma, if_above, load, maximum, minimum

_FORMS: dict[Operation, str] = INFIX | {
    "fma": "fma({}, {}, {})",
    "abs": "absolute({})",
    "max": "maximum({}, {})",
    "min": "minimum({}, {})",
    "if_above": "if_above({}, {}, {}, {})",
}
_REMEMBERING = sum(1 << each for each in Function if REMEMBERS[each])


def _compiled(title: str, arguments: str, cases: Mapping[int, Term]) -> Callable[..., Lanes]:
    scope = {"fma": fma, "absolute": absolute, "maximum": maximum, "minimum": minimum}
    scope |= {"if_above": if_above, "__name__": __name__}  # type: ignore[dict-item]
    exec(python_function(title, arguments, cases, _FORMS), scope)
    return inline(scope[title])


_BACKWARD = "total, value, before, error"
# Each of these takes the function's number first.
value_of = _compiled("value_of", "total, before", {each: each.formula for each in Function})
error_by_sum = _compiled("by_sum", _BACKWARD, {each: each.by_sum for each in Function})
error_by_before = _compiled(
    "by_before", _BACKWARD, {f: f.by_before for f in Function if f.by_before}
)


@inline
def remembers(function: int) -> bool:
    return _REMEMBERING >> function & 1 != 0


@inline
def activate(function: int, total: Lanes, tape: Floats, before: int) -> Lanes:
    """A neuron's value, from the sum of its inputs and its own last value in row `before`."""
    return value_of(function, total, load(tape, before) if remembers(function) else total)


@inline
def clip(value: Lanes, bound: float) -> Lanes:
    return minimum(maximum(value, -bound), bound)
