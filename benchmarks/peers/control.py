"""Gymnasium peers: CMA-ES on a fixed network, and neat-python. Actions must be discrete.

python -m benchmarks.peers.control ENV_ID...
"""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import cma
import neat
import numpy as np
from gymnasium.spaces import flatdim

from benchmarks.cache import Result, cached
from benchmarks.peers.neat_settings import config_from
from benchmarks.referee import STEP_CAPS, Policy, Referee, steps_to_solve

SEEDS = range(10)


def score_generation(
    referee: Referee, policies: list[Policy], rng: np.random.Generator
) -> list[float]:
    """Score all on the same episode. The first to reach the threshold is submitted at once."""
    seed = int(rng.integers(2**32))
    scores: list[float] = []
    for policy in policies:
        scores.append(referee.play(policy, seed))
        if scores[-1] >= referee.threshold > max(scores[:-1], default=-np.inf):
            referee.submit(policy)
    return scores


@dataclass(frozen=True)
class Cma:
    """Tunes the weights of a network without biases: linear, or with one tanh layer."""

    hidden: int = 0
    population: int | None = None  # None is cma's own choice.

    def search(self, seed: int, referee: Referee) -> None:
        inputs, actions = flatdim(referee.env.observation_space), flatdim(referee.env.action_space)
        width = self.hidden or actions
        size = width * inputs + actions * self.hidden

        def policy(genes: np.ndarray) -> Policy:
            first = genes[: width * inputs].reshape(width, inputs)
            if not self.hidden:
                return lambda observation: int((first @ observation).argmax())
            second = genes[width * inputs :].reshape(actions, self.hidden)
            return lambda observation: int((second @ np.tanh(first @ observation)).argmax())

        rng = np.random.default_rng(seed)
        while True:  # Restarts, as when no candidate of a generation earns any reward.
            options = {"seed": int(rng.integers(1, 2**31)), "verbose": -9}
            if self.population:
                options["popsize"] = self.population
            strategy = cma.CMAEvolutionStrategy(np.zeros(size), 0.5, options)
            while not strategy.stop():
                brood = strategy.ask()
                scores = score_generation(referee, list(map(policy, brood)), rng)
                strategy.tell(brood, [-score for score in scores])
                if max(scores) >= referee.threshold:
                    referee.submit(policy(strategy.mean))


def neat_config(population: int, inputs: int, actions: int) -> neat.Config:
    settings = Path(__file__).with_name("control_neat.ini").read_text()
    return config_from(settings.format(population=population, inputs=inputs, actions=actions))


@dataclass(frozen=True)
class Neat:
    population: int

    def search(self, seed: int, referee: Referee) -> None:
        rng = np.random.default_rng(seed)

        def policy(genome: Any, config: Any) -> Policy:
            activate = neat.nn.FeedForwardNetwork.create(genome, config).activate

            def act(observation: np.ndarray) -> Any:
                outputs = activate(observation.tolist())
                return outputs.index(max(outputs))

            return act

        def evaluate(genomes: list[tuple[int, Any]], config: Any) -> None:
            policies = [policy(genome, config) for _, genome in genomes]
            scores = score_generation(referee, policies, rng)
            for (_, genome), score in zip(genomes, scores, strict=True):
                genome.fitness = score

        inputs, actions = flatdim(referee.env.observation_space), flatdim(referee.env.action_space)
        config = neat_config(self.population, inputs, actions)
        neat.Population(config, seed=seed).run(evaluate, sys.maxsize)


# The best settings in short trials on seeds from 100. Biases and more episodes did not help CMA-ES.
PEERS: dict[str, dict[str, Cma | Neat]] = {
    "CartPole-v1": {"cma-linear": Cma(), "cma-hidden": Cma(hidden=4), "neat": Neat(50)},
    "Acrobot-v1": {"cma-linear": Cma(population=6), "cma-hidden": Cma(hidden=4), "neat": Neat(20)},
    "LunarLander-v3": {
        "cma-linear": Cma(population=32),
        "cma-hidden": Cma(hidden=6),
        "neat": Neat(50),
    },
}


def result(peer: str, env_id: str, seed: int) -> Result:
    """One run, as `steps_to_solve` reports it."""
    search, cap = partial(PEERS[env_id][peer].search, seed), STEP_CAPS[env_id]
    return cached(peer, env_id, cap, seed, lambda: steps_to_solve(search, env_id, seed, cap))


def median_steps(env_id: str) -> dict[str, float]:
    """Each peer's median over `SEEDS`. The lowest is the one to beat."""
    return {
        peer: median(result(peer, env_id, seed)["steps"] for seed in SEEDS)
        for peer in PEERS[env_id]
    }


if __name__ == "__main__":
    for env_id in sys.argv[1:]:
        print(env_id, median_steps(env_id))
