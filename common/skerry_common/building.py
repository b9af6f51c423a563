"""New networks, and networks made of others. Breeders and trainers both build them."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from skerry_common.arrays import Records
from skerry_common.functions import Function
from skerry_common.genome.genomes import (
    MAX_WEIGHT,
    Genomes,
    Operator,
    all_links,
    layer,
    link_keys,
    single,
)
from skerry_common.task import TaskSpec


def layered(rng: Generator, spec: TaskSpec, widths: list[int], function: Function) -> Genomes:
    """Fully linked layers with random weights. With memory, the first one also feeds itself."""
    return layers_in(rng, spec.bare_genome(), widths, function, spec.memory)


def layers_in(
    rng: Generator, bare: Genomes, widths: list[int], function: Function, memory: bool
) -> Genomes:
    ends, inputs, outputs = np.split(bare.neurons, [bare.inputs]), bare.inputs, bare.outputs
    depth = len(widths) + 1
    hidden = [layer(width, (k + 1) / depth, function) for k, width in enumerate(widths)]
    if memory and hidden:
        hidden[0]["function"] = rng.choice([Function.TANH, Function.MEMORY], widths[0])
    places = np.split(np.arange(inputs + sum(widths) + outputs), np.cumsum([inputs, *widths]))
    parts = [weighted(rng, all_links(places[k], places[k + 1])) for k in range(depth)]
    if memory:
        parts.append(weighted(rng, all_links(places[1], places[1], delay=1), gain=0.5))
    neurons = np.concatenate([ends[0], *hidden, ends[1]])
    neurons["bias"][inputs:-outputs] = rng.uniform(-0.5, 0.5, sum(widths))
    return single(inputs, outputs, neurons, np.concatenate(parts))


def _merged(first: Genomes, second: Genomes) -> Genomes:
    """Both networks side by side, with the mean of their outputs."""
    inputs, outputs = first.inputs, first.outputs
    ours, theirs = first.neurons.copy(), second.neurons
    ours["bias"][-outputs:] = (ours["bias"][-outputs:] + theirs["bias"][-outputs:]) / 2
    place = np.arange(len(theirs))
    place[inputs:-outputs] += len(ours) - inputs
    place[-outputs:] += len(ours) - len(theirs)
    added = second.links.copy()
    added["source"], added["target"] = place[added["source"]], place[added["target"]]
    links = np.concatenate([first.links, added])
    at_output = (links["target"] >= len(ours) - outputs) & (links["target"] < len(ours))
    links["weight"][at_output] /= 2
    child = rebuilt(first, np.concatenate([ours, theirs[inputs:-outputs]]), summed(links))
    return credited(child, Operator.CROSSOVER)


def mean_of(genomes: Sequence[Genomes]) -> Genomes:
    """They all stand side by side, and count alike."""
    mean = genomes[0]
    for count, each in enumerate(genomes[1:], start=2):
        share = 2 / count  # Merging halves both.
        mean = _merged(_scaled(mean, 2 - share), _scaled(each, share))
    return mean


def _scaled(genome: Genomes, factor: float) -> Genomes:
    neurons, links = genome.neurons.copy(), genome.links.copy()
    neurons["bias"][-genome.outputs :] *= factor
    links["weight"][links["target"] >= len(neurons) - genome.outputs] *= factor
    return genome._replace(neurons=neurons, links=links)


def summed(links: Records) -> Records:
    """With twin links made one."""
    _, kept, twin = np.unique(link_keys(links), return_index=True, return_inverse=True)
    distinct = links[kept]
    distinct["weight"] = np.bincount(twin, links["weight"], len(kept)).clip(-MAX_WEIGHT, MAX_WEIGHT)
    return distinct


def rebuilt(parent: Genomes, neurons: Records, *links: Records) -> Genomes:
    """A child with just these neurons and links. Of two twin links, the first stays."""
    every = np.concatenate(links)
    first_of_each = np.unique(link_keys(every), return_index=True)[1]
    child = single(parent.inputs, parent.outputs, neurons, every[first_of_each])
    return child._replace(ancestry=parent.ancestry)


def credited(genome: Genomes, operator: Operator) -> Genomes:
    ancestry = genome.ancestry.copy()
    ancestry[0, operator] += 1
    return genome._replace(ancestry=ancestry)


def weighted(rng: Generator, links: Records, gain: float = 1.0) -> Records:
    """Weights that keep the spread of a neuron's sum near that of its inputs."""
    fan_in = np.bincount(links["target"])[links["target"]]
    links["weight"] = rng.uniform(-gain, gain, len(links)) * np.sqrt(3 / fan_in)
    return links
