"""Log loss on small, wide or unbalanced tables, over the better of two cross-validated peers.

skerry runs with its defaults in one process until it stops by itself, or for 60 s of CPU time.

    python -m benchmarks.small_tables [tuning|sealed] [NAME...]
"""

import sys
from statistics import geometric_mean

import numpy as np

from benchmarks.budgets import evolved
from benchmarks.peers import small_tables as peers
from benchmarks.suites.sealing import SEEDS
from benchmarks.suites.small_tables import divided, log_loss, names


def measure(name: str, seed: int) -> tuple[float, int, float]:
    train, test = divided(name, seed)
    result, seconds = evolved(train, target="target", seed=seed)
    network = result.network
    return log_loss(network.probabilities(test), network.labels, test), network.links, seconds


def main(part: str = "tuning", *chosen: str) -> None:
    print("| Table | skerry | Logistic | LightGBM | Ratio | Links | CPU seconds |")
    ratios = []
    for name in chosen or names(part):
        losses, links, seconds = np.array([measure(name, seed) for seed in SEEDS]).T
        theirs = np.array([[*peers.result(name, seed).values()] for seed in SEEDS]).T
        better = min(theirs, key=np.mean)
        ratios.append(losses / better.mean())
        figures = (f"{each.mean():.3f}" for each in (losses, *theirs, ratios[-1]))
        sizes = ", ".join(f"{each:.0f}" for each in links)
        print("|", " | ".join([name, *figures, sizes, f"{seconds.mean():.0f}"]), "|", flush=True)
    pooled = np.mean(ratios, axis=1)
    print(f"Geometric mean {geometric_mean(pooled):.3f}; worst {pooled.max():.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
