"""A trained network's closing score, and what the summary and the report show of its answers."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from skerry_common.arrays import Floats
from skerry_common.genome.genomes import Genomes
from skerry_common.task import FinalResult, TaskSpec
from skerry_common.trials import Outcome
from skerry_worker.training.examples import Head, Split
from skerry_worker.training.judging import Judge
from skerry_worker.training.metrics import Answers, Metric

_MOST_CLASSES = 200
_MOST_POINTS = 500
_MOST_LINES = 10  # Of the summary, for targets one by one.
_RARE = 0.25  # A class with at most this share of the commonest one's rows.


class Basis(NamedTuple):
    """What a score on some rows is worth."""

    name: str
    reason: str  # It completes "rows that".

    def sentence(self, unit: str, rows: str) -> str:
        return f"The {unit} is a {self.name} score: it comes from {rows} that {self.reason}."


CROSS_VALIDATED = Basis("validation", "were held out in turn, and chose the network")


def basis_of(spec: TaskSpec, split: Split) -> Basis:
    if split == Split.TRAIN:
        return Basis("training", "the network learned")
    if spec.seen:
        return Basis("training", "the starting network may have learned")
    if split == Split.VALIDATION:
        return Basis("validation", "chose the network")
    return Basis("test", "steered nothing")


def did_no_harm(before: Outcome, after: Outcome) -> bool:
    """Of a refit, by a trial on all rows on either side of it."""
    return bool(after.fitness[0] > before.fitness[0] - 0.02)


def final_result(
    genome: Genomes, judge: Judge, outputs: Floats, basis: Basis, row_name: str
) -> FinalResult:
    """`outputs` are those on the judge's sample."""
    examples, answers, metric = judge.sample.examples, judge.answers(outputs), judge.metric
    usual = [each.of_guessing(judge.usual(k)) for k, each in enumerate(answers)]
    baseline = metric.of(usual)
    rows = f"{max(len(each.truth) for each in answers):,} {row_name}"
    remarks = [f"{basis.sentence(metric.unit, rows)} {guessing(metric)} scores {baseline:.4g}."]
    targets = []
    for k, (head, own) in enumerate(zip(examples.heads, answers, strict=True)):
        way = metric.or_usual(own)
        score, against = way.of([own]), way.of([usual[k]])
        shown = {"name": head.name, "unit": way.unit, "score": score, "baseline": against}
        targets.append(shown | _exhibit(head, own))
        if len(answers) > 1 and k < _MOST_LINES:
            remarks.append(f"  {head.name!r}: {way.unit} {score:.4g}, against {against:.4g}.")
    for head, own in zip(examples.heads[:_MOST_LINES], answers, strict=False):
        remarks += on_rare_classes(own, head.labels, row_name)
    exhibit = {"rows": basis.name, "baseline": baseline, "targets": targets}
    exhibit["metrics"] = all_metrics(answers)
    return FinalResult(genome, metric.of(answers), remarks=remarks, exhibit=exhibit)


def guessing(metric: Metric) -> str:
    if metric in (Metric.ACCURACY, Metric.BALANCED_ACCURACY, Metric.F1):
        return "Always guessing the commonest class"
    return "Always giving each class its share" if metric.classes else "Always guessing the mean"


def all_metrics(answers: Sequence[Answers]) -> dict[str, float]:
    kinds = {each.shares is not None for each in answers}
    return {metric.key: metric.of(answers) for metric in Metric if metric.classes in kinds}


def on_rare_classes(answers: Answers, labels: Sequence[object], row_name: str) -> Iterator[str]:
    """Where a class is rare, accuracy says little."""
    if answers.shares is None or not (counts := answers.counts).any():
        return
    rarest = int(np.where(counts > 0, counts, np.inf).argmin())
    if counts[rarest] > _RARE * counts.max():
        return
    rows, name = answers.truth == rarest, repr(str(labels[rarest]))
    figures = (f"{m.unit} {m.of([answers]):.3g}" for m in Metric if m.classes)
    yield (
        f"{name} is rare, so accuracy says little: it finds "
        f"{np.count_nonzero(answers.guesses[rows] == rarest):,} of its {rows.sum():,} {row_name}. "
        f"In full: {', '.join(figures)}."
    )
    if not (answers.guesses == rarest).any():
        yield (
            f"The network never predicts {name} there. Rank by its probabilities, or to have it "
            "name that class, run with --set task.metric=f1 or task.metric=balanced_accuracy."
        )


def _exhibit(head: Head, answers: Answers) -> dict[str, Any]:
    """A confusion matrix with a row for each true class, or some numbers."""
    true, guessed = answers.truth, answers.guesses
    if not head.classifies:
        stride = len(true) // _MOST_POINTS + 1
        return {"actual": true[::stride].tolist(), "predicted": guessed[::stride].tolist()}
    if len(head.labels) > _MOST_CLASSES:
        return {}
    confusion = np.zeros((len(head.labels),) * 2, np.int64)
    np.add.at(confusion, (true.astype(np.int64), guessed.astype(np.int64)), 1)
    return {"labels": list(head.labels), "confusion": confusion.tolist()}
