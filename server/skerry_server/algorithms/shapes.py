"""Structures whose weights a search adapts: built from nothing, or on top of a genome."""

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles, Indices, Records
from skerry_common.functions import Function
from skerry_common.genome.genomes import (
    MAX_NEURONS,
    Genomes,
    Operator,
    all_links,
    layer,
    link_keys,
    single,
)
from skerry_common.genome.stripping import stripped
from skerry_common.genome.weights import Scaling, numbers_of, with_numbers
from skerry_common.kernels.random import normals

_MOST_NEW_LINKS = 20_000  # At once. A task with more inputs than that starts with a sample.
_MIDDLE = 0.5
_FAN_IN = 6  # Up to this many links into a neuron, each varies by 1 at first.
_STEEPNESS = 1.5  # Of a new neuron's sum.


class Shape(Struct, frozen=True):
    """A genome whose weights are free, and with `biased` its biases too."""

    genome: Genomes
    biased: bool
    scaling: Scaling | None = None  # The inputs that its numbers are meant for, if not plain.

    def numbers(self) -> Doubles:
        return numbers_of(self.genome)[: None if self.biased else len(self.genome.links)]

    def spread(self) -> Doubles:
        """How far each number should vary at first, so that a neuron's sum is of order one."""
        genome, targets = self.genome, self.genome.links["target"]
        fan_in = np.bincount(targets, minlength=len(genome.neurons))
        spread = np.sqrt(_FAN_IN / np.maximum(fan_in, _FAN_IN))
        return np.concatenate([spread[targets], spread[genome.inputs :] if self.biased else []])

    def filled(self, numbers: Doubles, broods: int) -> Genomes:
        """A genome for each row of numbers, which took that many broods to tune."""
        plain = self.scaling.folded(self.genome, numbers) if self.scaling else numbers
        genomes = with_numbers(self.genome, plain)
        genomes.ancestry[:, Operator.TUNE] += broods
        return genomes

    def numbers_like(self, other: Genomes) -> Doubles:
        """For a biased shape: as near to that genome as it can be. That is exact if `extended`
        could have made it from that one."""
        own, numbers = self.genome, self.numbers()
        end, other_end = len(own.neurons) - own.outputs, len(other.neurons) - own.outputs
        place = np.arange(len(other.neurons))
        place = np.where(
            place >= other_end, place + end - other_end, np.where(place < end, place, -1)
        )
        links = other.links[
            (place[other.links["source"]] >= 0) & (place[other.links["target"]] >= 0)
        ]
        links["source"], links["target"] = place[links["source"]], place[links["target"]]
        _, ours, theirs = np.intersect1d(link_keys(own.links), link_keys(links), True, True)
        numbers[: len(own.links)][np.isin(own.links["target"], place)] = 0
        numbers[ours] = links["weight"][theirs]
        kept = place >= own.inputs
        numbers[len(own.links) + place[kept] - own.inputs] = other.neurons["bias"][kept]
        return numbers

    def places_in(self, grown: Shape) -> Indices:
        """Where its numbers stand among those of a shape that `extended` made from it."""
        old, new = self.genome, grown.genome
        place = np.arange(len(old.neurons))
        place[old.neurons["x"] > _MIDDLE] += len(new.neurons) - len(old.neurons)
        links = old.links.copy()
        links["source"], links["target"] = place[links["source"]], place[links["target"]]
        biases = len(new.links) + place[old.inputs : None if self.biased else 0] - old.inputs
        return np.append(link_keys(new.links).searchsorted(link_keys(links)), biases)


def extended(genome: Genomes, hidden: int, memory: bool, max_links: int, seed: int) -> Genomes:
    """The same behaviour, with direct links and with new hidden neurons that nothing hears yet.

    With `memory`, the new neurons and the outputs also read each other's last values.
    """
    old, room = len(genome.neurons), min(max_links - len(genome.links), _MOST_NEW_LINKS)
    hidden = min(hidden, MAX_NEURONS - old, room // 3, 1 + room // (genome.inputs + genome.outputs))
    inputs, outputs = np.arange(genome.inputs), np.arange(old - genome.outputs, old)
    new = np.arange(old, old + hidden)
    neurons = layer(hidden, _MIDDLE, Function.TANH)
    neurons["bias"] = _STEEPNESS / 2 * normals(seed, 0, hidden)

    heard = _some_links(new, outputs, 0, room // 2, seed)
    feeding = _some_links(inputs, new, 0, room - len(heard), seed)
    feeding["weight"] = _STEEPNESS * normals(seed, 1, len(feeding)) / np.sqrt(genome.inputs)
    wanted = [heard, feeding, _some_links(inputs, outputs, 0, room, seed)]
    if memory:
        looped = np.append(new, outputs)
        wanted.append(_some_links(looped, looped, 1, room, seed))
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
    shuffled = sources[np.argsort(normals(seed, 2, len(sources)), kind="stable")]
    links = all_links([0], np.sort(np.resize(targets, most)), delay)
    links["source"] = np.resize(shuffled, most)
    return links


def without_weakest(genome: Genomes, count: int) -> Genomes:
    weakest = np.argsort(np.abs(genome.links["weight"]), kind="stable")[:count]
    genome = genome.take([0])
    genome.links["weight"][weakest] = 0
    genome.ancestry[0, Operator.REMOVE_LINK] += len(weakest)
    return stripped(genome)
