"""Reading, training, predicting, growing and resuming, as a table or a series gains rows.

Searches get 3 s, and growth by one class 1 s. After the semicolon stands the run's own score:
accuracy on the table, which on 100 rows means little, and RMSE on the series. scikit-learn's
default MLP runs from file to file behind pandas, for a million rows' worth of epochs, or 200.
"""

import pickle
from pathlib import Path

import polars as pl

import skerry
from benchmarks.whole import inputs, pipeline
from benchmarks.whole.measuring import (
    beside,
    call,
    command,
    python,
    quickest,
    search,
    served,
    sweep,
)
from benchmarks.whole.populations import FOLDERS
from benchmarks.whole.searching import summary
from skerry.tables.reading.sources import read_table

SEARCH = {"seed": 1, "time": 3}


def scored(cost) -> str:
    return f"{cost}; {cost.result['score']:.3f}"


def read(path: str) -> list[pl.Series]:
    table = read_table(path)
    return [table.column(name) for name in table.frame.columns]


def tables(rows: int) -> dict[str, object]:
    import pandas as pd

    table, folder = inputs.table(rows), next(FOLDERS)
    table.write_csv("table.csv")
    table.filter(pl.col("kind") != "kind 0").write_csv("old.csv")
    table.filter(pl.col("kind") == "kind 0").write_csv("new.csv")
    options = SEARCH | {"target": "kind"}
    peer = python(pipeline.__file__, "fit", "table.csv", "mlp.pickle")
    cells = {
        "Reading, against `pandas.read_csv`": beside(
            quickest(lambda: read("table.csv")),
            quickest(lambda: pd.read_csv("table.csv", parse_dates=["day"])),
        ),
        "`evolve`, `workers=0`": scored(call(summary, "table.csv", workers=0, **options)),
        "`skerry run`": scored(search("run", "table.csv", out=folder, **options)),
        "`skerry server`": scored(served("table.csv", **options)),
        "scikit-learn's fit": f"{peer}; {float(peer.result):.3f}",
        "`skerry resume`, 1 s more": search("resume", folder, time=4),
        "`skerry report`": command("report", folder),
        "`skerry score`": command("score", folder, "table.csv"),
        "`skerry predict`": command("predict", folder, "table.csv"),
        "scikit-learn's predict": python(pipeline.__file__, "predict", "table.csv", "mlp.pickle"),
    }
    frame, network = pd.read_csv("table.csv", parse_dates=["day"]), skerry.load(folder)
    mlp = pickle.loads(Path("mlp.pickle").read_bytes())
    cells["`predict` on a frame, against the same"] = beside(
        quickest(lambda: network.predict(frame)),
        quickest(lambda: mlp.predict(pipeline.with_days(frame))),
    )
    old = next(FOLDERS)
    search("run", "old.csv", out=old, **options | {"time": 1})
    if rows > 100:  # Below that, a class has too few rows to rehearse.
        cells["`skerry grow`"] = scored(search("grow", old, "new.csv", seed=1, time=1))
    cells["`skerry grow --old`"] = scored(
        search("grow", old, "new.csv", old="old.csv", seed=1, time=1)
    )
    return cells


def series(rows: int) -> dict[str, object]:
    inputs.series(rows).write_csv("series.csv")
    options, folder = SEARCH | {"target": "load", "forecast": 3}, next(FOLDERS)
    return {
        "`evolve`, `workers=0`": scored(call(summary, "series.csv", workers=0, **options)),
        "`skerry run`": scored(search("run", "series.csv", out=folder, **options)),
        "`skerry server`": scored(served("series.csv", **options)),
        "`skerry predict`": command("predict", folder, "series.csv"),
    }


def main() -> None:
    sizes = [100, 10_000, 1_000_000]
    sweep("Rows of a table", sizes, tables)
    sweep("Rows of a series", sizes, series)
