"""pymoo's NSGA-II and pyribs' CMA-MAE, on the weights of a fixed network with one tanh layer."""

import numpy as np

from benchmarks.archives.quality import CELLS, Log
from benchmarks.peers.functions import fixed_network
from skerry_common.genome.weights import with_numbers
from skerry_worker.together.networks import Networks


def builder(problem, hidden):
    network, size = fixed_network(problem.inputs, problem.outputs, hidden, memory=False)
    one = network(np.zeros(size))
    return (lambda rows: Networks(with_numbers(one.genome, rows), one.interface)), size


def nsga2(problem, budget, seed, hidden, bound, population):
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    (build, size), log = builder(problem, hidden), Log(problem)

    class Weights(Problem):
        def _evaluate(self, rows, out):
            measures = log(build(rows))
            out["F"] = np.stack([measures[name] for name in problem.objectives], axis=1)

    weights = Weights(n_var=size, n_obj=len(problem.objectives), xl=-bound, xu=bound)
    minimize(weights, NSGA2(population), ("n_eval", budget), seed=seed)
    return log.result(budget)


def cma_mae(problem, budget, seed, hidden, sigma, rate, emitters, batch):
    from ribs.archives import GridArchive
    from ribs.emitters import EvolutionStrategyEmitter
    from ribs.schedulers import Scheduler

    (build, size), log = builder(problem, hidden), Log(problem)
    grid = {"solution_dim": size, "dims": [CELLS] * len(problem.behaviour), "seed": seed}
    grid["ranges"] = [*problem.behaviour.values()]
    archive = GridArchive(**grid, learning_rate=rate, threshold_min=0.0)
    options = {"ranker": "imp", "selection_rule": "mu", "restart_rule": "basic"}
    scheduler = Scheduler(
        archive,
        [
            EvolutionStrategyEmitter(
                archive,
                x0=np.zeros(size),
                sigma0=sigma,
                batch_size=batch,
                seed=100 * seed + k,
                **options,
            )
            for k in range(emitters)
        ],
        result_archive=GridArchive(**grid),
    )
    while log.count < budget:
        measures = log(build(scheduler.ask()))
        behaviours = np.stack([measures[name] for name in problem.behaviour], axis=1)
        scheduler.tell(measures["score"], behaviours)
    return log.result(budget)
