"""A genome's weights and biases while they are being trained."""

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.genome.ageing import plasticity
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.lanes import lane_array
from skerry_common.training import PRUNED_BY
from skerry_worker.training.layout import as_parameters, from_parameters, lay_out
from skerry_worker.training.updates import Learner


def links_to_spare(excess: int, now: float, begin: float = 0.0) -> int:
    """Gradual pruning (Zhu and Gupta, 2017): how many of the `excess` links at `begin` are left
    `now`. Both are shares of the whole training."""
    left = max(PRUNED_BY - now, 0) / max(PRUNED_BY - begin, 1e-9)
    return int(excess * left * left * left)


class Parameters:
    """`rate` is Adam's. Without one, each neuron has its own rates and momentum."""

    def __init__(self, genome: Genomes, ageing: float, rate: float | None) -> None:
        neurons, links = genome.neurons, genome.links
        self._genome = genome
        self.layout = layout = lay_out(genome)
        self._plasticity = plasticity(links["age"], ageing)
        self._kept = np.ones(len(links), np.bool_)
        if rate is not None:
            neurons = neurons.copy()
            neurons["rate"], neurons["bias_rate"], neurons["momentum"] = rate, rate, 0
        rates = neurons["rate"][links["target"]] * self._plasticity
        bias_rates = neurons["bias_rate"] * plasticity(neurons["age"], ageing)
        momenta = neurons["momentum"]
        weights = as_parameters(layout, links["weight"], neurons["bias"])
        self.learner = Learner(
            weights,
            lane_array(len(weights)),
            as_parameters(layout, rates, bias_rates),
            lane_array(len(weights)),
            as_parameters(layout, momenta[links["target"]], momenta),
            np.ones(3),
        )

    def prune(self, count: int, curvature: Doubles | float = 1.0) -> None:
        """Keep that many links: those whose loss would hurt most, and old ones before young."""
        layout, learner = self.layout, self.learner
        weights = from_parameters(layout, learner.weights)[0]
        worth = np.abs(weights, dtype=np.float64) / np.square(self._plasticity, dtype=np.float64)
        worth *= np.sqrt(curvature)
        worth[~self._kept] = -1
        # Unlike its places, the value at a rank is the same whichever way NumPy finds it.
        bar = np.partition(worth, -count)[-count]
        self._kept = worth > bar
        self._kept[np.flatnonzero(worth == bar)[: count - self._kept.sum()]] = True
        gone = layout.slot[~self._kept]
        for rows in learner.weights, learner.rates, learner.velocity:
            rows.ravel()[gone] = 0

    def genome(self) -> Genomes:
        """As trained so far. A pruned link has a weight of 0."""
        neurons, links = self._genome.neurons.copy(), self._genome.links.copy()
        trained = from_parameters(self.layout, self.learner.weights)
        links["weight"], neurons["bias"][self.layout.inputs :] = trained
        return self._genome._replace(
            neurons=neurons, links=links, ancestry=self._genome.ancestry.copy()
        )
