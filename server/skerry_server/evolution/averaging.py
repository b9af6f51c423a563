"""How many episodes each of a brood's genomes plays, when noise may hide their differences."""

import math

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles
from skerry_common.kernels.random import derive
from skerry_common.trials import Outcome, Trials, join_trials

_MOST = 64
_PACE = 24  # No brood costs more than this fraction of the run so far, even among near equals.
_EVERY = 10  # Of broods that would play one episode, one in this many plays two.
_EVIDENCE = 64  # Genomes ranked twice, before a change.
# How well a brood's ranking should agree with another like it. A search averages over its broods
# anyway, so more episodes pay only when the ranks are nearly blind.
_LOW, _HIGH = 0.2, 0.6


class Averaging(Struct):
    episodes: int = 1
    agreement: float = 0.0  # Rank correlations of half the episodes with the rest, by genome.
    genomes: int = 0
    since_check: int = 0
    played: int = 0  # The episodes of all broods so far.

    def next_episodes(self) -> int:
        self.since_check += 1
        self.played += self.episodes
        if self.played < 2 * _PACE:
            return 1
        doubtful = self.genomes and self.agreement < _LOW * self.genomes
        return max(self.episodes, 2 if doubtful or self.since_check >= _EVERY else 1)

    def learn(self, fitness: Doubles) -> None:
        """From a row for each episode, and a column for each genome."""
        if len(fitness) < 2:
            return
        self.since_check = 0
        fitness = np.where(np.isnan(fitness), -np.inf, fitness)
        first, second = (_centred_ranks(_mean(half)) for half in np.split(fitness, 2))
        spread = math.sqrt(math.fsum(first * first) * math.fsum(second * second))
        # Episodes that tell nobody apart are a plateau, not noise.
        agreement = math.fsum(first * second) / spread if spread else float((first == second).all())
        self.agreement += agreement * len(first)
        self.genomes += len(first)
        if self.genomes >= _EVIDENCE:
            halves = max(0.0, self.agreement / self.genomes)
            whole = halves if self.episodes == 1 else 2 * halves / (1 + halves)
            if whole < _LOW and 2 * self.episodes <= min(self.played // _PACE, _MOST):
                self.episodes *= 2
            elif whole > _HIGH:
                self.episodes = max(self.episodes // 2, 1)
            self.agreement, self.genomes = 0.0, 0


def repeated(trials: Trials, episodes: int) -> Trials:
    """The trials again and again, each time on an episode that all of them share."""
    seeds = (trials.seeds ^ np.uint64(episode and derive(episode)) for episode in range(episodes))
    return join_trials([Trials(trials.genomes, each, trials.orders) for each in seeds])


def averaged(outcome: Outcome, episodes: int) -> Outcome:
    """A row for each genome, from the outcome of `repeated`. One failure fails the genome."""
    if episodes == 1:
        return outcome

    def mean(column: Doubles) -> Doubles:
        return _mean(column.reshape(episodes, -1))

    measures = outcome.measures.changed(mean)
    return Outcome(mean(outcome.fitness), mean(outcome.scores), measures)


def _mean(rows: Doubles) -> Doubles:
    total: Doubles = (rows / len(rows)).cumsum(axis=0)[-1]  # In one order on every machine.
    return total


def _centred_ranks(values: Doubles) -> Doubles:
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)) / 2
