"""Run a genome on some tiles, with the same forward pass that a saved network uses."""

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.lanes import WIDTH, lane_array, load, store
from skerry_common.network.forward import forward
from skerry_common.network.wiring import Wiring, ring_length_for, wire
from skerry_worker.training.examples import Examples
from skerry_worker.training.losses import Data, data_of


@kernel
def _run(
    wiring: Wiring, data: Data, tiles: Indices, frames: Indices, tape: Floats, outputs: Floats
) -> None:
    count, kept, wrap = len(outputs) // len(frames), 0, len(tape) - 1
    for tile in tiles:
        now = 0
        for k in range(len(tape)):
            store(tape, k, 0.0)
        for frame in range(data.start[tile], data.start[tile + 1]):
            for k in range(wiring.inputs):
                store(tape, (now + k) & wrap, load(data.inputs, frame * wiring.inputs + k))
            forward(wiring, tape, now, wrap)
            now += wiring.neurons
            if frame == frames[kept]:
                for k in range(count):
                    store(outputs, kept * count + k, load(tape, (now - count + k) & wrap))
                kept += 1


class Sample:
    """Some tiles. Its arrays have the frames that have a target or end a tile."""

    def __init__(self, examples: Examples, tiles: Indices) -> None:
        frames = examples.frames(tiles)
        frames = frames[
            examples.weights[frames].any(axis=(1, 2)) | np.isin(frames + 1, examples.start)
        ]
        self.examples, self.tiles, self.frames, self._data = (
            examples,
            tiles,
            frames,
            data_of(examples),
        )
        self.targets, self.weights = examples.targets[frames], examples.weights[frames]
        self.counts: Doubles = self.weights.sum(axis=(0, 2), dtype=np.float64)  # By head.

    @property
    def owners(self) -> Indices:
        """The tile of each of its frames."""
        return self.examples.owners[self.frames]

    def outputs(self, genome: Genomes) -> Floats:
        """(frames, outputs, WIDTH)"""
        outputs = lane_array(len(self.frames), genome.outputs)
        tape, rows = lane_array(ring_length_for(genome)), outputs.reshape(-1, WIDTH)
        _run(wire(genome), self._data, self.tiles, self.frames, tape, rows)
        return outputs

    def guesses(self, genome: Genomes) -> Floats:
        """Shaped like the targets: a number, or the first of the best classes."""
        outputs = self.outputs(genome)
        each = [
            outputs[:, head.outputs].argmax(axis=1)
            if head.classifies
            else outputs[:, head.outputs[0]]
            for head in self.examples.heads
        ]
        return np.stack(each, axis=1, dtype=np.float32)
