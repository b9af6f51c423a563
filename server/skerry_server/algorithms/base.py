"""What every algorithm is: a record of its whole state, with `ask` and `tell`.

A search has no socket, clock or file, and no randomness but the seed that `ask` is given. Its
fields are all that a checkpoint stores, so they hold only numbers, arrays and other records.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec import Struct, structs

from skerry_common.arrays import Doubles, Indices
from skerry_common.attachments import Steps
from skerry_common.errors import UserError
from skerry_common.genome.genomes import MAX_LINKS, Genomes
from skerry_common.orders import Train
from skerry_common.task import Candidate, TaskSpec
from skerry_common.trials import Outcome, Trials, alike


class Event(Struct, frozen=True):
    """Something for the run's history, as plain JSON values."""

    kind: str
    details: dict[str, Any]


class Collection(Struct, frozen=True):
    """A Pareto front, the best in each niche, or a hall of fame."""

    members: list[Candidate]
    gains: int  # How often it has grown better by enough to count as progress.
    episodes: int = 0  # Under noise, how many its members have played.


class Search(Struct, kw_only=True, tag_field="search", tag=str.lower):
    spec: TaskSpec
    population: int | None = None  # None leaves the size of a brood to the algorithm.
    parallel: int | None = None  # The least number of trials to keep in flight, if the user says.
    max_links: int = MAX_LINKS  # No genome that is scored may have more.
    give_up: bool = True  # Whether it may cut short an episode whose score stands still.
    base: Genomes | None = None  # A released network to grow, in place of any founders.

    def __post_init__(self) -> None:
        """Raises UserError if its settings clash."""

    @classmethod
    def begin(cls, **fields: Any) -> Search:
        return cls(**fields)

    @property
    def portable(self) -> bool:
        """Whether another process can run it."""
        return True

    @property
    def grows(self) -> bool:
        """Whether it can build on a `base`."""
        return False

    @property
    def overlap(self) -> int:
        """How many more broods may be asked for before the oldest is told."""
        return 0

    def widen(self, parallel: int | None) -> None:
        """From the next brood on. It stays as it is if it refuses that width."""
        with suppress(UserError):
            structs.replace(self, parallel=parallel).__post_init__()
            self.parallel = parallel

    def leave_room(self, trials: int) -> None:
        """That many of its `parallel` trials are taken, in the next brood."""

    def ask(self, seed: int) -> Trials:
        """The next brood, of at least one trial."""
        raise NotImplementedError

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        """Fold in the oldest brood. Any trial may have failed, even all."""
        raise NotImplementedError

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        """Take in migrants, or a network to start from, once they are scored here."""

    def expect_noise(self) -> None:
        """The task has turned out to be noisy, so the scores so far may have been luck."""
        self.spec = structs.replace(self.spec, noisy=True)

    def expect_steps(self, traces: list[Steps]) -> None:
        """After its first brood: what unlike networks were shown, if the task can tell."""

    def allow_memory(self, allowed: bool = True) -> None:
        self.spec = structs.replace(self.spec, memory=allowed)

    def level(self, outcome: Outcome) -> float:
        """The fitness that this brood of its own shows it to have reached; -inf if all failed."""
        return level_of(outcome, bool(self.spec.noisy))

    def favourite(self) -> Genomes | None:
        """Under noise, a better bet than the last brood's best, if the search has one."""
        return None

    def collection(self) -> Collection | None:
        """If the task asks for more than one network."""
        return None

    def expect_context(self) -> None:
        """The next brood is scored under a new context."""


def level_of(outcome: Outcome, noisy: bool) -> float:
    """The best fitness, or under noise the mean."""
    scored = outcome.fitness[~np.isnan(outcome.fitness)]
    if noisy and len(scored):
        return math.fsum(scored / len(scored))
    return float(scored.max(initial=-math.inf))


def in_slices(spec: TaskSpec, genomes: Genomes, seed: int, slices: float, order: Train) -> Trials:
    """Each genome gets that many slices of its own, where the task trains."""
    trials = alike(genomes, seed)
    if slices and spec.training:
        steps = [spec.training.slice_steps(genomes.part(k, k + 1)) for k in range(genomes.size)]
        trials.orders = [(structs.replace(order, steps=slices * each), 1) for each in steps]
    return trials


def ranking(fitness: Doubles) -> Indices:
    """Fittest first, failures last, and ties in the order given."""
    return np.argsort(-fitness, kind="stable")
