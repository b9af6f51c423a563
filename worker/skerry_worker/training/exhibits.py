"""What a run's summary and report show of a network's guesses."""

from typing import Any

import numpy as np

from skerry_common.arrays import Floats
from skerry_common.network.interface import Interface
from skerry_worker.training.examples import Examples, Head, Split

_MOST_CLASSES = 200
_MOST_POINTS = 500


def commonplace(examples: Examples) -> Floats:
    """For each head, the commonest class or the mean of the training rows, as a column."""
    frames, guesses = examples.frames(examples.tiles(Split.TRAIN)), []
    for k, head in enumerate(examples.heads):
        targets, weights = examples.targets[frames, k].ravel(), examples.weights[frames, k].ravel()
        if head.classifies:
            guesses.append(float(np.bincount(targets.astype(np.int64), weights).argmax()))
        else:
            guesses.append(float((targets * weights).sum(dtype=float) / max(weights.sum(), 1e-9)))
    return np.array(guesses, np.float32)[:, None]


def exhibit(
    head: Head, interface: Interface, guesses: Floats, targets: Floats, weights: Floats
) -> dict[str, Any]:
    """A confusion matrix with a row for each true class, or some true and guessed numbers."""
    guesses, targets = guesses[weights > 0], targets[weights > 0]
    shown: dict[str, Any] = {"name": head.name}
    if not head.classifies:
        output, stride = interface.outputs[head.outputs[0]], len(targets) // _MOST_POINTS + 1
        for name, values in ("actual", targets), ("predicted", guesses):
            shown[name] = (output.center + output.scale * values[::stride].astype(float)).tolist()
    elif len(head.labels) <= _MOST_CLASSES:
        confusion = np.zeros((len(head.labels),) * 2, np.int64)
        np.add.at(confusion, (targets.astype(np.int64), guesses.astype(np.int64)), 1)
        shown |= {"labels": list(head.labels), "confusion": confusion.tolist()}
    return shown


def score_line(head: Head, shown: dict[str, Any]) -> str:
    unit = "accuracy" if head.classifies else "RMSE"
    return f"  {head.name!r}: {unit} {shown['score']:.4g}, against {shown['baseline']:.4g}."
