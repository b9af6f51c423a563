"""`gannag` with and without crossover, at equal evaluations and on the same seeds.

usage: python -m benchmarks.crossover [SEEDS]
"""

import sys
from time import process_time

import numpy as np

import skerry
from benchmarks.datasets import TABLES

EVALUATIONS = {"letter": 360, "airfoil": 960, "churn": 480, "tracker": 50_000}


def result(name: str, crossover: float, seed: int) -> tuple[float, int, float]:
    """The run's own score, which on a table comes before the final refit; links; CPU seconds."""
    began, task, settings = process_time(), name, {"gannag.crossover": crossover}
    if name in TABLES:
        task, settings["target"] = TABLES[name].files()[0], TABLES[name].target
    options = {"algorithm": "gannag", "evaluations": EVALUATIONS[name], "seed": seed, "workers": 0}
    run = skerry.evolve(task, set=settings, **options)
    return run.score, run.links, process_time() - began


def main(seeds: int = 8) -> None:
    print("| Task | Evaluations | With | Without | Difference | Links | CPU seconds |")
    print("| --- " * 7 + "|")
    for name, evaluations in EVALUATIONS.items():
        runs = np.array(
            [[result(name, share, seed) for share in (0.5, 0)] for seed in range(seeds)]
        )
        scores, links, seconds = runs.mean(axis=0).T
        gains = runs[:, 0, 0] - runs[:, 1, 0]
        print(
            f"| {name} | {evaluations:,} | {scores[0]:.4g} | {scores[1]:.4g} "
            f"| {gains.mean():+.2g} ± {gains.std(ddof=1) / np.sqrt(seeds):.2g} "
            f"| {links[0]:,.0f} / {links[1]:,.0f} | {seconds[0]:.1f} / {seconds[1]:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
