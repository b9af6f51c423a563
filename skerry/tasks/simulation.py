"""`skerry.simulation`: a task from two scalar functions that Numba can compile."""

from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any

import numpy as np
from msgspec.structs import replace

from skerry.configuring import suggest
from skerry.tasks.aims import Behaviour, Objectives, aims_of, measuring, refuse_clashes
from skerry.tasks.ends import Ends, checked_best, interface_for
from skerry_common.errors import UserError
from skerry_common.network.network import Network
from skerry_common.task import TaskSpec
from skerry_worker.simulation.task import Simulation
from skerry_worker.tasks.calling import accepts, name_of, takes_rng
from skerry_worker.tasks.code import UserCode

MAX_STATE_BYTES = 2**22
_PATIENCE_STEPS = 4e9
_PATIENCE_EPISODES = 2e7


def simulation(
    reset: Callable[..., Any],
    step: Callable[..., Any],
    *,
    state: Mapping[str, Any],
    inputs: Ends,
    outputs: Ends,
    steps: int,
    discrete: bool = False,
    best: float | None = None,
    minimize: bool = False,
    memory: bool = True,
    exam: Callable[[Network], bool] | None = None,
    name: str | None = None,
    exhibit: Callable[[Network], dict[str, Any]] | None = None,
    measures: Sequence[str] = (),
    objectives: Objectives | None = None,
    behaviour: Behaviour | None = None,
) -> Simulation:
    """The score is the sum of an episode's rewards.

    `reset(state)` returns the first observation, a number for each input. `step(state, action)`
    returns (observation, reward, done). Either may take `rng` last. `state` maps the name of each
    field to a type, or to (type, shape); all start at zero. The action is a tuple of the outputs,
    or with `discrete` the place of the greatest. `exhibit(net)` gives JSON values for the report.

    `measures`, `objectives` and `behaviour` name fields of the state, as they are when an episode
    ends, or the "score". A measure named "violation" is a constraint.
    """
    refuse_clashes(
        objectives=objectives, behaviour=behaviour, best=best, exam=exam, minimize=bool(minimize)
    )
    record = _record(state)
    if not isinstance(steps, int) or not 1 <= steps <= 2**62:
        raise UserError(f"steps is {steps!r}. Give the most actions in an episode, 1 or more.")
    interface = interface_for(inputs, outputs)
    for function, arguments in (reset, ["state"]), (step, ["state", "action"]):
        plain = isinstance(getattr(function, "py_func", function), FunctionType)
        if not (
            plain and (accepts(function, len(arguments)) or takes_rng(function, len(arguments)))
        ):
            raise UserError(
                f"{name_of(function)} must be a plain function of ({', '.join(arguments)}), "
                "with rng after that if it needs random numbers."
            )
    spec = TaskSpec(
        name=name or _name_of_file(step),
        kind="simulation",
        identity="",
        interface=interface,
        memory=memory,
        minimize=minimize,
        best=checked_best(best),
        noisy=takes_rng(reset, 1) or takes_rng(step, 2),
        examined=exam is not None,
        horizon=steps,
        compiled=True,
        rewards=True,
        choices=(len(interface.outputs),) if discrete else (),
        code="foreign",
        patience=min(_PATIENCE_STEPS, _PATIENCE_EPISODES * steps),
    )
    spec, measured = measuring(replace(spec, **aims_of(objectives, behaviour)), measures)
    numbers = [field for field in record.names or () if record[field].kind in "biuf"]
    for field in [field for field in measured if field not in numbers]:
        raise UserError(
            f"The state has no single number named {field!r} to measure. {suggest(field, numbers)}"
        )
    return Simulation(spec, UserCode(reset, step, exam, exhibit), record, steps, discrete, measured)


def _name_of_file(step: Callable[..., Any]) -> str:
    module = (step.__module__ or "__main__").rpartition(".")[2]
    return "simulation" if module == "__main__" else module


def _record(state: Mapping[str, Any]) -> np.dtype[Any]:
    try:
        fields = [(name, _storable(np.dtype(kind))) for name, kind in state.items()]
        record = np.dtype(fields or [("unused", np.dtype(bool))], align=True)
        if record.hasobject:
            raise TypeError("a field holds Python objects")
    except (AttributeError, TypeError, ValueError) as error:
        raise UserError(
            f"state is not usable: {error}. Give something like "
            "{'speed': float, 'visited': (bool, 100)}."
        ) from None
    if record.itemsize > MAX_STATE_BYTES:
        raise UserError(
            f"state takes {record.itemsize:,} bytes, and the limit is {MAX_STATE_BYTES:,}. "
            "Keep what never changes in a global array."
        )
    return record


def _storable(kind: np.dtype[Any]) -> np.dtype[Any]:
    """Numba's records cannot hold an array of booleans; bytes do the same job."""
    return np.dtype((np.uint8, kind.shape)) if kind.shape and kind.base == np.bool_ else kind
