"""Step a network through many sequences, side by side in lanes where that pays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.genome.genomes import Genomes, bare
from skerry_common.interface import Interface
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.lanes import WIDTH, lane_array, load, store
from skerry_common.network.forward import forward
from skerry_common.network.stepping import stream
from skerry_common.network.wiring import Wiring, ring_length_for, wire

_FEWEST_LANES = 8
_RING_A_LANE = 2**13  # A longer ring leaves the cache, which only more lanes make up for.


@kernel
def _step_through(
    wiring: Wiring,
    held: Floats,
    bridges: bool,
    firsts: Indices,
    ends: Indices,
    watched: Indices,
    tape: Floats,
    values: Floats,
) -> None:
    wrap, now, steps = len(tape) - 1, 0, 0
    for k in range(len(tape)):
        store(tape, k, 0.0)
    for lane in range(len(firsts)):
        steps = max(steps, ends[lane] - firsts[lane])
    for step in range(steps):
        for k in range(wiring.inputs):
            for lane in range(len(firsts)):
                tape[(now + k) & wrap, lane] = held[k, min(firsts[lane] + step, ends[lane] - 1)]
            for back in range(1, len(tape) // wiring.neurons if step == 0 and bridges else 0):
                store(tape, (k - back * wiring.neurons) & wrap, load(tape, k))
        forward(wiring, tape, now, wrap)
        for k in range(len(watched)):
            for lane in range(len(firsts)):
                if firsts[lane] + step < ends[lane]:
                    values[k, firsts[lane] + step] = tape[(now + watched[k]) & wrap, lane]
        now += wiring.neurons


@dataclass(frozen=True)
class Panel:
    """Sequences laid end to end, with a row for each step."""

    interface: Interface
    raw: Doubles  # (rows, input neurons)
    start: Indices  # Sequence s has rows start[s] to start[s + 1] - 1.

    def in_lanes(self, genome: Genomes) -> bool:
        lanes = min(len(self.raw) / np.diff(self.start).max(initial=1), WIDTH)
        return bool(lanes >= _FEWEST_LANES and ring_length_for(genome) <= _RING_A_LANE * lanes)

    def values(self, genome: Genomes, watched: Indices) -> Floats:
        """What each watched neuron holds at each row."""
        if not self.in_lanes(genome):
            return stream(genome, self.interface, self.raw, self.start, watched)
        wiring, tape = wire(genome), lane_array(ring_length_for(genome))
        values = np.empty((len(watched), len(self.raw)), np.float32)
        order, bridges = np.argsort(np.diff(self.start), kind="stable"), self.interface.forecast > 0
        for first in range(0, len(order), WIDTH):
            firsts, ends = (self.start[order[first : first + WIDTH] + k] for k in (0, 1))
            _step_through(wiring, self._held, bridges, firsts, ends, watched, tape, values)
        return values

    @cached_property
    def _held(self) -> Floats:
        """By the input neurons."""
        inputs = len(self.interface.inputs)
        ends = bare(inputs, len(self.interface.outputs))
        return stream(ends, self.interface, self.raw, self.start, np.arange(inputs))
