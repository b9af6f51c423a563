"""How a run was asked for: enough to find its task again, and to repeat it."""

import json
import os
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from skerry.configuring import LISTS, flattened
from skerry.tasks.catalog import BUILT_IN
from skerry.wording import command_line
from skerry_common.errors import UserError
from skerry_server.settings import Limits, Settings
from skerry_server.store.reader import RunFolder
from skerry_server.store.schema import damaged

_FLAGS = {"seed", "algorithm", "population", "islands", "parallel", "max_links", "timeout"}
_FLAGS |= {*Limits.__struct_fields__, "from", "task.target", "task.ignore", "task.forecast"}
_FLAGS |= {"task.old", "task.sequence"}
_COLUMNS = "target", "ignore", "sequence"  # Never paths, even if a file has the same name.


class Invocation(Struct, frozen=True):
    task: str | None = None  # None for a Python object.
    settings: dict[str, Any] = {}  # Those under `task.`.
    origin: str | None = None  # The network in --from.
    directory: str = ""  # Where the paths among these start.

    def anchored(self) -> Invocation:
        """With the paths that name files in its directory made absolute."""

        def anchor(value: Any) -> Any:
            if isinstance(value, list):
                return [*map(anchor, value)]
            if not isinstance(value, str):
                return value
            path = os.path.join(self.directory, value)
            return path if _holds_task(path) or os.path.isfile(path.rpartition(":")[0]) else value

        settings = {k: v if k in _COLUMNS else anchor(v) for k, v in self.settings.items()}
        task = self.task if self.task in BUILT_IN else anchor(self.task)
        return msgspec.structs.replace(self, task=task, settings=settings)

    def command(self, settings: Settings, limits: Limits) -> str:
        """What repeats the run, from its directory."""
        defaults = dict(flattened(msgspec.to_builtins(Settings())))
        given = {"seed": settings.seed, "from": self.origin, "task": self.settings}
        asked = dict(flattened(given | msgspec.to_builtins(limits)))
        asked |= {k: v for k, v in flattened(msgspec.to_builtins(settings)) if v != defaults.get(k)}
        if self.task is None:
            keywords = [f"{name}={value!r}" for name, value in asked.items() if "." not in name]
            nested = {name: value for name, value in asked.items() if "." in name}
            keywords += [f"set={nested!r}"] if nested else []
            return f"skerry.evolve(task, {', '.join(keywords)})".replace(" from=", " from_=")
        words = ["skerry", "run", self.task]
        if "task.grow" in asked:
            words[1:2] = "grow", asked.pop("task.grow")
        if "task.forecast" in asked:
            more = asked.pop("task.files", [])
            words += [more] if isinstance(more, str) else more
        for name, value in asked.items():
            flag = name.removeprefix("task.").replace("_", "-")
            for one in _as_typed(name, value):
                words += [f"--{flag}", one] if name in _FLAGS else ["--set", f"{name}={one}"]
        return command_line(words)


def invocation_of(task: object, settings: dict[str, Any], origin: object = None) -> Invocation:
    plain = msgspec.to_builtins(settings, enc_hook=repr)
    return Invocation(_named(task), plain, _named(origin), os.getcwd())


def stored_task(folder: Path | None) -> tuple[str, dict[str, Any]]:
    """The task that a run was given, and its settings."""
    if not folder:
        raise UserError("The network is in no run folder, so its task is unknown.")
    try:
        invocation = msgspec.convert(RunFolder(folder).facts()["recipe"], Invocation).anchored()
    except msgspec.ValidationError as error:
        raise damaged(folder, error) from None
    if invocation.task is None:
        raise UserError(f"The task of {folder} was a Python object.")
    return invocation.task, invocation.settings


def _as_typed(name: str, value: Any) -> list[str]:
    """A setting's value, for each time that it is to be given."""
    if not isinstance(value, list | tuple):
        return [str(value)]
    if name.startswith("task.make."):
        return [json.dumps(value)]
    return [*map(str, value)] if name in LISTS and value else [",".join(map(str, value))]


def _holds_task(path: str) -> bool:
    """A file, or the run folder of a network to grow."""
    return os.path.isfile(path) or os.path.isfile(os.path.join(path, "best.json"))


def _named(given: object) -> str | None:
    return os.fspath(given) if isinstance(given, str | PathLike) else None
