"""What a breeder and a trainer agree on: a task's examples, and the cost of training on them."""

from msgspec import Struct

from skerry_common.genome.ageing import AGEING
from skerry_common.genome.genomes import Genomes

PRUNED_BY = 0.6
MOST_KNOTS, KNOTS_A_COLUMN = 600, 5

# A unit of work is one link trained on one frame of 64 rows: about two nanoseconds.
SLICE_WORK = 1e8
_NEURON_WORK, _FRAME_WORK = 10, 60
_SLICE_EPOCHS, _SLICE_STEPS = 20, 500


class History(Struct, frozen=True):
    """What a forecaster may know of the past."""

    seasons: tuple[int, ...] = ()
    gains: tuple[float, ...] = ()  # Of its filters, for each to have a spread of 1.
    reach: int = 0  # The longest delay that the series can support.
    smoothed: tuple[int, ...] = ()  # The seasons that have a smoother; 1 is none.
    positive: tuple[int, ...] = ()  # The targets' inputs that also have one on their logarithm.
    unlike: bool = False  # Whether the series differ in scale, so that a network must ignore it.


class Training(Struct, frozen=True):
    """Of a task that takes the order `Train`."""

    tiles: int  # Of training examples, as the frames are.
    frames: int
    luck: float  # About how much of a difference in fitness chance explains.
    rows: str  # A hash of the examples and of their split.
    ageing: float = AGEING
    symbols: bool = False  # Whether the steps are symbols, so that it takes `FitAutomaton`.
    history: History = History()
    folds: int = 0  # The trainings in a `Fit`, or 0 if it does not take that order.
    usual_length: float = 1.0  # Of the training sequences, in steps.
    longest: int = 1

    def step_work(self, genome: Genomes) -> float:
        """The work of one step of training, on a tile of average length."""
        return self.work_of(len(genome.links), len(genome.neurons))

    def work_of(self, links: float, neurons: float) -> float:
        return (links + _NEURON_WORK * neurons + _FRAME_WORK) * self.frames / self.tiles

    def slice_steps(self, genome: Genomes) -> float:
        """Enough to learn from, unless that takes too long."""
        enough = max(_SLICE_EPOCHS * self.tiles, _SLICE_STEPS)
        return max(1.0, min(enough, SLICE_WORK / self.step_work(genome)))
