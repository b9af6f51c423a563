"""Step a forecaster through many series at once, one in each lane, to the same bits."""

import numpy as np

from skerry_common.arrays import Floats, Indices
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.lanes import WIDTH, lane_array, load, store
from skerry_common.network.forward import forward
from skerry_common.network.wiring import Wiring, ring_length_for, wire

MOST_RING = 2**16  # Rows of lanes. A longer one leaves the cache, and one series at a time wins.


@kernel
def _step_through(
    wiring: Wiring,
    held: Floats,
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
            for back in range(1, len(tape) // wiring.neurons if step == 0 else 0):
                store(tape, (k - back * wiring.neurons) & wrap, load(tape, k))
        forward(wiring, tape, now, wrap)
        for k in range(len(watched)):
            for lane in range(len(firsts)):
                if firsts[lane] + step < ends[lane]:
                    values[k, firsts[lane] + step] = tape[(now + watched[k]) & wrap, lane]
        now += wiring.neurons


def stream_in_lanes(genome: Genomes, held: Floats, start: Indices, watched: Indices) -> Floats:
    """As `stream`, from what the input neurons hold at each row."""
    wiring, tape = wire(genome), lane_array(ring_length_for(genome))
    values = np.empty((len(watched), held.shape[1]), np.float32)
    order = np.argsort(np.diff(start), kind="stable")
    for first in range(0, len(order), WIDTH):
        some = order[first : first + WIDTH]
        _step_through(wiring, held, start[some], start[some + 1], watched, tape, values)
    return values
