"""The forward pass, written once for every use.

|                   | weights    | values     |
| ----------------- | ---------- | ---------- |
| `net.step`        | one number | one number |
| rows of a table   | one number | 64 lanes   |
| a pack of genomes | 64 lanes   | 64 lanes   |

Values lie on a tape, a frame of all neurons for each step, so a delayed link is only a longer
look back. With `wrap` one less than a power of two the tape is a ring; with -1 it is straight.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from skerry_common.arrays import Floats, Ints
from skerry_common.genome.genomes import Function, Genomes
from skerry_common.kernels.compiling import inline, routine
from skerry_common.kernels.lanes import Lanes, fma, if_equal, load, store
from skerry_common.network.functions import activate


class Wiring(NamedTuple):
    """A genome, or a pack of them, laid out to be run."""

    inputs: int
    neurons: int
    start: Ints  # Neuron n sums links start[n] to start[n + 1] - 1, in that order.
    reach: Ints  # A link's source, counted from the start of this step's frame.
    weight: Floats
    bias: Floats
    function: Floats
    functions_used: Ints  # A bit for each function that some lane gives the neuron.


def wire(genome: Genomes) -> Wiring:
    """Lay out one genome. The weights and biases are copies."""
    neurons, links = genome.neurons, genome.links
    return Wiring(
        genome.inputs,
        len(neurons),
        links["target"].searchsorted(np.arange(len(neurons) + 1)).astype(np.int32),
        links["source"] - links["delay"].astype(np.int32) * len(neurons),
        links["weight"].copy(),
        neurons["bias"].copy(),
        neurons["function"].astype(np.float32),
        1 << neurons["function"].astype(np.int32),
    )


def ring_length(neurons: int, longest_delay: int) -> int:
    """Rows for a ring that holds this step and enough before it; a memory neuron needs one."""
    return 1 << ((max(longest_delay, 1) + 1) * neurons - 1).bit_length()


def ring_length_for(genome: Genomes) -> int:
    return ring_length(len(genome.neurons), int(genome.links["delay"].max(initial=0)))


@inline
def forward(wiring: Wiring, tape: Floats, now: int, wrap: int, sums: Floats | None) -> None:
    """Complete the frame that starts at row `now`, whose inputs are in place.

    `sums`, if given, is a tape too, and gets each neuron's sum for backpropagation.
    """
    for neuron in range(wiring.inputs, wiring.neurons):
        total, place = load(wiring.bias, neuron), np.uint32(neuron)
        # Unsigned, or Numba would check each index for being negative.
        for link in range(np.uint32(wiring.start[place]), np.uint32(wiring.start[place + 1])):
            source = load(tape, (now + wiring.reach[link]) & wrap)
            total = fma(load(wiring.weight, link), source, total)
        if sums is not None:
            store(sums, (now + neuron) & wrap, total)
        used, previous = wiring.functions_used[place], total
        if used >> Function.MEMORY.value & 1:
            previous = load(tape, (now + neuron - wiring.neurons) & wrap)
        value = activate(trailing_zeros(used), total, previous)
        if used & (used - 1):
            value = _mix(wiring.function, neuron, used & (used - 1), total, previous, value)
        store(tape, (now + neuron) & wrap, value)


@routine
def _mix(
    functions: Floats, neuron: int, others: int, total: Lanes, previous: Lanes, value: Lanes
) -> Lanes:
    """For the lanes of a pack that give this neuron another function than the first."""
    while others:
        function = trailing_zeros(others)
        result = activate(function, total, previous)
        value = if_equal(load(functions, neuron), function, result, value)
        others &= others - 1
    return value
