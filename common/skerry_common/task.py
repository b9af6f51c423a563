"""What a task is: a spec for the breeder, and a pure function that scores genomes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, bare
from skerry_common.genome.stripping import stripped
from skerry_common.interface import Interface
from skerry_common.measures import Measures
from skerry_common.orders import SCORE, Order
from skerry_common.training import Training
from skerry_common.trials import Outcome, Trials, repeats

if TYPE_CHECKING:
    from skerry_common.network.network import Network

Kind = Literal["function", "simulation", "gymnasium", "table", "sequence"]
FRESH_EPISODES = 100  # Behind every score that is reported for a noisy task.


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

    @property
    def inputs(self) -> int:
        return len(self.interface.inputs)

    @property
    def outputs(self) -> int:
        return len(self.interface.outputs)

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


class CutShortError(Exception):
    """Thrown into `Task.conclude` when the run is interrupted."""


class Task(ABC):
    """Sent whole to each worker, once. Large arrays among its attributes arrive read-only."""

    spec: TaskSpec
    base: Genomes | None = None  # A released network that the run is to grow.

    def afresh(self) -> "Task":
        """The task for a new run. What a user's code refers to may have changed since the last."""
        return self

    def prepare(self) -> None:  # noqa: B027
        """Runs once in each process, before it scores anything."""

    def release(self) -> None:  # noqa: B027
        """Runs after a run that scored in the user's own process."""

    @abstractmethod
    def evaluate(self, trials: Trials) -> Outcome:
        """Each row of the outcome depends on its own trial alone.

        A trial that fails gets NaN. UserError means that no trial can succeed, and ends the run.
        """

    def evaluate_with(self, network: "Network", trials: Trials) -> Outcome:
        """The same episodes, played by this network's own `step`, such as an integer export's."""
        raise UserError(f"{self.spec.name} cannot score an exported network. Use --task none.")

    def conclude(
        self, champion: Candidate, front: list[Candidate], noisy: bool, seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        """The last word on a run. Workers score whatever this yields; resuming ignores it all."""
        final = FinalResult(stripped(champion.genome), champion.score, front=front)
        if not noisy:
            return final
        others = [each for each in reversed(front) if each.rank != champion.rank]
        finals = []
        for finalist in [champion, *others[:2]]:
            final = FinalResult(stripped(finalist.genome), finalist.score, front=front)
            fresh = yield repeats(final.genome, seed, FRESH_EPISODES)
            final.failures = int(np.isnan(fresh.scores).sum())
            if final.failures < FRESH_EPISODES:
                final.score, final.standard_error = mean_and_error(fresh.scores)
            if not final.failures:
                return final
            finals.append(final)
        final = min(finals, key=lambda each: each.failures)
        final.remarks.append(
            f"No finalist got through {FRESH_EPISODES} fresh episodes. This one failed on "
            f"{final.failures}, which its score leaves out."
        )
        return final

    def outcome(
        self, scores: Doubles, error: str = "", measures: Measures[Doubles] | None = None
    ) -> Outcome:
        """For tasks whose fitness is the score itself. A score that is not finite fails."""
        finite = np.isfinite(scores)
        if not finite.all():
            error = error or f"{self.spec.name} scored a network {scores[~finite][0]}."
            scores = np.where(finite, scores, np.nan)
        errors = {0: error} if error else {}
        return Outcome(scores * self.spec.sign, scores, measures or Measures(), errors=errors)


def mean_and_error(scores: Doubles) -> tuple[float, float]:
    """The mean of the episodes that did not fail, and its standard error."""
    scores = scores[~np.isnan(scores)]
    # Clipped, so that rounding cannot move the mean of equal scores.
    count, mean = len(scores), scores.mean().clip(scores.min(), scores.max())
    spread = math.hypot(*(scores - mean)) / math.sqrt(max(count - 1, 1))
    return float(mean), spread / math.sqrt(count)
