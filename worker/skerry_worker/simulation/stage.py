"""What the engine and a task's compiled code share, and the call from one to the other."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from skerry_common.arrays import Doubles, Floats, Ints, Records
from skerry_common.kernels.lanes import WIDTH, lane_array

# One lane's episode. A task's code touches only the score and the generator.
SEAT = np.dtype(
    [
        ("score", "f8"),
        ("rng", "u8", (1,)),
        ("trial", "i8"),
        ("began", "i8"),  # By the pack's clock, as `changed` is.
        ("changed", "i8"),  # When the score was last seen to differ from `known`.
        ("known", "f8"),
        ("patience", "f8"),
        ("wait", "i8"),
    ]
)


class Stage(NamedTuple):
    states: Records  # As bytes.
    observations: Doubles  # By input and lane, raw.
    actions: Floats  # The outputs; or, if discrete, in row 0 the place of the greatest.
    seats: Records
    live: Ints  # Every lane; those with an episode under way come first.


# Each of a task's two loops takes the stage and a range of `live`, and returns where the live
# lanes now end.
LOOP = types.int64(*[types.voidptr] * len(Stage._fields), types.int64, types.int64)


def new_stage(inputs: int, outputs: int, state_bytes: int) -> Stage:
    return Stage(
        np.zeros(WIDTH * state_bytes, np.uint8),
        lane_array(2 * inputs).reshape(inputs, -1).view(np.float64),
        lane_array(outputs),
        np.zeros(WIDTH, SEAT),
        np.arange(WIDTH, dtype=np.int32),
    )


def _call_loop(_: object, address: Any, stage: Any, first: Any, last: Any) -> Any:
    def emit(context: Any, builder: Any, _: object, values: list[Any]) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(64)
        arrays = [
            context.make_array(kind)(context, builder, builder.extract_value(values[1], k))
            for k, kind in enumerate(stage)
        ]
        kind = ir.FunctionType(number, [pointer] * len(arrays) + [number, number])
        pointers = [builder.bitcast(array.data, pointer) for array in arrays]
        function = builder.inttoptr(values[0], kind.as_pointer())
        return builder.call(function, [*pointers, *values[2:]])

    return types.int64(types.int64, stage, types.int64, types.int64), emit


call_loop: Callable[[int, Stage, int, int], int] = intrinsic(_call_loop)
