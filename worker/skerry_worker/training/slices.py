"""One trial's part of a course: its orders, and the training and pruning that they ask for."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Indices
from skerry_common.genome.genomes import Genomes, Operator, join
from skerry_common.genome.stripping import stripped
from skerry_common.training import PRUNED_BY
from skerry_common.trials import Outcome, Trials
from skerry_worker.training.examples import Examples
from skerry_worker.training.losses import data_of
from skerry_worker.training.trainer import Trainer

_PRUNING_ROUNDS = 24  # In a whole course.


class Orders(NamedTuple):
    """Those of one trial, as `skerry_common.training` and the forecast's task explain them."""

    train: float
    plain: float
    stop_error: float
    begin: float
    end: float
    keep: float
    ceiling: float
    refit: float
    solve: float
    bonus: float


Measured = tuple[Genomes, dict[str, float]]  # The measures include `fitness` and `score`.


def one_by_one(trials: Trials, trial: Callable[[Genomes, int, Orders], Measured]) -> Outcome:
    columns = [trials.order(name).tolist() for name in Orders._fields]
    genomes, results = [], []
    for k, seed in enumerate(trials.seeds.tolist()):
        orders = Orders(*(column[k] for column in columns))
        genome, result = trial(trials.genomes.part(k, k + 1), seed, orders)
        genomes.append(genome)
        results.append(result | {"given_up": float(0 < orders.ceiling < len(genome.links))})
    measures = {name: np.array([result[name] for result in results]) for name in results[0]}
    trained = join(genomes) if trials.order("train").any() else None
    return Outcome(measures.pop("fitness"), measures.pop("score"), measures, trained)


class Trained(NamedTuple):
    genome: Genomes
    steps: int = 0
    epochs: float = 0.0
    loss: float = 0.0  # During the last of the steps.


class SliceTrainer:
    """Trains genomes on some tiles of the examples."""

    def __init__(self, examples: Examples, tiles: Indices, ageing: float) -> None:
        self._examples, self.tiles, self._ageing = examples, tiles, ageing
        weights = examples.weights.sum(axis=(1, 2))[examples.frames(tiles)]
        self._scale = len(tiles) / max(float(weights.sum(dtype=np.float64)), 1e-9)

    def train(self, genome: Genomes, seed: int, amount: float, orders: Orders) -> Trained:
        """`amount` is in steps."""
        tiles, steps = self.tiles, max(1, round(amount))
        passes = np.tile(tiles, (-(-steps // len(tiles)), 1))
        order = np.random.default_rng(seed).permuted(passes, axis=1).ravel()[:steps]
        data = data_of(self._examples)
        trainer = Trainer(genome, data, self._scale, seed, self._ageing, bool(orders.plain))
        begin, end, keep = orders.begin, orders.end or 1.0, int(orders.keep)
        excess = len(genome.links) - keep if keep else 0
        stride = len(tiles) if orders.stop_error else steps
        if excess > 0:
            stride = min(stride, math.ceil(steps / math.ceil(_PRUNING_ROUNDS * (end - begin))))
        for first in range(0, steps, stride):
            done = min(first + stride, steps)
            then, now = (begin + (end - begin) * step / steps for step in (first, done))
            loss = trainer.train(order[first:done], 1 - then, 1 - now)
            if excess > 0:
                left = max(PRUNED_BY - now, 0) / max(PRUNED_BY - begin, 1e-9)
                trainer.prune(keep + int(excess * left * left * left))
            if loss < orders.stop_error:
                break
        genome = trainer.genome()
        genome.ancestry[0, Operator.TRAIN] += 1
        return Trained(stripped(genome) if excess > 0 else genome, done, done / len(tiles), loss)
