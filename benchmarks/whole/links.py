"""Running, storing, exporting and evolving one dense network, as its links grow in number.

The trials are of the simulation, in a run of 2 s `--from` that network. A pickle is no fair rival
to a checked, readable file, but it is what neat-python's users have.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

import skerry
from benchmarks.step import twins
from benchmarks.whole import inputs
from benchmarks.whole.measuring import (
    beside,
    call,
    command,
    duration,
    quickest,
    search,
    served,
    sweep,
)
from benchmarks.whole.populations import FOLDERS, each
from benchmarks.whole.searching import summary

ROWS = np.random.default_rng(0).normal(size=(10_000, 3)).astype(np.float32)
FILES = {"C": "net.h", "ONNX": "net.onnx", "Python": "net.py", "DOT": "net.dot", "SVG": "net.svg"}


def in_python(links: int) -> dict[str, str]:
    network, shape = inputs.network(links), inputs.SHAPES[links]
    ours, theirs = twins(shape)
    mlp = MLPRegressor(hidden_layer_sizes=shape[1:-1], activation="tanh", max_iter=1)
    with warnings.catch_warnings(action="ignore"):
        mlp.fit(ROWS[:200], ROWS[:200, 0])
    seen, listed = ROWS[0], ROWS[0].tolist()
    cells = {
        "`step`, against neat-python": beside(
            quickest(lambda: ours.step(seen)), quickest(lambda: theirs.activate(listed))
        ),
        "`predict` 10,000 rows, against scikit-learn": beside(
            quickest(lambda: network.predict(ROWS)), quickest(lambda: mlp.predict(ROWS))
        ),
        "`save`, against a pickle of neat-python's": beside(
            quickest(lambda: network.save("net.json")),
            quickest(lambda: Path("neat.pickle").write_bytes(pickle.dumps(theirs))),
        ),
        "`load`, against the same": beside(
            quickest(lambda: skerry.load("net.json")),
            quickest(lambda: pickle.loads(Path("neat.pickle").read_bytes())),
        ),
    }
    for name, file in FILES.items():
        cells[f"`export` as {name}"] = duration(quickest(lambda f=file: skerry.export(network, f)))
    return cells


def measure(links: int) -> dict[str, object]:
    with threadpool_limits(1):
        cells: dict[str, object] = {**in_python(links)}
    cells["`skerry export` as C"] = command("export", "net.json", out="net.h")
    cells["`skerry predict` 10,000 rows"] = command("predict", "net.json", "rows.csv")

    twins(inputs.SHAPES[links])[0].save("start.json")
    task = f"{inputs.TASKS}:simulation"
    options = {"from_": "start.json", "seed": 1, "time": 2, "workers": 0}
    cost = call(summary, task, **options)
    cells["A trial of a simulation, `auto`"] = each(cost.result, cost.megabytes)
    folder = next(FOLDERS)
    cost = search("run", task, out=folder, **options)
    cells["The same, `skerry run`"] = each(cost.result, cost.megabytes)
    served(task, **options | {"time": 1})  # Small jobs may need a kernel that is not compiled yet.
    cost = served(task, **options)
    cells["The same, `skerry server`"] = each(cost.result, cost.megabytes)
    cells["`skerry report`"] = command("report", folder)
    return cells


def main() -> None:
    pl.DataFrame(ROWS, schema=list("abc")).write_csv("rows.csv")
    sweep("Links", inputs.SHAPES, measure)
