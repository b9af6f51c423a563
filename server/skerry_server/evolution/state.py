"""A whole run at one instant: what a checkpoint holds."""

from msgspec import Struct

from skerry_common.genome.genomes import Genomes
from skerry_common.task import Brief
from skerry_server.evolution.island import Island
from skerry_server.evolution.judge import Judge
from skerry_server.evolution.ledger import Ledger
from skerry_server.search.algorithms import new_search
from skerry_server.settings import Settings


class RunState(Struct):
    settings: Settings
    islands: list[Island]
    ledger: Ledger

    @property
    def next_island(self) -> Island:
        """Whose brood is folded in next."""
        return min(self.islands, key=lambda island: island.generation)

    def adjust(self, settings: Settings) -> None:
        """Go on with another `parallel` or `timeout`."""
        self.settings = settings
        for island in self.islands:
            island.search.parallel = settings.parallel


def new_state(brief: Brief, settings: Settings, start: Genomes | None = None) -> RunState:
    island = Island(0, settings.seed, new_search(brief, settings), Judge(brief))
    island.guests = [start] if start else []
    return RunState(settings, [island], Ledger(brief))
