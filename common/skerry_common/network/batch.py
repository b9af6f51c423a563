"""The kernel behind `predict`: independent rows in the lanes of the forward pass."""

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.columns.encoding import scale_cell
from skerry_common.columns.rows import Column
from skerry_common.genome.genomes import Genomes, all_links, link_keys
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.lanes import WIDTH, if_above, lane_array, load, maximum, store
from skerry_common.kernels.memory import SQUARE, transpose_square
from skerry_common.network.forward import forward
from skerry_common.network.wiring import BLOCK, Wiring, wire

_WORTH_FILLING = 0.55  # The share of a block's links that must be there already.


def wire_for_rows(genome: Genomes) -> Wiring:
    """Any delayed links are idle ones, and are left out.

    Neighbours that read much the same sources, as in a pruned layer, become a block by links of
    weight 0, which change no result.
    """
    links = genome.links[genome.links["delay"] == 0]
    start = links["target"].searchsorted(np.arange(len(genome.neurons) + 1))
    neuron, filling = genome.inputs, []
    while neuron + BLOCK < len(start):
        sources = links["source"][start[neuron] : start[neuron + BLOCK]]
        shared = np.unique(sources)
        if len(sources) > _WORTH_FILLING * BLOCK * len(shared) and shared[-1] < neuron:
            filling.append(all_links(shared, range(neuron, neuron + BLOCK)))
            neuron += BLOCK
        else:
            neuron += 1
    links = np.concatenate([links, *filling])
    return wire(genome._replace(links=links[np.unique(link_keys(links), return_index=True)[1]]))


def run_rows(
    wiring: Wiring, scaling: Doubles, raw: Column, neurons: Indices, start: Indices
) -> Floats:
    """For each group of neurons and each row: the one neuron's value, or the winner's place.

    Group g is neurons[start[g] : start[g + 1]]. `raw` is contiguous, with a column an input.
    """
    results = np.empty((len(start) - 1, -(-len(raw) // WIDTH) * WIDTH), np.float32)
    tape = lane_array(2 * wiring.neurons - wiring.inputs)
    cells = np.zeros((wiring.inputs, WIDTH), raw.dtype)
    _run(wiring, tape, cells, scaling, raw, neurons, start, results.reshape(-1, WIDTH))
    return results[:, : len(raw)]


@kernel
def _run(
    wiring: Wiring,
    tape: Floats,
    cells: Column,
    scaling: Doubles,
    raw: Column,
    neurons: Indices,
    start: Indices,
    results: Floats,
) -> None:
    tiles = len(results) // (len(start) - 1)
    now = wiring.neurons - wiring.inputs  # Memory neurons find zeros before this frame.
    for tile in range(tiles):
        _fill_inputs(raw, tile * WIDTH, cells, scaling, tape, now)
        forward(wiring, tape, now, -1)
        for group in range(len(start) - 1):
            best = load(tape, now + neurons[start[group]])
            winner = best if start[group + 1] - start[group] == 1 else best * 0.0
            for at in range(start[group] + 1, start[group + 1]):
                rival = load(tape, now + neurons[at])
                winner = if_above(rival, best, at - start[group], winner)
                best = maximum(rival, best)
            store(results, group * tiles + tile, winner)


@inline
def _fill_inputs(
    raw: Column, first: int, cells: Column, scaling: Doubles, tape: Floats, now: int
) -> None:
    """Turning the rows first lets the scaling run along the lanes."""
    inputs, count = len(cells), min(WIDTH, len(raw) - first)
    if count == WIDTH and inputs >= SQUARE and raw.strides[1] == raw.itemsize:
        for lane in range(0, WIDTH, SQUARE):
            for k in range(0, inputs, SQUARE):
                column = min(k, inputs - SQUARE)
                transpose_square(raw, first + lane, column, cells, column, lane)
    else:
        for k in range(inputs):
            for lane in range(count):
                cells[k, lane] = raw[np.uint64(first + lane), k]
    for k in range(inputs):
        center, scale, squash, row = scaling[k, 0], scaling[k, 1], scaling[k, 2], np.uint64(now + k)
        for lane in range(count):
            tape[row, lane] = scale_cell(cells[k, lane], center, scale, squash)
