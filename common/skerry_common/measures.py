"""What a task reports of a trial besides its score."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import astuple

from skerry_common.aims import VIOLATION
from skerry_common.arrays import Doubles

MAX_NAMED = 64


class Measures[T](Struct, omit_defaults=True, forbid_unknown_fields=True):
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
    # The user's own. Here a column has NaN for a lack.
    named: Annotated[dict[str, T], Meta(max_length=MAX_NAMED)] | None = None

    def columns(self) -> list[T]:
        *ours, named = astuple(self)
        return [each for each in ours if each is not None] + [*(named or {}).values()]

    def changed(self, change: Callable[[T], T]) -> Measures[T]:
        *ours, named = astuple(self)
        changed: list[Any] = [each if each is None else change(each) for each in ours]
        changed.append(named and {name: change(each) for name, each in named.items()})
        return Measures(*changed)


def named_at(measures: Measures[Doubles], trials: list[int]) -> list[dict[str, float]]:
    rows: list[dict[str, float]] = [{} for _ in trials]
    for name, column in (measures.named or {}).items():
        for row, value in zip(rows, column[trials].tolist(), strict=True):
            if math.isfinite(value):
                row[name] = value
    return rows


def named_means(measures: Measures[Doubles]) -> dict[str, float]:
    """Each over the trials that have it."""
    known = {name: each[np.isfinite(each)] for name, each in (measures.named or {}).items()}
    if VIOLATION in known and (known[VIOLATION] > 0).any():
        known[VIOLATION] = np.maximum(known[VIOLATION], 0)  # Slack in one makes up for no other.
    return {name: mean_of(each) for name, each in known.items() if len(each)}


def mean_of(values: Doubles) -> float:
    """Clipped, so that rounding cannot move the mean of equal values."""
    return float(values.mean().clip(values.min(), values.max()))


def stacked(parts: Sequence[Measures[Any]], counts: Sequence[int]) -> Measures[Doubles]:
    """Numbers or columns, each for that many trials, end to end."""

    def column(pieces: Sequence[Any], lack: float = 0.0) -> Doubles | None:
        present = [piece for piece in pieces if piece is not None]
        if not present:
            return None
        if not isinstance(present[0], np.ndarray):
            return np.array([lack if one is None else one for one in pieces], float)
        pairs = zip(pieces, counts, strict=True)
        return np.hstack(
            [np.full(n, lack) if one is None else one for one, n in pairs], dtype=float
        )

    *ours, theirs = zip(*map(astuple, parts), strict=True)
    columns: list[Any] = [*map(column, ours)]
    whole: Measures[Any] = Measures(*columns)
    if names := [*dict.fromkeys(name for named in theirs if named for name in named)][:MAX_NAMED]:
        whole.named = {
            name: column([(named or {}).get(name) for named in theirs], math.nan) for name in names
        }
    return whole
