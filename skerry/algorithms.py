"""From the name or the class that a user gave, to an algorithm that a run can use."""

import os
from typing import Any

from skerry.configuring import Tree, suggest
from skerry_common.errors import UserError
from skerry_server.algorithms.custom import CLASSES
from skerry_server.algorithms.registry import ALGORITHMS
from skerry_server.settings import Settings


def with_classes_named(tree: Tree) -> Tree:
    """Settings hold only plain values."""
    named = {k: with_classes_named(v) if isinstance(v, dict) else v for k, v in tree.items()}
    if isinstance(kind := tree.get("algorithm"), type):
        _register(name := f"{kind.__module__}.{kind.__name__}", kind)
        return named | {"algorithm": name}
    return named


def find_algorithms(settings: Settings, directory: str) -> None:
    """A file is sought from the directory in which the run began, and then from this one."""
    names = (str(each.get("algorithm", "auto")) for each in settings.island.values())
    for name in {settings.algorithm, *names} - ALGORITHMS.keys():
        file, _, member = name.rpartition(":")
        if file.endswith(".py"):
            from skerry.tasks.script import load_from_script

            there = os.path.join(directory, file)
            _register(name, load_from_script(there if os.path.isfile(there) else file, member))
        elif name not in CLASSES:
            again = " If it is a class, give it again as algorithm=." * bool(directory)
            choices = suggest(name, [*ALGORITHMS, "file.py:Class"])
            raise UserError(f"There is no algorithm {name!r:.80}. {choices}{again}")


def _register(name: str, kind: Any) -> None:
    if not (isinstance(kind, type) and hasattr(kind, "ask") and hasattr(kind, "tell")):
        raise UserError(f"The algorithm {name} must be a class with the methods ask and tell.")
    CLASSES[name] = kind
