"""The task that forecasts a series. Networks are scored by stepping through it from its start."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np

from skerry_common.arrays import Doubles, Indices
from skerry_common.filters import repeating
from skerry_common.genome.genomes import Genomes, Operator, join
from skerry_common.genome.stripping import stripped
from skerry_common.kernels.lanes import WIDTH
from skerry_common.task import Brief, Candidate, Task, Verdict
from skerry_common.training import SLICE_WORK
from skerry_common.trials import Outcome, Trials, alike
from skerry_worker.series.fitting import Fitter
from skerry_worker.series.series import Series, describe_baselines
from skerry_worker.training.examples import Split
from skerry_worker.training.verdict import basis_of

_SIZE_PENALTY = 0.005  # Ten times the links must lower the squared error by 1.2%.
_PERFECT = 1e-9
_TRIAL_WORK = 2e6
_SHOWN_FORECASTS, _SHOWN_INPUTS = 5_000, 2_000


class ForecastTask(Task):
    """Its orders are those of `skerry_common.training`, `bonus`, which adds to the fitness, and
    `solve`. The linear part is solved for when that is 1 or a course begins, unless it is `plain`.
    """

    def __init__(
        self,
        name: str,
        identity: str,
        series: Series,
        splits: Indices,
        times: Doubles | None,
        facts: dict[str, float],
    ) -> None:
        """`splits` has each row's `Split`, and `times` its date in days if there are dates."""
        self.series, self._splits, self._times = series, splits, times
        self._known = np.flatnonzero(~np.isnan(series.truth).all(axis=0))
        self.rows = [forecasts_within(series, splits, split) for split in Split]
        tiles = math.ceil(len(self.rows[Split.TRAIN]) / WIDTH)
        self.brief = Brief(
            name=name,
            kind="sequence",
            identity=identity,
            interface=series.interface,
            minimize=True,
            patience=SLICE_WORK * min(max(tiles / 2, 10), 100),
            unit="RMSE",
            facts={"tiles": tiles, "frames": tiles, "validation": len(self.rows[1]), **facts},
        )

    def evaluate(self, trials: Trials) -> Outcome:
        genomes, results = zip(
            *(self._trial(trials.part(k, k + 1)) for k in range(len(trials))), strict=True
        )
        measures = {name: np.array([result[name] for result in results]) for name in results[0]}
        fitness, scores = measures.pop("fitness"), measures.pop("score")
        return Outcome(
            fitness, scores, measures, join(genomes) if trials.order("train").any() else None
        )

    def conclude(
        self, champion: Candidate, front: list[Candidate], noisy: bool, seed: int
    ) -> Generator[Trials, Outcome, Verdict]:
        """Score the champion on the latest rows; only then let it learn from them."""
        series, genome, remarks = self.series, stripped(champion.genome), []
        if not self._beats_last_value(genome):
            genome = repeating(self.brief)
            remarks.append("No network beat repeating the last value, so this one does that.")
        split = Split.TEST if len(self.rows[Split.TEST]) else Split.VALIDATION
        rows, forecasts = self.rows[split], series.forecasts(genome)
        baselines = series.baselines(rows)
        basis = basis_of(self.brief, split)
        remarks += [
            basis.sentence("RMSE", f"the {len(rows):,} latest forecasts"),
            f"{describe_baselines(baselines)}.",
        ]
        exhibit = {"rows": basis.name, **baselines, **self._exhibit(forecasts)}
        verdict = Verdict(genome, series.rmse(forecasts, rows), None, front, remarks, exhibit)
        if genome.ancestry[0, Operator.TRAIN]:
            before = yield alike(genome, seed, refit=1)
            # Trained on together, a committee's members would overfit as one large network.
            amount = 0.25 if genome.ancestry[0, Operator.CROSSOVER] else 1
            after = yield alike(genome, seed, refit=1, solve=1, train=amount, begin=0.8)
            better = after.genomes and after.fitness[0] > before.fitness[0] - 0.02
            if after.genomes and better and self._beats_last_value(after.genomes):
                verdict.genome = stripped(after.genomes)
                remarks.append("After that, the network was refitted on all rows.")
        return verdict

    def _trial(self, trial: Trials) -> tuple[Genomes, dict[str, float]]:
        genome, refit = trial.genomes, trial.order("refit")[0]
        training, validation = self.rows[:2]
        learned, scored = (self._known,) * 2 if refit else (training, validation)
        fitter = Fitter(self.brief, self.series, learned, (training, validation))
        if trial.order("train")[0] > 0:
            genome = fitter.fit(trial)
        if refit:  # The opening rows would drown out a precise network's other errors.
            scored = np.concatenate(self.rows[1:])
        forecasts = self.series.forecasts(genome, scored.max() + 1)
        misses, links = self.series.misses(forecasts, scored), len(genome.links)
        units = np.array([[each.scale] for each in self.brief.interface.outputs])
        loss = float(np.nanmean(misses / (units * units)))
        cost = math.log(loss + _PERFECT) + _SIZE_PENALTY * math.log(links + 10)
        work = forecasts.shape[1] * (links / 2 + 2 * len(genome.neurons)) + _TRIAL_WORK
        # Rounding to single precision hides the last bit, where maths libraries differ.
        return genome, fitter.measures | {
            "fitness": float(np.float32(trial.order("bonus")[0] - cost)),
            "score": math.sqrt(np.nanmean(misses)),
            "given_up": float(0 < trial.order("ceiling")[0] < links),
            "loss": loss,
            "work": fitter.measures["work"] + work,
        }

    def _beats_last_value(self, genome: Genomes) -> bool:
        series, rows = self.series, self.rows[Split.VALIDATION]
        return series.rmse(series.forecasts(genome), rows) < series.rmse(series.repeated(), rows)

    def _exhibit(self, forecasts: Doubles) -> dict[str, Any]:
        """The end of the longest series."""
        series, steps = self.series, self.brief.interface.forecast
        longest = int(np.diff(series.start).argmax())
        first, end = series.start[longest : longest + 2]
        rows = np.arange(first + steps, end)[-_SHOWN_FORECASTS:]
        at = rows - first + 1
        if self._times is not None:
            moments = np.round(self._times[rows] * 86_400).astype("datetime64[s]")
            at = np.datetime_as_string(moments, "s" if (self._times[rows] % 1).any() else "D")
        tested = (self._splits[rows] == Split.TEST) & ("seen" not in self.brief.facts)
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
                for k, output in enumerate(self.brief.interface.outputs)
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
