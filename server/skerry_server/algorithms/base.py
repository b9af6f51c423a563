"""What every algorithm is: a record of its whole state, with `ask` and `tell`.

A search has no socket, clock or file, and no randomness but the seed that `ask` is given. Its
fields are all that a checkpoint stores, so they hold only numbers, arrays and other records.
"""

from typing import Any

import numpy as np
from msgspec import Struct, structs

from skerry_common.arrays import Doubles, Indices
from skerry_common.genome.genomes import MAX_LINKS, Genomes
from skerry_common.task import TaskSpec
from skerry_common.trials import Outcome, Trials


class Event(Struct, frozen=True):
    """Something for the run's history, as plain JSON values."""

    kind: str
    details: dict[str, Any]


class Search(Struct, kw_only=True, tag_field="search", tag=str.lower):
    spec: TaskSpec
    population: int | None = None  # None leaves the size of a brood to the algorithm.
    parallel: int | None = None  # The least number of trials to keep in flight, if the user says.
    max_links: int = MAX_LINKS  # No genome that is scored may have more.
    base: Genomes | None = None  # A released network to graft on, in place of any founders.

    @property
    def overlap(self) -> int:
        """How many more broods may be asked for before the oldest is told."""
        return 0

    def ask(self, seed: int) -> Trials:
        """The next brood, of at least one trial."""
        raise NotImplementedError

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        """Fold in the oldest brood. Any trial may have failed, even all."""
        raise NotImplementedError

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        """Take in migrants, or a network to start from, once they are scored here."""
        raise NotImplementedError

    def expect_noise(self) -> None:
        """The task has turned out to be noisy, so the scores so far may have been luck."""
        self.spec = structs.replace(self.spec, noisy=True)

    def allow_memory(self, allowed: bool = True) -> None:
        self.spec = structs.replace(self.spec, memory=allowed)

    def favourite(self) -> Genomes | None:
        """Under noise, a better bet than the last brood's best, if the search has one."""
        return None


def ranking(fitness: Doubles) -> Indices:
    """Fittest first, failures last, and ties in the order given."""
    return np.argsort(-fitness, kind="stable")
