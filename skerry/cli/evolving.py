"""The commands that evolve."""

import signal
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from skerry.cli.flags import LIMITS, SCORING, SEARCH, SERIES, SERVING, TABLE, Json, with_flags
from skerry.cli.output import reserve_stdout
from skerry_common.errors import UserError
from skerry_common.wire.addresses import DEFAULT_ADDRESS

TaskName = Annotated[
    str,
    typer.Argument(
        metavar="TASK",
        help="tracker, xor, double-pole, tomita:N, gym:ID, file.py:name, or a data file.",
    ),
]


MoreFiles = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE", help="Further series, with --forecast.", show_default=False),
]


@with_flags(TABLE, SERIES, LIMITS, SEARCH, SCORING)
def run(task: TaskName, files: MoreFiles = None, as_json: Json = False, **flags: Any) -> None:
    """Evolve a network on this machine."""
    _evolve(task, as_json, {"task.files": files or None, **flags})


@with_flags(TABLE, SERIES, LIMITS, SEARCH, SCORING, SERVING)
def server(
    task: TaskName,
    files: MoreFiles = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where workers connect.")
    ] = DEFAULT_ADDRESS,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Evolve a network with workers on other machines."""
    _evolve(task, as_json, {"task.files": files or None, "listen": listen, **flags})


@with_flags(
    TABLE, LIMITS, {name: SEARCH[name] for name in SEARCH if name != "from_"}, SCORING, SERVING
)
def grow(
    network: Annotated[
        str, typer.Argument(metavar="NETWORK", help="A run folder or a network file.")
    ],
    data: Annotated[str, typer.Argument(metavar="DATA", help="A table that has something new.")],
    old: Annotated[
        str | None, typer.Option(metavar="OLD_DATA", help="The rows it first learned from.")
    ] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve workers on other machines.")
    ] = None,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Teach a finished network new classes, targets or inputs."""
    _evolve(data, as_json, {"grow": network, "old": old, "listen": listen, "from_": None, **flags})


@with_flags(LIMITS, SCORING, SERVING)
def resume(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="The run's folder.")],
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve workers on other machines.")
    ] = None,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Continue a run. Limits are totals for the whole of it."""
    _end_at_once_on_ctrl_c()
    from skerry.cli.summary import show_result
    from skerry.configuring import merged
    from skerry.running.options import parse_options
    from skerry.running.progress import Progress
    from skerry.running.runner import carry_on

    if as_json:
        reserve_stdout()
    options = parse_options(merged(flags, {"listen": listen}))
    with closing(Progress()) as progress:
        result = carry_on(folder, None, options, [progress], keep=True)
    show_result(result, as_json)


def _end_at_once_on_ctrl_c() -> None:
    """Until the run begins there is nothing to save, and Python would wait for the compiler."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _evolve(task_name: str, as_json: bool, flags: dict[str, Any]) -> None:
    _end_at_once_on_ctrl_c()
    from skerry.api import load
    from skerry.cli.summary import show_result
    from skerry.configuring import assignments, merged
    from skerry.running.options import parse_options
    from skerry.running.progress import Progress
    from skerry.running.runner import start
    from skerry.tasks.catalog import resolve_task

    if as_json:
        reserve_stdout()
    settings, config, origin = flags.pop("set"), flags.pop("config"), flags.pop("from_")
    options = parse_options(merged(assignments(settings or []), flags), config, task_name, origin)
    if flags.get("task.files") and "forecast" not in options.task:
        raise UserError(
            "Only a forecast takes several files. Name one task, in quotes if its name has a "
            "space, or add --forecast."
        )
    network = load(origin) if origin else None
    task = partial(resolve_task, task_name, options.task)
    with closing(Progress()) as progress:
        result = start(task, options, network, [progress], keep=True)
    show_result(result, as_json)
