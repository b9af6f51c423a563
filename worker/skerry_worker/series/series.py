"""Series laid end to end, and the plain forecasts that a network has to beat."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skerry_common.arrays import Doubles, Flags, Floats, Indices
from skerry_common.filters import forecast_inputs
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import Timeline
from skerry_common.network.panels import Panel
from skerry_worker.training.metrics import Metric


@dataclass(frozen=True)
class Series(Panel):
    """Arrays of forecasts have a line for each output, by the row that makes the forecast, in the
    user's units."""

    @property
    def timeline(self) -> Timeline:
        return self.interface.timeline or Timeline()

    @cached_property
    def first(self) -> Indices:
        """The first row of each row's series."""
        return np.repeat(self.start[:-1], np.diff(self.start))

    @cached_property
    def end(self) -> Indices:
        return np.repeat(self.start[1:], np.diff(self.start))

    @cached_property
    def steps(self) -> Indices:
        """A column with each output's."""
        return np.array([[step] for _, step in self.interface.forecasts()])

    @cached_property
    def sources(self) -> Indices:
        """A column with each output's own input."""
        return np.array(forecast_inputs(self.interface))[:, None]

    @cached_property
    def targets(self) -> Indices:
        """The distinct `sources`."""
        return np.unique(self.sources)

    @cached_property
    def target_of(self) -> Indices:
        """Each output's place among the `targets`."""
        return self.targets.searchsorted(self.sources[:, 0])

    @property
    def season(self) -> int:
        return self.timeline.season

    @property
    def outcomes(self) -> Indices:
        """The row that each forecast is for, or else the last."""
        return (np.arange(len(self.raw)) + self.steps).clip(max=len(self.raw) - 1)

    @cached_property
    def truth(self) -> Doubles:
        """What each forecast should have been; NaN where that is not known."""
        within = np.arange(len(self.raw)) + self.steps < self.end
        return np.where(within, self.raw[self.outcomes, self.sources], np.nan)

    def forecasts_of(self, rows: Flags) -> Flags:
        """Those of a known value in one of the rows, from every origin."""
        return rows[self.outcomes] & ~np.isnan(self.truth)

    def work(self, genome: Genomes) -> float:
        """Of `values`."""
        each = len(genome.links) / 2 + 2 * len(genome.neurons)
        return len(self.raw) * (each / 12 + 4 * genome.outputs if self.in_lanes(genome) else each)

    def forecasts(self, genome: Genomes) -> Doubles:
        return self.in_units(self.values(genome, np.arange(len(genome.neurons))[-genome.outputs :]))

    def in_units(self, values: Floats) -> Doubles:
        center, scale = self.interface.scaling()[len(self.interface.inputs) :, :2].T[..., None]
        forecasts: Doubles = center + scale * values
        return forecasts

    def repeated(self, season: int = 1) -> Doubles:
        """The last known value from a whole number of seasons before what is forecast."""
        rows, values = np.arange(len(self.raw)), self.raw[:, self.targets].T
        known = np.maximum.accumulate(np.where(np.isnan(values), self.first, rows), axis=1)
        back = (rows - -self.steps % season).clip(self.first)
        held = np.take_along_axis(values, known, axis=1)[self.target_of[:, None], back]
        return np.where(np.isnan(held), [[each.center] for each in self.interface.outputs], held)

    def changes(self) -> Doubles:
        """By target and row: the size of its change over a season, or else over a step
        in a series that has no more than two seasons. NaN where that is not known."""
        rows, values = np.arange(len(self.raw)), self.raw[:, self.targets].T
        back = rows - np.where(self.end - self.first > 2 * self.season, self.season or 1, 1)
        return np.where(back >= self.first, np.abs(values - values[:, back.clip(0)]), np.nan)

    def scales(self, rows: Flags) -> Doubles:
        """By output and row: the mean of its series' `changes` in those rows, which MASE divides
        by. For a series that stands still there, the median of the others."""
        changes = np.where(rows, self.changes(), np.nan)
        sums, counts = (
            np.add.reduceat(each, self.start[:-1], axis=1, dtype=np.float64)
            for each in (np.nan_to_num(changes), ~np.isnan(changes))
        )
        means = sums / counts.clip(1)
        for own in means:
            own[own == 0] = np.median(own[own > 0]) if own.any() else 1
        return np.repeat(means[self.target_of], np.diff(self.start), axis=1)

    def score(self, forecasts: Doubles, counted: Flags, metric: Metric = Metric.RMSE) -> float:
        misses = np.abs(forecasts[counted] - self.truth[counted])
        return float(misses.mean() if metric is Metric.MAE else np.sqrt(np.square(misses).mean()))

    def baselines(self, counted: Flags, metric: Metric) -> dict[str, float]:
        """The score of repeating the last value, and the last season if there is one."""
        scores = {"baseline": self.score(self.repeated(), counted, metric)}
        if self.season:
            seasonal = self.score(self.repeated(self.season), counted, metric)
            scores |= {"season": self.season, "seasonal_baseline": seasonal}
        return scores


def in_own_scales(series: Series, scales: Doubles) -> Series:
    """With each series' targets multiplied so that the first one's input changes by about 1."""
    raw = series.raw.copy()
    raw[:, series.targets] *= (series.interface.outputs[0].scale / scales[0])[:, None]
    return Series(series.interface, raw, series.start)


def describe_baselines(scores: dict[str, float]) -> str:
    text = f"Repeating the last value scores {scores['baseline']:.5g}"
    if "season" in scores:
        text += f", and the last season ({scores['season']} rows) {scores['seasonal_baseline']:.5g}"
    return text
