"""Generation 0: layered networks of varied depth and width."""

from itertools import pairwise

import numpy as np

from skerry_common.arrays import Indices
from skerry_common.genome.editing import (
    add_link,
    add_neuron,
    blank_brood,
    copy_genome,
    finished,
    neurons_of,
)
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.random import Rng, new_rng, reseed
from skerry_server.algorithms.gannag.parameters import (
    draw_learning,
    has_room,
    random_function,
    random_weight,
)
from skerry_server.algorithms.gannag.settings import Rules
from skerry_server.algorithms.mutation import link_count


def founders(bare: Genomes, size: int, seed: int, rules: Rules, depth: int, width: int) -> Genomes:
    """Each layer feeds the next in full. With memory, about half the hidden layers feed
    themselves too. Layers are narrowed to fit the limits, and if that fails, links thinned."""
    rng = np.random.default_rng(seed)
    widths = np.ceil(width * np.square(0.1 + 0.9 * rng.random((size, depth)))).astype(np.int64)
    widths[np.arange(depth) > rng.integers(depth, size=(size, 1))] = 0
    widths[:, rules.max_hidden :] = 0
    recurrent = rng.integers(1 + rules.memory, size=widths.shape)
    while True:
        links = _dense_links(bare, widths, recurrent)
        too_large = (links > rules.max_links) | (widths.sum(axis=1) > rules.max_hidden)
        narrowed = too_large[:, None] & (widths > 1)
        if not narrowed.any():
            break
        widths[narrowed] = widths[narrowed] * 4 // 5
    neurons = size * len(bare.neurons) + int(widths.sum())
    brood = blank_brood(bare, size, neurons, int(np.minimum(links, rules.max_links).sum()))
    _found(bare, widths, recurrent, links, brood, new_rng(), seed, rules)
    return finished(brood)


def _dense_links(bare: Genomes, widths: Indices, recurrent: Indices) -> Indices:
    layers = [np.full(len(widths), bare.inputs), *widths.T, np.zeros(len(widths), np.int64)]
    links: Indices = (recurrent * widths * widths).sum(axis=1)
    for before, layer in pairwise(layers):
        links += before * np.where(layer, layer, bare.outputs)
    return links


@kernel
def _found(
    bare: Genomes,
    widths: Indices,
    recurrent: Indices,
    dense: Indices,
    brood: Genomes,
    rng: Rng,
    seed: int,
    rules: Rules,
) -> None:
    for child in range(len(widths)):
        reseed(rng, seed, child)
        copy_genome(bare, 0, brood, child)
        depth = 0
        while depth < widths.shape[1] and widths[child, depth]:
            depth += 1
        for layer in range(depth):
            for k in range(widths[child, layer]):
                x, y = (layer + 1) / (depth + 1), (k + 0.5) / widths[child, layer]
                add_neuron(brood, child, x, y, random_function(rng, rules))
        before, first, unseen = 0, brood.inputs, dense[child]
        for layer in range(depth + 1):
            last = first + (widths[child, layer] if layer < depth else brood.outputs)
            reach = last if layer < depth and recurrent[child, layer] else first
            for target in range(first, last):
                draw_learning(neurons_of(brood, child), target, rng)
                for source in range(before, reach):
                    if has_room(rng, rules.max_links - link_count(brood, child), unseen):
                        weight = random_weight(rng, rules, reach - before)
                        add_link(brood, child, source, target, int(source >= first), weight)
                    unseen -= 1
            before, first = first, last
