"""Float32 values in 64 lanes, or in one, as a Numba type.

LLVM lowers the vector to AVX-512, AVX2 or NEON. It spans several registers on purpose: their
independent sums hide the latency of fma. Every operation is exactly rounded and none is
reordered, so all processors give the same bits.

`load` gives 64 lanes from an array of shape (n, WIDTH) and one lane from an array of shape (n,).
One lane, or a plain number, spreads to 64 where the two meet, so a formula is written once.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, lower_cast, models, type_callable
from numba.extending import register_model as register

from skerry_common.arrays import Floats

WIDTH = 64
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# Code that keeps many values in registers takes the lanes in strips that span only a few.
STRIP = WIDTH if "+avx512f" in _FEATURES else WIDTH // 4
_CACHE_LINE = 64


class Lanes(Protocol):
    """What compiled code can do with lanes, for the type checker."""

    def __add__(self, other: Lanes | float) -> Lanes: ...
    def __sub__(self, other: Lanes | float) -> Lanes: ...
    def __mul__(self, other: Lanes | float) -> Lanes: ...
    def __truediv__(self, other: Lanes | float) -> Lanes: ...
    def __radd__(self, other: float) -> Lanes: ...
    def __rsub__(self, other: float) -> Lanes: ...
    def __rmul__(self, other: float) -> Lanes: ...
    def __rtruediv__(self, other: float) -> Lanes: ...


def lane_array(*shape: int) -> Floats:
    """Zeros of shape (*shape, WIDTH) that start on a cache line: split loads cost double."""
    size = math.prod(shape) * WIDTH
    memory = np.zeros(size + _CACHE_LINE, np.float32)
    skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[skip : skip + size].reshape(*shape, WIDTH)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"lanes{width}")

    def unify(self, _: object, other: object) -> LanesType | None:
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


def _access(width: int, array: Any, *place: Any, value: Any = None) -> Any:
    """Type and lower a load of `width` lanes at (row,) or (row, strip); with `value`, a store."""
    kind = LanesType(width if array.ndim == 2 else 1)

    def pointer(context: Any, builder: Any, values: list[Any]) -> Any:
        data, at = context.make_array(array)(context, builder, values[0]).data, values[1]
        if 1 < kind.width < WIDTH:
            at = builder.add(builder.mul(at, at.type(WIDTH // width)), values[2])
        return builder.gep(builder.bitcast(data, context.get_value_type(kind).as_pointer()), [at])

    def read(context: Any, builder: Any, _: object, values: list[Any]) -> Any:
        return builder.load(pointer(context, builder, values), align=4)

    def write(context: Any, builder: Any, _: object, values: list[Any]) -> None:
        wide = _spread(context, builder, value, kind, values[-1])
        builder.store(wide, pointer(context, builder, values), align=4)

    if array.dtype != types.float32 or array.layout != "C" or array.ndim > 2:
        return None
    address = array, *[types.intp] * len(place)
    if value is None:
        return kind(*address), read
    return (types.void(*address, value), write) if _widest([kind, value]) == kind else None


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


load: Callable[[Floats, int], Lanes] = intrinsic(lambda _, array, row: _access(WIDTH, array, row))
load_strip: Callable[[Floats, int, int], Lanes] = intrinsic(
    lambda _, array, row, strip: _access(STRIP, array, row, strip)
)
store: Callable[[Floats, int, Lanes | float], None] = intrinsic(
    lambda _, array, row, value: _access(WIDTH, array, row, value=value)
)
store_strip: Callable[[Floats, int, int, Lanes], None] = intrinsic(
    lambda _, array, row, strip, value: _access(STRIP, array, row, strip, value=value)
)
lane_sum: Callable[[Lanes], float] = intrinsic(_lane_sum)  # By halves: one order everywhere.
