"""The whole command for one generation of each kind: the first time on a machine, and later.

The function and the simulation fly one balloon for 100 steps, and the environment is Pendulum-v1.
The table has 10,000 rows of twelve numbers, three columns of text and a date. The series has 10,000
rows, and there are 1,000 sequences of 30 steps.
"""

import os
from pathlib import Path
from unittest.mock import patch

from benchmarks.whole.measuring import Cost, command, header, python, row, search, served
from benchmarks.whole.searching import kinds


def usual(measure) -> Cost:
    return sorted(measure() for _ in range(5))[2]


def main() -> None:
    header("One generation", "Nothing compiled", "`run`", "`run --workers 0`", "`server`")
    for kind, (task, options) in {"Tracker": ("tracker", {}), **kinds()}.items():
        options = options | {"generations": 1, "seed": 1}
        with patch.dict(os.environ, SKERRY_CACHE=str(Path(f"cache of {kind}").resolve())):
            costs = [search("run", task, **options) for _ in range(2)]
            row(kind, *costs, search("run", task, workers=0, **options), served(task, **options))
    print()
    header("Median of five", "Cost")
    row("`skerry --help`", usual(lambda: command("--help")))
    row("`from skerry import evolve`", usual(lambda: python("-c", "from skerry import evolve")))
    row("`import neat`", usual(lambda: python("-c", "import neat")))
    row("`import evosax.algorithms`", usual(lambda: python("-c", "import evosax.algorithms")))
    mlp = "import sklearn.neural_network"
    row(f"`{mlp}`", usual(lambda: python("-c", mlp)))
