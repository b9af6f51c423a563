"""Compile a user's scalar `reset` and `step` into the loops over lanes that the engine calls."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import carray, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import intrinsic

from skerry_common.arrays import Doubles, Floats
from skerry_common.kernels.compiling import cached, inline, source_stamp
from skerry_common.kernels.lanes import WIDTH
from skerry_common.network.interface import Interface, scale_output
from skerry_worker.simulation.diagnosis import OUR_COMPLAINT, described
from skerry_worker.simulation.helpers import Compiler, compile_checked
from skerry_worker.simulation.rng import Random
from skerry_worker.simulation.stage import LOOP, SEAT
from skerry_worker.tasks.calling import takes_rng

_NUMBERS = types.Integer, types.Float, types.Boolean


class Binding:
    """Holds the compiled code, and so keeps its addresses valid."""

    def __init__(
        self,
        reset: Callable[..., Any],
        step: Callable[..., Any],
        state: np.dtype[Any],
        interface: Interface,
        discrete: bool,
        identity: str,
    ) -> None:
        self._compiled = []
        for loop in _loops(reset, step, state, interface, discrete):
            # Numba links by name, and one process may hold several simulations.
            loop.__qualname__ += identity
            dispatcher: Any = cached(loop, identity + source_stamp(__name__))
            self._compiled.append(dispatcher.get_compile_result(LOOP))

    @property
    def addresses(self) -> list[int]:
        return [
            result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name)
            for result in self._compiled
        ]


def _loops(
    reset: Callable[..., Any],
    step: Callable[..., Any],
    state: np.dtype[Any],
    interface: Interface,
    discrete: bool,
) -> tuple[Callable[..., int], Callable[..., int]]:
    inputs, outputs, scaling = len(interface.inputs), len(interface.outputs), interface.scaling()
    compiled = Compiler().compiled
    do_reset, do_step = _with_rng(compiled(reset), 1), _with_rng(compiled(step), 2)
    action_of, as_floats = _action_reader(outputs, discrete, scaling[inputs:]), _as_floats(inputs)

    @inline
    def observe(observations: Doubles, lane: int, values: Any) -> None:
        numbers = as_floats(values)
        for k in range(inputs):
            observations[k, lane] = numbers[k]

    def begin(states: Any, seen: Any, _: Any, seats: Any, live: Any, first: int, last: int) -> int:
        observations = carray(seen, (inputs, WIDTH), np.float64)
        for k in range(first, last):
            lane = carray(live, WIDTH, np.uint32)[k]
            own, seat = carray(states, WIDTH, state)[lane], carray(seats, WIDTH, SEAT)[lane]
            try:
                observe(observations, lane, do_reset(own, Random(seat.rng)))
            except Exception:
                seat.score = np.nan
        return last

    def advance(states: Any, seen: Any, acts: Any, seats: Any, live: Any, _: int, last: int) -> int:
        actions, lanes = carray(acts, (outputs, WIDTH), np.float32), carray(live, WIDTH, np.uint32)
        observations = carray(seen, (inputs, WIDTH), np.float64)
        for k in range(last - 1, -1, -1):
            lane = lanes[np.uint64(k)]
            own, seat = carray(states, WIDTH, state)[lane], carray(seats, WIDTH, SEAT)[lane]
            try:
                result = do_step(own, action_of(actions, lane), Random(seat.rng))
                _check(result)
                values, reward, done = result
                observe(observations, lane, values)
                seat.score += reward
            except Exception:
                seat.score, done = np.nan, True
            if done:
                last -= 1
                lanes[k], lanes[last] = lanes[last], lane
        return last

    return begin, advance


def _with_rng(compiled: Any, plain_arguments: int) -> Callable[..., Any]:
    """Takes `rng` last, whether it uses it or not."""
    if takes_rng(compiled.py_func, plain_arguments):
        return compiled  # type: ignore[no-any-return]
    adapter: Callable[..., Any] = (
        (lambda state, _: compiled(state))
        if plain_arguments == 1
        else (lambda state, action, _: compiled(state, action))
    )
    return compile_checked(adapter)  # type: ignore[no-any-return]


def _check_result(_: object, result: Any) -> Any:
    fits = isinstance(result, types.BaseTuple) and len(result) == 3
    if not (fits and isinstance(result[1], _NUMBERS) and isinstance(result[2], _NUMBERS)):
        raise TypingError(
            f"{OUR_COMPLAINT}step must return (observation, reward, done), "
            f"but it returns {described(result)}"
        )
    return types.void(result), lambda *_: None


_check: Callable[[Any], None] = intrinsic(_check_result)


def _action_reader(outputs: int, discrete: bool, scaling: Doubles) -> Callable[..., Any]:
    """The place of the greatest output, or all the outputs as a tuple."""
    if discrete:
        return inline(lambda actions, lane: np.uint32(actions[0, lane]) + 0)
    blank = (0.0,) * outputs

    @inline
    def read(actions: Floats, lane: int) -> Any:
        action = blank
        for k in range(outputs):
            value = scale_output(actions[k, lane], scaling[k, 0], scaling[k, 1])
            action = tuple_setitem(action, k, value)
        return action

    return read


def _as_floats(inputs: int) -> Callable[..., Any]:
    """An observation as something that can be indexed: a tuple may mix kinds of number."""

    def convert(_: object, values: Any) -> Any:
        def emit(context: Any, builder: Any, _: object, arguments: list[Any]) -> Any:
            items = zip(cgutils.unpack_tuple(builder, arguments[0]), values, strict=True)
            floats = [context.cast(builder, item, kind, types.float64) for item, kind in items]
            return cgutils.pack_array(builder, floats)

        fits = isinstance(values, types.BaseTuple) and len(values) == inputs
        if not (fits and all(isinstance(kind, _NUMBERS) for kind in values)):
            raise TypingError(
                f"{OUR_COMPLAINT}an observation must be a tuple with a number for each of the "
                f"{inputs} inputs, but it is {described(values)}"
            )
        return types.UniTuple(types.float64, inputs)(values), emit

    return intrinsic(convert)  # type: ignore[no-any-return]
