"""The task that trains genomes on examples and scores them on validation rows."""

import math
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from msgspec import structs

from skerry_common.arrays import Floats, Indices
from skerry_common.genome.ageing import AGEING
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.interface import Interface
from skerry_common.measures import Measures
from skerry_common.orders import Design, Fit, Layers, Order, Recipe, Train
from skerry_common.task import Candidate, CutShortError, FinalResult, Kind, Task, TaskSpec
from skerry_common.training import SLICE_WORK, Training
from skerry_common.trials import Outcome, Scored, Trials, alike
from skerry_common.used_columns import column_places, columns_read
from skerry_worker.training.calibration import Calibration, unchanged
from skerry_worker.training.closing import CROSS_VALIDATED, basis_of, did_no_harm, final_result
from skerry_worker.training.examples import Examples, Split
from skerry_worker.training.importance import add_importance
from skerry_worker.training.judging import Judge
from skerry_worker.training.layers import LayerFitter
from skerry_worker.training.metrics import Metric, metric_of, usual_metric
from skerry_worker.training.scoring import Sample
from skerry_worker.training.slices import SliceTrainer, Trained, one_by_one
from skerry_worker.training.validating import CrossValidator, Fitter

_PERFECT = 0.2  # A log loss of all held-out rows together, below which only size counts.
# Ten times the links, or the columns, must lower the loss by 2%; or by 0.5% if there are folds,
# since most of a small table's loss is noise that no network can lower.
_SIZE_PRICE = {False: 0.008, True: 0.002}
_BULKY = 40_000  # Towards this many links, their price rises steeply.
_DOUBT = 0.5  # Times the luck: the further price of links when the result is chosen.
_WARINESS = 4.0  # Over the root of the validation rows: how much the training gap counts.
_MOST_SCORED_TILES = 512
_TRIAL_WORK = 3e5  # Of laying a genome out, and of the run's bookkeeping.
_MOST_REFIT_SLICES = 40


