"""Rounds to a target with W workers, where every trial takes equally long.

usage: python -m benchmarks.functions.rounds [count | thousands | clock]

`count` adds up the waves that each brood needs, beside pycma with a population of W. `thousands`
adds the server's time for a round. `clock` times real workers whose trials sleep.
"""

import math
import sys
import time
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import median

import skerry
from benchmarks.cache import cached
from benchmarks.cluster import cluster
from benchmarks.functions.__main__ import task_of
from benchmarks.functions.problems import PROBLEMS
from benchmarks.peers.functions import pycma

# Errors that both reach.
TARGETS = {"teacher": 0.05, "saddle": 0.01, "blind docking": 0.01, "late xor": 0.01}
SEEDS, MOST_ROUNDS, MOST_TRIALS = range(3), 2500, 60_000
SLEEP = 0.1


def ours(name, workers, seed, trials=MOST_TRIALS):
    """The rounds, and the seconds in each that are not the fitness's."""
    problem, scoring = PROBLEMS[name], [0.0]

    def timed(net):
        began = time.process_time()
        error = problem.error(net)
        scoring[0] += time.process_time() - began
        return error

    totals, seconds = [0], []

    def note(row):
        totals.append(row.evaluations)
        seconds.append(time.process_time() - scoring[0])

    task = task_of(problem, timed)
    limits = {"target_score": TARGETS[name], "evaluations": trials, "set": {"verify": False}}
    result = skerry.evolve(task, seed=seed, workers=0, parallel=workers, callback=note, **limits)
    rounds = sum(math.ceil((after - before) / workers) for before, after in pairwise(totals))
    return rounds if result.solved else math.inf, (seconds[-1] - seconds[0]) / max(rounds - 1, 1)


def theirs(name, workers, seed):
    problem = replace(PROBLEMS[name], target=TARGETS[name])
    budget = min(MOST_TRIALS, MOST_ROUNDS * workers)
    run = cached(
        f"pycma-{workers}", name, budget, seed, partial(pycma, problem, [budget], seed, 8, workers)
    )
    return math.ceil(run["reached"] / workers) if run["reached"] else math.inf


def count():
    for name in TARGETS:
        cells = []
        for workers in 4, 16, 64, 256:
            pairs = [(ours(name, workers, s)[0], theirs(name, workers, s)) for s in SEEDS]
            cells.append("; ".join(f"{median(each):g}" for each in zip(*pairs, strict=True)))
        print("|", " | ".join([name, *cells]), "|", flush=True)


def thousands():
    for name in "teacher", "blind docking":
        for workers in 1000, 10_000:
            rounds, seconds = ours(name, workers, 0, 30 * workers)
            print(f"{name}, {workers:,} workers: {rounds} rounds, {seconds:.2f} s each", flush=True)


def clock(name="teacher"):
    problem = PROBLEMS[name]
    task = task_of(problem, lambda net: (time.sleep(SLEEP), problem.error(net))[1])
    for workers in 4, 16, 64, 256:
        with cluster((workers, 1)) as address:
            options = {"parallel": workers, "target_score": TARGETS[name], "listen": address}
            result = skerry.evolve(task, seed=0, **options)
        print(f"{workers} workers: {result.seconds:.1f} s", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["count"]:
        {"count": count, "thousands": thousands, "clock": clock}[part]()
