"""skerry's archive after half the evaluations, against all that a peer has scored.

usage: python -m benchmarks.archives [tuning | sealed | PROBLEM...] [--seeds N] [--budget N]
"""

import argparse
from contextvars import ContextVar
from functools import partial

import numpy as np

import skerry
from benchmarks.archives.problems import PROBLEMS
from benchmarks.archives.quality import Log, quality
from benchmarks.cache import cached
from benchmarks.peers.archives import cma_mae, nsga2

PEER_SEEDS = range(3)
LOG = ContextVar("log")  # As a plain global it would count as a part of the task.
# Each was the best on the tuning problems, of the settings that docs/benchmarks.md lists.
NSGA2 = partial(nsga2, hidden=8, bound=3, population=100)
CMA_MAE = partial(cma_mae, hidden=8, sigma=0.2, rate=0.5, emitters=5, batch=36)


def ours(problem, budget, seed):
    log = Log(problem)
    aims = {"behaviour": problem.behaviour}
    if problem.objectives:
        aims = {"objectives": dict.fromkeys(problem.objectives, "min")}
    ends = {"inputs": problem.inputs, "outputs": problem.outputs, "memory": False}
    task = skerry.task(**ends, **aims, together=True)(lambda nets: LOG.get()(nets))
    LOG.set(log)
    archive = skerry.evolve(task, seed=seed, evaluations=budget, workers=0).archive
    result = log.result(budget)
    measures = {
        key: np.array([one.measures[key] for one in archive]) for key in archive[0].measures
    }
    links = np.median([one.network.links for one in archive])
    return result | {"quality": quality(problem, measures), "links": links}


def theirs(name, budget):
    problem = PROBLEMS[name]
    peer = NSGA2 if problem.objectives else CMA_MAE
    label = "-".join(map(str, [peer.func.__name__, *peer.keywords.values()]))
    return [cached(label, name, budget, k, partial(peer, problem, budget, k)) for k in PEER_SEEDS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["tuning"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--budget", type=int, default=20_000, help="The peer's.")
    given = parser.parse_args()
    print(f"{'':10} peer  skerry (range)           evaluations  µs of their own  links")
    for name, problem in PROBLEMS.items():
        if not {name, "sealed" if problem.sealed else "tuning"} & {*given.names}:
            continue
        peer = theirs(name, given.budget)
        ours(problem, 400, 0)  # Loads the kernels.
        runs = [ours(problem, given.budget // 2, seed) for seed in range(given.seeds)]
        bar, reached = np.mean([one["curve"][-1] for one in peer]), [one["quality"] for one in runs]
        ahead = np.flatnonzero(np.mean([one["curve"] for one in runs], axis=0) >= bar)
        share = f"{(ahead[0] + 1) / 40:.2f}" if len(ahead) else "more"
        print(
            f"{name:9} {bar:.4f} {np.mean(reached):.4f} ({min(reached):.4f} to {max(reached):.4f})",
            f"{share:>6}      ",
            *(f"{1e6 * np.median([one['own'] for one in each]):6.1f}" for each in (peer, runs)),
            f"{np.median([one['links'] for one in runs]):8.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
