"""Aggregation: new neurons and links for a released network. Whatever is young has age 0."""

import numpy as np
from numpy.random import Generator

from skerry_common.arrays import Indices
from skerry_common.building import credited, rebuilt
from skerry_common.functions import Function
from skerry_common.genome.ageing import plasticity
from skerry_common.genome.genomes import Genomes, Operator, all_links, layer

_HIDDEN_SOURCES = 32  # The hidden neurons that each new one reads, beside all the inputs.
_SET = 0.01  # A neuron with less plasticity than this takes no new links.
_LAST_X = 0.999


def aggregated(
    rng: Generator, base: Genomes, hidden: int, ageing: float, max_links: int
) -> Genomes:
    """Wire up the young inputs and outputs of a base, with up to that many new hidden neurons."""
    neurons, source, target = base.neurons.copy(), base.links["source"], base.links["target"]
    young = np.flatnonzero(neurons["age"] == 0)
    inputs, outputs = young[young < base.inputs], young[young >= base.inputs]
    neurons["bias"][outputs] = 0
    features = np.unique(source[neurons["x"][target] == 1])
    first_layer = _open(base, np.unique(target[source < base.inputs]), ageing)
    silent = np.concatenate([all_links(features, outputs), all_links(inputs, first_layer)])
    grown = rebuilt(base, neurons, base.links, silent)
    room = (max_links - len(grown.links)) // (base.inputs + _HIDDEN_SOURCES + base.outputs)
    if room > 0 or not len(silent):
        grown = with_young_neurons(rng, grown, max(1, min(hidden, room)), ageing, deeper=False)
    spare = rng.permutation(np.flatnonzero(grown.links["age"] == 0))
    links = np.delete(grown.links, spare[: max(0, len(grown.links) - max_links)])
    return grown._replace(links=links, link_start=np.array([0, len(links)]))


def with_young_neurons(
    rng: Generator, genome: Genomes, count: int, ageing: float, deeper: bool
) -> Genomes:
    """They stand beyond the old hidden neurons, or if `deeper` beyond all, and start out silent."""
    neurons = genome.neurons
    x, outputs = neurons["x"], np.flatnonzero(neurons["x"] == 1)
    last = x[(x < 1) & ((neurons["age"] > 0) | deeper)].max()
    added = layer(count, min(last + (1 - last) / 8, _LAST_X), Function.SWISH)
    new, earlier = len(x) + np.arange(count), np.flatnonzero((x > 0) & (x < added["x"][0]))
    hidden = [all_links(rng.permutation(earlier)[:_HIDDEN_SOURCES], [k]) for k in new.tolist()]
    incoming = np.concatenate([all_links(np.arange(genome.inputs), new), *hidden])
    incoming["weight"] = rng.uniform(-1, 1, len(incoming)) * np.sqrt(3 * count / len(incoming))
    links = genome.links, incoming, all_links(new, _open(genome, outputs, ageing))
    return credited(rebuilt(genome, np.concatenate([neurons, added]), *links), Operator.GROW)


def _open(genome: Genomes, places: Indices, ageing: float) -> Indices:
    """Those that may take new links. With only new inputs to learn from, old ones have to."""
    ages = genome.neurons["age"]
    return places if ages[-1] else places[plasticity(ages[places].clip(0, 1), ageing) >= _SET]
