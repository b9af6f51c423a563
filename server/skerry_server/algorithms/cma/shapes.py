"""The structures whose weights the cma adapts: built from nothing, or on top of a genome."""

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles, Indices, Records
from skerry_common.functions import Function
from skerry_common.genome.genomes import (
    MAX_NEURONS,
    MAX_WEIGHT,
    Genomes,
    Operator,
    all_links,
    layer,
    link_keys,
    single,
)
from skerry_common.genome.stripping import stripped
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.random import Rng, new_rng, normal, reseed
from skerry_common.task import TaskSpec

_MOST_NEW_LINKS = 20_000  # At once. A task with more inputs than that starts with a sample.
_FAN_IN = 6  # Up to this many links into a neuron, each varies by 1 at first.
_STEEPNESS = 1.5  # Of a new neuron's sum.


class Shape(Struct, frozen=True):
    """A genome whose weights are free, and with `biased` its biases too."""

    genome: Genomes
    biased: bool

    def numbers(self) -> Doubles:
        genome = self.genome
        biases = genome.neurons["bias"][genome.inputs : None if self.biased else 0]
        return np.concatenate([genome.links["weight"], biases], dtype=np.float64)

    def spread(self) -> Doubles:
        """How far each number should vary at first, so that a neuron's sum is of order one."""
        genome, targets = self.genome, self.genome.links["target"]
        fan_in = np.bincount(targets, minlength=len(genome.neurons))
        spread = np.sqrt(_FAN_IN / np.maximum(fan_in, _FAN_IN))
        return np.concatenate([spread[targets], spread[genome.inputs :] if self.biased else []])

    def filled(self, numbers: Doubles, broods: int) -> Genomes:
        """A genome for each row of numbers, which took that many broods to tune."""
        count, links = len(numbers), len(self.genome.links)
        numbers = numbers.clip(-MAX_WEIGHT, MAX_WEIGHT)
        genomes = self.genome.take(np.zeros(count, np.int64))
        genomes.links.reshape(count, links)["weight"] = numbers[:, :links]
        if self.biased:
            genomes.neurons.reshape(count, -1)["bias"][:, genomes.inputs :] = numbers[:, links:]
        genomes.ancestry[:, Operator.TUNE] += broods
        return genomes


def as_found(genome: Genomes) -> Shape:
    return Shape(genome, bool(genome.neurons["bias"].any()) or not len(genome.links))


def from_nothing(spec: TaskSpec, level: int, max_links: int, seed: int) -> Shape:
    """Level 0 joins inputs to outputs and has no biases. Each level doubles the hidden neurons."""
    hidden = 2**level if level else 0
    genome = _extended(spec.bare_genome(), hidden, spec.memory, level > 2, max_links, seed)
    return Shape(genome, level > 0)


def with_hidden(spec: TaskSpec, hidden: int, max_links: int, seed: int) -> Shape:
    return Shape(_extended(spec.bare_genome(), hidden, spec.memory, True, max_links, seed), True)


def on_top(genome: Genomes, spec: TaskSpec, tries: int, max_links: int, seed: int) -> Shape:
    """The same behaviour with more freedom; the more `tries` have failed, the more is added."""
    genome = stripped(genome)
    hidden = 1 + tries % 3 + int(genome.hidden_counts[0]) // 4
    if len(genome.links) >= max_links:
        genome = _without_weakest(genome, 1 + (tries % 3 + 1) * max_links // 10)
    return Shape(_extended(genome, hidden, spec.memory, tries % 2 == 1, max_links, seed), True)


def _extended(
    genome: Genomes, hidden: int, memory: bool, recurrent: bool, max_links: int, seed: int
) -> Genomes:
    """With direct links, self-links on the outputs, and new hidden neurons that nothing hears yet.

    With `recurrent`, the new neurons and the outputs also read each other's last values.
    """
    old, room = len(genome.neurons), min(max_links - len(genome.links), _MOST_NEW_LINKS)
    hidden = min(hidden, MAX_NEURONS - old, room // 3, 1 + room // (genome.inputs + genome.outputs))
    inputs, outputs = np.arange(genome.inputs), np.arange(old - genome.outputs, old)
    new = np.arange(old, old + hidden)
    neurons = layer(hidden, 0.5, Function.TANH)
    neurons["bias"] = _STEEPNESS / 2 * _normals(seed, 0, hidden)

    heard = _some_links(new, outputs, 0, room // 2, seed)
    feeding = _some_links(inputs, new, 0, room - len(heard), seed)
    feeding["weight"] = _STEEPNESS * _normals(seed, 1, len(feeding)) / np.sqrt(genome.inputs)
    wanted = [heard, feeding, _some_links(inputs, outputs, 0, room, seed)]
    if memory and recurrent:
        looped = np.append(new, outputs)
        wanted.append(_some_links(looped, looped, 1, room, seed))
    elif memory:
        wanted.append(all_links([0], outputs, 1))
        wanted[-1]["source"] = outputs
    links = np.concatenate(wanted)
    links = links[~np.isin(link_keys(links), link_keys(genome.links))][:room]

    grown = single(
        genome.inputs,
        genome.outputs,
        np.concatenate([genome.neurons, neurons]),
        np.concatenate([genome.links, links]),
    )
    grown.ancestry[:] = genome.ancestry
    grown.ancestry[0, Operator.ADD_NEURON] += hidden
    grown.ancestry[0, Operator.ADD_LINK] += len(links)
    return grown


def _some_links(sources: Indices, targets: Indices, delay: int, most: int, seed: int) -> Records:
    """All links between them, or if that is too many, an equal random share for each target."""
    if len(sources) * len(targets) <= most:
        return all_links(sources, targets, delay)
    shuffled = sources[np.argsort(_normals(seed, 2, len(sources)), kind="stable")]
    links = all_links([0], np.sort(np.resize(targets, most)), delay)
    links["source"] = np.resize(shuffled, most)
    return links


def _without_weakest(genome: Genomes, count: int) -> Genomes:
    weakest = np.argsort(np.abs(genome.links["weight"]), kind="stable")[:count]
    genome = genome.take([0])
    genome.links["weight"][weakest] = 0
    genome.ancestry[0, Operator.REMOVE_LINK] += len(weakest)
    return stripped(genome)


def _normals(seed: int, stream: int, count: int) -> Doubles:
    """NumPy's generators may change between its versions, and ours does not."""
    values = np.empty(count)
    _fill(values, new_rng(), seed, stream)
    return values


@kernel
def _fill(values: Doubles, rng: Rng, seed: int, stream: int) -> None:
    reseed(rng, seed, -1 - stream)
    for k in range(len(values)):
        values[k] = normal(rng)
