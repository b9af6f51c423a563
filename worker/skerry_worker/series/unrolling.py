"""A forecaster as the trainer sees it: each tap is an input of its own.

So a long delay from an input or a filter costs nothing, and only memory in the other neurons needs
windows of several steps.
"""

import numpy as np
from numpy.random import Generator

from skerry_common.arrays import Doubles, Flags, Floats, Indices
from skerry_common.filters import front_of
from skerry_common.functions import Function
from skerry_common.genome.ageing import FROZEN
from skerry_common.genome.checking import has_memory
from skerry_common.genome.genomes import MAX_WEIGHT, Genomes, offsets, single
from skerry_common.kernels.lanes import WIDTH, lane_array
from skerry_worker.series.taps import Taps, gather
from skerry_worker.training.examples import Examples, Head, Split

_WARM_UP, _COUNTED = 12, 24  # Steps of a window, besides twice its longest delay.
_MOST_CELLS = 2**23  # Gathered for one trial.


class Unrolled:
    """`fixed` links stay as they are, and so do the filters.

    The outputs learn what is left for them in `unit`s, so that a step of Adam suits it whatever
    its size. With fixed links they also start from a bias of 0. A `proportional` network is held to
    ReLU neurons without biases, so that it does the same at any scale.
    """

    def __init__(
        self, genome: Genomes, fixed: Flags, unit: float, proportional: bool = False
    ) -> None:
        self._genome, self._unit, self._apart = genome, unit, bool(fixed.any())
        self._front = front = front_of(genome)
        fixed = fixed | (genome.links["target"] < front)
        self.fixed_links, links = genome.links[fixed], genome.links[~fixed]
        tapped = links["source"] < front
        keys = links["source"][tapped].astype(np.int64) << 16 | links["delay"][tapped]
        distinct, tap = np.unique(keys, return_inverse=True)
        distinct = distinct if len(distinct) else np.zeros(1, np.int64)
        self.taps = Taps(distinct >> 16, distinct & 0xFFFF)
        self._shift = len(distinct) - front
        links["source"] += self._shift
        links["target"] += self._shift
        links["source"][tapped], links["delay"][tapped] = tap, 0
        neurons = np.concatenate([genome.neurons[[0] * len(distinct)], genome.neurons[front:]])
        links["weight"][links["target"] >= len(neurons) - genome.outputs] /= unit
        neurons["bias"][-genome.outputs :] *= not self._apart
        if proportional:
            neurons["bias"], neurons["age"] = 0, FROZEN
            neurons["function"][len(distinct) : -genome.outputs] = Function.RELU
        self._proportional = proportional
        self.genome = single(len(distinct), genome.outputs, neurons, links)._replace(
            ancestry=genome.ancestry
        )

    def folded(self, trained: Genomes) -> Genomes:
        """The whole forecaster again."""
        genome, links, outputs = self._genome, trained.links.copy(), trained.outputs
        last = links["target"] >= len(trained.neurons) - outputs
        links["weight"][last] = (links["weight"][last] * self._unit).clip(-MAX_WEIGHT, MAX_WEIGHT)
        tapped = links["source"] < trained.inputs
        tap = links["source"][tapped]
        links["source"] -= self._shift
        links["target"] -= self._shift
        links["source"][tapped] = self.taps.sources[tap]
        links["delay"][tapped] = self.taps.delays[tap]
        neurons = np.concatenate([genome.neurons[: self._front], trained.neurons[trained.inputs :]])
        if self._proportional:
            neurons["bias"][self._front :] = neurons["age"] = 0
        bias = neurons["bias"][-outputs:] * self._unit
        bias += genome.neurons["bias"][-outputs:] * self._apart
        neurons["bias"][-outputs:] = bias.clip(-MAX_WEIGHT, MAX_WEIGHT)
        fixed = self.fixed_links.copy()  # Pruning may have removed neurons before the outputs.
        fixed["target"][fixed["target"] >= self._front] += len(neurons) - len(genome.neurons)
        whole = single(genome.inputs, outputs, neurons, np.concatenate([fixed, links]))
        return whole._replace(ancestry=trained.ancestry)

    def examples(
        self,
        rng: Generator,
        values: Floats,
        sources: Indices,
        targets: Doubles,
        rows: Indices,
        first: Indices,
    ) -> Examples:
        """Windows that end at random ones of `rows`, and count only those rows.

        `values` has a line for each of `sources`.
        """
        warm_up = length = 0
        if has_memory(self.genome):
            warm_up = _WARM_UP + 2 * int(self.genome.links["delay"].max(initial=0))
            length = _COUNTED
        length = max(warm_up + length, 1)
        most = _MOST_CELLS // (WIDTH * length * len(self.taps.sources))
        wanted = len(rows) * (1 if length == 1 else 4 / _COUNTED) / WIDTH
        tiles = max(1, min(int(np.ceil(wanted)), most))
        ends = np.resize(rng.permutation(rows), (tiles, 1, WIDTH))
        begins = np.maximum(ends - length + 1, first[ends])
        steps = np.arange(length)[:, None]
        at = np.where(begins + steps <= ends, begins + steps, -1)
        counts = np.zeros(len(first) + 1, np.bool_)
        counts[rows] = True
        warm = (steps >= warm_up) | (begins == first[ends])
        counted = (counts[at] & warm).reshape(-1, 1, WIDTH)
        at = at.reshape(-1, WIDTH)
        wanted_values = (targets / self._unit)[:, at].swapaxes(0, 1)
        counted = counted & ~np.isnan(wanted_values)
        goals, weights = lane_array(len(at), len(targets)), lane_array(len(at), len(targets))
        goals[:], weights[:] = np.where(counted, wanted_values, 0), counted
        return Examples(
            tuple(Head(str(k), (k,)) for k in range(len(targets))),
            gather(
                values,
                self.taps._replace(sources=sources.searchsorted(self.taps.sources)),
                at,
                first,
            ),
            goals,
            weights,
            offsets(np.full(tiles, length)),
            np.full(tiles, Split.TRAIN, np.int64),
        )
