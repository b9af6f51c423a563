"""Test error on public tables, beside an Optuna-tuned MLP and gradient boosting.

skerry reads the training file with its default settings, in one process and one thread. Its time
is the clock's, with reading and the final refit. Weights include biases, as the peer's do.

    python -m benchmarks.tables [NAME...] [--seconds 60] [--max-links N] [--seed 0]
"""

import argparse
from time import perf_counter

import numpy as np
import pandas as pd

import skerry
from benchmarks.datasets import TABLES, UNTUNED_TABLES, Table
from benchmarks.peers import tables

SEARCH_SHARE = 0.92  # The rest of the time is for the refit.
TUNED = ["letter", "airfoil", "winequality-red", "churn", "leaves", "concrete", "diamonds"]


def measure(table: Table, seconds: float, **options: int) -> tuple[float, int, int, float]:
    """Test error, links, weights and seconds."""
    train, test = table.files()
    kind = {"task.kind": "classify" if table.classify else "regress"}
    began = perf_counter()
    net = skerry.evolve(
        str(train), target=table.target, time=seconds * SEARCH_SHARE, workers=0, set=kind, **options
    ).network
    spent = perf_counter() - began
    rows = pd.read_csv(test)
    truth = rows.pop(table.target).to_numpy()
    guesses = np.ravel(net.predict(rows))
    if table.classify:
        error = np.mean(guesses.astype(str) != truth.astype(str))
    else:
        error = np.sqrt(np.mean((guesses - truth) ** 2))
    return float(error), net.links, net.links + net.neurons + net.genome.outputs, spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=TUNED + [t.name for t in UNTUNED_TABLES])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-links", type=int, default=argparse.SUPPRESS)
    options = vars(parser.parse_args())
    names = options.pop("names")
    print("| Table | skerry | Links | Weights | Seconds | Tuned MLP | Weights | Boosting |")
    for name in names:
        error, links, weights, spent = measure(TABLES[name], **options)
        peers = tables.result(name)
        mlp, boosting = peers["tuned_mlp"], peers["boosting"]
        print(
            f"| {name} | {error:.4g} | {links:,} | {weights:,} | {spent:.0f} "
            f"| {mlp['error']:.4g} | {mlp['weights']:,} | {boosting['error']:.4g} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
