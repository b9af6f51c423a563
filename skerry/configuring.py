"""From flags, `--set`, a TOML file or keywords to checked settings."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from skerry_common.errors import UserError

Tree = dict[str, Any]

# These have flags of their own, but are settings of the task.
TASK_FLAGS = "target", "ignore", "forecast", "sequence", "grow", "old"
# These may be given more than once.
LISTS = {"peer", "task.files", "task.missing", "task.target", "task.ignore", "task.keep"}
LISTS |= {"task.group", "task.sequence", "task.time", "task.known", "task.measures"}


def merged(*layers: Mapping[str, Any]) -> Tree:
    """Later layers win. `a.b` is b within a, and None means that nothing was said."""
    tree: Tree = {}
    for name, value in (item for layer in layers for item in layer.items()):
        head, dot, rest = str(name).partition(".")
        head, value = head.replace("-", "_"), {rest: value} if dot else value
        if isinstance(value, Mapping):
            tree[head] = merged(tree[head] if isinstance(tree.get(head), dict) else {}, value)
        elif isinstance(value, PathLike):
            tree[head] = fspath(value)
        elif value is not None:
            tree[head] = value.item() if isinstance(value, np.generic) else value
    return tree


def assignments(texts: Iterable[str]) -> Tree:
    """A key that comes twice makes a list, if its setting takes one."""
    given: dict[str, tuple[str, list[str]]] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise UserError(f"--set {text} has no value. Write --set KEY=VALUE.")
        name = name.strip()
        key = f"task.{name}" if name in TASK_FLAGS else name.replace("-", "_")
        if key in given and key not in LISTS:
            raise UserError(f"--set {name} is given more than once. Keep one.")
        given.setdefault(key, (name, []))[1].append(value)
    return {name: values if values[1:] else values[0] for name, values in given.values()}


def read_config(path: str | PathLike[str]) -> Tree:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check --config.") from None
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML: {error}.") from None


def configure[S: Struct](kind: type[S], given: Mapping[str, Any], prefix: str = "") -> S:
    """Settings whose fields all have defaults. `prefix` is how the user names them, as `task.`."""
    defaults = msgspec.to_builtins(kind())
    check_names(given, defaults, prefix)
    try:
        return msgspec.convert(merged(defaults, given), kind, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(_explain(kind, str(error), given, prefix)) from None


def check_names(given: Mapping[str, Any], known: Mapping[str, Any], prefix: str = "") -> None:
    for name, value in given.items():
        if name not in known:
            names = [prefix + other for other in known]
            raise UserError(
                f"There is no setting {prefix + name!r}. {suggest(prefix + name, names)}"
            )
        if isinstance(value, Mapping) and isinstance(known[name], Mapping) and known[name]:
            check_names(value, known[name], f"{prefix}{name}.")


def suggest(wrong: str, choices: list[str]) -> str:
    if close := difflib.get_close_matches(wrong, choices, n=1, cutoff=0.75):
        return f"Did you mean {close[0]}?"
    return f"Choose from: {', '.join(choices)}." if choices else "This task has none."


def _explain(kind: type[Struct], complaint: str, given: Mapping[str, Any], prefix: str) -> str:
    reason, _, place = complaint.partition(" - at `$.")
    names = re.findall(r"[^.`]+", place)
    value: Any = given
    info: Any = msgspec.inspect.type_info(kind)
    for name in names:
        value = value.get(name) if isinstance(value, Mapping) else value
        info = next((f.type for f in getattr(info, "fields", ()) if f.name == name), info)
    if choices := [
        v for part in getattr(info, "types", [info]) for v in getattr(part, "values", ())
    ]:
        reason = suggest(str(value), [str(choice) for choice in choices]).rstrip(".")
    reason = re.sub(r"`|, got `\w+`| \| null", "", reason)
    reason = re.sub(r"\bfloat\b", "a number", re.sub(r"\bint\b", "a whole number", reason))
    subject = f"{prefix}{'.'.join(names)} cannot be {value!r}" if names else "The settings clash"
    return f"{subject}. {reason[0].upper()}{reason[1:]}{'' if reason.endswith('?') else '.'}"


def flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield f"{prefix}{name}", value


def task_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those under `task.`, where no others apply."""
    tree = merged(given)
    task = tree.pop("task", {})
    if tree or not isinstance(task, dict):
        raise UserError("Only a task's settings apply here. Name one, as in --set task.sheet=2.")
    return task
