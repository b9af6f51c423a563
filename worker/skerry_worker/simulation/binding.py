"""Compile a user's scalar `reset` and `step` into the loops over lanes that the engine calls."""

import inspect
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import carray, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import intrinsic, register_jitable

from skerry_common.arrays import Doubles, Floats
from skerry_common.kernels.compiling import cached, inline, source_stamp
from skerry_common.kernels.lanes import WIDTH
from skerry_common.network.interface import Interface, scale_output
from skerry_worker.simulation.rng import Random
from skerry_worker.simulation.stage import LOOP, SEAT

# An index out of bounds would reach another network's episode, so users' code is checked.
_USER_CODE = {"forceinline": True, "boundscheck": True, "error_model": "numpy"}
_KNOWN_TO_NUMBA = {"numpy", "numba", *sys.stdlib_module_names}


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


def takes_rng(function: Callable[..., Any], plain_arguments: int) -> bool:
    return len(inspect.signature(function).parameters) > plain_arguments


def _loops(
    reset: Callable[..., Any],
    step: Callable[..., Any],
    state: np.dtype[Any],
    interface: Interface,
    discrete: bool,
) -> tuple[Callable[..., int], Callable[..., int]]:
    inputs, outputs, scaling = len(interface.inputs), len(interface.outputs), interface.scaling()
    do_reset, do_step = _with_rng(reset, 1), _with_rng(step, 2)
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
                values, reward, done = do_step(own, action_of(actions, lane), Random(seat.rng))
                observe(observations, lane, values)
                seat.score += reward
            except Exception:
                seat.score, done = np.nan, True
            if done:
                last -= 1
                lanes[k], lanes[last] = lanes[last], lane
        return last

    return begin, advance


def _with_rng(function: Callable[..., Any], plain_arguments: int) -> Callable[..., Any]:
    """The function, compiled, taking `rng` last whether it uses it or not."""
    function = getattr(function, "py_func", function)
    _allow_calls_from(function, set())
    compiled = numba.njit(**_USER_CODE)(function)
    if takes_rng(function, plain_arguments):
        return compiled  # type: ignore[no-any-return]
    adapter: Callable[..., Any] = (
        (lambda state, _: compiled(state))
        if plain_arguments == 1
        else (lambda state, action, _: compiled(state, action))
    )
    return numba.njit(**_USER_CODE)(adapter)  # type: ignore[no-any-return]


def _allow_calls_from(function: Callable[..., Any], seen: set[object]) -> None:
    """Let the plain Python functions that it calls be compiled too, with no decorator."""
    found = inspect.getclosurevars(function)
    values = [*found.globals.values(), *found.nonlocals.values()]
    for module in [value for value in values if isinstance(value, ModuleType)]:
        values += [vars(module).get(name) for name in function.__code__.co_names]
    for helper in values:
        if isinstance(helper, FunctionType) and helper not in seen:
            seen.add(helper)
            if (helper.__module__ or "").partition(".")[0] not in _KNOWN_TO_NUMBA:
                register_jitable(**_USER_CODE)(helper)
                _allow_calls_from(helper, seen)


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

        if not isinstance(values, types.BaseTuple) or len(values) != inputs:
            raise TypingError(f"the observation must be a tuple of {inputs} numbers, not {values}")
        return types.UniTuple(types.float64, inputs)(values), emit

    return intrinsic(convert)  # type: ignore[no-any-return]
