"""What a task is: a spec for the breeder, and a pure function that scores genomes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct

from skerry_common.aims import VIOLATION, Objective, Trait
from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, bare
from skerry_common.genome.stripping import stripped
from skerry_common.interface import Interface
from skerry_common.measures import Measures, mean_of
from skerry_common.orders import SCORE, Order
from skerry_common.training import Training
from skerry_common.trials import Outcome, Trials

if TYPE_CHECKING:
    from skerry_common.network.network import Network

Kind = Literal["function", "simulation", "gymnasium", "table", "sequence"]
FRESH_EPISODES = 100  # The most behind a score that is reported for a noisy task.


class TaskSpec(Struct, frozen=True, kw_only=True):
    """All that breeding and the run store know of a task: no code and no data."""

    name: str
    kind: Kind  # Only for people to read: what a task can do is said below.
    identity: str  # A hash of everything that scores depend on.
    interface: Interface
    memory: bool = True  # Whether networks may have delays and memory neurons.
    memory_last: bool = False  # Nobody asked for memory, so it must not serve to count cases.
    minimize: bool = False  # Of the score; fitness is always maximised.
    best: float | None = None  # The score that solves the task.
    noisy: bool | None = False  # Whether repeats may differ; None until a run has found out.
    examined: bool = False  # Whether solving means passing the task's final exam.
    # How much work without progress ends a run that has no limit. See `Outcome.work`.
    patience: float = 20_000
    unit: str = "score"  # What to call the score.
    training: Training | None = None  # If it can train genomes on examples.
    rewards: bool = False  # Whether each step has a reward. It takes `Learn` and `Imitate`.
    choices: tuple[int, ...] = ()  # If the greatest output acts: the outputs in each choice.
    traced: bool = False  # Whether it takes `Trace`, `LastInput` and `FitOutputs`.
    seen: bool = False  # Whether the run began from a network that may know any of those.
    horizon: int | None = None  # The most steps in an episode, if it has episodes.
    compiled: bool = False  # Whether a trial may take mere microseconds. It takes `GiveUp`.
    # What its trials run: only skerry's code, also foreign code that may crash or hang, or even
    # a user's Python, which may depend on its process and on outside services.
    code: Literal["own", "foreign", "impure"] = "own"
    objectives: tuple[Objective, ...] = ()  # If it asks for a Pareto front. The first is the score.
    behaviour: tuple[Trait, ...] = ()  # If it asks for the best network in each niche.
    batch: int = 0  # If it scores trials together: about how many. See `Trials.batches`.
    game: bool = False  # Whether a score is a gain against rivals. It takes `Play` and `Spar`.
    moving: bool = False  # Whether scores depend on a context, which may change.

    @property
    def inputs(self) -> int:
        return len(self.interface.inputs)

    @property
    def outputs(self) -> int:
        return len(self.interface.outputs)

    @property
    def aimed(self) -> list[str]:
        """The measures that every trial must have."""
        return [each.name for each in self.objectives] + [each.name for each in self.behaviour]

    @property
    def plain(self) -> bool:
        """Whether it asks for one network, by a score that is the network's own and stays so."""
        return not (self.aimed or self.batch or self.game or self.moving)

    @property
    def examples(self) -> Training:
        """For code that only a task which trains can reach."""
        assert self.training
        return self.training

    @property
    def sign(self) -> int:
        return -1 if self.minimize else 1

    def ceiling(self, fitness: float) -> float:
        """The best fitness that seems possible. One below 0 is taken for an error or a cost."""
        if self.best is not None:
            return self.sign * self.best
        return 0.0 if fitness <= 0 else math.inf

    def bare_genome(self) -> Genomes:
        """The task's inputs and outputs. Breeding never changes an output's function."""
        return bare(
            self.inputs, self.outputs, Function.IDENTITY if self.training else Function.TANH
        )


