"""What a network's outputs on a sample are worth: the loss that selects, and the score."""

import math
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Doubles, Floats
from skerry_common.interface import Interface
from skerry_common.kernels.lanes import WIDTH, lane_array
from skerry_worker.training.calibration import (
    HITS,
    LOSS,
    SQUARES,
    SUMS,
    Calibration,
    Classes,
    platt,
    softmax,
    unchanged,
)
from skerry_worker.training.metrics import Answers, Metric, usual_metric
from skerry_worker.training.scoring import Sample

_TIE_BREAK = 0.05  # A metric of ranks or of hits moves in steps, so the log loss counts a little.
# For a metric that wants rare classes found: how much of their rarity to take out of the outputs.
_TILTS = {Metric.BALANCED_ACCURACY: [1.0], Metric.F1: np.linspace(0, 1, 11).tolist()}


class Marks(NamedTuple):
    loss: float
    luck: float  # The standard error of its logarithm.
    score: float


class Judge:
    """The loss is the log loss of classes and the error of numbers, unless a metric is given."""

    def __init__(self, sample: Sample, interface: Interface, metric: Metric | None) -> None:
        examples = sample.examples
        self.sample, self._interface, self._given = sample, interface, metric
        self.metric = metric or usual_metric(examples.classifies)
        self._classes = {k: self._head(k) for k, h in enumerate(examples.heads) if h.classifies}
        self._numbers = [k for k, head in enumerate(examples.heads) if not head.classifies]
        self._places = [examples.heads[k].outputs[0] for k in self._numbers]
        self._units = np.array([interface.outputs[place].scale for place in self._places])

    def _head(self, k: int) -> Classes:
        sample, places = self.sample, np.array(self.sample.examples.heads[k].outputs)
        lean, frames = sample.examples.log_shares(k), len(sample.frames)
        return Classes(
            sample.targets[:, k].copy(),
            sample.weights[:, k].copy(),
            places,
            lean - lean.mean(),
            lane_array(frames * len(places)),
            lane_array(frames),
            np.zeros(SUMS),
        )

    def calibration(self, outputs: Floats) -> Calibration:
        found = unchanged(outputs.shape[1])
        for k, head in self._classes.items():
            scale, shift = platt(head, outputs.reshape(-1, WIDTH), self.sample.counts[k])
            found.scale[head.places], found.shift[head.places] = scale, shift * head.lean
        return found

    def tilted(self, calibration: Calibration, outputs: Floats) -> Calibration:
        """With rare classes favoured as far as the metric gains by it."""
        if self.metric not in _TILTS:
            return calibration
        lean = np.zeros_like(calibration.shift)
        for head in self._classes.values():
            lean[head.places] = head.lean
        tried = [
            calibration._replace(shift=calibration.shift - t * lean) for t in _TILTS[self.metric]
        ]
        return max(tried, key=lambda each: self.metric.of(self.answers(each.of_outputs(outputs))))

    def marks(self, outputs: Floats) -> Marks:
        sample, metric, sums = self.sample, self.metric, np.zeros(SUMS)
        for head in self._classes.values():
            softmax(head, outputs.reshape(-1, WIDTH))
            sums += head.sums
        rows, score = max(sample.counts.sum(), 1e-9), 0.0
        if self._classes:
            score = sums[LOSS if metric is Metric.LOG_LOSS else HITS]
            score /= max(sample.counts[[*self._classes]].sum(), 1e-9)
        if self._numbers:
            power = 1 if metric is Metric.MAE else 2
            misses = np.abs(
                outputs[:, self._places] - sample.targets[:, self._numbers], dtype=float
            )
            misses *= misses if power == 2 else 1
            weighted = misses * sample.weights[:, self._numbers]
            by_head = weighted.sum(axis=(0, 2))
            sums[[LOSS, SQUARES]] += by_head.sum(), (weighted * misses).sum()
            if not metric.classes:
                units = self._units * (self._units if power == 2 else 1)
                score = (by_head * units).sum() / max(sample.counts[self._numbers].sum(), 1e-9)
                score = math.sqrt(score) if power == 2 else score
        loss = max(sums[LOSS] / rows, 1e-30)
        luck = math.sqrt(max(sums[SQUARES] / rows / (loss * loss) - 1, 0) / rows)
        if self._given and not metric.minimize:
            score = metric.of(self.answers(outputs))
            loss = 1 - score + _TIE_BREAK * loss
        return Marks(float(loss), min(luck, 1.0), float(score))

    def usual(self, k: int) -> Doubles:
        """Of one head in the training rows: the shares of its classes, or its mean."""
        examples = self.sample.examples
        own = self._interface.outputs[examples.heads[k].outputs[0]]
        return (
            examples.usual(k) if k in self._classes else own.center + own.scale * examples.usual(k)
        )

    def answers(self, outputs: Floats) -> list[Answers]:
        """For each head."""
        sample, found = self.sample, []
        for k, head in enumerate(sample.examples.heads):
            rows = sample.weights[:, k] > 0
            truth, weights = (a[:, k][rows].astype(float) for a in (sample.targets, sample.weights))
            if classes := self._classes.get(k):
                softmax(classes, outputs.reshape(-1, WIDTH))
                shares = classes.shares.reshape(len(rows), -1, WIDTH).swapaxes(1, 2)[rows]
                guesses: Doubles = classes.guesses[rows].astype(float)
                found.append(Answers(truth, weights, guesses, shares.astype(float)))
            else:
                own = self._interface.outputs[head.outputs[0]]
                guesses = own.center + own.scale * outputs[:, head.outputs[0]][rows].astype(float)
                found.append(Answers(own.center + own.scale * truth, weights, guesses))
        return found
