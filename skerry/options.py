"""What the user asked of a run, sorted by what it affects."""

import re
import secrets
from typing import Annotated, Any

from msgspec import Meta, Struct, to_builtins

from skerry.algorithms import with_classes_named
from skerry.configuring import TASK_FLAGS, Tree, check_names, configure, merged, read_config
from skerry.invocation import Invocation, invocation_of
from skerry_common.errors import UserError
from skerry_server.settings import Limits, Settings
from skerry_server.widths import AUTO, FORMS


class Placement(Struct, frozen=True, forbid_unknown_fields=True):
    """Where the work is done and kept. None of it changes the result."""

    workers: Annotated[int, Meta(ge=0, le=4096)] | None = None  # None: as many as pay.
    listen: str | None = None
    address_file: str | None = None
    peer: tuple[str, ...] = ()  # The exception: migrants from other servers do.
    dask: str | None = None
    out: str | None = None
    dashboard: bool = False
    verify: bool = True  # Whether workers' scores are checked in the process that defined the task.
    resume: bool = False  # Whether to continue the run in `out`, if there is one.


class Options(Struct, frozen=True):
    settings: Settings
    limits: Limits
    placement: Placement
    task: dict[str, Any]
    invocation: Invocation = Invocation()
    named_settings: dict[str, Any] = {}  # Those that the user gave, as opposed to defaults.
    executor: Any = None


def parse_options(
    given: Tree, config: str | None = None, source: object = None, origin: object = None
) -> Options:
    """`source` and `origin` are the task and --from as the user gave them, for the record."""
    tree = with_classes_named(merged(read_config(config) if config else {}, given))
    executor = tree.pop("executor", None)
    if isinstance(tree.get("peer"), str):
        tree["peer"] = [tree["peer"]]
    if isinstance(width := tree.get("parallel"), str) and not re.match(FORMS, width):
        if not width.isdecimal():
            raise UserError(f"parallel cannot be {width!r}. Give a whole number, or auto.")
        tree["parallel"] = int(width)
    named_settings = _share(tree, Settings)
    # Whoever gives a seed asks for a result that does not depend on the workers.
    if "seed" not in tree and (executor or "listen" in tree or "dask" in tree):
        tree.setdefault("parallel", AUTO)
    tree.setdefault("seed", secrets.randbelow(10**6))
    task = tree.pop("task", {})
    if not isinstance(task, dict):
        raise UserError("`task` holds the task's settings. Name one, as in task.steps=400.")
    task |= {flag: tree.pop(flag) for flag in TASK_FLAGS if flag in tree}
    check_names(tree, to_builtins(Settings()) | to_builtins(Limits()) | to_builtins(Placement()))
    return Options(
        configure(Settings, _share(tree, Settings)),
        configure(Limits, _share(tree, Limits)),
        configure(Placement, _share(tree, Placement)),
        task,
        invocation_of(source, task, origin),
        named_settings,
        executor,
    )


def _share(tree: Tree, kind: type[Struct]) -> Tree:
    return {name: value for name, value in tree.items() if name in kind.__struct_fields__}
