"""Migrants between the islands of one run.

They leave at the end of one interval and land at the end of the next, so that islands can be an
interval apart and still get the very same migrants.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from skerry_common.genome.genomes import Genomes

NEVER = 2**62  # A generation that no run reaches.


class Migration(Struct, frozen=True, forbid_unknown_fields=True):
    topology: Literal["ring", "full"] = "ring"
    interval: Annotated[int, Meta(ge=1, le=10**9)] = 100  # Generations.
    migrants: Annotated[int, Meta(ge=0, le=1000)] = 2  # From each island, each time.
    peer_seconds: Annotated[float, Meta(ge=0.1, le=1e6)] = 1.0  # Between visits to a server.


class Ferry(Struct):
    migration: Migration
    islands: int
    # By the generation in which they land, and then by the island that they left.
    aboard: dict[int, dict[int, Genomes]] = {}

    def board(self, island: int, generation: int, emigrants: Genomes) -> None:
        """They are the best of that generation."""
        if self.islands > 1:
            self.aboard.setdefault(generation + 1 + self.migration.interval, {})[island] = emigrants

    def horizon(self, recorded: int) -> int:
        """With that many generations of every island recorded, the first whose migrants are not
        yet known."""
        if self.islands == 1:
            return NEVER
        return (recorded // self.migration.interval + 2) * self.migration.interval

    def landing(self, island: int, generation: int) -> list[Genomes]:
        passengers = self.aboard.get(generation)
        return list(self._bound_for(island, passengers).values()) if passengers else []

    def only_for(self, island: int, first: int, horizon: int) -> "Ferry":
        """With just the migrants that the island gets in those generations."""
        aboard = {
            when: self._bound_for(island, passengers)
            for when, passengers in self.aboard.items()
            if first <= when < horizon
        }
        return Ferry(self.migration, self.islands, aboard)

    def forget_before(self, generation: int) -> None:
        self.aboard = {when: group for when, group in self.aboard.items() if when >= generation}

    def _bound_for(self, island: int, passengers: dict[int, Genomes]) -> dict[int, Genomes]:
        others = sorted(passengers.keys() - {island})
        if self.migration.topology == "ring":
            others = [other for other in others if other < island][-1:] or others[-1:]
        return {other: passengers[other] for other in others}
