"""Dot products across the lanes, sixteen at a time.

Summing the lanes of one product takes six shuffles that wait on each other. Sixteen products
share theirs, at two apiece. The order of the additions is the same on every processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from skerry_common.arrays import Floats
from skerry_common.kernels.lanes import WIDTH, Lanes, LanesType

GROUP = 16
_VECTOR = ir.VectorType(ir.FloatType(), GROUP)


def _pick(builder: Any, a: Any, b: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), GROUP)(places))


def _vectors(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(data, _VECTOR.as_pointer())


def _begin_dot(_: object, partials: Any, place: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, _: object, values: list[Any]) -> None:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fma = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fma.v{GROUP}f32")
        total = None
        for first in range(0, WIDTH, GROUP):
            pair = [_pick(builder, v, v, [*range(first, first + GROUP)]) for v in values[2:]]
            total = builder.fmul(*pair) if total is None else builder.call(fma, [*pair, total])
        vectors = _vectors(context, builder, partials, values[0])
        builder.store(total, builder.gep(vectors, [values[1]]), align=4)

    return types.void(partials, types.intp, LanesType(WIDTH), LanesType(WIDTH)), emit


def _finish_dots(_: object, partials: Any, totals: Any, group: Any) -> Any:
    def emit(context: Any, builder: Any, _: object, values: list[Any]) -> None:
        vectors = _vectors(context, builder, partials, values[0])

        def fold(first: int, count: int) -> Any:
            """Lane k of the result holds a part of product first + k % count."""
            if count == 1:
                return builder.load(builder.gep(vectors, [ir.IntType(64)(first)]), align=4)
            half = count // 2
            a, b = fold(first, half), fold(first + half, half)
            straight = [k + GROUP * bool(k & half) for k in range(GROUP)]
            crossed = [k ^ half for k in straight]
            return builder.fadd(_pick(builder, a, b, straight), _pick(builder, a, b, crossed))

        at = builder.gep(_vectors(context, builder, totals, values[1]), [values[2]])
        builder.store(builder.fadd(builder.load(at, align=4), fold(0, GROUP)), at, align=4)

    return types.void(partials, totals, types.intp), emit


# begin_dot(partials, place, a, b) starts product number `place`, from 0 to GROUP - 1.
begin_dot: Callable[[Floats, int, Lanes, Lanes], None] = intrinsic(_begin_dot)
# finish_dots(partials, totals, group) adds all of them to that group of the flat `totals`.
finish_dots: Callable[[Floats, Floats, int], None] = intrinsic(_finish_dots)
