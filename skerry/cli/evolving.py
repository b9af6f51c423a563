"""The commands that evolve."""

import gc
from contextlib import closing
from functools import partial
from importlib import import_module
from typing import Annotated, Any

import typer

from skerry.cli.flags import (
    LIMITS,
    ORIGIN,
    SCORING,
    SEARCH,
    SERIES,
    SERVING,
    TABLE,
    Json,
    NetworkPath,
    RunPath,
    TaskName,
    with_flags,
)
from skerry.cli.output import reserve_stdout
from skerry_common.errors import UserError
from skerry_common.streams import outlast_readers
from skerry_common.wire.addresses import DEFAULT_ADDRESS

MoreFiles = Annotated[
    list[str] | None, typer.Argument(metavar="FILE", help="Further series, with --forecast.")
]


@with_flags(TABLE, SERIES, LIMITS, SEARCH, ORIGIN, SCORING)
def run(task: TaskName, files: MoreFiles = None, as_json: Json = False, **flags: Any) -> None:
    """Evolve a network on this machine."""
    _evolve(task, as_json, {"task.files": files or None, **flags})


@with_flags(TABLE, SERIES, LIMITS, SEARCH, ORIGIN, SCORING, SERVING)
def server(task: TaskName, files: MoreFiles = None, as_json: Json = False, **flags: Any) -> None:
    """Evolve a network with workers on other machines."""
    _evolve(task, as_json, {"task.files": files or None, **flags}, serving=True)


@with_flags(TABLE, LIMITS, SEARCH, SCORING, SERVING)
def grow(
    network: NetworkPath,
    data: Annotated[str, typer.Argument(metavar="DATA", help="A table that has something new.")],
    old: Annotated[
        str | None, typer.Option(metavar="OLD_DATA", help="The rows it first learned from.")
    ] = None,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Teach a finished network new classes, targets or inputs."""
    _evolve(data, as_json, {"grow": network, "old": old, **flags})


@with_flags(LIMITS, SCORING, SERVING)
def resume(folder: RunPath, as_json: Json = False, **flags: Any) -> None:
    """Continue a run. Limits are totals for the whole of it."""
    _begin(as_json)
    from skerry.cli.summary import show_result
    from skerry.configuring import merged
    from skerry.options import parse_options
    from skerry.running.progress import Progress
    from skerry.running.runner import carry_on

    with closing(Progress()) as progress:
        result = carry_on(folder, None, parse_options(merged(flags)), [progress], as_command=True)
    show_result(result, as_json)


def _evolve(name: str, as_json: bool, flags: dict[str, Any], serving: bool = False) -> None:
    _begin(as_json)
    from msgspec.structs import replace

    from skerry.cli.summary import show_result
    from skerry.configuring import assignments, merged
    from skerry.loading import load
    from skerry.options import parse_options
    from skerry.running.progress import Progress
    from skerry.running.runner import start
    from skerry.tasks.catalog import resolve_task

    settings, config, origin = flags.pop("set"), flags.pop("config"), flags.pop("from_", None)
    options = parse_options(merged(assignments(settings or []), flags), config, name, origin)
    if serving and not options.placement.listen:
        options = replace(options, placement=replace(options.placement, listen=DEFAULT_ADDRESS))
    if flags.get("task.files") and "forecast" not in options.task:
        raise UserError(
            "Only a forecast takes several files. Name one task, in quotes if its name has a "
            "space, or add --forecast."
        )
    task, network = partial(resolve_task, name, options.task), load(origin) if origin else None
    with closing(Progress()) as progress:
        result = start(task, options, network, [progress], as_command=True)
    show_result(result, as_json)


def _begin(as_json: bool) -> None:
    outlast_readers("stdout")
    if as_json:
        reserve_stdout()
    # The collector need not walk the libraries. The user's code comes later, and is collected.
    import_module("skerry.api")
    gc.freeze()
