"""Accuracy on recordings beside MiniRocket, with the arithmetic and the size of the exported C.

skerry runs with its defaults in one process until it stops by itself, or for 60 s of CPU time.
Each of its links is one multiplication at every step.

    python -m benchmarks.recordings [tuning|sealed] [NAME...]

It needs arm-none-eabi-gcc, and `pip install --no-deps aeon==1.2.0 deprecated wrapt`. Later releases
of aeon ship fewer sets, and this one would hold Numba back.
"""

import sys

import numpy as np

from benchmarks.budgets import evolved
from benchmarks.cortex import flash_and_ram
from benchmarks.peers import recordings as peers
from benchmarks.suites.recordings import divided, names
from benchmarks.suites.sealing import SEEDS


def measure(name: str, seed: int) -> tuple[float, ...]:
    train, (recordings, labels) = divided(name)
    result, seconds = evolved(train, seed=seed)
    network, peer = result.network, peers.result(name, seed)
    accuracy = np.mean(network.predict(recordings) == labels)
    share = network.links * np.mean([*map(len, recordings)]) / peer["multiplications"]
    return accuracy, peer["accuracy"], share, network.links, *flash_and_ram(network), seconds


def main(part: str = "tuning", *chosen: str) -> None:
    print("| Set | skerry | MiniRocket | Arithmetic | Links | Flash | RAM | CPU seconds |")
    every = []
    for name in chosen or names(part):
        every.append([measure(name, seed) for seed in SEEDS])
        means = np.mean(every[-1], axis=0)
        figures = [f"{each:.3f}" for each in means[:3]] + [f"{each:,.0f}" for each in means[3:]]
        print("|", " | ".join([name, *figures]), "|", flush=True)
    ours, theirs, shares = np.transpose(every)[:3]
    print(
        f"Mean accuracy {ours.mean():.4f} (by seed {ours.mean(axis=1).round(4)}), against "
        f"{theirs.mean():.4f}; at most {shares.max():.3f} of the arithmetic"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
