"""A population as arrays: all neurons in one, all links in another, and offsets per genome.

Every genome keeps these rules, which `checking.py` enforces and kernels rely on:

- Neurons stand in order of x: the inputs at 0, then the hidden ones, then the outputs at 1.
- A link names its ends by their places in its own genome, and never ends at an input.
- A link of delay 0 needs source.x < target.x. One of delay d reads d steps back, from anywhere.
- Links are in order of (target, delay, source), and no two share all three.
"""

import hashlib
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import LINK, NEURON, Indices, Ints, Records
from skerry_common.functions import Function

MAX_NEURONS = 100_000
MAX_ENDS = MAX_NEURONS // 4  # Inputs, and likewise outputs.
MAX_LINKS = 2_000_000
MAX_DELAY = 1_000
MAX_WEIGHT = 1e6  # With bounded activations, this keeps every sum finite.

# What a neuron learns with until an algorithm says otherwise.
RATE, BIAS_RATE, MOMENTUM = 0.01, 0.01, 0.9


class Operator(IntEnum):
    """The columns of `Genomes.ancestry`."""

    PERTURB = 0
    ADD_NEURON = 1
    REMOVE_NEURON = 2
    ADD_LINK = 3
    REMOVE_LINK = 4
    CHANGE_NEURON = 5
    CROSSOVER = 6
    TUNE = 7
    TRAIN = 8
    PRUNE = 9
    GROW = 10
    MIGRATE = 11


