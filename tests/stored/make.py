"""Write a sample of each kind of run, for tests/test_formats.py to hold later releases to.

usage: python tests/stored/make.py NEW_FOLDER

Run it once for each new version of a format. The samples of a released version never change.
"""

import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

import skerry

SMALL = {"population": 24, "generations": 4}
TRAINED = {"population": 4, "generations": 2, "max_links": 40}
RUNS = {
    "tracker-auto": ("tracker", SMALL | {"islands": 2}),
    "tracker-gnarl": ("tracker", SMALL | {"algorithm": "gnarl"}),
    "tracker-gannag": ("tracker", SMALL | {"algorithm": "gannag"}),
    "double-pole": ("double-pole", {"generations": 2}),
    "gymnasium": ("gym:Pendulum-v1", {"population": 6, "generations": 2}),
    "function": ("own.py:bowl", SMALL),
    "simulation": ("own.py:drift", SMALL),
    "table": ("trees.csv", TRAINED | {"target": "tree"}),
    "table-gannag": ("trees.csv", TRAINED | {"target": "height", "algorithm": "gannag"}),
    "series": ("tide.csv", TRAINED | {"target": "level", "forecast": 1}),
    "sequences": ("tomita:4", TRAINED),
}
OWN = """import skerry


@skerry.task(inputs=1, outputs=1, minimize=True, memory=False)
def bowl(net):
    return sum((net.step([x])[0] - x * x) ** 2 for x in (-1, -0.5, 0, 0.5, 1))


def reset(state):
    state.x = 1.0
    return (state.x,)


def step(state, action):
    state.x += 0.1 * action[0]
    return (state.x,), -abs(state.x), False


drift = skerry.simulation(reset, step, state={"x": float}, inputs=1, outputs=1, steps=20)
"""
ROWS = {
    "table": "trees.csv",
    "table-gannag": "trees.csv",
    "grown": "yews.csv",
    "series": "tide.csv",
}


def write_data() -> None:
    """Made-up rows, with a date, a category and gaps."""
    rng, days = np.random.default_rng(0), np.datetime64("2020-01-01") + np.arange(150)
    for file, kinds in ("trees.csv", rng.integers(2, size=150)), ("yews.csv", np.full(40, 2)):
        count = len(kinds)
        columns = {
            "planted": rng.permutation(days)[:count],
            "soil": rng.choice(["clay", "sand"], count),
            "height": rng.normal(10 + 5 * kinds).round(1),
            "girth": np.where(rng.random(count) < 0.1, np.nan, rng.normal(3 + kinds).round(1)),
            "tree": np.array(["ash", "elm", "yew"])[kinds],
        }
        pl.DataFrame(columns).fill_nan(None).write_csv(file)
    level = (np.sin(np.arange(150) / 2) + rng.normal(0, 0.05, 150)).round(2)
    pl.DataFrame({"day": days, "level": level}).write_csv("tide.csv")


def answers(name: str) -> dict[str, list]:
    """What the run's network does, by each way of running it. The folder is the current one."""
    network = skerry.load(name)
    center, scale, _ = network.interface.scaling()[: network.genome.inputs].T
    waves = np.arange(5 * len(center)).reshape(5, -1) % 7 / 3 - 1
    observations = center + waves / np.where(scale, scale, 1)
    found = {"step": [network.step(row).tolist() for row in observations]}
    if network.interface.action:
        found["act"] = [network.act(row).tolist() for row in observations]
    if name in ROWS:
        found["predict"] = network.predict(pl.read_csv(ROWS[name]).head(8)).tolist()
    return found


def trim(folder: Path) -> None:
    """Leave one checkpoint, and nothing of this machine."""
    for name in "report.html", "run.lock":
        (folder / name).unlink(missing_ok=True)
    with closing(sqlite3.connect(folder / "run.sqlite")) as database:
        database.executescript("""
            DELETE FROM checkpoints WHERE id < (SELECT max(id) FROM checkpoints);
            UPDATE facts SET json = json_set(json, '$.directory', '.') WHERE name = 'recipe';
            UPDATE facts SET json = '[]' WHERE name = 'workers';
            PRAGMA page_size = 512;
            VACUUM;
        """)


def main(folder: str) -> None:
    os.mkdir(folder)
    os.chdir(folder)
    write_data()
    Path("own.py").write_text(OWN)
    for name, (task, options) in RUNS.items():
        skerry.evolve(task, out=name, seed=1, workers=0, **options)
    skerry.grow("table", "yews.csv", out="grown", seed=1, workers=0, **TRAINED | {"max_links": 60})
    names = [*RUNS, "grown"]
    for name in names:
        trim(Path(name))
    lines = [f" {json.dumps(name)}: {json.dumps(answers(name))}" for name in names]
    Path("answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(sys.argv[1])
