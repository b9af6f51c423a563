"""Remove what cannot affect a genome's outputs."""

import numpy as np

from skerry_common.arrays import Flags, Indices, Records
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, offsets, single

_LIT_AT_REST = np.array([each.of(0.0) != 0 for each in Function])


def stripped(genome: Genomes) -> Genomes:
    """One genome, without links that carry nothing and neurons that reach no output.

    What remains is summed in the same order, so the outputs keep every bit.
    """
    neurons, links = genome.neurons, genome.links[genome.links["weight"] != 0]
    places = np.arange(len(neurons))
    is_input, is_output = places < genome.inputs, places >= len(neurons) - genome.outputs
    lit_at_rest = _LIT_AT_REST[neurons["function"]]
    lit = reached(is_input | lit_at_rest | (neurons["bias"] != 0), links["source"], links["target"])
    heard = reached(is_output, links["target"], links["source"])
    links = links[lit[links["source"]] & heard[links["target"]]]
    kept = is_input | is_output | (lit & heard)
    return keeping(genome, kept, links)


def keeping(genome: Genomes, kept: Flags, links: Records) -> Genomes:
    """One genome with only the kept neurons, and those of `links` that join them."""
    links = links[kept[links["source"]] & kept[links["target"]]]
    place = np.cumsum(kept) - 1
    links["source"], links["target"] = place[links["source"]], place[links["target"]]
    smaller = single(genome.inputs, genome.outputs, genome.neurons[kept], links)
    return smaller._replace(ancestry=genome.ancestry.copy())


def reached(start: Flags, tails: Indices, heads: Indices) -> Flags:
    by_tail = heads[np.argsort(tails, kind="stable")].tolist()
    first = offsets(np.bincount(tails, minlength=len(start))).tolist()
    waiting = np.flatnonzero(start).tolist()
    found = set(waiting)
    while waiting and len(found) < len(start):
        tail = waiting.pop()
        fresh = set(by_tail[first[tail] : first[tail + 1]]) - found
        found |= fresh
        waiting += fresh
    return np.bincount(list(found), minlength=len(start)) > 0
