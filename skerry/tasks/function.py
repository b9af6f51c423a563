"""`skerry.task`: a task from one function in plain Python."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar

from msgspec.structs import replace

from skerry.tasks.ends import Ends, checked_best, interface_for
from skerry_common.errors import UserError
from skerry_common.task import TaskSpec
from skerry_worker.tasks.calling import accepts, name_of, takes_rng
from skerry_worker.tasks.code import Paths, UserCode
from skerry_worker.tasks.fingerprint import fingerprint
from skerry_worker.tasks.function import FunctionTask

P = ParamSpec("P")
R = TypeVar("R")

_PATIENCE = 60_000  # Trials: enough for each of `auto`'s searches to have its turn.


def task(
    *misplaced: object,
    inputs: Ends | None = None,
    outputs: Ends | None = None,
    best: float | None = None,
    minimize: bool = False,
    memory: bool | None = None,
    noisy: bool = False,
    setup: Callable[[], object] | None = None,
    files: Paths = (),
    exam: Callable[..., object] | None = None,
    name: str | None = None,
) -> Callable[[Callable[P, R]], "Fitness[P, R]"]:
    """Make a task of `fitness(net)` or `fitness(net, rng)`, which returns the network's score.

    `inputs` and `outputs` are each a count, a list of (low, high) ranges, or a dict of names to
    ranges. A score as good as `best` solves the task; with `exam`, the network must also make
    `exam(net)` true. `setup()` runs once in each process. `files` are sent to the workers.
    `noisy` says that repeats differ in a way that skerry cannot seed. Networks get `memory` by
    default only where it cannot serve to learn the order of fixed cases.
    """
    if misplaced or inputs is None or outputs is None:
        raise UserError(
            "skerry.task needs the inputs and outputs by name, as in "
            "@skerry.task(inputs=2, outputs=1)."
        )
    interface, goal = interface_for(inputs, outputs), checked_best(best)
    if setup is not None and not accepts(setup, 0):
        raise UserError(f"setup is {setup!r:.60}. Give a function that takes no arguments.")

    def decorate(function: Callable[P, R]) -> Fitness[P, R]:
        for given in (function, exam) if exam is not None else (function,):
            if not (accepts(given, 1) or accepts(given, 2)):
                raise UserError(f"{name_of(given)} must be a function of (net) or (net, rng).")
        spec = TaskSpec(
            name=name or name_of(function).strip("<>"),
            kind="function",
            identity="",
            interface=interface,
            memory=memory is None or bool(memory),
            memory_last=memory is None,
            code="impure",
            traced=True,
            minimize=bool(minimize),
            best=goal,
            noisy=True if noisy or takes_rng(function, 1) else None,
            examined=exam is not None,
            patience=_PATIENCE,
        )
        return Fitness(function, spec, exam, setup, files)

    return decorate


class Fitness(Generic[P, R]):
    """The user's function, still callable, with what `skerry.task` was told of it."""

    __wrapped__: Callable[P, R]

    def __init__(
        self, function: Callable[P, R], spec: TaskSpec, exam: Any, setup: Any, files: Paths
    ) -> None:
        update_wrapper(self, function, updated=())
        self._spec, self._exam, self._setup, self._files = spec, exam, setup, files

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        return self.__wrapped__(*arguments, **keywords)

    def build(self) -> FunctionTask:
        """Not done by the decorator: the function may use what is defined below it."""
        spec = self._spec
        user_code = UserCode(self.__wrapped__, self._exam, self._setup, files=self._files)
        rules = spec.interface.scaling(), spec.memory, spec.minimize, spec.best
        return FunctionTask(
            replace(spec, identity=fingerprint(user_code.identity, rules)), user_code
        )
