"""What a task reports of a trial besides its score."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from skerry_common.arrays import Doubles

T = TypeVar("T")


class Measures(Struct, Generic[T], omit_defaults=True):
    """Numbers for one trial, or columns for many. A column has 0 where a trial lacks a number."""

    steps: T | None = None  # Taken in an environment or a simulation.
    work: T | None = None  # The cost of training. Without it, the steps count, or else 1.
    retried: T | None = None  # 1 if it succeeded only after an exception.
    passed: T | None = None  # 1 if it passed the exam.
    wait: T | None = None  # The most steps that passed before a change of score.
    given_up: T | None = None  # 1 if the episode was cut short, so that its score is not final.
    exploring: T | None = None  # 1 if the score is one of play with noise, and not the genome's.
    loss: T | None = None  # On validation rows: the log loss, or the scaled squared error.
    training_loss: T | None = None
    epochs: T | None = None
    learning_speed: T | None = None  # The fall in the logarithm of the loss for each epoch.

    def columns(self) -> list[T]:
        return [each for each in astuple(self) if each is not None]

    def changed(self, change: Callable[[T], T]) -> "Measures[T]":
        return Measures(*(each if each is None else change(each) for each in astuple(self)))


def stacked(parts: Sequence[Measures[Any]], counts: Sequence[int]) -> Measures[Doubles]:
    """Numbers or columns, each for that many trials, end to end."""

    def column(*pieces: Any) -> Doubles | None:
        if all(piece is None for piece in pieces):
            return None
        pairs = zip(pieces, counts, strict=True)
        return np.hstack([np.zeros(n) if one is None else one for one, n in pairs], dtype=float)

    return Measures(*map(column, *map(astuple, parts)))
