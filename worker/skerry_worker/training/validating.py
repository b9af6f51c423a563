"""Cross-validation: fit a design without each fold in turn, and answer for the rows left out."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from skerry_common.arrays import Flags, Floats
from skerry_common.building import credited, mean_of
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.interface import Interface
from skerry_common.kernels.lanes import WIDTH
from skerry_common.orders import Design, Fit
from skerry_worker.training.examples import Examples, Folds, Split
from skerry_worker.training.judging import Judge
from skerry_worker.training.metrics import Metric
from skerry_worker.training.scoring import Sample

_SCORED_NEURON_WORK = 10


class Fitter(Protocol):
    """Of one design."""

    work: float

    def fit(self, rows: Flags) -> Genomes: ...


class Validated(NamedTuple):
    genome: Genomes
    outputs: Floats  # On the judge's sample, each from a network that had not learned its row.
    work: float


class CrossValidator:
    """Examples without folds have one: their validation rows."""

    def __init__(self, examples: Examples, interface: Interface, metric: Metric | None) -> None:
        splits = np.repeat(examples.splits[:, None], WIDTH, axis=1)
        self._folds = folds = examples.folds or Folds(np.choose(splits, [1, 0, -1]), 1)
        self._training = splits == Split.TRAIN
        held_out = (folds.of >= 0) & (folds.of < folds.count)
        sample = Sample(examples.only(held_out), np.flatnonzero(held_out.any(axis=1)))
        self.judge, self._fold = Judge(sample, interface, metric), folds.of[sample.owners, None]
        self._frames = len(examples.frames(sample.tiles))
        self._validates = len(examples.tiles(Split.VALIDATION)) > 0

    def fit(self, order: Fit, fitter_of: Callable[[Design], Fitter]) -> Validated:
        """The genome is calibrated. Unless it is a refit, it has learned only training rows, so
        that it can be scored again like any other."""
        genomes, every, work, judge = [], [], 0.0, self.judge
        for fitter in map(fitter_of, order.parts):
            outputs = np.zeros((len(self._fold), 1, WIDTH), np.float32)
            for fold in reversed(range(self._folds.count)):
                genome = fitter.fit(self._folds.learned(fold))
                outputs = np.where(self._fold == fold, judge.sample.outputs(genome), outputs)
                work += self._frames * (
                    len(genome.links) + _SCORED_NEURON_WORK * len(genome.neurons)
                )
            if order.refit or not self._validates:
                genome = fitter.fit(self._training | order.refit)
            calibration = judge.calibration(outputs)
            genomes.append(calibration.of_genome(genome))
            every.append(calibration.of_outputs(outputs))
            work += fitter.work
        outputs = np.mean(every, axis=0)
        calibration = judge.tilted(judge.calibration(outputs), outputs)
        genome = credited(calibration.of_genome(mean_of(genomes)), Operator.TRAIN)
        return Validated(genome, calibration.of_outputs(outputs), work)
