"""Score a genome on some tiles, with the same forward pass that a saved network uses."""

import math
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import Interface
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.lanes import lane_array, lane_sum, load, store
from skerry_common.network.forward import forward
from skerry_common.network.wiring import Wiring, ring_length_for, wire
from skerry_worker.training.examples import Examples
from skerry_worker.training.losses import Data, compare, data_of


@kernel
def _run(
    wiring: Wiring, data: Data, tiles: Indices, tape: Floats, errors: Floats, guesses: Floats
) -> float:
    loss, row = 0.0, 0
    length = len(tape) // 2  # A ring, and then room for the outputs in one piece.
    wrap, first_output = length - 1, wiring.neurons - len(errors)
    for tile in tiles:
        now = 0
        for k in range(length):
            store(tape, k, 0.0)
        for frame in range(data.start[tile], data.start[tile + 1]):
            for k in range(wiring.inputs):
                store(tape, (now + k) & wrap, load(data.inputs, frame * wiring.inputs + k))
            forward(wiring, tape, now, wrap)
            for k in range(len(errors)):
                store(tape, length + k, load(tape, (now + first_output + k) & wrap))
            for head in range(len(data.classifies)):
                losses, guess = compare(data, frame, head, tape, length, errors, 0)
                store(guesses, row, guess)
                loss, row = loss + lane_sum(losses), row + 1
            now += wiring.neurons
    return loss


class Marks(NamedTuple):
    loss: float
    guesses: Floats  # Shaped like the sample's targets.


class Sample:
    """The tiles that a score comes from, with their targets at hand."""

    def __init__(self, examples: Examples, tiles: Indices) -> None:
        frames = examples.frames(tiles)
        self.tiles, self.heads, self.data = tiles, examples.heads, data_of(examples)
        self.targets, self.weights = examples.targets[frames], examples.weights[frames]
        self.counts: Doubles = self.weights.sum(axis=(0, 2), dtype=np.float64)  # By head.

    def mark(self, genome: Genomes) -> Marks:
        wiring, guesses = wire(genome), lane_array(*self.targets.shape[:2])
        ring = ring_length_for(genome)
        tape, errors = lane_array(2 * ring), lane_array(genome.outputs)
        rows = guesses.reshape(-1, guesses.shape[-1])
        loss = _run(wiring, self.data, self.tiles, tape, errors, rows)
        return Marks(loss / max(self.counts.sum(), 1e-9), guesses)

    def score(self, interface: Interface, guesses: Floats, only: int | None = None) -> float:
        """Accuracy over all class targets, or else RMSE in the user's units; or of one target."""
        heads = range(len(self.heads)) if only is None else [only]
        classes = [k for k in heads if self.heads[k].classifies]
        count = max(self.counts[classes or heads].sum(), 1e-9)
        if classes:
            return float(self._by_head(guesses == self.targets)[classes].sum() / count)
        units = np.array([interface.outputs[head.outputs[0]].scale for head in self.heads])
        misses = self._by_head(np.square(guesses - self.targets, dtype=np.float64))
        return math.sqrt((misses * units * units)[heads].sum() / count)

    def _by_head(self, values: np.ndarray) -> Doubles:
        total: Doubles = (values * self.weights).sum(axis=(0, 2), dtype=np.float64)
        return total
