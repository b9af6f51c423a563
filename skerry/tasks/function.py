"""`skerry.task`: a task from one function in plain Python."""

from collections.abc import Callable
from functools import update_wrapper
from inspect import signature
from numbers import Integral
from typing import Any

from msgspec.structs import replace

from skerry.tasks.aims import BATCH, MAX_BATCH, Behaviour, Objectives, aims_of, refuse_clashes
from skerry.tasks.ends import Ends, checked_best, interface_for
from skerry_common.errors import UserError
from skerry_common.task import Situation, TaskSpec
from skerry_worker.tasks.calling import accepts, extras_of, name_of
from skerry_worker.tasks.code import Paths, UserCode
from skerry_worker.tasks.fingerprint import fingerprint
from skerry_worker.tasks.function import FunctionTask
from skerry_worker.tasks.game import GameTask
from skerry_worker.together.function import TogetherTask

_PATIENCE = 60_000  # Trials: enough for each of `auto`'s searches to have its turn.
_PATIENCE_GAMES = 200_000


def task[**P, R](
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
    objectives: Objectives | None = None,
    behaviour: Behaviour | None = None,
    together: bool | int = False,
    players: int = 1,
    context: Callable[[Situation], object] | None = None,
) -> Callable[[Callable[P, R]], Fitness[P, R]]:
    """Make a task of `fitness(net)` or `fitness(net, rng)`, which returns the network's score.

    `inputs` and `outputs` are each a count, a list of (low, high) ranges, or a dict of names to
    ranges. A score as good as `best` solves the task; with `exam`, the network must also make
    `exam(net)` true. `setup()` runs once in each process. `files` are sent to the workers.
    `noisy` says that repeats differ in a way that skerry cannot seed. Networks get `memory` by
    default only where it cannot serve to learn the order of fixed cases.

    The function may return a dict, with the "score", any "violation", and other measures. Keys
    in `objectives` ask for a Pareto front, and those in `behaviour` for the best network in each
    niche. With `together` it gets a batch of networks, and with `players=2` two that play a game.
    `context(generation)` runs before each generation, and the function gets its value last.
    """
    if misplaced or inputs is None or outputs is None:
        raise UserError(
            "skerry.task needs the inputs and outputs by name, as in "
            "@skerry.task(inputs=2, outputs=1)."
        )
    interface, goal = interface_for(inputs, outputs), checked_best(best)
    if setup is not None and not accepts(setup, 0):
        raise UserError(f"setup is {setup!r:.60}. Give a function that takes no arguments.")

    game, batch = _is_game(players), _batch_size(together)
    refuse_clashes(
        **{"objectives": objectives, "behaviour": behaviour, "best": goal, "exam": exam},
        **{"minimize": bool(minimize), "together": bool(batch), "players": game},
    )
    aims = aims_of(objectives, behaviour)
    if context is not None and not accepts(context, 1):
        raise UserError(f"context is {context!r:.60}. Give a function of (generation).")

    def decorate(function: Callable[P, R]) -> Fitness[P, R]:
        nets = ["first", "second"] if game else ["nets" if batch else "net"]
        extras = _checked_extras(function, nets, moving=context is not None)
        if exam is not None:
            _checked_extras(exam, ["net"], moving=False)
        # Otherwise an rng may be there only because the usual form has one.
        draws = "rng" in extras and not (batch or context)
        spec = TaskSpec(
            name=name or name_of(function).strip("<>"),
            kind="function",
            identity="",
            interface=interface,
            memory=not game if memory is None else bool(memory),
            memory_last=memory is None and not game,
            code="impure",
            traced=not game,
            minimize=bool(minimize),
            best=goal,
            noisy=False if game else True if noisy or draws else None,
            examined=exam is not None,
            patience=_PATIENCE_GAMES if game else _PATIENCE,
            unit="gain" if game else "score",
            batch=batch,
            game=game,
            moving=context is not None,
        )
        return Fitness(function, replace(spec, **aims), exam, setup, files, context)

    return decorate


def _is_game(players: object) -> bool:
    if not isinstance(players, Integral) or isinstance(players, bool) or int(players) not in (1, 2):
        raise UserError(f"players is {players!r:.60}. Give 2 for self-play, or leave it out.")
    return int(players) == 2


def _batch_size(together: object) -> int:
    if not isinstance(together, Integral) or not 0 <= int(together) <= MAX_BATCH:
        raise UserError(
            f"together is {together!r:.60}. Give True, or a size of batch up to {MAX_BATCH:,}."
        )
    return BATCH * together if isinstance(together, bool) else int(together)


def _checked_extras(function: Any, nets: list[str], moving: bool) -> tuple[str, ...]:
    extras = extras_of(function, len(nets), moving)
    if extras is None:
        forms = (", ".join(nets + rng + ["context"] * moving) for rng in ([], ["rng"]))
        raise UserError("{} must be a function of ({}) or ({}).".format(name_of(function), *forms))
    if not moving and extras and "context" in [*signature(function).parameters][len(nets) :][:1]:
        raise UserError(f"{name_of(function)} takes a context. Give the task context=.")
    return extras


class Fitness[**P, R]:
    """The user's function, still callable, with what `skerry.task` was told of it."""

    __wrapped__: Callable[P, R]

    def __init__(
        self,
        function: Callable[P, R],
        spec: TaskSpec,
        exam: Any,
        setup: Any,
        files: Paths,
        context: Any,
    ) -> None:
        update_wrapper(self, function, updated=())
        self._spec, self._exam, self._setup, self._files = spec, exam, setup, files
        self._context = context

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        return self.__wrapped__(*arguments, **keywords)

    def build(self) -> FunctionTask:
        """Not done by the decorator: the function may use what is defined below it."""
        spec = self._spec
        user_code = UserCode(self.__wrapped__, self._exam, self._setup, files=self._files)
        rules = spec.interface.scaling(), spec.memory, spec.minimize, spec.best
        identity = fingerprint(user_code.identity, rules)
        if not spec.plain:
            aims = spec.objectives, spec.behaviour, spec.batch, spec.game, spec.moving
            identity = fingerprint(identity, repr(aims))
        kind = GameTask if spec.game else TogetherTask if spec.batch else FunctionTask
        built = kind(replace(spec, identity=identity), user_code)
        built.steer = self._context
        return built
