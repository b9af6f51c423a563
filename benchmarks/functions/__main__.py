"""skerry's error over the best peer's, at a small and a large budget.

usage: python -m benchmarks.functions [tuning | sealed | PROBLEM...] [--seeds N] [--set KEY=VALUE]
"""

import argparse
from functools import partial
from statistics import geometric_mean, median
from time import process_time

import numpy as np

import skerry
from benchmarks.cache import cached
from benchmarks.functions.problems import PROBLEMS
from benchmarks.peers.functions import neat_python, pycma

BUDGETS = 2_000, 20_000
PEER_SEEDS = range(3)
# Of 4, 8 and 16 hidden neurons, this was pycma's best on the tuning problems.
PEERS = {"pycma": partial(pycma, hidden=8), "neat-python": neat_python}


def task_of(problem, error=None):
    ends = {"inputs": problem.inputs, "outputs": problem.outputs}
    return skerry.task(**ends, memory=problem.memory, minimize=True)(error or problem.error)


def ours(problem, seed, settings):
    options = {"seed": seed, "workers": 0, "set": settings}
    evolve = partial(skerry.evolve, task_of(problem), **options)
    if problem.truth:
        results = [evolve(evaluations=budget) for budget in BUDGETS]
        errors = [problem.truth(result.network) for result in results]
    else:
        results = [evolve(evaluations=BUDGETS[-1], target_score=problem.target)]
        early = [row.champion for row in results[0].history if row.evaluations <= BUDGETS[0]]
        errors = [early[-1], problem.error(results[0].network)]
    last = results[-1]
    return {
        "errors": errors,
        "reached": last.evaluations if last.solved else None,
        "links": last.links,
    }


def peer_runs(name, peer):
    run = partial(PEERS[peer], PROBLEMS[name], BUDGETS)
    return [cached(peer, name, BUDGETS[-1], seed, partial(run, seed)) for seed in PEER_SEEDS]


def errors_of(runs, problem):
    return np.maximum([run["errors"] for run in runs], problem.target)


def to_target(runs):
    count = median(run["reached"] or np.inf for run in runs)
    return f"{count:7,.0f}" if count < np.inf else "      -"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["tuning"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", action="append", default=[])
    given = parser.parse_args()
    parts = {name: "sealed" if each.sealed else "tuning" for name, each in PROBLEMS.items()}
    settings, ratios = dict(each.split("=") for each in given.set), {}
    print(f"{'':16} errors, and over the best peer's    to target: ours, the peers'  links  s")
    for name in [name for name, part in parts.items() if {name, part} & {*given.names}]:
        problem, theirs = PROBLEMS[name], [peer_runs(name, peer) for peer in PEERS]
        began = process_time()
        runs = [ours(problem, seed, settings) for seed in range(given.seeds)]
        bar = np.min(
            [np.exp(np.log(errors_of(each, problem)).mean(axis=0)) for each in theirs], axis=0
        )
        ratios[name] = np.log(errors_of(runs, problem) / bar)
        ratio = np.exp(ratios[name].mean(axis=0))
        print(
            f"{name:16}",
            *(f"{error:8.2g}" for error in ratio * bar),
            *(f"{r:7.3f}" for r in ratio),
            "  ",
            *map(to_target, [runs, *theirs]),
            f"{median(run['links'] for run in runs):6.0f}",
            f"{(process_time() - began) / given.seeds:4.1f}",
            flush=True,
        )
    for k, budget in enumerate(BUDGETS):
        by_problem = {name: np.exp(each[:, k].mean()) for name, each in ratios.items()}
        by_seed = np.exp(np.mean([each[:, k] for each in ratios.values()], axis=0))
        worst = max(by_problem, key=by_problem.get)
        print(
            f"At {budget:,}: geometric mean {geometric_mean(by_problem.values()):.3f} (seeds from "
            f"{by_seed.min():.3f} to {by_seed.max():.3f});",
            f"worst {by_problem[worst]:.2f}, on {worst}",
        )


if __name__ == "__main__":
    main()
