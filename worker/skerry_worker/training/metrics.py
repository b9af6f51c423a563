"""The ways to score a network's answers. All take row weights, and agree with scikit-learn's."""

import math
import re
from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Doubles, Indices
from skerry_common.errors import UserError
from skerry_common.interface import Interface


class Answers(NamedTuple):
    """For one target, in the rows that have it. Numbers are in the user's unit."""

    truth: Doubles  # A number, or the place of a class; negative for an unknown class.
    weights: Doubles
    guesses: Doubles
    shares: Doubles | None = None  # For classes: a row of probabilities for each row.

    @property
    def counts(self) -> Doubles:
        """The weight of each class."""
        assert self.shares is not None
        known = self.truth >= 0
        places = self.truth[known].astype(np.int64)
        return np.bincount(places, self.weights[known], self.shares.shape[1]).astype(np.float64)

    @property
    def events(self) -> Indices:
        """The classes to find: of two the rarer, and otherwise all that occur."""
        counts = self.counts
        return np.array([int(counts[1] <= counts[0])]) if len(counts) == 2 else counts.nonzero()[0]

    @property
    def usual(self) -> Doubles:
        """The share of each class, or just the mean."""
        if self.shares is None:
            return np.array([self.mean(self.truth)])
        return self.counts / max(self.weights.sum(), 1e-300)

    def mean(self, values: Doubles) -> float:
        return float((values * self.weights).sum() / max(self.weights.sum(), 1e-300))

    def of_guessing(self, usual: Doubles) -> Answers:
        if self.shares is None:
            return self._replace(guesses=np.full(len(self.truth), usual[0]))
        guesses = np.full(len(self.truth), float(usual.argmax()))
        return self._replace(guesses=guesses, shares=np.broadcast_to(usual, self.shares.shape))


def _log_loss(answers: Answers) -> float:
    assert answers.shares is not None
    places = answers.truth.astype(np.int64)
    given = np.where(places < 0, 0, answers.shares[np.arange(len(places)), places.clip(0)])
    return answers.mean(-np.log(given.clip(1e-15)))


def _by_event(answers: Answers, measure: Callable[[Doubles, Doubles], float]) -> float:
    """`measure` takes the weights of the events and of the other rows at each level of
    probability, from the highest down."""
    assert answers.shares is not None
    found = []
    for event in answers.events:
        level = np.unique(-answers.shares[:, event], return_inverse=True)[1]
        hits, misses = (
            np.bincount(level, answers.weights * ((answers.truth == event) == side))
            for side in (True, False)
        )
        found.append(measure(hits.astype(np.float64), misses.astype(np.float64)))
    return math.fsum(found) / max(len(found), 1)


def _area(hits: Doubles, misses: Doubles) -> float:
    pairs = hits.sum() * misses.sum()
    return float((misses * (hits.cumsum() - hits / 2)).sum() / pairs) if pairs else 0.5


def _precision(hits: Doubles, misses: Doubles) -> float:
    precisions = hits.cumsum() / (hits + misses).cumsum().clip(1e-300)
    return float((hits * precisions).sum() / (hits.sum() or 1))


def _found(answers: Answers) -> tuple[Doubles, Doubles]:
    """By class: the weight of the right guesses, and of all."""
    guesses, classes = answers.guesses.astype(np.int64), len(answers.counts)
    right = np.bincount(guesses, answers.weights * (guesses == answers.truth), classes)
    return right.astype(np.float64), np.bincount(guesses, answers.weights, classes).astype(
        np.float64
    )


def _balanced_accuracy(answers: Answers) -> float:
    counts = answers.counts
    recalls = _found(answers)[0][counts > 0] / counts[counts > 0]
    return float(recalls.sum() / max(len(recalls), 1))


def _f1(answers: Answers) -> float:
    right, guessed = _found(answers)
    each = (2 * right / (guessed + answers.counts).clip(1e-300))[answers.events]
    return float(each.sum() / max(len(each), 1))


class Metric(Enum):
    """A row has its name for people, whether it is for classes, and whether less is better."""

    ACCURACY = "accuracy", True, False
    LOG_LOSS = "log loss", True, True
    AUC = "AUC", True, False
    AVERAGE_PRECISION = "average precision", True, False
    BALANCED_ACCURACY = "balanced accuracy", True, False
    F1 = "F1", True, False
    RMSE = "RMSE", False, True
    MAE = "MAE", False, True

    def __init__(self, unit: str, classes: bool, minimize: bool) -> None:
        self.unit, self.classes, self.minimize = unit, classes, minimize

    @property
    def key(self) -> str:
        return self.name.lower()

    def or_usual(self, answers: Answers) -> Metric:
        """For one target, which may be of the other kind."""
        classifies = answers.shares is not None
        return self if self.classes == classifies else usual_metric(classifies)

    def of(self, answers: Sequence[Answers]) -> float:
        """Over the targets of its kind, each counting by its rows."""
        own = [each for each in answers if (each.shares is not None) == self.classes]
        weights = [float(each.weights.sum()) for each in own]
        total = math.fsum(w * _MEASURES[self](a) for w, a in zip(weights, own, strict=True))
        mean = total / (math.fsum(weights) or 1) if len(own) > 1 else _MEASURES[self](own[0])
        return math.sqrt(mean) if self is Metric.RMSE else mean


_MEASURES: dict[Metric, Callable[[Answers], float]] = {
    Metric.ACCURACY: lambda a: a.mean(a.guesses == a.truth),
    Metric.LOG_LOSS: _log_loss,
    Metric.AUC: lambda a: _by_event(a, _area),
    Metric.AVERAGE_PRECISION: lambda a: _by_event(a, _precision),
    Metric.BALANCED_ACCURACY: _balanced_accuracy,
    Metric.F1: _f1,
    Metric.RMSE: lambda a: a.mean(np.square(a.guesses - a.truth)),
    Metric.MAE: lambda a: a.mean(np.abs(a.guesses - a.truth)),
}
_OTHER_NAMES = {"rocauc": Metric.AUC, "ap": Metric.AVERAGE_PRECISION}


def usual_metric(classifies: bool) -> Metric:
    return Metric.ACCURACY if classifies else Metric.RMSE


def metric_of(interface: Interface) -> Metric | None:
    """The one that was asked for, if any."""
    kinds = [each.label is not None for each in interface.outputs]
    return metric_named(interface.metric, kinds) if interface.metric else None


def metric_named(name: str, classifies: Sequence[bool]) -> Metric:
    """In any letter case and spacing. `classifies` has a flag for each target."""
    known = {each.key.replace("_", ""): each for each in Metric} | _OTHER_NAMES
    metric = known.get(re.sub(r"[\W_]", "", name).lower())
    fitting = ", ".join(each.key for each in Metric if each.classes in classifies)
    if metric is None:
        raise UserError(f"task.metric cannot be {name!r:.40}. Choose from {fitting}.")
    if metric.classes not in classifies:
        kinds = ("classes", "numbers") if metric.classes else ("numbers", "classes")
        raise UserError(
            f"task.metric={name} is for {kinds[0]}, but the target holds {kinds[1]}. "
            f"Choose from {fitting}, or set task.kind."
        )
    return metric
