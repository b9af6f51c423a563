"""What a search may ask a task to do with a genome. `TaskSpec` says which orders a task takes."""

from typing import NamedTuple

from msgspec import Struct

from skerry_common.arrays import Doubles, Indices, Seeds
from skerry_common.attachments import Learning, Steps
from skerry_common.genome.genomes import Genomes
from skerry_common.genome.weights import Scaling


class _Order(Struct, frozen=True, tag=str.lower, omit_defaults=True, gc=False):
    pass


class Score(_Order, frozen=True):
    """Only that. Every task takes this one."""


class Exam(_Order, frozen=True):
    """Score it, and have it take the task's final exam. Measure: `passed`."""


class Trace(_Order, frozen=True):
    """Attach the `Steps` that the fitness takes it through. The score means nothing."""


class LastInput(_Order, frozen=True):
    """Score it, and attach its last input as `Steps`."""


class GiveUp(_Order, frozen=True):
    """Score it, but cut the episode short if its score stands still. Measure: `given_up`."""

    patience: float  # In steps.
    cutoff: float  # A fitness above this is never cut short.


class Recipe(NamedTuple):
    """How Adam trains a genome."""

    rate: float = 0.01
    noise: float = 0.01  # The spread of what is added to the inputs.
    decay: float = 0.01  # The pull of weights to 0, as a share of each step.
    sparsity: float = 0.9  # How much of that pull ignores the weight's size.
    jitter: float = 0.1  # The spread of what is added to a hidden sum.


class Train(_Order, frozen=True):
    """One slice of a plan of training on the task's examples, and then the score."""

    steps: float  # Each takes a tile of rows. 0 only scores.
    recipe: Recipe | None  # None for gradient descent with each neuron's own rates and momentum.
    # Which part of the plan this is. Steps fall to 0 at 1, under Adam or in a refit.
    begin: float = 0.0
    end: float = 1.0
    keep: int | None = None  # Prune gradually, to this many links by `PRUNED_BY` of the plan.
    stop_error: float = 0.0  # Stop after a pass over the rows with a training loss this low.
    refit: bool = False  # Train and score on all rows. Only for a run that has ended.
    committee: int = 1  # How many forecasters the genome is the mean of.
    trainings: int = 0  # How many plans a forecaster's hidden neurons have been through.

    @property
    def planned_steps(self) -> float:
        return self.steps / (self.end - self.begin)


class FitAutomaton(_Order, frozen=True):
    """Replace the genome by an automaton that is fitted to the task's strings."""

    states: int


class Layers(Struct, frozen=True, tag=str.lower):
    """A design: layers that Adam trains from random weights, and prunes. None make it linear."""

    widths: tuple[int, ...]
    function: int
    recipe: Recipe
    steps: int
    links: int  # The most to keep, as of the input columns.
    columns: int
    knots: float = 0.0  # If above 0, each number also passes tanh steps this steep, at quantiles.
    seed: int = 0


class Filters(Struct, frozen=True, tag=str.lower):
    """A design: the best few of a bank of dilated filters, pooled over time and read out."""

    bank: int  # How many to choose from.
    links: int
    columns: int
    shrinkage: float  # Of the read-out.
    seed: int = 0


Design = Layers | Filters


class Fit(_Order, frozen=True):
    """Replace the genome by the mean of networks of these designs, and cross-validate that."""

    parts: tuple[Design, ...]
    doubt: float = 0.0  # In standard errors: what to hold against it for being one of many tries.
    refit: bool = False  # Return one that has learned all rows. Only for a run that has ended.


class FitOutputs(_Order, frozen=True):
    """Fit its outputs on the steps to the targets, then score it. `Directions` are attached."""

    steps: Steps
    targets: Doubles  # The outputs' bare values at each step, end to end.
    scaling: Scaling
    directions: int = 0  # How many.
    distance: float = 0.0  # Of each, as a root mean square.
    keep: int | None = None  # Prune gradually to this many links.


SLICE = 2048  # The usual steps in a slice of learning from reward.


class RewardRecipe(NamedTuple):
    """How a genome learns from rewards."""

    rate: float | None = 1e-3  # Adam's. None for each neuron's own rates and momentum.
    horizon: float = 150.0  # Rewards are discounted by one part in this, at each step.
    trace: float = 0.85  # The lambda of generalised advantage estimation.
    epochs: int = 5
    critic: int = 64  # The width of its two hidden layers.
    random: float = 0.0  # If above 0, it learns action values, and acts at random this often.


class Learn(_Order, frozen=True):
    """Play a slice with noisy actions, and improve the genome by the rewards of its steps.

    With a `scaling`, the genome is meant for inputs that are scaled so, both as it is sent and as
    it returns; `Learning` is attached, and the score is that of the noisy play. Without one, the
    trained genome is scored.
    """

    steps: int  # No episode begins after these,
    most: int  # and none goes on after these.
    recipe: RewardRecipe
    scaling: Scaling | None = None
    state: Learning | None = None
    heat: float = 1.0  # A factor on the rate.


class Imitate(_Order, frozen=True):
    """Prune it while it learns to act as it did, in play of that many steps. Then score it."""

    steps: int
    keep: int


class Play(_Order, frozen=True):
    """A game against each rival. The score is the mean gain, and the `Gains` are attached.

    Where a game is given any other order, the rivals are random networks.
    """

    rivals: Genomes
    seats: Indices  # 0 where it moves first, and 1 where the rival does.
    seeds: Seeds


class Spar(_Order, frozen=True):
    """Learn in a game: against these rivals in turn, and between whiles against itself."""

    learn: Learn
    rivals: Genomes
    aversion: float  # How much more a loss weighs than a win.


Order = (
    Score
    | Exam
    | Play
    | Spar
    | Trace
    | LastInput
    | GiveUp
    | Train
    | FitAutomaton
    | Fit
    | FitOutputs
    | Learn
    | Imitate
)
SCORE = Score()
