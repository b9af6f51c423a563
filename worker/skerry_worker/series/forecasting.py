"""The task that forecasts a series. Networks are scored by stepping through it from its start."""

import math
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import numpy as np

from skerry_common.arrays import Doubles, Indices
from skerry_common.filters import repeating
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.kernels.lanes import WIDTH
from skerry_common.orders import Order, Recipe, Train
from skerry_common.task import Candidate, CutShortError, FinalResult, Task, TaskSpec
from skerry_common.training import SLICE_WORK, History, Training
from skerry_common.trials import Outcome, Scored, Trials, alike
from skerry_worker.series.fitting import Fitter
from skerry_worker.series.series import Series, describe_baselines
from skerry_worker.training.closing import basis_of
from skerry_worker.training.examples import Split
from skerry_worker.training.slices import Trained, one_by_one

_SIZE_PRICE = 0.005  # Ten times the links must lower the squared error by 1.2%.
# In units of the task's luck: the worth of a large committee, and the price of each retraining.
_TRUST, _DOUBT = 1.2, 0.25
_PERFECT = 1e-9
_TRIAL_WORK = 2e6
_SHOWN_FORECASTS, _SHOWN_INPUTS = 5_000, 2_000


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
        self._size_price = size_penalty * _SIZE_PRICE
        self._known = np.flatnonzero(~np.isnan(series.truth).all(axis=0))
        self.rows = [forecasts_within(series, splits, split) for split in Split]
        tiles = math.ceil(len(self.rows[Split.TRAIN]) / WIDTH)
        # About how much of a difference in fitness chance explains. Near forecasts err alike.
        luck = min(math.sqrt(series.interface.forecast / len(self.rows[Split.VALIDATION])), 0.1)
        self.spec = TaskSpec(
            name=name,
            kind="sequence",
            identity=f"{identity} {size_penalty}",
            interface=series.interface,
            minimize=True,
            patience=SLICE_WORK * min(max(tiles / 2, 20), 100),
            unit="RMSE",
            training=Training(tiles, tiles, luck, identity, history=history),
        )

    def evaluate(self, trials: Trials) -> Outcome:
        return one_by_one(trials, self._trial)

    def conclude(
        self, champion: Candidate, front: list[Candidate], noisy: bool, seed: int
    ) -> Generator[Trials, Outcome, FinalResult]:
        """Score the champion on the latest rows; only then let it learn from them."""
        series, genome, remarks = self.series, stripped(champion.genome), []
        if not self._beats_last_value(genome):
            genome = repeating(self.spec)
            remarks.append("No network beat repeating the last value, so this one does that.")
        split = Split.TEST if len(self.rows[Split.TEST]) else Split.VALIDATION
        rows, forecasts = self.rows[split], series.forecasts(genome)
        baselines = series.baselines(rows)
        basis = basis_of(self.spec, split)
        remarks += [
            basis.sentence("RMSE", f"{len(rows):,} closing forecasts"),
            f"{describe_baselines(baselines)}.",
        ]
        exhibit = {"rows": basis.name, **baselines, **self._exhibit(forecasts)}
        final = FinalResult(genome, series.rmse(forecasts, rows), None, front, remarks, exhibit)
        if genome.ancestry[0, Operator.TRAIN]:
            with suppress(CutShortError):
                yield from self._refit(final, champion.order, seed)
        return final

    def _refit(
        self, final: FinalResult, last: Order, seed: int
    ) -> Generator[Trials, Outcome, None]:
        genome = final.genome
        last = last if isinstance(last, Train) else Train(0, Recipe())
        before = yield alike(genome, seed, Train(0, None, refit=True))
        # Trained on together, a committee's members would overfit as one large network.
        steps = self.spec.examples.slice_steps(genome) * (0.25 if last.committee > 1 else 1)
        after = yield alike(genome, seed, Train(steps, last.recipe, begin=0.8, refit=True))
        better = after.genomes and after.fitness[0] > before.fitness[0] - 0.02
        if after.genomes and better and self._beats_last_value(after.genomes):
            final.genome = stripped(after.genomes)
            final.remarks.append("It was then refitted on all rows.")

    def _trial(self, genome: Genomes, seed: int, order: Order) -> Scored:
        order = order if isinstance(order, Train) else Train(0, None)
        training, validation = learned, scored = self.rows[:2]
        if order.refit:  # The opening rows would drown out a precise network's other errors.
            learned, scored = self._known, np.concatenate(self.rows[1:])
        fitter = Fitter(self.spec, self.series, learned, (training, validation))
        trained = fitter.fit(genome, seed, order) if order.steps else Trained(genome)
        loss, score = self._errors(trained.genome, scored)
        links, neurons = len(trained.genome.links), len(trained.genome.neurons)
        work = fitter.work + int(scored.max()) * (links / 2 + 2 * neurons) + _TRIAL_WORK
        measures = trained.measures(loss, work)
        # Rounding to single precision hides the last bit, where maths libraries differ.
        if trained.steps and not order.recipe:
            fall = math.log(self._errors(genome, scored)[0] / loss)
            measures.learning_speed = float(np.float32(fall / trained.epochs))
        others = order.committee - 1
        merit = _TRUST * others / (others + 3) - _DOUBT * max(order.trainings - 1, 0)
        cost = math.log(loss) + self._size_price * math.log(links + 10)
        fitness = float(np.float32(self.spec.examples.luck * merit - cost))
        return Scored(fitness, score, measures, trained.genome if order.steps else None)

    def _errors(self, genome: Genomes, rows: Indices) -> tuple[float, float]:
        """The squared error of the scaled targets, which is never quite 0, and the RMSE."""
        misses = self.series.misses(self.series.forecasts(genome, int(rows.max()) + 1), rows)
        units = np.array([[each.scale] for each in self.spec.interface.outputs])
        loss = float(np.nanmean(misses / (units * units))) + _PERFECT
        return loss, math.sqrt(np.nanmean(misses))

    def _beats_last_value(self, genome: Genomes) -> bool:
        series, rows = self.series, self.rows[Split.VALIDATION]
        return series.rmse(series.forecasts(genome), rows) < series.rmse(series.repeated(), rows)

    def _exhibit(self, forecasts: Doubles) -> dict[str, Any]:
        """The end of the longest series."""
        series, steps = self.series, self.spec.interface.forecast
        longest = int(np.diff(series.start).argmax())
        first, end = series.start[longest : longest + 2]
        rows = np.arange(first + steps, end)[-_SHOWN_FORECASTS:]
        at = rows - first + 1
        if self._times is not None:
            moments = np.round(self._times[rows] * 86_400).astype("datetime64[s]")
            at = np.datetime_as_string(moments, "s" if (self._times[rows] % 1).any() else "D")
        tested = (self._splits[rows] == Split.TEST) & (not self.spec.seen)
        return {
            "forecasts": [
                {
                    "name": output.name,
                    "steps": steps,
                    "actual": _plain(series.truth[k, rows - steps]),
                    "predicted": _plain(forecasts[k, rows - steps]),
                    "at": at.tolist(),
                    "test_from": int(tested.argmax()) if tested.any() else None,
                }
                for k, output in enumerate(self.spec.interface.outputs)
            ],
            "inputs_seen": _plain(series.raw[first:end][-_SHOWN_INPUTS:]),
        }


def forecasts_within(series: Series, splits: Indices, split: Split) -> Indices:
    """The rows that forecast a known value of the split, and follow all of the splits before."""
    rows = np.flatnonzero(~np.isnan(series.truth).all(axis=0))
    ahead = rows + series.interface.forecast
    return np.extract((splits[rows + 1] == split) & (splits[ahead] == split), rows)


def _plain(values: Doubles) -> Any:
    return np.where(np.isnan(values), np.array(None), values).tolist()
