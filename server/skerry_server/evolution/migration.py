"""Migrants between the islands of one run.

They leave at the end of one interval and land at the end of the next, so that islands can be an
interval apart and still get the very same migrants.
"""

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import Genomes, join
from skerry_common.kernels.random import derive
from skerry_common.task import Candidate
from skerry_common.wire.outcomes import MAX_MIGRANTS
from skerry_server.algorithms.base import ranking
from skerry_server.settings import Migration

NEVER = 2**62  # A generation that no run reaches.
_MEMBERS_EACH = 32  # Of a collection, for each migrant that the settings ask for.


def fittest(genomes: Genomes, fitness: Doubles, count: int, *first: Genomes) -> Genomes | None:
    """Up to that many emigrants: those that go `first`, and then a brood's best."""
    best = ranking(fitness)[:count]
    chosen = join([*first, genomes.take(best[~np.isnan(fitness[best])])])
    return chosen.part(0, min(count, chosen.size)) if count and chosen.size else None


def some_members(members: list[Candidate], count: int, generation: int) -> Genomes:
    """Emigrants from all over a collection, and others each time."""
    stride = -(-len(members) // min(_MEMBERS_EACH * count, MAX_MIGRANTS // 2))
    return join([member.genome for member in members[derive(generation) % stride :: stride]])


class MigrationQueue(Struct):
    migration: Migration
    islands: int
    # By the generation in which they land, and then by the island that they left.
    queued: dict[int, dict[int, Genomes]] = {}

    def send(self, island: int, generation: int, emigrants: Genomes) -> None:
        """They are the best of that generation."""
        if self.islands > 1:
            self.queued.setdefault(generation + 1 + self.migration.interval, {})[island] = emigrants

    def horizon(self, recorded: int) -> int:
        """With that many generations of every island recorded, the first whose migrants are not
        yet known."""
        if self.islands == 1:
            return NEVER
        return (recorded // self.migration.interval + 2) * self.migration.interval

    def arrivals(self, island: int, generation: int) -> list[Genomes]:
        migrants = self.queued.get(generation)
        return list(self._bound_for(island, migrants).values()) if migrants else []

    def only_for(self, island: int, first: int, horizon: int) -> MigrationQueue:
        """With just the migrants that the island gets in those generations."""
        queued = {
            when: self._bound_for(island, migrants)
            for when, migrants in self.queued.items()
            if first <= when < horizon
        }
        return MigrationQueue(self.migration, self.islands, queued)

    def forget_before(self, generation: int) -> None:
        self.queued = {when: group for when, group in self.queued.items() if when >= generation}

    def _bound_for(self, island: int, migrants: dict[int, Genomes]) -> dict[int, Genomes]:
        others = sorted(migrants.keys() - {island})
        if self.migration.topology == "ring":
            others = [other for other in others if other < island][-1:] or others[-1:]
        return {other: migrants[other] for other in others}
