"""Fill the kernel cache for this processor, with a brief run of each kind of task and algorithm."""

import tempfile
from pathlib import Path

import numpy as np

import skerry

rows = np.random.default_rng(0).normal(size=(200, 3))
table = {"a": rows[:, 0], "b": rows[:, 1], "number": rows[:, 2], "label": rows[:, 0] > 0}
tasks = [
    ("tracker", {}),
    ("double-pole", {}),
    ("xor", {}),
    (table, {"target": "label"}),
    (table, {"target": "number"}),
    (table, {"target": "number", "forecast": 1}),
    ((list(rows.reshape(10, 20, 3)), ["a", "b"] * 5), {}),
]

with tempfile.TemporaryDirectory() as folder:
    for number, (task, settings) in enumerate(tasks):
        for algorithm in "auto", "gnarl", "gannag":
            # `auto` brings in more of its kernels as a run goes on.
            generations = 60 if algorithm == "auto" else 3
            out = Path(folder, f"{algorithm}-{number}")
            options = {"algorithm": algorithm, "generations": generations, **settings}
            skerry.evolve(task, seed=0, workers=0, out=out, **options)
