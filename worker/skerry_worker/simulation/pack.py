"""Up to 64 genomes as one network whose weights are vectors.

A pack has the union of its genomes' links, and a lane weighs 0 where its genome lacks one. Each
genome's own links keep their order, so its sums do not depend on its pack mates.
"""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Floats, Ints
from skerry_common.genome.editing import links_of, neurons_of
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import kernel, routine
from skerry_common.kernels.lanes import WIDTH, lane_array, load, store
from skerry_common.network.forward import Wiring

MAX_CELLS = 2**20  # Of possible links; genomes with more are run one by one.
MAX_ROWS = 2**15  # Of links in a pack. Genomes that would not fit wait for the next one.


class Extent(NamedTuple):
    """The most that any genome of a job has."""

    neurons: int
    links: int
    delays: int  # The longest delay, plus one.

    @property
    def cells(self) -> int:
        return self.neurons * self.delays * self.neurons

    @property
    def can_be_packed(self) -> bool:
        return self.cells <= MAX_CELLS and self.links <= MAX_ROWS


class Packer(NamedTuple):
    """Working memory. Between packs, `row_of` and `unsorted` are all 0."""

    wiring: Wiring
    delays: int
    row_of: Ints  # By (target, delay, source): that link's row of `unsorted`, from 1.
    unsorted: Floats


@kernel
def measure(genomes: Genomes) -> Extent:
    neurons = links = delay = 0
    for genome in range(len(genomes.ancestry)):
        neurons = max(neurons, len(neurons_of(genomes, genome)))
        links = max(links, len(links_of(genomes, genome)))
    for link in genomes.links:
        delay |= link.delay  # No less than the greatest, and quicker to find.
    return Extent(neurons, links, delay + 1)


def new_packer(inputs: int, extent: Extent) -> Packer:
    neurons, rows = extent.neurons, min(extent.cells + extent.links, MAX_ROWS)
    wiring = Wiring(
        inputs,
        neurons,
        np.zeros(neurons + 1, np.int32),
        np.zeros(rows, np.int32),
        lane_array(rows),
        lane_array(neurons),
        lane_array(neurons),
        np.zeros(neurons, np.int32),
    )
    return Packer(wiring, extent.delays, np.zeros(extent.cells, np.int32), lane_array(rows + 1))


@routine
def pack(packer: Packer, genomes: Genomes, first: int) -> tuple[int, int]:
    """Fill `packer.wiring` from genome `first` on; return the lanes and the neurons used."""
    wiring, row_of, unsorted = packer.wiring, packer.row_of, packer.unsorted
    lanes, size = min(WIDTH, len(genomes.ancestry) - first), 0
    for genome in range(first, first + lanes):
        size = max(size, len(neurons_of(genomes, genome)))
    for slot in range(size):
        wiring.functions_used[slot] = 0
    rows = 0
    for lane in range(lanes):
        neurons, links = neurons_of(genomes, first + lane), links_of(genomes, first + lane)
        if rows + len(links) > len(wiring.reach):
            lanes = lane
            break
        # Outputs take the last slots, whatever the number of hidden neurons.
        first_output, shift = len(neurons) - genomes.outputs, size - len(neurons)
        for place in range(genomes.inputs, len(neurons)):
            slot, neuron = place + shift * (place >= first_output), neurons[place]
            wiring.bias[slot, lane], wiring.function[slot, lane] = neuron.bias, neuron.function
            wiring.functions_used[slot] |= 1 << neuron.function
        for link in links:
            source = link.source + shift * (link.source >= first_output)
            target = link.target + shift * (link.target >= first_output)
            cell = np.uint64((target * packer.delays + link.delay) * size + source)
            if not row_of[cell]:
                rows += 1
                row_of[cell] = rows
            unsorted[np.uint32(row_of[cell]), lane] = link.weight
    _sort(packer, size)
    return lanes, size


@routine
def _sort(packer: Packer, size: int) -> None:
    wiring, link = packer.wiring, 0
    for target in range(wiring.inputs, size):
        wiring.start[target] = link
        for delay in range(packer.delays):
            for source in range(size):
                cell = (target * packer.delays + delay) * size + source
                row = packer.row_of[cell]
                if row:
                    wiring.reach[link] = source - delay * size
                    store(wiring.weight, link, load(packer.unsorted, row))
                    store(packer.unsorted, row, 0.0)
                    packer.row_of[cell] = 0
                    link += 1
    wiring.start[size] = link
