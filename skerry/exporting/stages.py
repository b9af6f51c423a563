"""A genome as a few matrix products, for runtimes that work on whole arrays.

One row of values grows stage by stage: the state, then the inputs, then each stage's neurons.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Floats, Indices
from skerry_common.functions import REMEMBERS, Function
from skerry_common.genome.genomes import Genomes, offsets

_CELLS_PER_LINK, _FEW_CELLS = 16, 2**12


class Stage(NamedTuple):
    """Neurons of one function that do not depend on each other within a step."""

    function: Function
    sources: Indices  # Places among the values, as `previous` are.
    weights: Floats  # By source and neuron.
    biases: Floats
    previous: Indices  # Only for memory neurons.


class Stages(NamedTuple):
    stages: list[Stage]
    outputs: Indices
    next_state: Indices
    input_state: Indices  # Where each input's earlier values start, and where the last one's end.


def depths(genome: Genomes, bridges: bool = False) -> Indices:
    """How many of its earlier values each neuron must keep."""
    depth: Indices = REMEMBERS[genome.neurons["function"]].astype(np.int64)
    depth[: genome.inputs] = bridges  # A forecaster repeats an input's last value in a gap.
    np.maximum.at(depth, genome.links["source"], genome.links["delay"])
    return depth


def stages_of(genome: Genomes, bridges: bool) -> Stages:
    """The state holds each neuron's earlier values in turn, the latest first."""
    neurons, links, depth = genome.neurons, genome.links, depths(genome, bridges)
    kept = offsets(depth)
    start = links["target"].searchsorted(np.arange(len(neurons) + 1))
    level = np.zeros(len(neurons), np.int64)
    for neuron in range(genome.inputs, len(neurons)):
        own = links[start[neuron] : start[neuron + 1]]
        level[neuron] = 1 + level[own["source"][own["delay"] == 0]].max(initial=0)
    group = (level * len(Function) + neurons["function"]) * (level > 0)
    order = np.argsort(group, kind="stable")
    place = np.argsort(order) + kept[-1]
    read = np.where(
        links["delay"], kept[links["source"]] + links["delay"] - 1, place[links["source"]]
    )

    def stages(members: Indices) -> Iterator[Stage]:
        """A group that is mostly zeros as one matrix goes in halves."""
        own = np.concatenate([np.arange(start[k], start[k + 1]) for k in members])
        # Place 0 stands in where there are no links, since some runtimes refuse an empty product.
        sources = np.unique(read[own]) if len(own) else np.zeros(1, np.int64)
        if len(sources) * len(members) > max(_CELLS_PER_LINK * len(own), _FEW_CELLS):
            for half in np.array_split(members, 2):
                yield from stages(half)
            return
        weights = np.zeros((len(sources), len(members)), np.float32)
        cells = sources.searchsorted(read[own]), members.searchsorted(links["target"][own])
        weights[cells] = links["weight"][own]
        function = Function(neurons["function"][members[0]])
        previous = kept[members] if REMEMBERS[function] else members[:0]
        yield Stage(function, sources, weights, neurons["bias"][members], previous)

    groups = np.split(order, np.flatnonzero(np.diff(group[order])) + 1)[1:]
    next_state = np.arange(kept[-1]) - 1
    next_state[kept[:-1][depth > 0]] = place[depth > 0]
    every = [stage for members in groups for stage in stages(members)]
    return Stages(every, place[-genome.outputs :], next_state, kept[: genome.inputs + 1])
