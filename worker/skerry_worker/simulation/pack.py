"""Many genomes as one network whose weights are vectors, with a genome in each lane.

A pack has the union of its genomes' links, and a lane weighs 0 where its genome lacks one. Each
genome's own links keep their order, so its sums do not depend on its pack mates. A pack may have
more genomes than lanes: each takes a lane when an earlier one is done with it.
"""

from typing import Any, NamedTuple

import numpy as np

from skerry_common.arrays import Ints
from skerry_common.genome.editing import links_of, neurons_of
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import inline, kernel, routine
from skerry_common.kernels.lanes import WIDTH
from skerry_common.network.wiring import Wiring, blank_wiring, find_blocks

MAX_CELLS = 2**24  # Of possible links.
MAX_UNION = 2**15  # Of links; more where one genome has that many.
# Scans read a link as two words, which vectorises: its ends, and then its delay among the rest.
_DELAY_BITS = 0xFFFF << 32


class Extent(NamedTuple):
    """At least the most that any genome of a job has."""

    neurons: int
    links: int
    delays: int  # At least the longest delay, plus one.

    @property
    def cells(self) -> int:
        return self.neurons * self.delays * self.neurons


class Pack(NamedTuple):
    wiring: Wiring
    delays: int
    full: int  # Links at which it takes no other wiring, even with lanes to spare.
    row_of: Ints  # By (target, delay, source): the link's row in the wiring, plus one; or 0.


@kernel
def measure(genomes: Genomes) -> Extent:
    neurons = links = delay = 0
    for genome in range(len(genomes.ancestry)):
        neurons = max(neurons, len(neurons_of(genomes, genome)))
        links = max(links, len(links_of(genomes, genome)))
    words = genomes.links.view(np.int64)
    for k in range(len(words)):
        delay |= words[k] & (_DELAY_BITS if k & 1 else 0)
    return Extent(neurons, links, (delay >> 32) + 1)


def new_pack(inputs: int, extent: Extent) -> Pack:
    full = max(MAX_UNION, extent.links)
    rows = min(extent.cells, full) + extent.links
    wiring = blank_wiring(inputs, extent.neurons, rows, lanes=True)
    return Pack(wiring, extent.delays, full, np.zeros(extent.cells, np.int32))


@routine
def gather(pack: Pack, genomes: Genomes, first: int) -> int:
    """Wire the pack for the genomes from `first` on; return the first that is left out.

    Once the lanes are spoken for, it stops at a genome that would make every step cost more.
    """
    wiring, row_of = pack.wiring, pack.row_of
    row_of[:] = 0
    wiring.functions_used[:] = 0
    rows, last = 0, first
    while last < len(genomes.ancestry):
        neurons, links = neurons_of(genomes, last), links_of(genomes, last)
        shift, first_output = wiring.neurons - len(neurons), len(neurons) - genomes.outputs
        if last == first or not _wired_alike(genomes, last - 1, last):
            if last > first and (last - first >= WIDTH or rows >= pack.full):
                break
            for k in range(len(links)):
                cell = _cell(pack, links[k], first_output, shift)
                rows += not row_of[cell]
                row_of[cell] = 1
        for place in range(genomes.inputs, len(neurons)):
            wiring.functions_used[_slot(place, first_output, shift)] |= 1 << neurons[place].function
        last += 1
    _wire_union(pack)
    find_blocks(wiring)
    return last


@inline
def seat(pack: Pack, genomes: Genomes, genome: int, lane: int) -> None:
    """Put a gathered genome's numbers into a lane."""
    wiring, column = pack.wiring, np.uint64(lane)
    neurons, links = neurons_of(genomes, genome), links_of(genomes, genome)
    shift, first_output = wiring.neurons - len(neurons), len(neurons) - genomes.outputs
    for place in range(genomes.inputs, len(neurons)):
        slot, neuron = np.uint64(_slot(place, first_output, shift)), neurons[np.uint64(place)]
        wiring.bias[slot, column], wiring.function[slot, column] = neuron.bias, neuron.function
    rows = wiring.start[wiring.neurons]
    if len(links) == rows:
        for row in range(rows):
            wiring.weight[row, column] = links[row].weight
        return
    for row in range(rows):
        wiring.weight[row, column] = 0
    for link in links:
        wiring.weight[pack.row_of[_cell(pack, link, first_output, shift)] - 1, column] = link.weight


@inline
def _slot(place: int, first_output: int, shift: int) -> int:
    """Outputs take the last slots, whatever the number of hidden neurons."""
    return place + shift * (place >= first_output)


@inline
def _cell(pack: Pack, link: Any, first_output: int, shift: int) -> np.uint64:
    target, source = (
        _slot(link.target, first_output, shift),
        _slot(link.source, first_output, shift),
    )
    return np.uint64((target * pack.delays + link.delay) * pack.wiring.neurons + source)


@inline
def _wired_alike(genomes: Genomes, one: int, other: int) -> bool:
    ours, theirs = links_of(genomes, one), links_of(genomes, other)
    if len(ours) != len(theirs) or len(neurons_of(genomes, one)) != len(neurons_of(genomes, other)):
        return False
    difference, a, b = 0, ours.view(np.int64), theirs.view(np.int64)
    for k in range(len(a)):
        difference |= (a[k] ^ b[k]) & (_DELAY_BITS if k & 1 else -1)
    return difference == 0


@routine
def _wire_union(pack: Pack) -> None:
    wiring, row, cell = pack.wiring, 0, 0
    for target in range(wiring.neurons):
        wiring.start[target] = row
        for delay in range(pack.delays):
            for source in range(wiring.neurons):
                if pack.row_of[cell]:
                    wiring.reach[row] = source - delay * wiring.neurons
                    row += 1
                    pack.row_of[cell] = row
                cell += 1
    wiring.start[wiring.neurons] = row
