"""Changes of structure that training then settles.

Whatever is added starts out silent, so a child begins as good as its parent. Nothing is removed
here: the trainer prunes, since it knows which links matter.
"""

import numpy as np
from numpy.random import Generator

from skerry_common.arrays import LINK, Indices, Records
from skerry_common.building import credited, rebuilt, weighted
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, Operator, all_links, layer

_DELAYS = 1, 1, 1, 1, 2, 3, 4, 6, 12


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
    incoming = _drawn_links(rng, np.flatnonzero(x < at), places, fan)
    outgoing = _drawn_links(rng, np.flatnonzero(x > at), places, fan)
    outgoing["source"], outgoing["target"] = outgoing["target"].copy(), outgoing["source"].copy()
    links = genome.links, weighted(rng, incoming, gain=0.7), outgoing
    return credited(rebuilt(genome, np.concatenate([old, new]), *links), Operator.ADD_NEURON)


def _drawn_links(rng: Generator, sources: Indices, targets: Indices, fan: int) -> Records:
    """To each target from `fan` draws among the sources."""
    links = all_links(np.zeros(fan, np.int64), targets)
    links["source"] = rng.choice(sources, len(links))
    return links
