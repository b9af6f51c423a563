"""Compile a user's function together with the plain functions that it calls."""

import dis
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from skerry_common.errors import UserError
from skerry_worker.tasks.sources import is_own, nested_code, own_overloads

# An index out of bounds would reach another network's episode, so users' code is checked.
compile_checked = numba.njit(forceinline=True, boundscheck=True, error_model="numpy")
_KNOWN_TO_NUMBA = {"numpy", "numba", "skerry_common", *sys.stdlib_module_names}


class Compiler:
    """Works on copies. Numba freezes globals, so an earlier compilation may hold stale ones."""

    def __init__(self, identity: str) -> None:
        self._identity = identity
        self._done: dict[object, Any] = {}
        self._overloaded = [target for target, _ in own_overloads()]

    def compiled(self, function: Any) -> Callable[..., Any]:
        function = getattr(function, "py_func", function)
        if function not in self._done:
            _refuse_global_randomness(function)
            # Loading cached code imports its module, and the user's may not be importable.
            scope = function.__globals__ | {"__name__": __name__}
            cells = tuple(CellType() for _ in function.__closure__ or ())
            copy = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
            copy.__kwdefaults__ = function.__kwdefaults__
            copy.__qualname__ += self._identity  # Numba links by name.
            self._done[function] = compile_checked(copy)  # Before its callees, which may call it.
            names = {name for code in nested_code(function.__code__) for name in code.co_names}
            scope |= {name: self._usable(scope[name], names) for name in names & scope.keys()}
            for cell, original in zip(cells, function.__closure__ or (), strict=True):
                with suppress(ValueError):  # The cell is still empty.
                    cell.cell_contents = original.cell_contents
                    cell.cell_contents = self._usable(original.cell_contents, names)
        return self._done[function]  # type: ignore[no-any-return]

    def _usable(self, value: Any, names: set[str]) -> Any:
        if isinstance(value, FunctionType):
            known = (value.__module__ or "").partition(".")[0] in _KNOWN_TO_NUMBA
            return value if known or value in self._overloaded else self.compiled(value)
        if numba.extending.is_jitted(value) and is_own(value.__module__):
            return self.compiled(value)
        if isinstance(value, ModuleType) and is_own(value.__name__):
            copy, members = ModuleType(value.__name__), vars(value)
            vars(copy).update(members)
            for name in names & members.keys():
                setattr(copy, name, self._usable(members[name], names - {name}))
            return copy
        if isinstance(value, list):  # Numba reads a global tuple, but not a global list.
            return _frozen(value)
        return value


def _frozen(values: list[Any]) -> Any:
    with suppress(ValueError):
        if (array := np.array(values)).dtype.kind in "biuf":
            return array
    return tuple(values)


def _refuse_global_randomness(function: FunctionType) -> None:
    """Numba would compile these, but to one unseeded stream for all episodes."""
    for value, line in _values_named(function):
        owner = getattr(value, "__self__", None)
        if isinstance(owner, random.Random | np.random.RandomState) or value is np.random:
            raise UserError(
                f"{function.__name__} draws from a global generator on line {line}, so its "
                "episodes could not be repeated. Take rng as the last argument of reset or step, "
                "and use rng.random, rng.uniform, rng.normal or rng.integers."
            )


def _values_named(function: FunctionType) -> Iterator[tuple[Any, int | None]]:
    """The globals that it reads, and what it reads from modules among them."""
    for code in nested_code(function.__code__):
        value = None
        for step in dis.get_instructions(code):
            if step.opname == "LOAD_GLOBAL":
                value = function.__globals__.get(step.argval)
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
                value = getattr(value, step.argval, None)
            else:
                value = None
            yield value, step.positions and step.positions.lineno
