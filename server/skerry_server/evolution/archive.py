"""The best network of each size."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct, field

from skerry_common.arrays import Doubles, Indices
from skerry_common.genome.genomes import MAX_LINKS
from skerry_common.kernels.compiling import kernel
from skerry_common.task import Candidate
from skerry_common.trials import Outcome, Trials, scored_genomes

# The most links in each class of size. Round numbers, as users give to --max-links, end a class.
_STEPS = 10, 12, 15, 20, 25, 30, 40, 50, 60, 80
SIZES = np.array([*range(10), *(step * 10**power for power in range(6) for step in _STEPS)])
assert SIZES[-1] >= MAX_LINKS


@kernel
def _entrants(fitness: Doubles, link_start: Indices, bar: Doubles, entrant: Indices) -> int:
    """Raise the bar of each class and those above it, and say which genomes did."""
    entrant[:] = -1
    count = size = 0
    for genome in range(len(fitness)):
        links = link_start[genome + 1] - link_start[genome]
        while links > SIZES[size]:
            size += 1
        while size and links <= SIZES[size - 1]:
            size -= 1
        if fitness[genome] > bar[size]:
            entrant[size], count = genome, count + 1
            for larger in range(size, len(bar)):
                bar[larger] = max(bar[larger], fitness[genome])
    return count


class Archive(Struct):
    members: list[Candidate] = []  # Each is larger and fitter than the one before.
    bar: Doubles = field(default_factory=lambda: np.full(len(SIZES), -np.inf))

    def consider(self, trials: Trials, outcome: Outcome) -> None:
        genomes, entrant = scored_genomes(trials, outcome), np.empty(len(SIZES), np.int64)
        if _entrants(outcome.fitness, genomes.link_start, self.bar, entrant):
            fresh = [candidate(trials, outcome, k) for k in entrant[entrant >= 0]]
            self.members = undominated([*self.members, *fresh])


def candidate(trials: Trials, outcome: Outcome, index: int) -> Candidate:
    genome, order = scored_genomes(trials, outcome).take([index]), trials.order(index)
    return Candidate(genome, float(outcome.fitness[index]), float(outcome.scores[index]), order)


def undominated(candidates: Iterable[Candidate]) -> list[Candidate]:
    """One of each class of size, and only if it beats all that are smaller."""
    front: list[Candidate] = []
    for member in sorted(
        candidates, key=lambda c: (SIZES.searchsorted(c.links), -c.fitness, c.links)
    ):
        if not front or member.fitness > front[-1].fitness:
            front.append(member)
    return front
