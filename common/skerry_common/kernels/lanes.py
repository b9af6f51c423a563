"""Float32 values in 64 lanes, or in one, as a Numba type.

LLVM lowers the vector to AVX-512, AVX2 or NEON. It spans several registers on purpose: their
independent sums hide the latency of fma. Every operation is exactly rounded and none is
reordered, so all processors give the same bits.

`load` gives 64 lanes from an array of shape (n, WIDTH) and one lane from an array of shape (n,).
One lane, or a plain number, spreads to 64 where the two meet, so a formula is written once.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, lower_cast, models, type_callable
from numba.extending import register_model as register

from skerry_common.arrays import Floats

WIDTH = 64
_CACHE_LINE = 64


class Lanes(Protocol):
    """What compiled code can do with lanes, for the type checker."""

    def __add__(self, other: "Lanes | float") -> "Lanes": ...
    def __sub__(self, other: "Lanes | float") -> "Lanes": ...
    def __mul__(self, other: "Lanes | float") -> "Lanes": ...
    def __truediv__(self, other: "Lanes | float") -> "Lanes": ...
    def __radd__(self, other: float) -> "Lanes": ...
    def __rsub__(self, other: float) -> "Lanes": ...
    def __rmul__(self, other: float) -> "Lanes": ...
    def __rtruediv__(self, other: float) -> "Lanes": ...


def lane_array(*shape: int) -> Floats:
    """Zeros of shape (*shape, WIDTH) that start on a cache line: split loads cost double."""
    size = int(np.prod(shape)) * WIDTH
    memory = np.zeros(size + _CACHE_LINE, np.float32)
    skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[skip : skip + size].reshape(*shape, WIDTH)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"lanes{width}")

    def unify(self, _: object, other: object) -> "LanesType | None":
        return _widest([self, other])


@register(LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: object, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.width))


def _widest(kinds: list[Any]) -> LanesType | None:
    if all(isinstance(kind, LanesType | types.Number) for kind in kinds):
        return LanesType(max(getattr(kind, "width", 1) for kind in kinds))
    return None


def _spread(context: Any, builder: Any, kind: Any, to: LanesType, value: Any) -> Any:
    if kind == to:
        return value
    if not isinstance(kind, LanesType):
        number = context.cast(builder, value, kind, types.float32)
        empty = ir.VectorType(ir.FloatType(), 1)(ir.Undefined)
        value = builder.insert_element(empty, number, ir.IntType(32)(0))
    return builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), to.width)(None))


lower_cast(LanesType, LanesType)(_spread)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Lower a call by spreading all its operands to the width of its result."""

    def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        pairs = zip(signature.args, values, strict=True)
        wide = [_spread(context, builder, kind, signature.return_type, v) for kind, v in pairs]
        return emit(builder, *wide)

    return lower


def _function(emit: Callable[..., Any]) -> Callable[..., Lanes]:
    def function(*_: object) -> Lanes:
        raise TypeError("lanes exist only in compiled code")

    def result(a: Any, b: Any = None, c: Any = None, d: Any = None) -> LanesType | None:
        return _widest([kind for kind in (a, b, c, d) if kind is not None])

    type_callable(function)(lambda _: result)
    lower_builtin(function, types.VarArg(types.Any))(_lanewise(emit))
    return function


def _operator(instruction: str, *operators: Callable[..., Any]) -> None:
    def result(a: Any, b: Any) -> LanesType | None:
        return _widest([a, b]) if LanesType in (type(a), type(b)) else None

    lower = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b))
    for symbol in operators:
        type_callable(symbol)(lambda _: result)
        for kinds in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
            lower_builtin(symbol, *kinds)(lower)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        kind, symbol = ir.FunctionType(vector, [vector] * len(values)), f"v{vector.count}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{symbol}")
        return builder.call(function, values)

    return emit


def _choice(relation: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any, *options: Any) -> Any:
        return builder.select(builder.fcmp_ordered(relation, a, b), *(options or (a, b)))

    return emit


_operator("fadd", operator.add, operator.iadd)
_operator("fsub", operator.sub, operator.isub)
_operator("fmul", operator.mul, operator.imul)
_operator("fdiv", operator.truediv, operator.itruediv)

lane = _function(lambda _, value: value)  # A plain number as one lane.
fma = _function(_llvm("fma"))  # a * b + c, rounded once.
absolute = _function(_llvm("fabs"))
sqrt = _function(_llvm("sqrt"))
floor = _function(_llvm("floor"))
maximum = _function(_choice(">"))  # Of a NaN and a number, these two give the second.
minimum = _function(_choice("<"))
if_above = _function(_choice(">"))  # if_above(a, b, then, otherwise)
if_equal = _function(_choice("=="))


def _row_kind(array: Any) -> LanesType | None:
    if array.dtype == types.float32 and array.layout == "C" and array.ndim <= 2:
        return LanesType(WIDTH if array.ndim == 2 else 1)
    return None


def _row_pointer(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    vector = context.get_value_type(_row_kind(signature.args[0]))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


def _load(_: object, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        return builder.load(_row_pointer(context, builder, signature, values), align=4)

    kind = _row_kind(array)
    return kind and (kind(array, row), emit)


def _store(_: object, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> None:
        wide = _spread(context, builder, value, _row_kind(array) or value, values[2])
        builder.store(wide, _row_pointer(context, builder, signature, values), align=4)

    fits = _row_kind(array) and _widest([_row_kind(array), value]) == _row_kind(array)
    return (types.void(array, row, value), emit) if fits else None


def _lane_sum(_: object, value: Any) -> Any:
    def emit(_: object, builder: Any, __: object, values: list[Any]) -> Any:
        vector, width = values[0], value.width
        while width := width // 2:
            mask = ir.VectorType(ir.IntType(32), width)
            low = builder.shuffle_vector(vector, vector, mask(list(range(width))))
            high = builder.shuffle_vector(vector, vector, mask(list(range(width, 2 * width))))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(value), emit


load: Callable[[Floats, int], Lanes] = intrinsic(_load)
store: Callable[[Floats, int, Lanes | float], None] = intrinsic(_store)
lane_sum: Callable[[Lanes], float] = intrinsic(_lane_sum)  # By halves: one order everywhere.