class Candidate(Struct, frozen=True):
    """One genome, and how it did."""

    genome: Genomes
    fitness: float
    score: float
    order: Order = SCORE  # That of its trial, which a refit repeats.
    measures: dict[str, float] = {}  # The user's own.

    def __deepcopy__(self, _: object) -> Candidate:
        return self

    @property
    def feasible(self) -> bool:
        return self.measures.get(VIOLATION, 0) <= 0

    @property
    def links(self) -> int:
        return len(self.genome.links)

    @property
    def rank(self) -> tuple[float, int, int]:
        """Greater is better: at equal fitness the smaller network wins."""
        return self.fitness, -self.links, -len(self.genome.neurons)


class FinalResult(Struct):
    """What a run hands its user."""

    genome: Genomes
    score: float
    standard_error: float | None = None
    front: list[Candidate] = []  # The best of each size, smallest first.
    remarks: list[str] = []  # Lines for the closing summary.
    exhibit: dict[str, Any] = {}  # Plain JSON values for the report, such as a confusion matrix.
    failures: int = 0  # Among the fresh episodes.
    interface: Interface | None = None  # If it has more to say than the task's.
    measures: dict[str, float] = {}
    archive: list[Candidate] = []  # The Pareto front, the best in each niche, or a hall of fame.


class Situation(NamedTuple):
    """What a context function is told before each generation."""

    generation: int  # How many are done.
    evaluations: int
    network: Network | None  # The champion. It is None at first, as are the rest.
    champion: float | None  # Its score under the present context.
    measures: dict[str, float] | None
    context: Any


class CutShortError(Exception):
    """Thrown into `Task.conclude` when the run is interrupted."""


class Task(ABC):
    """Sent whole to each worker, once. Large arrays among its attributes arrive read-only."""

    spec: TaskSpec
    base: Genomes | None = None  # A released network that the run is to grow.
    # On the server only: the next context, given the run so far.
    steer: Callable[[Situation], object] | None = None

    def afresh(self) -> Task:
        """The task for a new run. What a user's code refers to may have changed since the last."""
        return self

    def prepare(self) -> None:  # noqa: B027
        """Runs once in each process, before it scores anything."""

    def release(self) -> None:  # noqa: B027
        """Runs after a run that scored in the user's own process."""

    @abstractmethod
    def evaluate(self, trials: Trials) -> Outcome:
        """Each row of the outcome depends on its own trial alone, or on its own batch.

        A trial that fails gets NaN. UserError means that no trial can succeed, and ends the run.
        """

    def evaluate_with(self, network: Network, trials: Trials) -> Outcome:
        """The same episodes, played by this network's own `step`, such as an integer export's."""
        raise UserError(f"{self.spec.name} cannot score an exported network. Use --task none.")

    def conclude(
        self, champion: Candidate, front: list[Candidate], seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        """The last word on a run. Workers score whatever this yields; resuming ignores it all."""
        yield from ()
        return FinalResult(stripped(champion.genome), champion.score, front=front)

    def outcome(
        self, scores: Doubles, error: str = "", measures: Measures[Doubles] | None = None
    ) -> Outcome:
        """For tasks whose fitness is the score itself. A score that is not finite fails."""
        finite = np.isfinite(scores)
        if not finite.all():
            error = error or f"{self.spec.name} scored a network {scores[~finite][0]}."
            scores = np.where(finite, scores, np.nan)
        errors = {0: error} if error else {}
        fitness = scores * self.spec.sign
        return Outcome(fitness, scores, measures or Measures(), errors=errors).ranked()


def mean_and_error(scores: Doubles) -> tuple[float, float]:
    """The mean of the episodes that did not fail, and its standard error."""
    scores = scores[~np.isnan(scores)]
    count, mean = len(scores), mean_of(scores)
    spread = math.hypot(*(scores - mean)) / math.sqrt(max(count - 1, 1))
    return mean, spread / math.sqrt(count)
