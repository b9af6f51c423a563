"""The further features at small sizes, usual ones, and ten times those or their limits.

Each search gets 2 s. A cell has the evaluations a second of search, and then the whole call or
command, with its closing work and its report.
"""

from pathlib import Path

from benchmarks.whole import inputs
from benchmarks.whole.measuring import call, command, header, row, search, served
from benchmarks.whole.populations import FOLDERS
from benchmarks.whole.searching import SECONDS, speed, summary

# The function in tasks.py that makes each, and its sizes.
TASKS = {
    "objectives": ("front_of", 2, 8),
    "niches": ("map_of", 100, 2500, 40_000),
    "networks in a batch": ("batches_of", 16, 128, 1280),
    "inputs of a game": ("game_of", 2, 30, 300),
    "numbers in a context": ("context_of", 10, 100_000),
    "outputs": ("outputs_of", 10, 1000, 10_000),
    "senses of an environment": ("environment_of", 3, 100, 1000),
}
# The data, its options, its sizes, and the command that uses the result.
DATA = {
    "series of 120 months": (
        inputs.panel,
        {"target": "units", "forecast": "1..12", "sequence": "shop"},
        (10, 500, 5000),
        lambda run: ("`skerry forecast`", command("forecast", run, "data.csv")),
    ),
    "recordings of 200 steps": (
        lambda count: inputs.sequences(count, 200),
        {"target": "pitch", "sequence": "recording"},
        (60, 1000, 10_000),
        lambda run: ("`export --integer`", command("export", run, "--integer", out="net.h")),
    ),
}


def measure(name: str, task: str, **options: object) -> str:
    """Returns the run's folder."""
    folder, options = next(FOLDERS), options | {"seed": 1, "time": SECONDS}
    alone = call(summary, task, workers=0, **options)
    costs = alone, search("run", task, out=folder, **options), served(task, **options)
    row(name, *map(speed, costs))
    return folder


def main() -> None:
    header("Size", "Python, `workers=0`", "`skerry run`", "Server, two workers")
    for name, (maker, *sizes) in TASKS.items():
        for size in sizes:
            task = Path(f"{maker}_{size}.py")
            task.write_text(f"from benchmarks.whole.tasks import {maker}\ntask = {maker}({size})\n")
            if size == sizes[0]:
                call(summary, f"{task}:task", workers=0, time=SECONDS)  # It compiles.
            measure(f"{size:,} {name}", f"{task}:task")
    for name, (made, options, sizes, use) in DATA.items():
        for size in sizes:
            made(size).write_csv("data.csv")
            if size == sizes[0]:  # These compile.
                search("run", "data.csv", out=(first := next(FOLDERS)), time=SECONDS, **options)
                use(first)
            label, cost = use(measure(f"{size:,} {name}", "data.csv", **options))
            row(label, "", cost, "")
    for name, options in (
        ("A function of four steps", {}),
        ("The same, `--timeout 1`", {"timeout": 1}),
        ("The same, `--parallel 1000`", {"parallel": 1000}),
        ("The same, `--parallel auto`", {"parallel": "auto"}),
    ):
        measure(name, f"{inputs.TASKS}:quick", **options)
