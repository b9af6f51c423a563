"""The commands that show a run."""

import signal
from contextlib import closing, suppress
from pathlib import Path
from threading import Event
from typing import Annotated

import typer

from skerry.cli.flags import RunPath
from skerry_common.wire.addresses import parse_address


def report(
    folder: RunPath,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: report.html in the run's folder.")
    ] = None,
) -> None:
    """Write a run's report, one HTML file that works offline."""
    from skerry.report.page import write_report

    print(write_report(folder, out))


def watch(
    folder: RunPath,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to serve it. Port 0 is any free one.")
    ] = "127.0.0.1:0",
) -> None:
    """Serve a run's report, kept up to date, until Ctrl-C."""
    from skerry.report.live import Dashboard

    dashboard = Dashboard(folder, parse_address(listen, listening=True))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits none.
    with suppress(KeyboardInterrupt), closing(dashboard):
        dashboard.start()
        Event().wait()
