"""Compile a user's scalar `reset` and `step` into the loops over lanes that the engine calls."""

from collections.abc import Callable
from typing import Any

import numba.cpython.hashing  # noqa: F401  Cached code with a dict links to its symbols.
import numpy as np
from numba import carray, types
from numba.core import cgutils, imputils
from numba.core.errors import TypingError
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import intrinsic

from skerry_common.arrays import Doubles, Floats
from skerry_common.interface import Interface, scale_output
from skerry_common.kernels.compiling import cached, inline, source_stamp
from skerry_common.kernels.lanes import WIDTH
from skerry_common.kernels.memory import rows
from skerry_worker.simulation.diagnosis import OUR_COMPLAINT, described
from skerry_worker.simulation.helpers import Compiler, compile_checked
from skerry_worker.simulation.rng import Random
from skerry_worker.simulation.stage import LOOP, LaneSet, only, take_lowest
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
        name: str,
    ) -> None:
        self._compiled, compiled = [], Compiler(identity).compiled
        for loop in _loops(compiled(reset), compiled(step), state, interface, discrete):
            # Numba links by name, and one process may hold several simulations.
            loop.__qualname__ += identity
            dispatcher: Any = cached(loop, identity + source_stamp(__name__), f"Compiling {name}.")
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
) -> tuple[Callable[..., LaneSet], Callable[..., LaneSet]]:
    inputs, outputs, scaling = len(interface.inputs), len(interface.outputs), interface.scaling()
    do_reset, do_step = _with_rng(reset, 1), _with_rng(step, 2)
    action_of, as_floats = _action_reader(outputs, discrete, scaling[inputs:]), _as_floats(inputs)
    action_type = np.uint32 if discrete else np.float32

    @compile_checked  # type: ignore[untyped-decorator]
    def observe(observations: Doubles, lane: int, values: Any) -> None:
        numbers = as_floats(values)
        if len(numbers) != inputs:
            raise ValueError
        for k in range(inputs):
            observations[k, lane] = numbers[k]

    # A try has a function to itself, or Numba may fail to catch a second exception in the loop.
    @compile_checked  # type: ignore[untyped-decorator]
    def begin_one(state: Any, observations: Doubles, rng: Any, lane: int) -> bool:
        try:
            observe(observations, lane, do_reset(state, rng))
            return True
        except Exception:
            return False

    @compile_checked  # type: ignore[untyped-decorator]
    def advance_one(state: Any, observations: Doubles, action: Any, rng: Any, lane: int) -> Any:
        try:
            result = do_step(state, action, rng)
            _check(result)
            values, reward, done = result
            observe(observations, lane, values)
            return np.float64(reward), bool(done)
        except Exception:
            return np.nan, True

    def begin(own: Any, seen: Any, _: Any, sums: Any, streams: Any, lanes: LaneSet) -> LaneSet:
        states, observations = carray(own, WIDTH, state), carray(seen, (inputs, WIDTH), np.float64)
        scores, rngs = carray(sums, WIDTH, np.float64), carray(streams, WIDTH, np.uint64)
        while lanes:
            lane, lanes = take_lowest(lanes)
            if not begin_one(states[lane], observations, Random(rows(rngs, lane, lane + 1)), lane):
                scores[lane] = np.nan
        return lanes

    def advance(own: Any, seen: Any, acts: Any, sums: Any, streams: Any, lanes: LaneSet) -> LaneSet:
        states, observations = carray(own, WIDTH, state), carray(seen, (inputs, WIDTH), np.float64)
        scores, rngs = carray(sums, WIDTH, np.float64), carray(streams, WIDTH, np.uint64)
        actions, ended = carray(acts, (outputs, WIDTH), action_type), LaneSet(0)
        while lanes:
            lane, lanes = take_lowest(lanes)
            action, rng = action_of(actions, lane), Random(rows(rngs, lane, lane + 1))
            reward, done = advance_one(states[lane], observations, action, rng, lane)
            scores[lane] += reward
            if done:
                ended |= only(lane)
        return ended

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
        return inline(lambda actions, lane: actions[0, lane] + 0)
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

        def keep(context: Any, builder: Any, _: object, arguments: list[Any]) -> Any:
            return imputils.impl_ret_borrowed(context, builder, values, arguments[0])

        flat = isinstance(values, types.List | types.Array) and getattr(values, "ndim", 1) == 1
        if flat and isinstance(values.dtype, _NUMBERS):
            return values(values), keep
        fits = isinstance(values, types.BaseTuple) and len(values) == inputs
        if not (fits and all(isinstance(kind, _NUMBERS) for kind in values)):
            raise TypingError(
                f"{OUR_COMPLAINT}an observation must hold a number for each of the "
                f"{inputs} inputs, but it is {described(values)}"
            )
        return types.UniTuple(types.float64, inputs)(values), emit

    return intrinsic(convert)  # type: ignore[no-any-return]
