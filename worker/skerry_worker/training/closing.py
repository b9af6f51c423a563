"""A trained network's closing score, and what the summary and the report show of its guesses."""

from typing import Any, NamedTuple

import numpy as np

from skerry_common.arrays import Floats
from skerry_common.genome.genomes import Genomes
from skerry_common.task import FinalResult, TaskSpec
from skerry_worker.training.examples import Examples, Split
from skerry_worker.training.scoring import Sample

_MOST_CLASSES = 200
_MOST_POINTS = 500
_MOST_LINES = 10  # Of the summary, for targets one by one.


class Basis(NamedTuple):
    """What a score on some rows is worth."""

    name: str
    reason: str  # It completes "rows that".

    def sentence(self, unit: str, rows: str) -> str:
        return f"The {unit} is a {self.name} score: it comes from {rows} that {self.reason}."


def basis_of(spec: TaskSpec, split: Split) -> Basis:
    if split == Split.TRAIN:
        return Basis("training", "the network learned")
    if spec.seen:
        return Basis("training", "the starting network may have learned")
    if split == Split.VALIDATION:
        return Basis("validation", "chose the network")
    return Basis("test", "steered nothing")


def final_result_on(
    spec: TaskSpec, examples: Examples, genome: Genomes, row_name: str
) -> FinalResult:
    """By the test rows, or for want of those by the validation rows, or else the training rows."""
    split = examples.last_split
    sample, basis = Sample(examples, examples.tiles(split)), basis_of(spec, split)
    guesses = sample.mark(genome).guesses
    usual = np.broadcast_to(_commonplace(examples), guesses.shape)
    baseline = sample.score(spec.interface, usual)
    rows = f"{np.count_nonzero(sample.weights.any(axis=1)):,} {row_name}"
    guess = "the commonest class" if examples.classifies else "the mean"
    remarks = [f"{basis.sentence(spec.unit, rows)} Always guessing {guess} scores {baseline:.4g}."]
    targets = []
    for k, head in enumerate(examples.heads):
        score, against = (sample.score(spec.interface, each, k) for each in (guesses, usual))
        shown = {"name": head.name, "score": score, "baseline": against}
        targets.append(shown | _exhibit(spec, sample, guesses, k))
        if len(examples.heads) > 1 and k < _MOST_LINES:
            unit = "accuracy" if head.classifies else "RMSE"
            remarks.append(f"  {head.name!r}: {unit} {score:.4g}, against {against:.4g}.")
    exhibit = {"rows": basis.name, "baseline": baseline, "targets": targets}
    return FinalResult(
        genome, sample.score(spec.interface, guesses), remarks=remarks, exhibit=exhibit
    )


def _commonplace(examples: Examples) -> Floats:
    """For each head, the commonest class or the mean of the training rows, as a column."""
    frames, guesses = examples.frames(examples.tiles(Split.TRAIN)), []
    for k, head in enumerate(examples.heads):
        targets, weights = examples.targets[frames, k].ravel(), examples.weights[frames, k].ravel()
        if head.classifies:
            guesses.append(float(np.bincount(targets.astype(np.int64), weights).argmax()))
        else:
            guesses.append(float((targets * weights).sum(dtype=float) / max(weights.sum(), 1e-9)))
    return np.array(guesses, np.float32)[:, None]


def _exhibit(spec: TaskSpec, sample: Sample, guesses: Floats, k: int) -> dict[str, Any]:
    """Of one head: a confusion matrix with a row for each true class, or some numbers."""
    head, labelled = sample.heads[k], sample.weights[:, k] > 0
    guessed, true = guesses[:, k][labelled], sample.targets[:, k][labelled]
    if not head.classifies:
        output, stride = spec.interface.outputs[head.outputs[0]], len(true) // _MOST_POINTS + 1
        return {
            name: (output.center + output.scale * values[::stride].astype(float)).tolist()
            for name, values in (("actual", true), ("predicted", guessed))
        }
    if len(head.labels) > _MOST_CLASSES:
        return {}
    confusion = np.zeros((len(head.labels),) * 2, np.int64)
    np.add.at(confusion, (true.astype(np.int64), guessed.astype(np.int64)), 1)
    return {"labels": list(head.labels), "confusion": confusion.tolist()}
