"""Random edits that more than one algorithm makes to the newest child of a nursery."""

from skerry_common.genome.editing import (
    add_link,
    bounded,
    credit,
    links_of,
    neurons_of,
    remove_link,
    remove_neuron,
)
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.kernels.compiling import inline, routine
from skerry_common.kernels.random import Rng, below, normal, uniform

_ATTEMPTS = 8  # At finding a link that the child lacks; a nearly full network goes without.


@inline
def perturb(brood: Genomes, child: int, rng: Rng, weights: float, biases: float) -> None:
    """Add Gaussian noise of these deviations to every weight and every bias."""
    for link in links_of(brood, child):
        link.weight = bounded(link.weight + weights * normal(rng))
    if biases:
        neurons = neurons_of(brood, child)
        for place in range(brood.inputs, len(neurons)):
            neurons[place].bias = bounded(neurons[place].bias + biases * normal(rng))
    credit(brood, child, Operator.PERTURB)


@routine
def add_random_link(
    brood: Genomes, child: int, rng: Rng, weight: float, memory: bool, delayed: float
) -> None:
    """Join two random neurons. A link that does not lead to a greater x reads the step before,
    and so, with probability `delayed`, does one that does."""
    neurons = neurons_of(brood, child)
    for _ in range(_ATTEMPTS):
        source = below(rng, len(neurons))
        target = brood.inputs + below(rng, len(neurons) - brood.inputs)
        delay = int(neurons[source].x >= neurons[target].x or (memory and uniform(rng) < delayed))
        if (memory or not delay) and add_link(brood, child, source, target, delay, weight):
            credit(brood, child, Operator.ADD_LINK)
            return


@inline
def remove_random_link(brood: Genomes, child: int, rng: Rng) -> None:
    count = link_count(brood, child)
    if count:
        remove_link(brood, child, below(rng, count))
        credit(brood, child, Operator.REMOVE_LINK)


@inline
def remove_random_neuron(brood: Genomes, child: int, rng: Rng) -> None:
    count = hidden_count(brood, child)
    if count:
        remove_neuron(brood, child, brood.inputs + below(rng, count))
        credit(brood, child, Operator.REMOVE_NEURON)


@inline
def link_count(genomes: Genomes, genome: int) -> int:
    count: int = genomes.link_start[genome + 1] - genomes.link_start[genome]
    return count


@inline
def hidden_count(genomes: Genomes, genome: int) -> int:
    count: int = genomes.neuron_start[genome + 1] - genomes.neuron_start[genome]
    return count - genomes.inputs - genomes.outputs