class TrainedTask(Task):
    row_name = "rows"
    calibrates = True

    def __init__(
        self,
        name: str,
        identity: str,
        interface: Interface,
        examples: Examples,
        ageing: float = AGEING,
        size_penalty: float = 1.0,
        kind: Kind = "table",
    ) -> None:
        """`identity` hashes the examples and their split."""
        if (metric := metric_of(interface)) is Metric.MAE:
            heads = tuple(replace(head, absolute=True) for head in examples.heads)
            examples = replace(examples, heads=heads)
        self.examples, self.ageing, self.size_penalty = examples, ageing, size_penalty
        self._slicer = SliceTrainer(examples, examples.tiles(Split.TRAIN), ageing)
        self._metric, self._columns = metric, column_places(interface)
        frames, shown = (
            len(examples.frames(self._slicer.tiles)),
            metric or usual_metric(examples.classifies),
        )
        self._validates = len(validation := examples.tiles(Split.VALIDATION)) > 0
        choosing = examples.tiles(Split.TRAIN, Split.VALIDATION) if examples.folds else validation
        rows = np.count_nonzero(examples.weights[examples.frames(choosing)])
        folds = examples.folds.count + (not self._validates) if examples.folds else self._validates
        self.spec = TaskSpec(
            name=name,
            kind=kind,
            identity=f"{identity} {ageing} {size_penalty}" + (f" {metric.key}" if metric else ""),
            interface=interface,
            memory=kind == "sequence",
            minimize=shown.minimize,
            patience=SLICE_WORK * min(max(frames / 2, 20 if rows else 5), 100),
            unit=shown.unit,
            training=Training(
                len(self._slicer.tiles),
                frames,
                1 / math.sqrt(rows) if rows else 0.0,
                identity,
                ageing,
                folds=int(folds),
            ),
        )

    def __getstate__(self) -> dict[str, object]:
        """A sample holds views, which would travel as second copies of the examples."""
        return {k: v for k, v in vars(self).items() if not isinstance(v, Judge | CrossValidator)}

    @cached_property
    def _validation(self) -> Judge:
        return self._judge(
            self.examples.tiles(Split.VALIDATION if self._validates else Split.TRAIN)
        )

    @cached_property
    def _learned(self) -> Judge:
        """About as many training rows as there are validation rows."""
        tiles, enough = self._slicer.tiles, max(len(self._validation.sample.tiles), 8)
        return self._judge(tiles[:: max(1, len(tiles) // enough)])

    @cached_property
    def _validator(self) -> CrossValidator:
        return CrossValidator(self.examples, self.spec.interface, self._metric)

    def _judge(self, tiles: Indices) -> Judge:
        sample = Sample(self.examples, tiles[:: -(-len(tiles) // _MOST_SCORED_TILES)])
        return Judge(sample, self.spec.interface, self._metric)

    def prepare(self) -> None:
        """One step of training loads the kernels, before the run's clock starts."""
        self.evaluate(alike(self.spec.bare_genome(), 0, Train(1, Recipe())))

    def evaluate(self, trials: Trials) -> Outcome:
        return one_by_one(trials, self._trial)

    def choose(self, champion: Candidate, front: list[Candidate]) -> Candidate:
        """The smallest network that the held-out rows cannot tell from the fittest.

        The search itself does better at the lower price, which keeps large parents alive.
        """
        price = self.size_penalty * _DOUBT * self.spec.examples.luck * (not self.examples.folds)
        return max([champion, *front], key=lambda c: c.fitness - price * math.log(c.links + 10))

    def conclude(
        self, champion: Candidate, front: list[Candidate], seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        """Score the result on rows that steered nothing; only then let it learn from them."""
        chosen = self.choose(champion, front)
        genome, last = stripped(chosen.genome), chosen.order
        calibration = self._calibration(chosen)
        final = self._scored(calibration.of_genome(genome), last)
        final.front = [
            structs.replace(each, genome=self._calibration(each).of_genome(each.genome))
            for each in front
        ]
        if chosen.links < champion.links:
            final.remarks.append(
                f"It was chosen over one of {champion.links:,} links, which validated no better "
                "than chance explains."
            )
        if self.examples.last_split != Split.TRAIN and genome.ancestry[0, Operator.TRAIN]:
            with suppress(CutShortError):
                if isinstance(last, Fit):
                    refitted = (
                        yield alike(genome, seed, structs.replace(last, refit=True))
                    ).genomes
                elif refitted := (yield from self._refit(genome, last, seed)):
                    refitted = calibration.of_genome(refitted)
                if refitted:
                    final.genome = refitted
                    final.remarks.append(f"It was then refitted on all {self.row_name}.")
        add_importance(final, self.spec, self.examples)
        return final

    def _scored(self, genome: Genomes, order: Order) -> FinalResult:
        """By the test rows, or for want of those by the rows that chose it."""
        split = self.examples.last_split
        if isinstance(order, Fit) and self.examples.folds and split != Split.TEST:
            judge, basis = self._validator.judge, CROSS_VALIDATED
            outputs = self._validator.fit(order, self._fitter).outputs
        else:
            sample = Sample(self.examples, self.examples.tiles(split))
            judge, basis = (
                Judge(sample, self.spec.interface, self._metric),
                basis_of(self.spec, split),
            )
            outputs = sample.outputs(genome)
        return final_result(genome, judge, outputs, basis, self.row_name)

    def _calibration(self, candidate: Candidate) -> Calibration:
        if isinstance(candidate.order, Fit):  # It comes calibrated.
            return unchanged(self.spec.outputs)
        return self._calibrated(candidate.genome)[0]

    def _calibrated(self, genome: Genomes) -> tuple[Calibration, Floats]:
        """And its outputs on the validation rows after that."""
        judge, calibration = self._validation, unchanged(genome.outputs)
        outputs = judge.sample.outputs(genome)
        if not (self.calibrates and self.examples.classifies) or (
            genome.links["source"].max(initial=0) >= len(genome.neurons) - genome.outputs
        ):
            return calibration, outputs  # Changing an output that is read would change more.
        calibration = judge.calibration(outputs) if self._validates else calibration
        calibration = judge.tilted(calibration, outputs)
        return calibration, calibration.of_outputs(outputs)

    def _refit(
        self, genome: Genomes, last: Order, seed: int
    ) -> Generator[Trials, Outcome, Genomes | None]:
        """Its last plan again, with smaller steps. If that does harm, only the end of it."""
        if not (isinstance(last, Train) and last.steps):
            last = Train(self.spec.examples.slice_steps(genome), Recipe())
        in_a_slice, steps = SLICE_WORK / self.spec.examples.step_work(genome), last.planned_steps
        before = yield alike(genome, seed, Train(0, None, refit=True))
        for begin, share in (0.3, 1), (0.8, 0.3):
            slices = min(math.ceil(share * steps / in_a_slice), _MOST_REFIT_SLICES)
            each, refitted = min(share * steps / slices, in_a_slice), genome
            for k, part in enumerate(pairwise(np.linspace(begin, 1, slices + 1).tolist())):
                after = yield alike(refitted, seed + k, Train(each, last.recipe, *part, refit=True))
                refitted = after.genomes or refitted
            if did_no_harm(before, after):
                return refitted
        return None

    def _fitter(self, design: Design) -> Fitter:
        assert isinstance(design, Layers)
        return LayerFitter(self.spec, self.examples, design)

    def _trial(self, genome: Genomes, seed: int, order: Order) -> Scored:
        if isinstance(order, Fit):
            return self._fitted(order)
        order = order if isinstance(order, Train) else Train(0, None)
        slicer, judge, trained = self._slicer, self._validation, Trained(genome)
        if order.refit:
            slicer = SliceTrainer(self.examples, self.examples.tiles(*Split), self.ageing)
            judge = Judge(self._judge(slicer.tiles).sample, self.spec.interface, None)
        if order.steps:
            trained = slicer.train(genome, seed, order)
        if order.refit:
            loss, _, score = judge.marks(judge.sample.outputs(trained.genome))
            fitness = self._fitness(loss, trained.genome)
        else:
            calibration, outputs = self._calibrated(trained.genome)
            loss, luck, score = judge.marks(outputs)
            fitness = self._fitness(self._wary(trained.genome, loss, calibration), trained.genome)
            # Beside networks that are cross-validated, a score on so few rows is mostly luck.
            fitness -= _single(2 * luck) if self.examples.folds else 0
        steps = trained.steps + len(judge.sample.tiles)
        measures = trained.measures(
            loss, self.spec.examples.step_work(genome) * steps + _TRIAL_WORK
        )
        if trained.steps and not order.recipe:
            before = judge.marks(self._calibrated(genome)[1]).loss if not order.refit else loss
            fall = self._fitness(loss, genome) - self._fitness(before, genome)
            measures.learning_speed = fall / trained.epochs
        return Scored(fitness, score, measures, trained.genome if order.steps else None)

    def _fitted(self, order: Fit) -> Scored:
        genome, outputs, work = self._validator.fit(order, self._fitter)
        loss, luck, score = self._validator.judge.marks(outputs)
        counted = (
            loss if self.examples.folds else self._wary(genome, loss, unchanged(genome.outputs))
        )
        fitness = self._fitness(counted, genome) - _single(order.doubt * luck)
        return Scored(fitness, score, Measures(work=work + _TRIAL_WORK, loss=loss), genome)

    def _wary(self, genome: Genomes, loss: float, calibration: Calibration) -> float:
        """The loss, plus some of the gap to the training rows.

        Among hundreds of networks, one that has learned noise will fit a few validation rows by
        luck. The fewer the rows, the more the gap counts. A loss far below the one on training
        rows is luck too.
        """
        share = min(_WARINESS / math.sqrt(max(self._validation.sample.counts.sum(), 1)), 0.5)
        outputs = calibration.of_outputs(self._learned.sample.outputs(genome))
        learned = self._learned.marks(outputs).loss
        # It fades where training rows are learned far better: that table has little noise.
        gap = (loss - learned * learned / loss) / 2
        return max(loss + share * gap, loss / 2, learned / 2)

    def _fitness(self, loss: float, genome: Genomes) -> float:
        """Minus the logarithm of the loss, less the price of the links and of the columns."""
        luck, links = self.spec.examples.luck, len(genome.links)
        share = luck * luck or 1 / max(self._validation.sample.counts.sum(), 1)  # Of one row.
        perfect = _PERFECT * share if self.examples.classifies else 1e-6
        bulk = links / (_BULKY + 100 * (self.spec.inputs + self.spec.outputs))
        size = (links + 10) * (np.count_nonzero(columns_read(genome, self._columns)) + 1)
        price = self.size_penalty * (
            _SIZE_PRICE[bool(self.examples.folds)] * math.log(size) + bulk * bulk
        )
        return _single(-math.log(max(loss, perfect)) - price)


def _single(value: float) -> float:
    """Rounding to single precision hides the last bit, where maths libraries differ."""
    return float(np.float32(value))
