"""The closing summary: what came out, where it is, and what to do next."""

import sys
from pathlib import Path
from typing import Any

import typer

from skerry.cli.output import print_json
from skerry.running.result import Result
from skerry.running.signals import INTERRUPTED
from skerry.wording import ENDINGS, capitalised, command_line, duration, measured, number, size
from skerry_server.store.reader import RunFolder

_SMALL = 100  # Links. No smaller network is offered beside one of this size.


def show_result(result: Result, as_json: bool) -> None:
    typer.echo("\n".join(_lines(result, drawing=not as_json)), err=as_json)
    if as_json:
        print_json(result.summary())
    if result.ending == "interrupted":
        sys.exit(INTERRUPTED)


def _lines(result: Result, drawing: bool) -> list[str]:
    score = number(result.score)
    if result.standard_error is not None:
        score += f" ± {result.standard_error:.2g} (standard error)"
    typed = command_line([folder := str(result.folder)])
    lines = _trail(result.exhibit) if drawing and "trail" in result.exhibit else []
    lines += [
        f"{ENDINGS[result.ending]} after {result.evaluations:,} evaluations "
        f"in {duration(result.seconds)} (seed {result.seed}).",
        typer.style(f"{capitalised(result.unit)} {score}", bold=True)
        + f", with {size(result.neurons, result.links)}.",
        *_measures(result),
        *result.remarks,
        *(smaller := _smaller(result)),
    ]
    if result.failures:
        lines.append(f"{result.failures:,} trials failed; the reasons are shown above.")
    lines += [
        f"The network is in {Path(folder, 'best.json')}. Next:",
        f"  use it from Python    skerry.load({folder!r})",
        f"  ship it               skerry export {typed} --out net.h  (or .onnx, .py, --integer)",
    ]
    if smaller:
        lines.append(f"  ship a smaller one    skerry export {typed} --max-links N --out net.h")
    if result.archive:
        lines.append(f"  ship another          skerry export {typed} --member DIGEST --out net.h")
    if result.report:
        lines.append(f"  see the report        {result.report}")
    if not result.solved:
        lines.append(f"  search for longer     skerry resume {typed} --time SECONDS")
    return lines


def _measures(result: Result) -> list[str]:
    shown = measured({name: one for name, one in result.measures.items() if name != result.unit})
    count = len(result.archive)
    kept = f"The archive has {count:,} network{'s' * (count != 1)}; the report shows them."
    return [f"Its measures: {shown}."] * bool(shown) + [kept] * bool(count)


def _smaller(result: Result) -> list[str]:
    """A few of the run's other sizes, each at most half the one before."""
    shown, links = [], result.links
    if result.folder and links > _SMALL and not result.archive:
        for member in reversed(RunFolder(result.folder).front()):
            if 0 < 2 * member.links <= links:
                shown.append(f"{number(member.score)} with {(links := member.links):,} links")
    return [f"In the search, smaller ones scored {', '.join(shown[:3])}."] * bool(shown)


def _trail(exhibit: dict[str, Any]) -> list[str]:
    """Two characters to a cell, so that the grid looks square."""
    entered = {
        (row, column)
        for (row, column, _), before in zip(exhibit["path"][1:], exhibit["path"], strict=False)
        if (row, column) != tuple(before[:2])
    }
    marks = {
        (True, True): typer.style("o", fg="green", bold=True),
        (True, False): typer.style("#", fg="red", bold=True),
        (False, True): typer.style("+", fg="yellow"),
        (False, False): typer.style(".", dim=True),
    }
    grid = [
        [marks[cell == "#", (row, column) in entered] for column, cell in enumerate(line)]
        for row, line in enumerate(exhibit["trail"])
    ]
    row, column, heading = exhibit["path"][-1]
    grid[row][column] = typer.style(">v<^"[heading], fg="cyan", bold=True)
    key = f"{marks[True, True]} eaten  {marks[True, False]} missed  {marks[False, True]} walked"
    return [*(" ".join(line) for line in grid), f"{key}  {grid[row][column]} the ant", ""]
