"""A genome laid out for the forward pass."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Floats, Ints, Records
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import inline, kernel, routine
from skerry_common.kernels.lanes import lane_array

BLOCK = 4


class Wiring(NamedTuple):
    """Of one genome, with a number for each weight, or of a pack, with lanes."""

    inputs: int
    neurons: int
    start: Ints  # Neuron n sums links start[n] to start[n + 1] - 1, in that order.
    reach: Ints  # A link's source, counted from the start of this step's frame.
    in_block: Ints  # A neuron's place in its block, from 1; or 0.
    functions_used: Ints  # A bit for each function that some lane gives the neuron.
    function: Floats
    bias: Floats
    weight: Floats


def blank_wiring(inputs: int, neurons: int, links: int, lanes: bool = False) -> Wiring:
    floats: Callable[[int], Floats] = lane_array if lanes else lambda n: np.zeros(n, np.float32)
    return Wiring(
        inputs,
        neurons,
        start=np.zeros(neurons + 1, np.int32),
        reach=np.zeros(links, np.int32),
        in_block=np.zeros(neurons, np.int32),
        functions_used=np.zeros(neurons, np.int32),
        function=floats(neurons),
        bias=floats(neurons),
        weight=floats(links),
    )


def wire(genome: Genomes) -> Wiring:
    wiring = blank_wiring(genome.inputs, len(genome.neurons), len(genome.links))
    fill_wiring(wiring, genome.neurons, genome.links)
    return wiring


@kernel
def fill_wiring(blank: Wiring, neurons: Records, links: Records) -> None:
    for k in range(len(links)):
        link = links[k]
        blank.start[np.uint32(link.target + 1)] = k + 1
        blank.reach[k], blank.weight[k] = link.source - link.delay * len(neurons), link.weight
    for k in range(len(neurons)):
        neuron = neurons[k]
        blank.start[k + 1] = max(blank.start[k + 1], blank.start[k])
        blank.bias[k], blank.function[k] = neuron.bias, neuron.function
        blank.functions_used[k] = 1 << neuron.function
    find_blocks(blank)


@routine
def find_blocks(wiring: Wiring) -> None:
    """A block is four neighbours that read the very same sources, as in a dense layer."""
    start, reach, alike = wiring.start, wiring.reach, 0
    for neuron in range(wiring.inputs, wiring.neurons):
        count = start[neuron + 1] - start[neuron]
        same = count == start[neuron] - start[neuron - 1]
        for link in range(np.uint32(start[neuron]), np.uint32(start[neuron + 1])):
            same = same and reach[link] == reach[link - count]
        wiring.in_block[neuron] = 0
        alike = alike % BLOCK + 1 if same else 1
        for k in range(BLOCK if alike == BLOCK else 0):
            wiring.in_block[neuron - k] = BLOCK - k


@inline
def with_numbers(wiring: Wiring, bias: Floats, weight: Floats) -> Wiring:
    """Compiled code has no `_replace`."""
    inputs, neurons, start, reach, in_block, used, function, _, _ = wiring
    return Wiring(inputs, neurons, start, reach, in_block, used, function, bias, weight)


def ring_length(neurons: int, longest_delay: int) -> int:
    """Rows for a ring that holds this step and enough before it; a memory neuron needs one."""
    length = 1
    while length < (max(longest_delay, 1) + 1) * neurons:
        length *= 2
    return length


compiled_ring_length = inline(ring_length)


def ring_length_for(genome: Genomes) -> int:
    return ring_length(len(genome.neurons), int(genome.links["delay"].max(initial=0)))
