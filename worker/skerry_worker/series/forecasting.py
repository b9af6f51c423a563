"""The task that forecasts a series. Networks are scored by stepping through it from its start.

A forecast belongs to the split of the row that it is for. So each held-out row is forecast from
every origin in the range: the origins roll.
"""

import math
from collections.abc import Generator
from contextlib import suppress
from functools import cached_property

import numpy as np

from skerry_common.arrays import Doubles, Flags, Indices
from skerry_common.filters import bank_of, repeating
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.interface import Timeline
from skerry_common.kernels.lanes import WIDTH
from skerry_common.orders import Order, Recipe, Train
from skerry_common.reading import unused_columns
from skerry_common.task import Candidate, CutShortError, FinalResult, Task, TaskSpec
from skerry_common.training import SLICE_WORK, History, Training
from skerry_common.trials import Outcome, Scored, Trials, alike
from skerry_worker.series.fitting import Fitter, hedged
from skerry_worker.series.intervals import LEVEL, half_widths, with_spreads
from skerry_worker.series.series import Series, describe_baselines, in_own_scales
from skerry_worker.series.showing import by_step, exhibit_of
from skerry_worker.training.closing import basis_of
from skerry_worker.training.examples import Split
from skerry_worker.training.importance import on_unused
from skerry_worker.training.metrics import Metric, metric_of
from skerry_worker.training.slices import Trained, one_by_one

_SIZE_PRICE = 0.005  # Ten times the links must lower the squared error by 1.2%.
# In units of the task's luck: the worth of a large committee, and the price of each retraining.
_TRUST, _DOUBT = 1.2, 0.25
# The standard errors by which a network must beat the likeliest smoother: the first, and as in
# Student's t, the second over the degrees of freedom.
_PROOF, _MORE_PROOF = 2.0, 16.0
_SHARES = 0.25, 0.5
_ENOUGH_BLOCKS = 20  # To tell whether a smoother is worse than the last value.
_PERFECT = 1e-9
_TRIAL_WORK = 2e6


