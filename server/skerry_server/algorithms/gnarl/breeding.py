"""Generation 0, and the mutations that make each later child."""

import numpy as np

from skerry_common.arrays import Doubles, Indices
from skerry_common.genome.editing import (
    add_neuron,
    blank_brood,
    bounded,
    copy_genome,
    credit,
    finished,
    links_of,
    neurons_of,
    remove_link,
    remove_neuron,
)
from skerry_common.genome.genomes import MAX_NEURONS, Genomes, Operator
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.random import Rng, below, new_rng, normal, reseed, uniform
from skerry_server.algorithms.gnarl.settings import GnarlSettings, Rules
from skerry_server.algorithms.mutation import add_random_link, hidden_count, link_count


def founders(bare: Genomes, size: int, seed: int, rules: Rules, settings: GnarlSettings) -> Genomes:
    links = min(settings.max_links, rules.max_links)
    brood = blank_brood(bare, size, size * (len(bare.neurons) + settings.max_hidden), size * links)
    bounds = settings.max_hidden, links, float(settings.initial_weight)
    _found(bare, brood, new_rng(), seed, rules, bounds)
    return finished(brood)


def offspring(
    parents: Genomes, temperatures: Doubles, size: int, seed: int, rules: Rules
) -> Genomes:
    """The parents take turns to have a child."""
    chosen = np.arange(size) % parents.size
    new_neurons, _, new_links, _ = size * rules.changes[:, 2]
    neurons = np.diff(parents.neuron_start)[chosen].sum() + new_neurons
    links = parents.link_counts[chosen].sum() + new_links
    brood = blank_brood(parents, size, int(neurons), int(links))
    _breed(parents, chosen, temperatures, brood, new_rng(), seed, rules)
    return finished(brood)


@inline
def _perturb(brood: Genomes, child: int, rng: Rng, deviation: float, biases: bool) -> None:
    for link in links_of(brood, child):
        link.weight = bounded(link.weight + deviation * normal(rng))
    if biases and deviation:
        neurons = neurons_of(brood, child)
        for place in range(brood.inputs, len(neurons)):
            neurons[place].bias = bounded(neurons[place].bias + deviation * normal(rng))
    credit(brood, child, Operator.PERTURB)


@inline
def _add_node(brood: Genomes, child: int, rng: Rng, function: int) -> None:
    if hidden_count(brood, child) + brood.inputs + brood.outputs < MAX_NEURONS:
        add_neuron(brood, child, uniform(rng), uniform(rng), function)
        credit(brood, child, Operator.ADD_NEURON)


@inline
def _how_many(rng: Rng, changes: Doubles, row: int, temperature: float) -> int:
    if uniform(rng) >= changes[row, 0]:
        return 0
    least, most = changes[row, 1], changes[row, 2]
    return int(least) + below(rng, int(temperature * (most - least) + 0.5) + 1)


@kernel
def _found(
    bare: Genomes,
    brood: Genomes,
    rng: Rng,
    seed: int,
    rules: Rules,
    bounds: tuple[int, int, float],
) -> None:
    max_hidden, max_links, weight = bounds
    for child in range(len(brood.ancestry)):
        reseed(rng, seed, child)
        copy_genome(bare, 0, brood, child)
        for _ in range(below(rng, max_hidden + 1)):
            _add_node(brood, child, rng, rules.function)
        for _ in range(1 + below(rng, max_links)):
            add_random_link(brood, child, rng, weight * (2 * uniform(rng) - 1), rules.memory, 0.0)


@kernel
def _breed(
    parents: Genomes,
    chosen: Indices,
    temperatures: Doubles,
    brood: Genomes,
    rng: Rng,
    seed: int,
    rules: Rules,
) -> None:
    for child in range(len(chosen)):
        reseed(rng, seed, child)
        heat = temperatures[chosen[child]]
        copy_genome(parents, chosen[child], brood, child)
        _perturb(brood, child, rng, rules.noise * heat, rules.biases)
        for _ in range(_how_many(rng, rules.changes, 0, heat)):
            _add_node(brood, child, rng, rules.function)
        for _ in range(_how_many(rng, rules.changes, 1, heat)):
            hidden = hidden_count(brood, child)
            if hidden:
                remove_neuron(brood, child, brood.inputs + below(rng, hidden))
                credit(brood, child, Operator.REMOVE_NEURON)
        for _ in range(_how_many(rng, rules.changes, 2, heat)):
            if link_count(brood, child) < rules.max_links:
                add_random_link(brood, child, rng, 0.0, rules.memory, 0.0)
        for _ in range(_how_many(rng, rules.changes, 3, heat)):
            if link_count(brood, child):
                remove_link(brood, child, below(rng, link_count(brood, child)))
                credit(brood, child, Operator.REMOVE_LINK)
