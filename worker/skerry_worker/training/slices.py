"""One slice of a plan: the training and pruning that an order asks for."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Indices
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.measures import Measures
from skerry_common.orders import Order, Train
from skerry_common.trials import Outcome, Scored, Trials, outcome_of
from skerry_worker.training.examples import Examples
from skerry_worker.training.losses import data_of
from skerry_worker.training.parameters import links_to_spare
from skerry_worker.training.trainer import Trainer

_PRUNING_ROUNDS = 24  # In a whole plan.


def one_by_one(trials: Trials, trial: Callable[[Genomes, int, Order], Scored]) -> Outcome:
    each = enumerate(zip(trials.seeds.tolist(), trials.each_order(), strict=True))
    return outcome_of(trials, [trial(trials.genomes.part(k, k + 1), *given) for k, given in each])


class Trained(NamedTuple):
    genome: Genomes
    steps: int = 0
    epochs: float = 0.0
    loss: float = 0.0  # During the last of the steps.

    def measures(self, loss: float, work: float) -> Measures[float]:
        return Measures(work=work, loss=loss, training_loss=self.loss, epochs=self.epochs)


class SliceTrainer:
    """Trains genomes on some tiles of the examples."""

    def __init__(self, examples: Examples, tiles: Indices, ageing: float) -> None:
        self._examples, self.tiles, self._ageing = examples, tiles, ageing
        weights = examples.weights.sum(axis=(1, 2))[examples.frames(tiles)]
        self._scale = len(tiles) / max(float(weights.sum(dtype=np.float64)), 1e-9)

    def train(self, genome: Genomes, seed: int, order: Train) -> Trained:
        tiles, steps = self.tiles, max(1, round(order.steps))
        passes = np.tile(tiles, (-(-steps // len(tiles)), 1))
        shuffled = np.random.default_rng(seed).permuted(passes, axis=1).ravel()[:steps]
        data = data_of(self._examples)
        trainer = Trainer(genome, data, self._scale, seed, self._ageing, order.recipe)
        begin, end, keep = order.begin, order.end, order.keep or len(genome.links)
        excess = len(genome.links) - keep
        stride = len(tiles) if order.stop_error else steps
        if excess > 0:
            stride = min(stride, math.ceil(steps / math.ceil(_PRUNING_ROUNDS * (end - begin))))
        for first in range(0, steps, stride):
            done = min(first + stride, steps)
            then, now = (begin + (end - begin) * step / steps for step in (first, done))
            scales = (1 - then, 1 - now) if order.recipe or order.refit else (1.0, 1.0)
            loss = trainer.train(shuffled[first:done], *scales)
            if excess > 0:
                trainer.prune(keep + links_to_spare(excess, now, begin))
            if loss < order.stop_error:
                break
        genome = trainer.genome()
        genome.ancestry[0, Operator.TRAIN] += 1
        return Trained(stripped(genome) if excess > 0 else genome, done, done / len(tiles), loss)
