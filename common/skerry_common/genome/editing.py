"""The edits that compiled breeding is made of. Each keeps every rule of `genomes.py`.

A brood is built in a blank_brood, one child after another. Only the newest child is ever edited,
so it can grow into the spare room behind it. Neurons and links are named by their places
within that child.
"""

import numpy as np

from skerry_common.arrays import LINK, NEURON, Records
from skerry_common.genome.genomes import (
    BIAS_RATE,
    MAX_WEIGHT,
    MOMENTUM,
    RATE,
    Genomes,
    Operator,
)
from skerry_common.kernels.compiling import expanded, inline, routine
from skerry_common.kernels.memory import move, rows


def blank_brood(like: Genomes, size: int, neurons: int, links: int) -> Genomes:
    """Room for `size` children with that many neurons and links in all. Edits do not check it."""
    return Genomes(
        like.inputs,
        like.outputs,
        np.zeros(size + 1, np.int64),
        np.zeros(size + 1, np.int64),
        np.empty(neurons, NEURON),
        np.empty(links, LINK),
        np.zeros((size, len(Operator)), np.int32),
    )


def finished(brood: Genomes) -> Genomes:
    """A full blank_brood without its spare room."""
    return brood.part(0, brood.size)


@expanded
def neurons_of(genomes: Genomes, genome: int) -> Records:
    return rows(genomes.neurons, genomes.neuron_start[genome], genomes.neuron_start[genome + 1])


@expanded
def links_of(genomes: Genomes, genome: int) -> Records:
    return rows(genomes.links, genomes.link_start[genome], genomes.link_start[genome + 1])


@inline
def copy_genome(parents: Genomes, parent: int, brood: Genomes, child: int) -> None:
    """Begin `child` as a copy."""
    neurons, links = neurons_of(parents, parent), links_of(parents, parent)
    brood.neuron_start[child + 1] = brood.neuron_start[child] + len(neurons)
    brood.link_start[child + 1] = brood.link_start[child] + len(links)
    move(neurons_of(brood, child), 0, neurons, 0, len(neurons))
    move(links_of(brood, child), 0, links, 0, len(links))
    for operator in range(brood.ancestry.shape[1]):
        brood.ancestry[child, operator] = parents.ancestry[parent, operator]


@inline
def credit(brood: Genomes, child: int, operator: Operator) -> None:
    brood.ancestry[child, operator.value] += 1


@inline
def bounded(weight: float) -> float:
    return min(max(weight, -MAX_WEIGHT), MAX_WEIGHT)


@routine
def add_neuron(brood: Genomes, child: int, x: float, y: float, function: int) -> int:
    """Insert an unconnected hidden neuron; return its place."""
    brood.neuron_start[child + 1] += 1
    neurons, links = neurons_of(brood, child), links_of(brood, child)
    inside = np.float32(min(max(x, 1e-3), 1 - 1e-3))
    place = brood.inputs
    while neurons[place].x <= inside:
        place += 1
    move(neurons, place + 1, neurons, place, len(neurons) - 1 - place)
    neuron = neurons[place]
    neuron.x, neuron.y, neuron.function, neuron.bias, neuron.age = inside, y, function, 0, 0
    neuron.rate, neuron.bias_rate, neuron.momentum = RATE, BIAS_RATE, MOMENTUM
    for link in links:
        link.source += link.source >= place
        link.target += link.target >= place
    return place


@routine
def remove_neuron(brood: Genomes, child: int, place: int) -> None:
    """Remove a hidden neuron and its links."""
    neurons, links = neurons_of(brood, child), links_of(brood, child)
    move(neurons, place, neurons, place + 1, len(neurons) - 1 - place)
    kept = 0
    for link in links:
        if link.source != place and link.target != place:
            link.source -= link.source > place
            link.target -= link.target > place
            links[kept] = link
            kept += 1
    brood.neuron_start[child + 1] -= 1
    brood.link_start[child + 1] = brood.link_start[child] + kept


@routine
def add_link(
    brood: Genomes, child: int, source: int, target: int, delay: int, weight: float
) -> bool:
    """Insert a link, unless the child has it already. The caller makes sure that it is legal."""
    links = links_of(brood, child)
    wanted = link_key(target, delay, source)
    low, high = 0, len(links)
    while low < high:
        middle = (low + high) // 2
        key = link_key(links[middle].target, links[middle].delay, links[middle].source)
        if key == wanted:
            return False
        low, high = (middle + 1, high) if key < wanted else (low, middle)
    brood.link_start[child + 1] += 1
    move(links, low + 1, links, low, len(links) - low)
    link = links_of(brood, child)[low]
    link.source, link.target, link.delay, link.weight, link.age = source, target, delay, weight, 0
    return True


@inline
def remove_link(brood: Genomes, child: int, place: int) -> None:
    links = links_of(brood, child)
    move(links, place, links, place + 1, len(links) - 1 - place)
    brood.link_start[child + 1] -= 1


@inline
def link_key(target: int, delay: int, source: int) -> int:
    """As `link_keys`, for one."""
    return target * 2**40 + delay * 2**24 + source
