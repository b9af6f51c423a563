"""What the engine and a task's compiled code share, and the call from one to the other."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from skerry_common.arrays import Doubles, Floats, Records, Seeds
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.lanes import WIDTH, lane_array

# A set of lanes is a word with a bit for each. Walking it needs no load from memory, which would
# hold up every later one on machines that forbid speculative store bypass.
LaneSet = np.uint64


class Stage(NamedTuple):
    """Each array has a place for every lane."""

    states: Records  # As bytes.
    observations: Doubles  # By input and lane, raw.
    actions: Floats  # The outputs; or, if discrete, row 0 is the greatest's place, an int32.
    scores: Doubles
    rngs: Seeds


# Each of a task's two loops takes the stage and a set of lanes, and returns those that are done.
LOOP = types.uint64(*[types.voidptr] * len(Stage._fields), types.uint64)


def new_stage(inputs: int, outputs: int, state_bytes: int) -> Stage:
    return Stage(
        np.zeros(WIDTH * state_bytes, np.uint8),
        double_lanes(inputs),
        lane_array(outputs),
        double_lanes(1)[0],
        np.zeros(WIDTH, np.uint64),
    )


def double_lanes(rows: int) -> Doubles:
    return lane_array(2 * rows).reshape(rows, -1).view(np.float64)


@inline
def take_lowest(lanes: LaneSet) -> tuple[Any, LaneSet]:
    """The lowest lane of a set, and the rest."""
    return np.uint32(trailing_zeros(lanes)) & np.uint32(WIDTH - 1), lanes & (lanes - LaneSet(1))


@inline
def only(lane: Any) -> LaneSet:
    return LaneSet(1) << LaneSet(lane)


def _call_loop(_: object, address: Any, stage: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: object, values: list[Any]) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(64)
        arrays = [
            context.make_array(kind)(context, builder, builder.extract_value(values[1], k))
            for k, kind in enumerate(stage)
        ]
        kind = ir.FunctionType(number, [pointer] * len(arrays) + [number])
        pointers = [builder.bitcast(array.data, pointer) for array in arrays]
        function = builder.inttoptr(values[0], kind.as_pointer())
        return builder.call(function, [*pointers, values[2]])

    return types.uint64(types.int64, stage, types.uint64), emit


call_loop: Callable[[int, Stage, LaneSet], LaneSet] = intrinsic(_call_loop)


@kernel
def call_alone(address: int, stage: Stage) -> LaneSet:
    return call_loop(address, stage, only(0))
