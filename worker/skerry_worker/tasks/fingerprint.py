"""A hash of code and of all that it uses, which changes with every edit that could matter.

It is the same in every process and folder, and ignores comments and line numbers. The user's own
code counts by content, and installed libraries by name.
"""

import copyreg
import dis
import hashlib
import os
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import count
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from skerry_worker.tasks.sources import (
    compiled,
    imported_by,
    is_own,
    nested_code,
    own_overloads,
    own_sources,
)

Parts = Iterable[Any]

_PLAIN = {type(None), type(...), bool, int, float, complex, range}
_GLANCE = 200
_GENERATORS = random.Random, np.random.Generator, np.random.RandomState
# Python fills these in, some of them only once the class has been used.
_BOOKKEEPING = {"__module__", "__dict__", "__weakref__", "__doc__", "__firstlineno__"}
_BOOKKEEPING |= {"__slotnames__", "__annotations__", "__dataclass_fields__", "_abc_impl"}
_BOOKKEEPING |= {"__annotate_func__", "__annotations_cache__"}


def fingerprint(*things: object) -> str:
    return Survey(*things).fingerprint


class Survey:
    """One walk over the things and everything that they reach."""

    def __init__(self, *things: object) -> None:
        self.modules: set[str] = set()  # Those of the user's that the things need.
        self.settings: dict[tuple[str, str], object] = {}  # Data they use, by module and name.
        self.generators: list[Any] = []  # Those that a function holds by name.
        scopes = [scope for scope in map(_scope, things) if scope]
        self.origins = {scope.get("__name__", "") for scope in scopes}  # Where they were defined.
        self._opened = set(self.origins)  # These count by content even if they are installed.
        own = [scope for scope in scopes if "__file__" in scope and is_own(scope.get("__name__"))]
        self.files = [os.path.abspath(scope["__file__"]) for scope in own]
        self.home = os.path.dirname(self.files[0]) if self.files else ""
        self.fingerprint = self._hash(things)
        # Numba finds these through a registry, where no walk from the things leads.
        self.overloads = own_overloads() if self.modules else []
        if self.overloads:
            self.fingerprint = self._hash((things, self.overloads))

    def _hash(self, first: object, glance: bool = False) -> str:
        """A glance sees only enough to put the members of a set in a lasting order."""
        content, waiting = hashlib.sha256(), [first]
        seen: dict[int, tuple[int, object]] = {}
        for _ in range(_GLANCE) if glance else count():
            if not waiting:
                break
            thing: Any = waiting.pop()
            if type(thing) in _PLAIN:
                content.update(f"{thing!r};".encode())
            elif type(thing) is str:
                content.update(f"{self._from_home(thing)!a};".encode())
            elif type(thing) is bytes:
                content.update(b"b%d:" % len(thing))
                content.update(thing)
            elif type(thing) is tuple:
                content.update(b"(%d:" % len(thing))
                waiting += thing
            elif id(thing) in seen:
                content.update(b"@%d;" % seen[id(thing)][0])
            elif type(thing) in (set, frozenset):
                members = () if glance else sorted(thing, key=partial(self._hash, glance=True))
                waiting.append(("set", *members))
            else:
                if not isinstance(thing, CodeType | np.generic | PurePath):
                    seen[id(thing)] = len(seen), thing  # Kept alive, so that no id is reused.
                content.update(b"<")
                waiting.append(tuple(self._parts(thing)))
        return content.hexdigest()[:32]

    def _from_home(self, text: str) -> str:
        inside = len(self.home) > 1 and (text + os.sep).startswith(self.home + os.sep)
        return "~" + text[len(self.home) :] if inside else text

    def _parts(self, thing: Any) -> Parts:
        if type(thing) is list:
            return "list", *([repr(thing)] if {*map(type, thing)} <= _PLAIN else (None, *thing))
        if type(thing) in (dict, MappingProxyType):
            return "dict", *thing.items()
        if type(thing) is np.ndarray or isinstance(thing, np.generic):
            content = thing.tolist() if thing.dtype.hasobject else thing.tobytes()
            return "array", str(thing.dtype), thing.shape, thing.flags.c_contiguous, content
        if isinstance(thing, PurePath):
            return "path", str(thing)
        if isinstance(thing, CodeType):
            arguments = thing.co_argcount, thing.co_posonlyargcount, thing.co_kwonlyargcount
            names = thing.co_names, thing.co_varnames, thing.co_freevars
            return _instructions(thing), thing.co_exceptiontable, names, arguments
        if isinstance(thing, ModuleType):
            return "module", thing.__name__, self._sources([thing.__name__])
        if isinstance(thing, FunctionType):
            return self._function(thing)
        if isinstance(thing, type):
            return self._class(thing)
        return self._instance(thing)

    def _opens(self, thing: Any) -> bool:
        if is_own(thing.__module__):
            self.modules.add(thing.__module__ or "__main__")
            return True
        return thing.__module__ in self._opened or "<" in thing.__qualname__

    def _sources(self, modules: Iterable[str]) -> Parts:
        own = [name for name in modules if is_own(name)]
        self.modules.update(own)
        return tuple((name, compiled(source.text)) for name, source in own_sources(own).items())

    def _function(self, function: FunctionType) -> Iterator[Any]:
        if not self._opens(function):
            yield function.__module__, function.__qualname__
            return
        code, scope = function.__code__, function.__globals__
        names = sorted({name for part in nested_code(code) for name in part.co_names})
        used = []
        # A library's decorator may pose as the user's function, but has the library's globals.
        if is_own(scope.get("__name__")) or scope.get("__name__") in self._opened:
            used = self._members(scope, _globals_read(code))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is still empty.
                used.append((name, cell.cell_contents))
        yield code, function.__defaults__, function.__kwdefaults__, vars(function) or None
        yield self._sources(imported_by(code, scope.get("__package__")))
        # A neighbour's settings may have been loaded or changed since it was imported.
        opened = set()
        for name, value in used:
            yield name, value
            if type(value) in _GENERATORS and value not in self.generators:
                self.generators.append(value)
            if isinstance(value, ModuleType) and value not in opened and is_own(value.__name__):
                opened.add(value)
                used += self._members(vars(value), names)

    def _members(self, scope: dict[str, Any], names: list[str]) -> list[tuple[str, Any]]:
        members = [(name, scope[name]) for name in names if name in scope]
        for name, value in members:
            if not callable(value) and type(value) not in (ModuleType, object):
                self.settings[scope.get("__name__", ""), name] = value
        return members

    def _class(self, kind: Any) -> Parts:
        if type(kind).__name__ == "JitClassType":  # Its own members are named by their addresses.
            return kind.__bases__, str(kind.class_type.struct)
        if not self._opens(kind):
            return kind.__module__, kind.__qualname__
        members = [item for item in vars(kind).items() if item[0] not in _BOOKKEEPING]
        return kind.__name__, kind.__bases__, *members

    def _instance(self, thing: Any) -> Parts:
        kind = type(thing)
        if isinstance(thing, _GENERATORS):
            return (kind,)  # Its state is never twice the same.
        if isinstance(thing, property):
            return thing.fget, thing.fset
        if isinstance(thing, cached_property):
            return (thing.func,)
        if kind.__module__.startswith("numba.") and hasattr(thing, "py_func"):
            self._opened.add(thing.py_func.__module__)  # It is compiled into its caller.
            return thing.py_func, repr(thing.targetoptions), repr(thing.locals)
        if kind.__module__.startswith("torch") and hasattr(thing, "numpy"):
            with suppress(TypeError):  # A tensor's pickle holds its address.
                return (thing.numpy(force=True),)
        wrapped = getattr(thing, "__dict__", {}).get("__wrapped__")
        if isinstance(thing, staticmethod | classmethod):
            return kind, thing.__func__
        if wrapped is not None and not is_own(kind.__module__):
            return kind, wrapped
        try:
            reducer: Any = copyreg.dispatch_table.get(kind)
            recipe = reducer(thing) if reducer else thing.__reduce_ex__(4)
        except Exception:  # Such as a lock or an open file.
            return kind, getattr(thing, "__dict__", None)
        if isinstance(recipe, str):
            return kind, getattr(thing, "__module__", None), recipe
        bound = getattr(thing, "__func__", None)
        return bound, *(tuple(part) if isinstance(part, Iterator) else part for part in recipe)


def _instructions(code: CodeType) -> Parts:
    if "__firstlineno__" not in code.co_names:
        return code.co_code, code.co_consts
    # The body of a class begins by storing its line number.
    steps = [(step.opname, step.argval) for step in dis.get_instructions(code)]
    return tuple(steps[steps.index(("STORE_NAME", "__firstlineno__")) :])


def _globals_read(code: CodeType) -> list[str]:
    steps = (step for part in nested_code(code) for step in dis.get_instructions(part))
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return sorted(names - {"__name__", "__file__"})


def _scope(thing: Any) -> dict[str, Any] | None:
    """The globals of a function, seen through any decorator or partial application."""
    while isinstance(thing, partial) or hasattr(thing, "__wrapped__"):
        thing = thing.func if isinstance(thing, partial) else thing.__wrapped__
    module = getattr(thing, "__module__", None) or "builtins"
    if not hasattr(thing, "__globals__") and callable(thing) and is_own(module):
        return getattr(sys.modules.get(module), "__dict__", None)
    return getattr(thing, "__globals__", None)
