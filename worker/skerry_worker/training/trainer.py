"""Train one genome, a tile at each step."""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Floats, Indices
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.lanes import WIDTH, lane, lane_sum, load, store
from skerry_common.orders import Recipe
from skerry_worker.training.layout import (
    Layout,
    Tapes,
    new_tapes,
)
from skerry_worker.training.losses import Data, compare
from skerry_worker.training.noise import Noise, noise_for, shaken
from skerry_worker.training.parameters import Parameters
from skerry_worker.training.passes import backward_pass, forward_frame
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
    backward_pass(layout, weights, tapes, steps, gradient, False)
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


class Trainer(Parameters):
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
        super().__init__(genome, ageing, recipe.rate if recipe else None)
        self._data, self._noise = data, noise_for(genome, seed, recipe)
        self._tapes = new_tapes(self.layout, int(np.diff(data.start).max()))
        self._rule = Rule(True, scale, 0.0, 0.0)
        if recipe:
            self._rule = Rule(False, scale, float(recipe.decay), float(recipe.sparsity))

    def train(
        self, tiles: Indices, rate_scale: float = 1.0, final_rate_scale: float = 1.0
    ) -> float:
        """A step on each tile; gives the mean loss. The scales are of the steps."""
        state = self._rule, self._noise, self._tapes, self.learner, self.learner.weights.ravel()
        fall = (rate_scale - final_rate_scale) / len(tiles)
        return _train(self.layout, self._data, tiles, *state, rate_scale, fall) / len(tiles)
