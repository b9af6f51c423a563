"""The commands, and what becomes of errors."""

import gc
import logging
import os
import sys

import typer

from skerry.cli.applying import forecast, play, predict, score
from skerry.cli.cluster import status, worker
from skerry.cli.evolving import grow, resume, run, server
from skerry.cli.exporting import export
from skerry.cli.repeats import OnceEach
from skerry.cli.showing import report, watch
from skerry_common import __version__
from skerry_common.errors import RunError, UserError

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_SEARCHING = run, server, resume, grow, worker, status
for command in *_SEARCHING, predict, forecast, score, play, report, watch, export:
    app.command(cls=OnceEach)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"skerry {__version__}")
        raise typer.Exit


@app.callback()
def skerry(
    _: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version and exit."
    ),
) -> None:
    """Evolve small neural networks, wiring and weights together. Try: skerry run tracker"""


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)  # Looked up anew: a live display swaps it.


def main() -> None:
    # skerry uses no BLAS, and its idle threads would slow the start and take workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    log = logging.getLogger("skerry")
    log.addHandler(_ToStderr())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="skerry", standalone_mode=False))
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "skerry")
        mistake = " ".join(error.format_message().split())
        stop = "" if mistake.endswith((".", "?")) else "."
        log.error("skerry: %s%s See %s --help.", mistake, stop, command)
        sys.exit(2)
    except (UserError, RunError) as error:
        log.error("skerry: %s", error)
        sys.exit(2 if isinstance(error, UserError) else 1)
