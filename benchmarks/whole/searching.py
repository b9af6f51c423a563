"""Each algorithm on those tasks, doing the very same search through each interface.

A cell has the evaluations a second of search, and then the whole call or command. The benchmark
checks that the three digests of a row agree. The first cell uses one core, and the others may use
two. An evaluation is not the same work from row to row: `auto` and `gannag` may train in it.
"""

from typing import Any

from benchmarks.whole import inputs
from benchmarks.whole.measuring import Cost, call, header, row, search, served
from skerry import evolve

ALGORITHMS = "auto", "gnarl", "gannag"
SECONDS = 2


def kinds() -> dict[str, tuple[str, dict[str, Any]]]:
    inputs.table(10_000).write_csv("table.csv")
    inputs.series(10_000).write_csv("series.csv")
    inputs.sequences(1000).write_csv("sequences.csv")
    return {
        "function": (f"{inputs.TASKS}:function", {}),
        "simulation": (f"{inputs.TASKS}:simulation", {}),
        "Gymnasium": ("gym:Pendulum-v1", {}),
        "table": ("table.csv", {"target": "kind"}),
        "series": ("series.csv", {"target": "load", "forecast": 3}),
        "sequences": ("sequences.csv", {"target": "pitch", "sequence": "recording"}),
    }


def summary(task: str, **options: Any) -> dict[str, Any]:
    return evolve(task, **options).summary()


def speed(cost: Cost) -> str:
    rate = cost.result["evaluations"] / cost.result["seconds"]
    return f"{float(f'{rate:.3g}'):,.10g}; {cost}"


def main() -> None:
    header("Task", "Algorithm", "Python, `workers=0`", "`skerry run`", "Server, two workers")
    for kind, (task, given) in kinds().items():
        for algorithm in ALGORITHMS:
            options = given | {"algorithm": algorithm, "seed": 1}
            # This run compiles, and sizes the others.
            trial = call(summary, task, workers=0, time=SECONDS, **options)
            options["evaluations"] = trial.result["evaluations"]
            alone = call(summary, task, workers=0, **options)
            costs = alone, search("run", task, **options), served(task, **options)
            assert len({cost.result["digest"] for cost in costs}) == 1, costs
            row(kind, f"`{algorithm}`", *map(speed, costs))
