"""The task that forecasts a series. Networks are scored by stepping through it from its start."""

import math
from collections.abc import Generator
from contextlib import suppress
from functools import cached_property

import numpy as np

from skerry_common.arrays import Doubles, Indices
from skerry_common.filters import bank_of, repeating
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.kernels.lanes import WIDTH
from skerry_common.orders import Order, Recipe, Train
from skerry_common.task import Candidate, CutShortError, FinalResult, Task, TaskSpec
from skerry_common.training import SLICE_WORK, History, Training
from skerry_common.trials import Outcome, Scored, Trials, alike
from skerry_common.used_columns import unused_columns
from skerry_worker.series.closing import final_forecast
from skerry_worker.series.judging import ForecastJudge
from skerry_worker.series.series import Series, in_own_scales
from skerry_worker.series.training import ForecastTrainer, hedged
from skerry_worker.training.closing import did_no_harm
from skerry_worker.training.examples import Split
from skerry_worker.training.importance import on_unused
from skerry_worker.training.slices import Trained, one_by_one

_SIZE_PRICE = 0.005  # Ten times the links must lower the squared error by 1.2%.
# In units of the task's luck: the worth of a large committee, and the price of each retraining.
_TRUST, _DOUBT = 1.2, 0.25
_SHARES = 0.25, 0.5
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
        self.series, self._times, self._size_price = series, times, size_penalty * _SIZE_PRICE
        self.judge = ForecastJudge(series, splits, history.unlike)
        origins = [np.count_nonzero(each.any(axis=0)) for each in self.judge.counted]
        tiles = math.ceil(origins[Split.TRAIN] / WIDTH)
        # About how much of a difference in fitness chance explains. Near forecasts err alike.
        luck = min(math.sqrt(series.steps.mean() / origins[Split.VALIDATION]), 0.1)
        slices = min(max(tiles / 2, 5 if self.judge.is_short else 20), 100)
        self.spec = TaskSpec(
            name=name,
            kind="sequence",
            identity=f"{identity} {size_penalty}",
            interface=series.interface,
            minimize=True,
            patience=SLICE_WORK * slices,
            unit=self.judge.metric.unit,
            training=Training(tiles, tiles, luck, identity, history=history),
        )

    @cached_property
    def _learned(self) -> Series:
        """What training sees."""
        unlike = self.spec.examples.history.unlike
        return in_own_scales(self.series, self.judge.scales) if unlike else self.series

    @cached_property
    def _smoother(self) -> Genomes | None:
        bank = bank_of(self.spec.interface, self.spec.examples.history)
        return next(bank.smoothers(repeating(self.spec)), None)

    @cached_property
    def _smoother_losses(self) -> Doubles | None:
        if not self._smoother:
            return None
        return self.judge.validation_losses(self.series.forecasts(self._smoother))

    def evaluate(self, trials: Trials) -> Outcome:
        return one_by_one(trials, self._trial)

    def conclude(
        self, champion: Candidate, front: list[Candidate], seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        """Score the champion on the latest rows; only then let it learn from them."""
        genome, judge, remarks = stripped(champion.genome), self.judge, []
        learned, forecasts = bool(genome.ancestry[0, Operator.TRAIN]), self.series.forecasts(genome)
        smooths = self._smoother and genome.digest() == stripped(self._smoother).digest()
        if not ((smooths and judge.is_short) or judge.beats_last_value(forecasts)):
            genome, learned = repeating(self.spec), False
            forecasts = self.series.forecasts(genome)
            remarks.append("No network beat repeating the last value, so this one does that.")
        elif smooths:
            remarks.append("It is exponential smoothing, which nothing that learns clearly beat.")
        share, forecasts = self._hedge(genome, forecasts) if learned else (1.0, forecasts)
        scored = hedged(self.spec, genome, share)
        final = final_forecast(self.spec, judge, scored, forecasts, learned, self._times)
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

    def _hedge(self, genome: Genomes, forecasts: Doubles) -> tuple[float, Doubles]:
        """The least share of its correction to the smoothers that validates about as well as all of
        it, and the forecasts with that.

        A gain may belong to its years, and series that share those years share that luck.
        """
        series, judge = self.series, self.judge
        origins = judge.counted[Split.VALIDATION].any(axis=0)
        each = origins.sum() / len(np.unique(series.first[origins]))
        luck = min(math.sqrt(series.steps.mean() / each), 1) / 2
        most = judge.loss(judge.validation_losses(forecasts)) * (1 + luck)
        for share in _SHARES:
            if (cautious := hedged(self.spec, genome, share)).digest() == genome.digest():
                break  # It has no smoothers.
            theirs = series.forecasts(cautious)
            if judge.loss(judge.validation_losses(theirs)) < most:
                return share, theirs
        return 1.0, forecasts

    def _refit(
        self, genome: Genomes, last: Order, seed: int
    ) -> Generator[Trials, Outcome, Genomes | None]:
        last = last if isinstance(last, Train) else Train(0, Recipe())
        before = yield alike(genome, seed, Train(0, None, refit=True))
        # Trained on together, a committee's members would overfit as one large network.
        steps = self.spec.examples.slice_steps(genome) * (0.25 if last.committee > 1 else 1)
        after = yield alike(genome, seed, Train(steps, last.recipe, begin=0.8, refit=True))
        if not (after.genomes and did_no_harm(before, after)):
            return None
        useful = self.judge.beats_last_value(self.series.forecasts(after.genomes))
        return stripped(after.genomes) if useful else None

    def _trial(self, genome: Genomes, seed: int, order: Order) -> Scored:
        order, series = order if isinstance(order, Train) else Train(0, None), self.series
        training, validation = learned, scored = self.judge.counted[:2]
        if order.refit:  # The opening rows would drown out a precise network's other errors.
            learned, scored = ~np.isnan(series.truth), validation | self.judge.counted[Split.TEST]
        fitter = ForecastTrainer(
            self.spec, self._learned, learned, (training, validation), self.judge.absolute
        )
        trained = fitter.fit(genome, seed, order) if order.steps else Trained(genome)
        forecasts = series.forecasts(trained.genome)
        loss = self.judge.loss(losses := self.judge.losses(forecasts, scored))
        measures = trained.measures(loss, fitter.work + series.work(trained.genome) + _TRIAL_WORK)
        # Rounding to single precision hides the last bit, where maths libraries differ.
        if trained.steps and not order.recipe:
            fall = math.log(
                self.judge.loss(self.judge.losses(series.forecasts(genome), scored)) / loss
            )
            measures.learning_speed = float(np.float32(fall / trained.epochs))
        others = order.committee - 1
        merit = _TRUST * others / (others + 3) - _DOUBT * max(order.trainings - 1, 0)
        cost = math.log(loss) + self._size_price * math.log(len(trained.genome.links) + 10)
        if not order.refit and self._smoother_losses is not None:
            cost += self.judge.chance(losses, self._smoother_losses)
        fitness = float(np.float32(self.spec.examples.luck * merit - cost))
        score = series.score(forecasts, scored, self.judge.metric)
        return Scored(fitness, score, measures, trained.genome if order.steps else None)
