"""What islands gain from a second core, and what they cost or gain at equal evaluations.

python -m benchmarks.islands cores
python -m benchmarks.islands endurance
python -m benchmarks.islands compare [TASK ...] [--seeds 30]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import skerry
from skerry_common.task import mean_and_error

# With 100 steps the ant cannot finish, so that only the limit ends a run.
SPEED_RUN = "run tracker --set task.steps=100 --seed 1 --json"

# By name: the task, its settings and the budget in evaluations.
TASKS: dict[str, tuple[str, dict[str, Any], int]] = {
    "tracker": ("tracker", {}, 3_000_000),
    "double-pole": ("double-pole", {"task.variant": "no-velocities"}, 20_000),
    "xor": ("xor", {}, 5_000),
    "battery": ("examples/battery.py", {}, 500_000),
}
LAYOUTS: dict[str, dict[str, Any]] = {
    "one": {"islands": 1},
    "default": {},
    "early": {"opening": 100_000},
    "four": {"islands": 4},
}


def cores(evaluations: int, repeats: int) -> None:
    """The same run, to the same digest, on one core and on two in turn."""
    skerry.evolve(
        "tracker", seed=1, evaluations=10**6, workers=0, set={"task.steps": 100}
    )  # Compile.
    available = sorted(os.sched_getaffinity(0))
    rates: dict[int, list[float]] = {1: [], 2: []}
    digests = set()
    for count in [1, 2] * repeats:
        command = [sys.executable, "-m", "skerry", *SPEED_RUN.split()]
        with tempfile.TemporaryDirectory() as folder:
            output = subprocess.check_output(
                [*command, "--evaluations", str(evaluations), "--out", folder],
                stderr=subprocess.DEVNULL,
                preexec_fn=lambda count=count: os.sched_setaffinity(0, available[:count]),
            )
        result = json.loads(output)
        rates[count].append(result["evaluations"] / result["seconds"])
        digests.add(result["digest"])
    for count, found in rates.items():
        print(f"{count} core(s): {', '.join(f'{rate:,.0f}' for rate in found)} evaluations/s")
    ratio = statistics.median(rates[2]) / statistics.median(rates[1])
    print(f"ratio of medians {ratio:.2f}, with {len(digests)} digest(s)")


def endurance() -> None:
    """Memory and the run folder over 100 million evaluations."""
    with tempfile.TemporaryDirectory() as folder:
        words = [*SPEED_RUN.split(), "--evaluations", str(10**8), "--out", folder]
        run = psutil.Popen([sys.executable, "-m", "skerry", *words], stderr=subprocess.DEVNULL)
        while psutil.wait_procs([run], timeout=4)[1]:
            with suppress(psutil.NoSuchProcess):
                print([process.memory_info().rss >> 20 for process in [run, *run.children()]], "MB")
        print(f"folder {sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6:.1f} MB")


def compare(names: list[str], layouts: list[str], seeds: int) -> None:
    print("| Task | Layout | Solved | Median evaluations | Mean evaluations | Mean score |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in names:
        task, settings, budget = TASKS[name]
        for label in layouts:
            layout = LAYOUTS[label]
            results = [
                skerry.evolve(task, seed=seed, evaluations=budget, workers=0, set=settings | layout)
                for seed in range(seeds)
            ]
            spent = [result.evaluations for result in results]
            score, error = mean_and_error(np.array([result.score for result in results]))
            print(
                f"| {name} | {label} | {sum(result.solved for result in results)} of {seeds} "
                f"| {statistics.median(spent):,.0f} | {statistics.mean(spent):,.0f} "
                f"| {score:.4g} ± {error:.2g} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", choices=["cores", "endurance", "compare"])
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--evaluations", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.subject == "cores":
        cores(arguments.evaluations, arguments.repeats)
    elif arguments.subject == "endurance":
        endurance()
    else:
        compare(arguments.tasks, arguments.layouts, arguments.seeds)
