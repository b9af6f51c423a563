"""Forecasts after 10 s of CPU time, beside ridge regression and a GRU or LSTM given 120 s.

skerry sees only the training file, and may have a quarter of the recurrent peer's weights, biases
counted. The two series beyond the tuning set are drawn by lot.

    python -m benchmarks.series [NAME...]
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.budgets import evolved
from benchmarks.datasets import POOL_SERIES, SERIES, TUNING_SERIES
from benchmarks.peers import series as peers

SECONDS, SEED = 10, 0
LINK_SHARE = 0.8  # Of the allowed weights; the rest is for biases.


def chosen() -> list[str]:
    drawn = np.random.default_rng(SEED).permutation(len(POOL_SERIES))[:2]
    return [each.name for each in TUNING_SERIES + [POOL_SERIES[k] for k in drawn]]


def measure(name: str) -> list[str]:
    series, theirs = SERIES[name], peers.result(name)
    train, whole = series.files()
    network = evolved(
        train,
        SECONDS,
        target=series.target,
        forecast=series.horizon,
        max_links=int(LINK_SHARE * theirs["recurrent"]["weights"] / 4),
        evaluations=10**7,  # So that it does not stop by itself.
        seed=SEED,
    )[0].network
    errors = [series.test_rmse(network.predict(pd.read_csv(whole)))]
    errors += [theirs[peer]["error"] for peer in ("last_value", "ridge", "recurrent")]
    weights = network.links + np.count_nonzero(network.genome.neurons["bias"])
    sizes = f"{weights:,}", f"{theirs['recurrent']['weights']:,}"
    return [name, str(series.horizon), *(f"{error:.4g}" for error in errors), *sizes]


def main(names: list[str]) -> None:
    print("| Series | Ahead | skerry | Last value | Ridge | GRU or LSTM | Weights | Its weights |")
    print("| --- " * 8 + "|")
    for name in names or chosen():
        print("|", " | ".join(measure(name)), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
