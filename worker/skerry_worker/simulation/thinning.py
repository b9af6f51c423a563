"""At equal score the smaller network wins, so a solution sheds the links it can do without."""

from collections.abc import Generator

import numpy as np

from skerry_common.arrays import Flags
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.task import Candidate
from skerry_common.trials import Outcome, Trials, alike

_ROUNDS, _AT_ONCE = 3, 64  # So at most 384 episodes.


def thinned(champion: Candidate, seed: int) -> Generator[Trials, Outcome, Candidate]:
    """Try the weakest links one by one, then drop as many of the idle ones together as can go."""
    for _ in range(_ROUNDS):
        genome = stripped(champion.genome)
        places = np.arange(len(genome.links))
        weakest = np.argsort(np.abs(genome.links["weight"]), kind="stable")[:_AT_ONCE]
        if not len(weakest):
            break
        each = weakest[:, None] == places
        alone = yield alike(_without(genome, each), seed)
        idle = each[alone.fitness >= champion.fitness]
        if not len(idle):
            break
        thinner = _without(genome, np.logical_or.accumulate(idle))
        together = yield alike(thinner, seed)
        holding = np.flatnonzero(together.fitness >= champion.fitness)
        if not len(holding):
            break
        last = holding[-1]
        fitness, score = float(together.fitness[last]), float(together.scores[last])
        champion = Candidate(stripped(thinner.take([last])), fitness, score)
    return champion


def _without(genome: Genomes, dropped: Flags) -> Genomes:
    """A copy for each row, with the links that it marks silenced."""
    copies = genome.take(np.zeros(len(dropped), np.int64))
    copies.links["weight"][dropped.ravel()] = 0
    copies.ancestry[:, Operator.PRUNE] += 1
    return copies
