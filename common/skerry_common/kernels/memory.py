"""Views and copies of contiguous arrays, without the checks and allocation that slicing brings."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from skerry_common.arrays import Records

SQUARE = 8


def _rows(_: object, array: Any, first: Any, last: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        view.data = builder.gep(view.data, [values[1]])
        view.nitems = builder.sub(values[2], values[1])
        view.shape = cgutils.pack_array(builder, [view.nitems])
        view.meminfo, view.parent = view.meminfo.type(None), view.parent.type(None)
        return view._getvalue()

    return array(array, types.intp, types.intp), emit


def _move(_: object, target: Any, to: Any, source: Any, start: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> None:
        into = context.make_array(target)(context, builder, values[0])
        out_of = context.make_array(source)(context, builder, values[2])
        ends = builder.gep(into.data, [values[1]]), builder.gep(out_of.data, [values[3]])
        size = context.get_abi_sizeof(context.get_data_type(target.dtype))
        cgutils.raw_memmove(builder, *ends, values[4], size)

    if target.dtype != source.dtype:
        return None
    return types.void(target, types.intp, source, types.intp, types.intp), emit


def _transpose_square(_: object, source: Any, a: Any, b: Any, target: Any, c: Any, d: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> None:
        vector = ir.VectorType(context.get_data_type(source.dtype), SQUARE)

        def line(kind: Any, corner: list[Any], k: int) -> Any:
            array, row, column = corner
            view = context.make_array(kind)(context, builder, array)
            place = [builder.add(row, row.type(k)), column]
            at = cgutils.get_item_pointer(context, builder, kind, view, place)
            return builder.bitcast(at, vector.as_pointer())

        lines = [builder.load(line(source, values[:3], k), align=4) for k in range(SQUARE)]
        mask, half = ir.VectorType(ir.IntType(32), SQUARE), SQUARE // 2
        weaves = [mask([k // 2 + k % 2 * SQUARE + h for k in range(SQUARE)]) for h in (0, half)]
        for _ in range(half.bit_length()):  # Each round weaves the two halves together.
            pairs = zip(lines[:half], lines[half:], strict=True)
            lines = [builder.shuffle_vector(*pair, weave) for pair in pairs for weave in weaves]
        for k, turned in enumerate(lines):
            builder.store(turned, line(target, values[3:], k), align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), emit


# rows(array, first, last) is array[first:last], for one dimension. It must not outlive the kernel.
rows: Callable[[Records, int, int], Records] = intrinsic(_rows)
# move(target, to, source, start, count) copies elements; the two ranges may overlap.
move: Callable[[Records, int, Records, int, int], None] = intrinsic(_move)
# transpose_square(source, row, column, target, row, column) turns SQUARE by SQUARE elements.
# The rows of both arrays must be contiguous.
transpose_square: Callable[[Records, int, int, Records, int, int], None] = intrinsic(
    _transpose_square
)
