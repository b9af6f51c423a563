"""The commands that put a finished network to use."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from skerry.cli.flags import Json, MaxLinks, Member, NetworkPath, OwnTask, TaskSettings
from skerry.cli.output import print_json, reserve_stdout
from skerry.wording import capitalised


def predict(
    network: NetworkPath,
    data: Annotated[str, typer.Argument(metavar="DATA", help="A table; it may lack the target.")],
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    settings: TaskSettings = None,
) -> None:
    """Print a prediction for each row of a table, as CSV."""
    from skerry.configuring import configure
    from skerry.loading import load
    from skerry.tables.applying import predict_table, read_with, write_csv
    from skerry.tables.reading.options import ReadOptions

    options = configure(ReadOptions, _task_settings(settings), "task.")
    net, table = read_with(load(network), data, options)
    if net.interface.timeline:
        from skerry.series.applying import predict_series

        write_csv(predict_series(net, table, probabilities), sys.stdout.buffer)
    else:
        write_csv(predict_table(net, table.with_empty_rows(), probabilities), sys.stdout.buffer)


def forecast(
    network: NetworkPath,
    data: Annotated[str, typer.Argument(metavar="DATA", help="The series so far.")],
    level: Annotated[
        float, typer.Option(metavar="PERCENT", help="How many outcomes an interval should hold.")
    ] = 80,
    settings: TaskSettings = None,
) -> None:
    """Print the steps after the end of each series, with intervals, as CSV."""
    from skerry.loading import load
    from skerry.series.future import future_of
    from skerry.tables.applying import write_csv

    write_csv(future_of(load(network), data, level, _task_settings(settings)), sys.stdout.buffer)


def score(
    network: NetworkPath,
    task: OwnTask = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="For the episodes. Default: random.")
    ] = None,
    max_links: MaxLinks = None,
    member: Member = None,
    settings: TaskSettings = None,
    as_json: Json = False,
) -> None:
    """Score a network on fresh episodes or on a labelled table."""
    if as_json:
        reserve_stdout()
    from skerry.picking import pick
    from skerry.scoring import score_of

    result, basis = score_of(pick(network, max_links, member), task, _task_settings(settings), seed)
    if as_json:
        print_json(result)
    else:
        print(f"{capitalised(result['unit'])} {result['score']:.5g} {basis}.")
        for name, value in result.get("measures", {}).items():
            if name != result["unit"]:
                print(f"  {name} {value:.5g}")


def play(
    network: NetworkPath,
    task: OwnTask = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.gif", help="Write it, in place of a window.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="For the episode. Default: random.")
    ] = None,
    max_links: MaxLinks = None,
    member: Member = None,
    settings: TaskSettings = None,
) -> None:
    """Show one episode of an environment."""
    from skerry.picking import pick
    from skerry.playing import play_episode

    sys.unraisablehook = lambda _: None  # A viewer that failed to open fails again in __del__.
    print(play_episode(pick(network, max_links, member), task, _task_settings(settings), out, seed))


def _task_settings(texts: list[str] | None) -> dict[str, Any]:
    from skerry.configuring import assignments, task_settings

    return task_settings(assignments(texts or []))
