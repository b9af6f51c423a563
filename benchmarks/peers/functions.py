"""pycma on a fixed network, and neat-python, on a problem of the function suite.

Each gives its true error at every budget, and the evaluations that reached the target.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.peers.neat_settings import config_from
from skerry_common.functions import Function
from skerry_common.genome.genomes import all_links, bare, layer, single
from skerry_common.interface import Input, Interface, Output
from skerry_common.network.network import Network

FULL_UP_TO = 300  # Weights. Beyond, pycma is the separable ES.


class Log:
    """Counts a peer's evaluations. Siblings share their episode, as skerry's do."""

    def __init__(self, problem, budgets):
        self.problem, self.budgets = problem, budgets
        self.count, self.best, self.errors, self.reached = 0, np.inf, [], None

    def scores(self, nets, episode):
        problem, scores = self.problem, []
        for net in nets:
            luck = [np.random.default_rng(episode)] if problem.truth else []
            scores.append(problem.error(net, *luck))
            self.count += 1
            if not problem.truth and self.count <= self.budgets[len(self.errors)]:
                self.best = min(self.best, scores[-1])
                self.reached = self.reached or (self.count if self.best <= problem.target else None)
        return scores

    def is_over(self, favourite):
        """After each generation. Under noise, `favourite()` is the peer's answer."""
        while len(self.errors) < len(self.budgets):
            if self.count < self.budgets[len(self.errors)] and not self.reached:
                return False
            truth = self.problem.truth
            self.errors.append(float(truth(favourite())) if truth else self.best)
        return True

    def result(self):
        return {"errors": self.errors, "reached": self.reached}


def fixed_network(inputs, outputs, hidden, memory):
    """A function from weights to a network with one tanh layer, and each weight's first spread."""
    ends = bare(inputs, outputs).neurons
    neurons = np.concatenate([ends[:inputs], layer(hidden, 0.5, Function.TANH), ends[inputs:]])
    first, middle, last = np.split(np.arange(len(neurons)), [inputs, inputs + hidden])
    parts = [all_links(first, middle), all_links(middle, last)]
    genome = single(
        inputs, outputs, neurons, np.concatenate(parts + [all_links(middle, middle, 1)] * memory)
    )
    interface = Interface(tuple(map(Input, map(str, first))), tuple(map(Output, map(str, last))))
    links = len(genome.links)

    def network(weights):
        own = genome.take([0])
        own.links["weight"], own.neurons["bias"][inputs:] = np.split(
            np.clip(weights, -1e6, 1e6), [links]
        )
        return Network(own, interface)

    return network, links + hidden + outputs


def pycma(problem, budgets, seed, hidden, population=None):
    """With restarts that double the population."""
    from cma import CMAEvolutionStrategy

    network, size = fixed_network(problem.inputs, problem.outputs, hidden, problem.memory)
    log, rng, rounds = Log(problem, budgets), np.random.default_rng(seed), 0
    while True:
        options = {
            "seed": int(rng.integers(1, 2**31)),
            "verbose": -9,
            "CMA_diagonal": size > FULL_UP_TO,
        }
        options |= {"popsize": population} if population else {}
        search = CMAEvolutionStrategy(rng.normal(0, 0.1, size), 0.3, options)
        while not search.stop():
            rows, rounds = search.ask(), rounds + 1
            search.tell(rows, log.scores(map(network, rows), rng.integers(2**31)))
            if log.is_over(lambda: network(search.result.xfavorite)):  # noqa: B023
                return log.result() | {"rounds": rounds}
        population = 2 * search.popsize


class _Neat:
    def __init__(self, network):
        self._network, self.reset = network, getattr(network, "reset", lambda: None)

    def step(self, inputs):
        return np.array(self._network.activate(inputs))


def neat_python(problem, budgets, seed):
    import neat

    text = Path(__file__).with_name("control_neat.ini").read_text()
    text = text.format(population=100, inputs=problem.inputs, actions=problem.outputs)
    for old, new in {
        "feed_forward = True": f"feed_forward = {not problem.memory}",
        "activation_default = identity": "activation_default = tanh",
        "identity tanh relu": "tanh",
        "node_add_prob = 0.05": "node_add_prob = 0.2",
        "bias_mutate_power = 0.05": "bias_mutate_power = 0.2",
        "weight_mutate_power = 0.5": "weight_mutate_power = 0.2",
    }.items():
        text = text.replace(old, new)
    kind = neat.nn.RecurrentNetwork if problem.memory else neat.nn.FeedForwardNetwork
    log, rng, sizes = Log(problem, budgets), np.random.default_rng(seed), []

    def evaluate(members, config):
        nets = [kind.create(genome, config) for _, genome in members]
        scores = log.scores(map(_Neat, nets), rng.integers(2**31))
        for (_, genome), score in zip(members, scores, strict=True):
            genome.fitness = -score
        best = nets[np.argmin(scores)]
        sizes.append(sum(len(node[-1]) for node in best.node_evals))
        if log.is_over(lambda: _Neat(best)):
            raise StopIteration

    with suppress(StopIteration):
        neat.Population(config_from(text), seed=seed).run(evaluate, 10**9)
    return log.result() | {"links": sizes[-1]}
