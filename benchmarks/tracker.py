"""Tracker on one core: skerry beside evosax and neat-python, then `gnarl` and other trails.

usage: python -m benchmarks.tracker [SEEDS [race | gnarl | trails]...]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import skerry
from skerry.tasks.trail import JOHN_MUIR

HERE = Path(__file__).parent
MOST_SECONDS = 30


def peer(name: str, seed: int, seconds: float) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile("w") as trail:
        print(JOHN_MUIR.strip(), file=trail, flush=True)
        command = [sys.executable, "-m", f"benchmarks.peers.{name}", trail.name, 200, seed, seconds]
        output = subprocess.run([*map(str, command)], capture_output=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


def ours(seed: int, **settings: object) -> dict[str, Any]:
    result = skerry.evolve("tracker", seed=seed, workers=0, time=MOST_SECONDS, set=settings)
    return result.summary() | {
        "seconds_to_max": result.seconds if result.solved else None,
        "evaluations_to_max": result.evaluations if result.solved else None,
    }


def commanded(seed: int) -> dict[str, Any]:
    """Timed from outside: the whole command, less the same command with one generation."""

    def timed(*flags: object) -> tuple[dict[str, Any], float]:
        line = [sys.executable, "-m", "skerry", "run", "tracker", "--json", "--workers", 0, *flags]
        with tempfile.TemporaryDirectory() as folder:
            began = perf_counter()
            done = subprocess.run([*map(str, line)], capture_output=True, check=True, cwd=folder)
            return json.loads(done.stdout), perf_counter() - began

    run, seconds = timed("--seed", seed, "--time", MOST_SECONDS)
    seconds -= timed("--seed", seed, "--generations", 1)[1]
    return run | {
        "seconds": seconds,
        "seconds_to_max": seconds if run["solved"] else None,
        "evaluations_to_max": run["evaluations"] if run["solved"] else None,
    }


def row(name: str, runs: list[dict[str, Any]]) -> None:
    rate = sum(run["evaluations"] for run in runs) / sum(run["seconds"] for run in runs)
    seconds = [run["seconds_to_max"] or float("inf") for run in runs]
    evaluations = median(run["evaluations_to_max"] or float("inf") for run in runs)
    solved = sum(bool(run["seconds_to_max"]) for run in runs)
    print(
        f"| {name} | {rate:,.0f} | {solved} of {len(runs)} | {median(seconds):.2f} s "
        f"| {max(seconds):.2f} s | {evaluations:,.0f} |",
        flush=True,
    )


def race(seeds: range) -> None:
    """Turn about, so that a disturbance cannot favour one."""
    runs = [
        (ours(s), commanded(s), ours(s, give_up=False), peer("ant_evosax", s, MOST_SECONDS))
        for s in seeds
    ]
    print("| | Evaluations a second | Solved | Median time | Slowest | Median evaluations |")
    names = "skerry", "skerry, as a command", "skerry, `give_up=false`", "evosax"
    for name, results in zip(names, zip(*runs, strict=True), strict=True):
        row(name, [*results])
    row("neat-python", [peer("ant_neat_python", 0, MOST_SECONDS)])


def gnarl(seeds: range) -> None:
    settings = {"algorithm": "gnarl", "population": 100, "generations": 2090, "workers": 0}
    results = [skerry.evolve("tracker", seed=seed, **settings) for seed in seeds]
    scores = sorted(int(result.score) for result in results)
    seconds = median(result.seconds for result in results)
    print(f"gnarl: median {median(scores)} in {seconds:.2f} s; by score: {dict(Counter(scores))}")


def trails(seeds: range) -> None:
    for trail in sorted((HERE / "trails").glob("*.txt")):
        row(trail.stem, [ours(seed, task={"trail": trail}) for seed in seeds[:10]])


def main() -> None:
    parts = {part.__name__: part for part in (race, gnarl, trails)}
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    for name in sys.argv[2:] or parts:
        parts[name](range(int(sys.argv[1]) if sys.argv[1:] else 30))


if __name__ == "__main__":
    main()
