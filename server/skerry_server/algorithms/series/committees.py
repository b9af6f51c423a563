"""The mean of several forecasters, as one network.

A few hundred validation rows cannot tell good networks apart, and the best of thousands is mostly
lucky. The mean of those near the best forecasts better than any that could be picked.
"""

from numpy.random import Generator

from skerry_common.filters import Bank
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.task import TaskSpec
from skerry_server.algorithms.lamarckian.plans import Member
from skerry_server.algorithms.reshaping import merged

_MOST_MEMBERS = 12
_NEAR, _TRUST, _DOUBT = 1.5, 1.2, 0.25  # In units of the task's luck.


def bonus(spec: TaskSpec, genome: Genomes) -> float:
    """Fitness for the members of a committee, less a price for each further try at training."""
    members, plans = genome.ancestry[0, [Operator.CROSSOVER, Operator.TUNE]].tolist()
    merit: float = _TRUST * members / (members + 3) - _DOUBT * max(plans - 1, 0)
    return spec.facts["luck"] * merit


def committee(rng: Generator, spec: TaskSpec, ranked: list[Member], max_links: int) -> Genomes:
    """As many of those near the best as fit. Small ones go first where room is short."""
    bank, margin = Bank(spec.interface, spec.facts), spec.facts["luck"]
    near = [each for each in ranked if each.fitness >= ranked[0].fitness - _NEAR * margin]
    price = 8 * rng.random() * margin / max_links
    near.sort(key=lambda each: price * each.links - each.fitness)
    mean, members = bank.opened(near[0].genome), 1
    for each in near[1:]:
        share = 2 / (members + 1)  # Merging halves both.
        wider = merged(_scaled(mean, 2 - share), _scaled(bank.opened(each.genome), share))
        if members < _MOST_MEMBERS and len(bank.closed(wider).links) <= max_links:
            mean, members = wider, members + 1
    genome = bank.closed(mean)
    genome.ancestry[0, [Operator.CROSSOVER, Operator.TUNE]] = members - 1, 0
    return genome


def _scaled(genome: Genomes, factor: float) -> Genomes:
    neurons, links = genome.neurons.copy(), genome.links.copy()
    neurons["bias"][-genome.outputs :] *= factor
    links["weight"][links["target"] >= len(neurons) - genome.outputs] *= factor
    return genome._replace(neurons=neurons, links=links)
