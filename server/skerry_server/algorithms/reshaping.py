"""New networks, and changes of structure that training then settles.

Whatever is added starts out silent, so a child begins as good as its parent. Nothing is removed
here: the trainer prunes, since it knows which links matter.
"""

import numpy as np
from numpy.random import Generator

from skerry_common.arrays import LINK, Indices, Records
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, Operator, all_links, layer, link_keys, single
from skerry_common.task import TaskSpec

_DELAYS = 1, 1, 1, 1, 2, 3, 4, 6, 12


def layered(rng: Generator, spec: TaskSpec, widths: list[int], function: Function) -> Genomes:
    """Fully linked layers with random weights. With memory, the first one also feeds itself."""
    ends = np.split(spec.bare_genome().neurons, [spec.inputs])
    depth = len(widths) + 1
    hidden = [layer(width, (k + 1) / depth, function) for k, width in enumerate(widths)]
    if spec.memory and hidden:
        hidden[0]["function"] = rng.choice([Function.TANH, Function.MEMORY], widths[0])
    places = np.split(
        np.arange(spec.inputs + sum(widths) + spec.outputs), np.cumsum([spec.inputs, *widths])
    )
    parts = [_weighted(rng, all_links(places[k], places[k + 1])) for k in range(depth)]
    if spec.memory:
        parts.append(_weighted(rng, all_links(places[1], places[1], delay=1), gain=0.5))
    neurons = np.concatenate([ends[0], *hidden, ends[1]])
    neurons["bias"][spec.inputs : -spec.outputs] = rng.uniform(-0.5, 0.5, sum(widths))
    return single(spec.inputs, spec.outputs, neurons, np.concatenate(parts))


def with_more_links(rng: Generator, genome: Genomes, count: int, memory: bool) -> Genomes:
    """Up to `count` new links. Training moves those with a steady gradient and prunes the rest."""
    neurons = genome.neurons
    links = np.zeros(count, LINK)
    links["target"] = rng.integers(genome.inputs, len(neurons), count)
    earlier = neurons["x"].searchsorted(neurons["x"][links["target"]])
    if memory:
        links["delay"] = rng.choice(_DELAYS, count) * rng.integers(2, size=count)
    links["source"] = rng.integers(np.where(links["delay"], len(neurons), earlier))
    return credited(rebuilt(genome, neurons, genome.links, links), Operator.ADD_LINK)


def with_more_neurons(rng: Generator, genome: Genomes, count: int, function: Function) -> Genomes:
    """New neurons that widen a layer, or make a new one, as well linked as the others."""
    old, x = genome.neurons, genome.neurons["x"]
    hidden = x[genome.inputs : -genome.outputs]
    widen = len(hidden) and rng.random() < 0.8
    new = layer(count, rng.choice(hidden) if widen else rng.uniform(0.05, 0.95), function)
    new["bias"] = rng.uniform(-0.5, 0.5, count)
    places, at = len(old) + np.arange(count), new["x"][0]
    fan = max(4, 2 * len(genome.links) // (len(old) - genome.inputs))
    incoming = _some_links(rng, np.flatnonzero(x < at), places, fan)
    outgoing = _some_links(rng, np.flatnonzero(x > at), places, fan)
    outgoing["source"], outgoing["target"] = outgoing["target"].copy(), outgoing["source"].copy()
    links = genome.links, _weighted(rng, incoming, gain=0.7), outgoing
    return credited(rebuilt(genome, np.concatenate([old, new]), *links), Operator.ADD_NEURON)


def merged(first: Genomes, second: Genomes) -> Genomes:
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
    _, kept, twin = np.unique(link_keys(links), return_index=True, return_inverse=True)
    distinct = links[kept]
    distinct["weight"] = np.bincount(twin, links["weight"], len(kept))
    child = rebuilt(first, np.concatenate([ours, theirs[inputs:-outputs]]), distinct)
    return credited(child, Operator.CROSSOVER)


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


def _some_links(rng: Generator, sources: Indices, targets: Indices, fan: int) -> Records:
    """To each target from `fan` draws among the sources."""
    links = all_links(np.zeros(fan, np.int64), targets)
    links["source"] = rng.choice(sources, len(links))
    return links


def _weighted(rng: Generator, links: Records, gain: float = 1.0) -> Records:
    """Weights that keep the spread of a neuron's sum near that of its inputs."""
    fan_in = np.bincount(links["target"])[links["target"]]
    links["weight"] = rng.uniform(-gain, gain, len(links)) * np.sqrt(3 / fan_in)
    return links
