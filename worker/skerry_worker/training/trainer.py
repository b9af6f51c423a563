"""Train one genome, a tile at each step."""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Floats, Indices
from skerry_common.genome.ageing import plasticity
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.lanes import WIDTH, lane, lane_array, lane_sum, load, store
from skerry_common.orders import Recipe
from skerry_worker.training.layout import (
    Layout,
    Tapes,
    as_parameters,
    from_parameters,
    lay_out,
    new_tapes,
)
from skerry_worker.training.losses import Data, compare
from skerry_worker.training.noise import Noise, noise_for, shaken
from skerry_worker.training.passes import backward_frame, forward_frame
from skerry_worker.training.updates import Learner, adam, descend


class Rule(NamedTuple):
    plain: bool
    scale: float  # Turns the sum over a tile into a mean.
    decay: float
    sparsity: float


@inline
def _backpropagate(
    layout: Layout,
    data: Data,
    tile: int,
    noise: Noise,
    tapes: Tapes,
    weights: Floats,
    gradient: Floats,
) -> float:
    first, steps = data.start[tile], data.start[tile + 1] - data.start[tile]
    now, loss = layout.margin, lane(0.0)
    for step in range(steps):
        frame = first + step
        for k in range(layout.inputs):
            clean = load(data.inputs, frame * layout.inputs + k)
            store(tapes.values, now + k, shaken(noise, k, clean))
        forward_frame(layout, weights, tapes, now, noise)
        now += layout.neurons
        outputs, errors = now - layout.outputs, step * layout.outputs
        for head in range(len(data.classifies)):
            loss += compare(data, frame, head, tapes.values, outputs, tapes.errors, errors)
    for row in range(layout.margin):
        store(tapes.deltas, now + row, 0.0)
    for row in range(min(layout.margin, layout.neurons)):
        store(tapes.carried, row, 0.0)
    for step in range(steps - 1, -1, -1):
        now -= layout.neurons
        backward_frame(layout, weights, tapes, now, step, gradient)
    return lane_sum(loss)


@kernel
def _train(
    layout: Layout,
    data: Data,
    tiles: Indices,
    rule: Rule,
    noise: Noise,
    tapes: Tapes,
    learner: Learner,
    weights: Floats,
    rate_scale: float,
    fall: float,
) -> float:
    loss = 0.0
    for tile in tiles:
        loss += _backpropagate(layout, data, tile, noise, tapes, weights, learner.gradient)
        if rule.plain:
            descend(learner, rule.scale, rate_scale)
        else:
            adam(
                learner,
                rule.scale,
                rate_scale,
                layout.first_bias // WIDTH,
                rule.decay,
                rule.sparsity,
            )
        rate_scale -= fall
    return loss * rule.scale


class Trainer:
    """One genome in training. `scale` is 1 over the weight of the targets in an average tile."""

    def __init__(
        self,
        genome: Genomes,
        data: Data,
        scale: float,
        seed: int,
        ageing: float,
        recipe: Recipe | None,
    ) -> None:
        neurons, links = genome.neurons, genome.links
        self._genome, self._data = genome, data
        self._layout = layout = lay_out(genome)
        self._tapes = new_tapes(layout, int(np.diff(data.start).max()))
        self._noise = noise_for(genome, seed, recipe)
        self._plasticity = plasticity(links["age"], ageing)
        self._kept = np.ones(len(links), np.bool_)
        self._rule = Rule(True, scale, 0.0, 0.0)
        if recipe:
            self._rule = Rule(False, scale, float(recipe.decay), float(recipe.sparsity))
            neurons = neurons.copy()
            neurons["rate"], neurons["bias_rate"], neurons["momentum"] = recipe.rate, recipe.rate, 0
        rates = neurons["rate"][links["target"]] * self._plasticity
        bias_rates = neurons["bias_rate"] * plasticity(neurons["age"], ageing)
        momenta = neurons["momentum"]
        weights = as_parameters(layout, links["weight"], neurons["bias"])
        self._learner = Learner(
            weights,
            lane_array(len(weights)),
            as_parameters(layout, rates, bias_rates),
            lane_array(len(weights)),
            as_parameters(layout, momenta[links["target"]], momenta),
            np.ones(3),
        )

    def train(
        self, tiles: Indices, rate_scale: float = 1.0, final_rate_scale: float = 1.0
    ) -> float:
        """A step on each tile; gives the mean loss. The scales are of the steps."""
        state = self._rule, self._noise, self._tapes, self._learner, self._learner.weights.ravel()
        fall = (rate_scale - final_rate_scale) / len(tiles)
        return _train(self._layout, self._data, tiles, *state, rate_scale, fall) / len(tiles)

    def prune(self, count: int) -> None:
        """Keep that many links: those whose loss would hurt most, and old ones before young."""
        layout, learner = self._layout, self._learner
        weights = from_parameters(layout, learner.weights)[0]
        worth = np.abs(weights, dtype=np.float64) / np.square(self._plasticity, dtype=np.float64)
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
        trained = from_parameters(self._layout, self._learner.weights)
        links["weight"], neurons["bias"][self._layout.inputs :] = trained
        return self._genome._replace(
            neurons=neurons, links=links, ancestry=self._genome.ancestry.copy()
        )
