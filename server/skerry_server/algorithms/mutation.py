"""What more than one algorithm does with the newest child of a blank_brood."""

from skerry_common.genome.editing import add_link, credit, neurons_of
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.kernels.compiling import inline, routine
from skerry_common.kernels.random import Rng, below, uniform

_ATTEMPTS = 8  # At finding a link that the child lacks; a nearly full network goes without.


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
def link_count(genomes: Genomes, genome: int) -> int:
    count: int = genomes.link_start[genome + 1] - genomes.link_start[genome]
    return count


@inline
def hidden_count(genomes: Genomes, genome: int) -> int:
    count: int = genomes.neuron_start[genome + 1] - genomes.neuron_start[genome]
    return count - genomes.inputs - genomes.outputs