class Genomes(NamedTuple):
    inputs: int
    outputs: int
    neuron_start: Indices  # Genome g has neurons[neuron_start[g] : neuron_start[g + 1]].
    link_start: Indices
    neurons: Records
    links: Records
    ancestry: Ints  # How often each operator acted on the line that led to each genome.

    @property
    def size(self) -> int:
        return len(self.ancestry)

    @property
    def link_counts(self) -> Indices:
        return self.link_start[1:] - self.link_start[:-1]

    @property
    def hidden_counts(self) -> Indices:
        return self.neuron_start[1:] - self.neuron_start[:-1] - (self.inputs + self.outputs)

    def part(self, first: int, last: int) -> Genomes:
        """Genomes first to last - 1, as views."""
        neuron_start = self.neuron_start[first : last + 1]
        link_start = self.link_start[first : last + 1]
        return Genomes(
            self.inputs,
            self.outputs,
            neuron_start - neuron_start[0],
            link_start - link_start[0],
            self.neurons[neuron_start[0] : neuron_start[-1]],
            self.links[link_start[0] : link_start[-1]],
            self.ancestry[first:last],
        )

    def one(self, place: int) -> Genomes:
        return self.apart([place])[0]

    def apart(self, chosen: list[int]) -> list[Genomes]:
        """A copy of each on its own. Records are copied as words, which is several times faster."""
        ends = np.array(chosen, np.int64) + np.arange(2)[:, None]
        starts: dict[tuple[int, int], tuple[Indices, Indices]] = {}
        neurons = self.neurons.view(np.int32).reshape(-1, NEURON.itemsize // 4)
        links = self.links.view(np.int32).reshape(-1, LINK.itemsize // 4)
        spans = chosen, *self.neuron_start[ends].tolist(), *self.link_start[ends].tolist()
        copies = []
        for place, a, b, c, d in zip(*spans, strict=True):
            if (sizes := (b - a, d - c)) not in starts:
                starts[sizes] = np.array((0, b - a)), np.array((0, d - c))
            own = neurons[a:b].flatten().view(NEURON), links[c:d].flatten().view(LINK)
            ancestry = self.ancestry[place : place + 1].copy()
            copies.append(Genomes(self.inputs, self.outputs, *starts[sizes], *own, ancestry))
        return copies

    def take(self, chosen: Indices | Sequence[int]) -> Genomes:
        """Copies of the chosen genomes, in that order."""
        chosen = np.asarray(chosen, np.int64)
        neuron_start, neurons = _gather(self.neuron_start, self.neurons, chosen)
        link_start, links = _gather(self.link_start, self.links, chosen)
        return Genomes(
            self.inputs,
            self.outputs,
            neuron_start,
            link_start,
            neurons,
            links,
            self.ancestry[chosen],
        )

    def digest(self) -> str:
        content = hashlib.sha256(f"{self.inputs} {self.outputs}".encode())
        for array in self.neuron_start, self.link_start, self.neurons, self.links:
            content.update(array.tobytes())
        return content.hexdigest()[:16]


def offsets(counts: Indices) -> Indices:
    start = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=start[1:])
    return start


def owners_of(start: Indices) -> Indices:
    """For each item, the number of its part. `start` has the parts' `offsets`."""
    return np.repeat(np.arange(len(start) - 1), np.diff(start))


def _gather(start: Indices, records: Records, chosen: Indices) -> tuple[Indices, Records]:
    counts = start[chosen + 1] - start[chosen]
    new_start = offsets(counts)
    places = np.repeat(start[chosen] - new_start[:-1], counts) + np.arange(new_start[-1])
    return new_start, records.take(places)


def _joined(records: list[Records]) -> Records:
    # As bytes, since NumPy joins records field by field, many times slower.
    return np.concatenate([part.view(np.uint8) for part in records]).view(records[0].dtype)


def join(parts: Sequence[Genomes]) -> Genomes:
    if len(parts) == 1:
        return parts[0]
    return Genomes(
        parts[0].inputs,
        parts[0].outputs,
        offsets(np.concatenate([part.neuron_start[1:] - part.neuron_start[:-1] for part in parts])),
        offsets(np.concatenate([part.link_counts for part in parts])),
        _joined([part.neurons for part in parts]),
        _joined([part.links for part in parts]),
        np.concatenate([part.ancestry for part in parts]),
    )


def layer(count: int, x: float, function: Function) -> Records:
    """Neurons spread evenly down the square."""
    neurons = np.zeros(count, NEURON)
    neurons["x"], neurons["y"] = x, (np.arange(count) + 0.5) / max(count, 1)
    neurons["function"] = function
    neurons["rate"], neurons["bias_rate"], neurons["momentum"] = RATE, BIAS_RATE, MOMENTUM
    return neurons


def all_links(
    sources: Indices | Sequence[int], targets: Indices | Sequence[int], delay: int = 0
) -> Records:
    """A link of weight 0 from every source to every target."""
    links = np.zeros(len(sources) * len(targets), LINK)
    links["source"], links["target"] = (
        np.tile(sources, len(targets)),
        np.repeat(targets, len(sources)),
    )
    links["delay"] = delay
    return links


def single(inputs: int, outputs: int, neurons: Records, links: Records) -> Genomes:
    """One genome from neurons and links in any order; equal x keeps the order given."""
    order = np.argsort(neurons["x"], kind="stable")
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    links = links.copy()
    links["source"], links["target"] = place[links["source"]], place[links["target"]]
    return Genomes(
        inputs,
        outputs,
        np.array([0, len(neurons)]),
        np.array([0, len(links)]),
        neurons.take(order),
        links.take(np.argsort(link_keys(links), kind="stable")),
        np.zeros((1, len(Operator)), np.int32),
    )


def bare(inputs: int, outputs: int, function: Function = Function.TANH) -> Genomes:
    """Inputs and outputs, and nothing between them."""
    neurons = np.concatenate([layer(inputs, 0, Function.IDENTITY), layer(outputs, 1, function)])
    return single(inputs, outputs, neurons, np.zeros(0, LINK))


def link_keys(links: Records) -> Indices:
    """Numbers that rise along a genome's links."""
    target = links["target"].astype(np.int64)
    keys: Indices = (target << 40) | (links["delay"].astype(np.int64) << 24) | links["source"]
    return keys
