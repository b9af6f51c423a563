"""Age: how many releases a link or neuron has been through, and how little it may change."""

import numpy as np

from skerry_common.arrays import Floats, Indices
from skerry_common.genome.genomes import Genomes

AGEING = 3.0  # The rate, where nobody has set one.
FROZEN = 9  # An age at which nothing is learned any more, at that ageing.


def plasticity(ages: Indices, ageing: float) -> Floats:
    """exp(-ageing * age): the factor on a step of training, and on the chance of a mutation."""
    # Maths libraries differ in a double's last bit; rounding to single precision hides that.
    by_age = np.exp(-np.minimum(ageing * np.arange(int(ages.max(initial=0)) + 1), 40.0))
    return np.asarray(by_age[ages], np.float32)


def released(genome: Genomes) -> Genomes:
    """A copy whose links and neurons are all older by one."""
    neurons, links = genome.neurons.copy(), genome.links.copy()
    for records in neurons, links:
        records["age"] += records["age"] < np.iinfo(records["age"].dtype).max
    return genome._replace(neurons=neurons, links=links)
