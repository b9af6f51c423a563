"""A genome in training on experience."""

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.genome.ageing import AGEING
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.lanes import WIDTH, lane_array
from skerry_common.kernels.random import Rng
from skerry_worker.reinforcement.epochs import Loss, Net, epoch, sums_of
from skerry_worker.reinforcement.experience import Experience
from skerry_worker.training.layout import as_parameters, from_parameters, new_tapes
from skerry_worker.training.parameters import Parameters
from skerry_worker.training.updates import Learner

_FRAMES = 8  # How far gradients reach back in time.


class Student(Parameters):
    def __init__(self, genome: Genomes, rate: float | None, kind: int, heads: Indices) -> None:
        super().__init__(genome, AGEING, rate)
        self.frames = _FRAMES if self.layout.margin else 1
        tapes, weights = new_tapes(self.layout, self.frames), self.learner.weights.ravel()
        self._net = Net(
            self.layout, tapes, self.learner, weights, self.frames, np.zeros(WIDTH, np.int64)
        )
        rows = -(-genome.outputs // WIDTH)
        weights, gradient, rates, velocity, squares = lane_array(5, rows)
        self.spread = Learner(weights, gradient, rates, velocity, squares, np.ones(3))
        self.old_spread = np.zeros(genome.outputs, np.float32)
        self._loss = kind, rate is None, heads, self.spread, self.old_spread

    def train(self, experience: Experience, starts: Indices, rng: Rng, heat: float) -> None:
        """One epoch."""
        loss = Loss(*self._loss, lane_array(experience.notes.shape[1]))
        epoch(self._net, loss, experience, starts, rng, heat)

    def sums(self, experience: Experience) -> Floats:
        """Without memory: a row for each of the experience's, and a column for each output."""
        rows, outputs = len(experience.seen), self.layout.outputs
        sums = lane_array(-(-rows // WIDTH) * outputs)
        sums_of(self._net, experience, sums)
        return sums.reshape(-1, outputs, WIDTH).transpose(0, 2, 1).reshape(-1, outputs)[:rows]

    def squares(self) -> Doubles:
        """Adam's second moments, in the order of `numbers_of`."""
        return np.concatenate(
            from_parameters(self.layout, second_moments(self.learner)), dtype=float
        )

    def resume(self, squares: Doubles) -> None:
        links, inputs = len(self.layout.slot), self.layout.inputs
        biases = np.append(np.zeros(inputs), squares[links:]).astype(np.float32)
        resume(self.learner, as_parameters(self.layout, squares[:links].astype(np.float32), biases))


def second_moments(learner: Learner) -> Floats:
    return learner.inertia / np.float32(max(1 - learner.clock[1], 1e-3))


def resume(learner: Learner, squares: Floats) -> None:
    """With those second moments, Adam needs no warming up."""
    learner.inertia[:], learner.clock[1:] = squares, 0
