"""The arguments and options that several commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

_TASKS = "tracker, xor, double-pole, tomita:N, gym:ID, file.py:name, or a data file."
TaskName = Annotated[str, typer.Argument(metavar="TASK", help=_TASKS)]
OwnTask = Annotated[
    str | None, typer.Argument(metavar="TASK", help="As for run. Default: the run's own.")
]
NetworkPath = Annotated[
    str, typer.Argument(metavar="NETWORK", help="A run folder or a network file.")
]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="The run's folder.")]
MaxLinks = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, help="Take the run's best network of at most this size."),
]
Member = Annotated[
    str | None, typer.Option(metavar="DIGEST", help="Take this network of the run's archive.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]

Flags = dict[str, tuple[Any, str, str]]  # By name: type, placeholder and help.

TABLE: Flags = {
    "target": (list[str], "COLUMN", "The column to predict: a name, or a position from 1."),
    "ignore": (list[str], "COLUMN", "A column to leave out."),
}
SERIES: Flags = {
    "forecast": (str, "STEPS", "Predict the target this many rows ahead, or for a range: 1..24."),
    "sequence": (list[str], "COLUMN", "A column that tells series or labelled sequences apart."),
}
LIMITS: Flags = {
    "generations": (int, "N", "End after this many generations in all."),
    "evaluations": (int, "N", "End after this many trials of a network in all."),
    "time": (float, "SECONDS", "End after this much searching in all."),
    "target_score": (float, "SCORE", "End at this score."),
}
SEARCH: Flags = {
    "algorithm": (str, "NAME", "auto (the default), cma, ga, gnarl, gannag, or file.py:Class."),
    "seed": (int, "N", "One seed gives one result on any cluster. Default: random."),
    "population": (int, "N", "Networks in a population. Default: the algorithm's choice."),
    "islands": (int, "N", "Populations that evolve side by side and exchange migrants."),
    "max_links": (int, "N", "A hard limit on a network's links."),
    "out": (str, "RUN", "The run's folder. Default: a new one in runs/."),
    "resume": (bool, "", "Continue the run in --out if there is one, as a requeued job must."),
    "config": (str, "FILE.toml", "Read settings from a file; flags win over it."),
    "set": (list[str], "KEY=VALUE", "Any setting, such as task.steps=400."),
}
ORIGIN: Flags = {"from_": (str, "NETWORK", "Start from a run folder or a network file.")}
SERVING: Flags = {
    "listen": (str, "HOST:PORT", "Where workers connect; 0.0.0.0:5577 lets in other machines."),
    "peer": (list[str], "HOST:PORT", "Another server, to exchange migrants with."),
    "address_file": (str, "FILE", "Write the address here, for `skerry worker @FILE`."),
}
SCORING: Flags = {
    "workers": (int, "N", "Worker processes on this machine; 0 scores in this process."),
    "dask": (str, "ADDRESS", "Score on the Dask cluster with this scheduler."),
    "parallel": (str, "N|auto", "Trials to keep in flight; auto follows the workers."),
    "timeout": (float, "SECONDS", "The longest that one trial may take. Default: an hour."),
    "dashboard": (bool, "", "Serve a live page of the run on this machine."),
}


def with_flags(*groups: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options. They reach its `**flags`, as None where not given."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = inspect.signature(command).parameters.values()
        added = [_parameter(name, *flag) for group in groups for name, flag in group.items()]
        wrapper: Any = functools.wraps(command)(lambda **given: command(**given))
        wrapper.__signature__ = inspect.Signature([*own, *added])
        wrapper.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
        return wrapper  # type: ignore[no-any-return]

    return decorate


def _parameter(name: str, kind: Any, placeholder: str, help_text: str) -> inspect.Parameter:
    flag = "--" + name.rstrip("_").replace("_", "-")
    option = typer.Option(flag, metavar=placeholder, help=help_text, show_default=False)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


TaskSettings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A task setting, such as task.sheet=2."),
]
