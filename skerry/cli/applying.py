"""The commands that put a finished network to use."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skerry.cli.flags import Json, NetworkPath, TaskName
from skerry.cli.output import print_json, reserve_stdout
from skerry.wording import capitalised
from skerry_common.errors import UserError

if TYPE_CHECKING:
    from skerry.tables.reading.table import Table
    from skerry_common.network.network import Network

TaskSettings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A task setting, such as task.sheet=2."),
]


def predict(
    network: NetworkPath,
    data: Annotated[str, typer.Argument(metavar="DATA", help="A table; it may lack the target.")],
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    settings: TaskSettings = None,
) -> None:
    """Print a prediction for each row of a table, as CSV."""
    from skerry.tables.applying import predict_table, write_csv

    net = _load(network)
    table = _read(net, data, _task_settings(settings))
    if net.interface.timeline:
        from skerry.series.applying import predict_series

        write_csv(predict_series(net, table, probabilities), sys.stdout.buffer)
    else:
        write_csv(predict_table(net, table.with_empty_rows(), probabilities), sys.stdout.buffer)


def score(
    network: NetworkPath,
    task: TaskName,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="For the episodes. Default: random.")
    ] = None,
    settings: TaskSettings = None,
    as_json: Json = False,
) -> None:
    """Score a network on fresh episodes or on a labelled table."""
    if as_json:
        reserve_stdout()
    result, basis = _scored(_load(network), task, _task_settings(settings), seed)
    if as_json:
        print_json(result)
    else:
        print(f"{capitalised(result['unit'])} {result['score']:.5g} {basis}.")


def _scored(
    net: "Network", task: str, settings: dict[str, Any], seed: int | None
) -> tuple[dict[str, Any], str]:
    """The figures, and words for what they rest on."""
    from msgspec.structs import asdict

    from skerry.tasks.catalog import is_table

    if task.startswith("tomita:"):
        from skerry.tasks.tomita import score_language

        result = score_language(net, task.removeprefix("tomita:"))
        basis = "on {rows:,} strings; balanced accuracy {balanced_accuracy:.5g}"
    elif not is_table(task, settings):
        from skerry.scoring import score_episodes

        result = asdict(score_episodes(net, task, settings, seed))
        several = "± {standard_error:.2g} (standard error of {episodes} episodes, seed {seed})"
        basis = several if result["episodes"] > 1 else "on the task's one episode"
    elif net.interface.timeline:
        from skerry.series.applying import describe_score, score_series

        result = score_series(net, _read(net, task, settings))
        return result, describe_score(result)
    else:
        from skerry.tables.applying import score_table

        result = asdict(score_table(net, _read(net, task, settings)))
        guess = "the mean" if result["unit"] == "RMSE" else "the commonest class"
        basis = "on {rows:,} rows. Always guessing " + guess + " scores {baseline:.5g}"
    return result, basis.format(**result)


def _load(path: str) -> "Network":
    from skerry_common.network.file import read_network
    from skerry_common.network.network import Network

    return Network(*read_network(Path(path)))


def _task_settings(texts: list[str] | None) -> dict[str, Any]:
    from skerry.configuring import assignments, merged

    tree = merged(assignments(texts or []))
    task = tree.pop("task", {})
    if tree or not isinstance(task, dict):
        raise UserError("Only a task's settings apply here. Name one, as in --set task.sheet=2.")
    return task


def _read(network: "Network", path: str, settings: dict[str, Any]) -> "Table":
    from skerry.configuring import configure
    from skerry.tables.applying import read_for
    from skerry.tables.reading.options import ReadOptions

    return read_for(network, path, configure(ReadOptions, settings, "task."))