class ForecastTask(Task):
    """The linear part is solved for when a plan under Adam begins, and in a refit."""

    def __init__(
        self,
        name: str,
        identity: str,
        series: Series,
        splits: Indices,
        times: Doubles | None,
        history: History,
        size_penalty: float,
    ) -> None:
        """`splits` has each row's `Split`, and `times` its date in days if there are dates."""
        self.series, self._splits, self._times = series, splits, times
        self._size_price, given = size_penalty * _SIZE_PRICE, metric_of(series.interface)
        self._metric, self._by_mase = given or Metric.RMSE, history.unlike and not given
        self._absolute = self._by_mase or given is Metric.MAE
        self.counted = [series.forecasts_of(splits == split) for split in Split]
        origins = [np.count_nonzero(each.any(axis=0)) for each in self.counted]
        tiles = math.ceil(origins[Split.TRAIN] / WIDTH)
        # About how much of a difference in fitness chance explains. Near forecasts err alike.
        luck = min(math.sqrt(series.steps.mean() / origins[Split.VALIDATION]), 0.1)
        slices = min(max(tiles / 2, 5 if self._is_short else 20), 100)
        self.spec = TaskSpec(
            name=name,
            kind="sequence",
            identity=f"{identity} {size_penalty}",
            interface=series.interface,
            minimize=True,
            patience=SLICE_WORK * slices,
            unit=self._metric.unit,
            training=Training(tiles, tiles, luck, identity, history=history),
        )

    @cached_property
    def _scales(self) -> Doubles:
        return self.series.scales(self._splits == self._splits[self.series.first])

    @cached_property
    def _learned(self) -> Series:
        """What training sees."""
        unlike = self.spec.examples.history.unlike
        return in_own_scales(self.series, self._scales) if unlike else self.series

    @cached_property
    def _blocks(self) -> Indices:
        """For each validation forecast, a number that it shares with those that err alike."""
        series, counted = self.series, self.counted[Split.VALIDATION]
        rows, length = series.outcomes[counted], math.ceil(series.steps.mean())
        keys = series.first[rows] + (rows - series.first[rows]) // length
        return np.unique(keys, return_inverse=True)[1]

    @property
    def _is_short(self) -> bool:
        return bool(self._blocks.max() < _ENOUGH_BLOCKS)

    @cached_property
    def _smoother(self) -> Genomes | None:
        bank = bank_of(self.spec.interface, self.spec.examples.history)
        return next(bank.smoothers(repeating(self.spec)), None)

    @cached_property
    def _smoother_losses(self) -> Doubles | None:
        return self._validation_losses(self._smoother) if self._smoother else None

    def evaluate(self, trials: Trials) -> Outcome:
        return one_by_one(trials, self._trial)

    def conclude(
        self, champion: Candidate, front: list[Candidate], seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        """Score the champion on the latest rows; only then let it learn from them."""
        genome, remarks = stripped(champion.genome), []
        learned = bool(genome.ancestry[0, Operator.TRAIN])
        smooths = self._smoother and genome.digest() == stripped(self._smoother).digest()
        if not ((smooths and self._is_short) or self._beats_last_value(genome)):
            genome, learned = repeating(self.spec), False
            remarks.append("No network beat repeating the last value, so this one does that.")
        elif smooths:
            remarks.append("It is exponential smoothing, which nothing that learns clearly beat.")
        share = self._share_to_keep(genome) if learned else 1.0
        final = self._scored(hedged(self.spec, genome, share), learned)
        final.front, final.remarks = front, remarks + final.remarks
        with suppress(CutShortError):
            if learned and (refitted := (yield from self._refit(genome, champion.order, seed))):
                final.genome = hedged(self.spec, refitted, share)
                final.remarks.append("It was then refitted on all rows.")
        interface = self.spec.interface
        targets = {name for name, _ in interface.forecasts()}
        if unused := [c for c in unused_columns(final.genome, interface) if c not in targets]:
            final.remarks.append(on_unused(unused, len(interface.input_columns())))
        return final

    def _share_to_keep(self, genome: Genomes) -> float:
        """The least of its correction to the smoothers that validates about as well as all of it.

        A gain may belong to its years, and series that share those years share that luck.
        """
        series, origins = self.series, self.counted[Split.VALIDATION].any(axis=0)
        each = origins.sum() / len(np.unique(series.first[origins]))
        luck = min(math.sqrt(series.steps.mean() / each), 1) / 2
        most = self._loss(self._validation_losses(genome)) * (1 + luck)
        for share in _SHARES:
            if self._loss(self._validation_losses(hedged(self.spec, genome, share))) < most:
                return share
        return 1.0

    def _scored(self, genome: Genomes, learned: bool) -> FinalResult:
        series, metric = self.series, self._metric
        split = Split.TEST if self.counted[Split.TEST].any() else Split.VALIDATION
        counted, forecasts = self.counted[split], series.forecasts(genome)
        fresh = self.counted[Split.VALIDATION] | self.counted[Split.TRAIN] * (not learned)
        interface = with_spreads(series, forecasts, fresh)
        halves = half_widths(series, interface.timeline or Timeline(), LEVEL, slice(None))
        misses = np.abs(forecasts - series.truth)[counted]
        mase = float((misses / self._scales[counted]).mean())
        held = float((misses <= halves[counted]).mean())
        basis, baselines = basis_of(self.spec, split), series.baselines(counted, metric)
        origins = np.count_nonzero(counted.any(axis=0))
        remarks = [
            basis.sentence(
                metric.unit, f"{len(misses):,} closing forecasts, from {origins:,} origins,"
            ),
            f"{describe_baselines(baselines)}.",
            f"Its MASE is {mase:.3g}, and its {LEVEL:.0%} intervals held {held:.0%} of outcomes.",
        ]
        exhibit = {"rows": basis.name, **baselines, "mase": mase, "coverage": held}
        if len(steps := by_step(series, forecasts, counted, metric)) > 1:
            (near, low), *_, (far, high) = steps.items()
            remarks.append(
                f"The {metric.unit} is {low:.5g} at step {near}, and {high:.5g} at step {far}."
            )
            exhibit["by_step"] = [*map(list, steps.items())]
        tested = (self._splits == Split.TEST) & (not self.spec.seen)
        exhibit |= exhibit_of(series, forecasts, halves, self._times, tested)
        score = series.score(forecasts, counted, metric)
        return FinalResult(genome, score, remarks=remarks, exhibit=exhibit, interface=interface)

    def _refit(
        self, genome: Genomes, last: Order, seed: int
    ) -> Generator[Trials, Outcome, Genomes | None]:
        last = last if isinstance(last, Train) else Train(0, Recipe())
        before = yield alike(genome, seed, Train(0, None, refit=True))
        # Trained on together, a committee's members would overfit as one large network.
        steps = self.spec.examples.slice_steps(genome) * (0.25 if last.committee > 1 else 1)
        after = yield alike(genome, seed, Train(steps, last.recipe, begin=0.8, refit=True))
        better = after.genomes and after.fitness[0] > before.fitness[0] - 0.02
        if after.genomes and better and self._beats_last_value(after.genomes):
            return stripped(after.genomes)
        return None

    def _trial(self, genome: Genomes, seed: int, order: Order) -> Scored:
        order, series = order if isinstance(order, Train) else Train(0, None), self.series
        training, validation = learned, scored = self.counted[:2]
        if order.refit:  # The opening rows would drown out a precise network's other errors.
            learned, scored = ~np.isnan(series.truth), validation | self.counted[Split.TEST]
        fitter = Fitter(self.spec, self._learned, learned, (training, validation), self._absolute)
        trained = fitter.fit(genome, seed, order) if order.steps else Trained(genome)
        forecasts = series.forecasts(trained.genome)
        loss = self._loss(losses := self._losses(forecasts, scored))
        measures = trained.measures(loss, fitter.work + series.work(trained.genome) + _TRIAL_WORK)
        # Rounding to single precision hides the last bit, where maths libraries differ.
        if trained.steps and not order.recipe:
            fall = math.log(self._loss(self._losses(series.forecasts(genome), scored)) / loss)
            measures.learning_speed = float(np.float32(fall / trained.epochs))
        others = order.committee - 1
        merit = _TRUST * others / (others + 3) - _DOUBT * max(order.trainings - 1, 0)
        cost = math.log(loss) + self._size_price * math.log(len(trained.genome.links) + 10)
        cost += 0 if order.refit else self._chance(losses)
        fitness = float(np.float32(self.spec.examples.luck * merit - cost))
        score = series.score(forecasts, scored, self._metric)
        return Scored(fitness, score, measures, trained.genome if order.steps else None)

    def _losses(self, forecasts: Doubles, counted: Flags) -> Doubles:
        """Of each counted forecast."""
        shared = np.array([[each.scale] for each in self.spec.interface.outputs])
        units = self._scales if self._by_mase else shared
        misses: Doubles = (np.abs(forecasts - self.series.truth) / units)[counted]
        return misses if self._absolute else misses * misses

    def _loss(self, losses: Doubles) -> float:
        """As a squared error, so that the prices mean the same; and never quite 0."""
        mean = float(losses.mean())
        return (mean * mean if self._absolute else mean) + _PERFECT

    def _shares(self, losses: Doubles) -> Doubles:
        """Each block's, of the validation loss."""
        return np.bincount(self._blocks, losses) / (float(losses.sum()) or 1)

    def _chance(self, losses: Doubles) -> float:
        """How far luck may lower the logarithm of the loss below the smoother's, by paired blocks.

        One more block is taken to differ by its whole share, since a few can agree by luck.
        """
        theirs = self._smoother_losses
        if theirs is None or np.array_equal(losses, theirs):
            return 0.0
        gaps = self._shares(losses) - self._shares(theirs)
        error = math.sqrt((gaps * gaps).sum() + 1 / len(gaps) ** 2)
        proof = _PROOF + _MORE_PROOF / max(len(gaps) - 1, 1)
        return proof * (2 * error if self._absolute else error)

    def _validation_losses(self, genome: Genomes) -> Doubles:
        return self._losses(self.series.forecasts(genome), self.counted[Split.VALIDATION])

    def _beats_last_value(self, genome: Genomes) -> bool:
        plain = self._losses(self.series.repeated(), self.counted[Split.VALIDATION])
        return bool(self._validation_losses(genome).sum() < plain.sum())
