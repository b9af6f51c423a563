"""A genome laid out for training.

Its parameters stand in the order in which the backward pass meets them: the links by falling
source, then the biases from a fresh row of lanes.
"""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Floats, Indices, Ints
from skerry_common.genome.checking import has_memory
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.lanes import WIDTH, lane_array
from skerry_common.network.wiring import Wiring, wire
from skerry_worker.training.dots import GROUP


class Layout(NamedTuple):
    inputs: int
    outputs: int
    neurons: int
    margin: int  # Rows of zeros on a tape, before the first frame and after the last.
    first_bias: int  # The parameter of the first neuron that is no input.
    function: Ints
    wiring: Wiring  # Its weights and biases are those from before training.
    slot: Ints  # Each link's parameter.
    fan_out: Ints  # How many links leave each neuron.
    ahead: Ints  # By parameter: the link's target, counted from the start of the source's frame.


class Tapes(NamedTuple):
    values: Floats
    deltas: Floats  # Each neuron's sum, until the backward pass puts the loss's slope by it there.
    errors: Floats  # The loss's slope by each output, frame after frame.
    carried: Floats  # What each memory neuron hands back to its step before.
    partials: Floats


def lay_out(genome: Genomes) -> Layout:
    wiring, links = wire(genome), genome.links
    order = np.argsort(_narrow(wiring.neurons - links["source"], wiring.neurons), kind="stable")
    slot = np.empty(len(links), np.int32)
    slot[order] = np.arange(len(links))
    return Layout(
        genome.inputs,
        genome.outputs,
        wiring.neurons,
        margin_of(genome),
        -(-len(links) // WIDTH) * WIDTH,
        genome.neurons["function"].astype(np.int32),
        wiring,
        slot,
        np.bincount(links["source"], minlength=wiring.neurons).astype(np.int32),
        (links["target"] + links["delay"].astype(np.int32) * wiring.neurons)[order],
    )


def margin_of(genome: Genomes) -> int:
    return int(genome.links["delay"].max(initial=has_memory(genome))) * len(genome.neurons)


def new_tapes(layout: Layout, frames: int) -> Tapes:
    rows = frames * layout.neurons + layout.margin
    return Tapes(
        lane_array(rows),
        lane_array(rows + layout.margin),
        lane_array(frames * layout.outputs),
        lane_array(layout.neurons),
        lane_array(GROUP * GROUP // WIDTH),
    )


def as_parameters(layout: Layout, of_links: Floats | float, of_neurons: Floats) -> Floats:
    """Rows of lanes with a number for each parameter, and zeros to spare."""
    count = layout.first_bias + layout.neurons - layout.inputs
    rows = lane_array(-(-count // WIDTH))
    rows.ravel()[layout.slot] = of_links
    rows.ravel()[layout.first_bias : count] = of_neurons[layout.inputs :]
    return rows


def from_parameters(layout: Layout, rows: Floats) -> tuple[Floats, Floats]:
    """The numbers of the links, and of the neurons that are no inputs."""
    flat = rows.ravel()
    return flat[layout.slot], flat[layout.first_bias :][: layout.neurons - layout.inputs]


def _narrow(keys: Ints, most: int) -> Indices:
    """NumPy sorts 16-bit keys by radix, many times faster."""
    return keys.astype(np.min_scalar_type(most))
