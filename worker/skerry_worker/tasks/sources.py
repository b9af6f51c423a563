"""Which code is the user's own, as opposed to installed, and what it imports."""

import dis
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

_SKERRY = {"skerry", "skerry_common", "skerry_server", "skerry_worker"}


@cache
def _library_folders() -> tuple[Path, ...]:
    folders = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
    ours = [folder for name in _SKERRY for folder in getattr(sys.modules.get(name), "__path__", ())]
    return tuple(Path(folder).resolve() for folder in (*folders, *ours) if folder != sys.prefix)


@cache
def is_own_path(path: str) -> bool:
    place = Path(path).resolve()
    if {"site-packages", "dist-packages"} & set(place.parts):
        return False
    return not any(place.is_relative_to(folder) for folder in _library_folders())


def find_module(name: str) -> ModuleSpec | None:
    """Where a module would come from. Unlike `importlib.util.find_spec`, it runs no package."""
    if spec := getattr(sys.modules.get(name), "__spec__", None):
        return spec  # type: ignore[no-any-return]
    parent, _, child = name.rpartition(".")
    if not parent:
        return None if name in sys.builtin_module_names else PathFinder.find_spec(name)
    package = find_module(parent)
    folders = list(package.submodule_search_locations or ()) if package else []
    return PathFinder.find_spec(child, folders) if folders else None


def is_own(module: str | None) -> bool:
    """Whether the module is the user's: a worker cannot be expected to have it."""
    if module is None or module == "__main__":
        return True
    package = module.partition(".")[0]
    if package in _SKERRY or package in sys.builtin_module_names:
        return False
    spec = find_module(package)
    if spec is None:
        return package not in sys.modules or not hasattr(sys.modules[package], "__path__")
    if spec.has_location:
        return str(spec.origin).endswith(".py") and is_own_path(str(spec.origin))
    return any(map(is_own_path, spec.submodule_search_locations or ()))


def own_overloads() -> list[tuple[Any, Any]]:
    """For each `numba.extending.overload` of the user's: what it overloads, and its definition."""
    from numba.core.typing.templates import builtin_registry

    pairs = [
        (t.key, t._overload_func)
        for t in builtin_registry.functions
        if hasattr(t, "_overload_func")
    ]
    modules = {definition.__module__ for _, definition in pairs}
    own = {module for module in modules if module and is_own(module)}  # Numba makes some in none.
    return [(target, definition) for target, definition in pairs if definition.__module__ in own]


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def imported_by(code: CodeType, package: str | None) -> set[str]:
    """Every module that the code may import. `from a import b` gives both a and a.b."""
    names: set[str] = set()
    for part in nested_code(code):
        if {"import_module", "__import__"} & {*part.co_names}:
            names |= {text for text in part.co_consts if _is_module_name(text)}
        if dis.opmap["IMPORT_NAME"] not in part.co_code[::2]:
            continue
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME" and (package or not level.argval):
                name = resolve_name("." * level.argval + step.argval, package)
                names |= {name, *(f"{name}.{member}" for member in members.argval or ())}
    return names


def _is_module_name(text: object) -> bool:
    return isinstance(text, str) and all(part.isidentifier() for part in text.split("."))


class Source(NamedTuple):
    text: bytes
    path: str
    import_folder: str  # The entry of sys.path that leads to it.


def own_sources(modules: Iterable[str]) -> dict[str, Source]:
    """The user's files behind these modules and all that they import, by module name."""
    sources: dict[str, Source] = {}
    waiting, seen = list(modules), {"", "__main__"}
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        parent = name.rpartition(".")[0]
        waiting.append(parent)
        spec = find_module(name) if is_own(name) else None
        if spec is None or not str(spec.origin).endswith(".py"):
            continue
        is_package = spec.submodule_search_locations is not None
        path = Path(os.path.abspath(str(spec.origin)))
        folder = path.parents[name.count(".") + is_package]
        sources[name] = Source(path.read_bytes(), str(path), str(folder))
        if code := compiled(sources[name].text):
            waiting += imported_by(code, name if is_package else parent)
    return dict(sorted(sources.items()))


def compiled(source: bytes) -> CodeType | None:
    """None for a broken file, which is reported if and when it is imported."""
    try:
        return compile(source, "", "exec", dont_inherit=True)
    except SyntaxError, ValueError:
        return None
