"""The commands that connect to a server."""

import os
import signal
import sys
from typing import Annotated

import typer

from skerry.cli.flags import Json
from skerry_common.errors import UserError
from skerry_common.wire.addresses import parse_place

Server = Annotated[
    str,
    typer.Argument(
        metavar="HOST:PORT", help="Where the server listens, or @FILE for its --address-file."
    ),
]


def worker(
    address: Server,
    processes: Annotated[
        int | None, typer.Option(metavar="N", help="Default: one for each usable core.")
    ] = None,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", help="Give up after this long without a server.")
    ] = 600,
) -> None:
    """Score networks for a server, until its run ends."""
    from skerry_common.wire.messages import MAX_PROCESSES
    from skerry_common.wire.system import heeded_signals
    from skerry_worker.processes.cores import usable_cores
    from skerry_worker.processes.supervisor import Supervisor
    from skerry_worker.tasks.mirrors import remove_unused_mirrors

    if processes is not None and not 1 <= processes <= MAX_PROCESSES:
        raise UserError(f"--processes is {processes}. Give a number from 1 to {MAX_PROCESSES}.")
    if not wait >= 0:
        raise UserError(f"--wait is {wait:g}. Give 0 or more seconds.")
    for number in heeded_signals():
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        Supervisor(parse_place(address), processes or usable_cores(), wait).run()
    finally:
        remove_unused_mirrors()


def status(address: Server, as_json: Json = False) -> None:
    """Show a server's progress and its workers."""
    import msgspec
    from rich.console import Console
    from rich.table import Column, Table

    from skerry.backends.status import ask_status

    if os.path.isdir(address):
        raise UserError(f"status asks a server, and {address} is a folder. Use skerry watch RUN.")
    run = ask_status(parse_place(address))
    if as_json:
        print(msgspec.json.encode(run).decode())
        return
    best = "none yet" if run.score is None else f"{run.score:,.6g}"
    print(
        f"{run.task} (seed {run.seed}): best {best}, generation {run.generations:,}, "
        f"{run.evaluations:,} evaluations and {run.failures:,} failures in {run.seconds:,.0f} s, "
        f"{len(run.workers):,} worker(s)"
    )
    figures = "evaluations", "per second", "utilisation", "failures", "overdue"
    table = Table("host", "worker", *(Column(name, justify="right") for name in figures), box=None)
    for one in run.workers:
        table.add_row(
            one.host,
            one.name,
            f"{one.evaluations:,}",
            f"{one.per_second:,.{0 if one.per_second >= 100 else 2}f}",
            f"{one.utilisation:.0%}",
            f"{one.failures:,}",
            f"{one.overdue_seconds:,.0f} s" if one.overdue_seconds else "",
        )
    if run.workers:
        Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 400).print(table)
