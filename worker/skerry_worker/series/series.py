"""Series laid end to end, and the plain forecasts that a network has to beat."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.filters import forecast_inputs
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import Interface
from skerry_common.network.stepping import stream


@dataclass(frozen=True)
class Series:
    """A row for each step. Arrays of forecasts have a line for each target, by the row that makes
    the forecast, in the user's units."""

    interface: Interface
    raw: Doubles  # (rows, input neurons)
    start: Indices  # Series s has rows start[s] to start[s + 1] - 1.

    @cached_property
    def first(self) -> Indices:
        """The first row of each row's series."""
        return np.repeat(self.start[:-1], np.diff(self.start))

    @cached_property
    def end(self) -> Indices:
        return np.repeat(self.start[1:], np.diff(self.start))

    @cached_property
    def truth(self) -> Doubles:
        """What each forecast should have been; NaN where that is not known."""
        ahead = np.arange(len(self.raw)) + self.interface.forecast
        values = self.raw[ahead.clip(max=len(ahead) - 1)][:, forecast_inputs(self.interface)]
        return np.where(ahead < self.end, values.T, np.nan)

    def forecasts(self, genome: Genomes, rows: int | None = None) -> Doubles:
        """Those of a network, from the first `rows` rows."""
        rows = rows or len(self.raw)
        start = self.start.clip(max=rows)
        outputs = np.arange(len(genome.neurons))[-genome.outputs :]
        return self.in_units(stream(genome, self.interface, self.raw[:rows], start, outputs))

    def in_units(self, values: Floats) -> Doubles:
        center, scale = self.interface.scaling()[len(self.interface.inputs) :, :2].T[..., None]
        forecasts: Doubles = center + scale * values
        return forecasts

    def repeated(self, season: int = 1) -> Doubles:
        """The last known value from a whole number of seasons before what is forecast."""
        rows, values = np.arange(len(self.raw)), self.raw[:, forecast_inputs(self.interface)].T
        known = np.maximum.accumulate(np.where(np.isnan(values), self.first, rows), axis=1)
        back = (rows - -self.interface.forecast % season).clip(self.first)
        held = np.take_along_axis(values, known[:, back], axis=1)
        return np.where(np.isnan(held), [[each.center] for each in self.interface.outputs], held)

    def misses(self, forecasts: Doubles, rows: Indices) -> Doubles:
        """The squared errors at those rows; NaN where the truth is not known."""
        return np.square(forecasts[:, rows] - self.truth[:, rows])

    def rmse(self, forecasts: Doubles, rows: Indices) -> float:
        return float(np.sqrt(np.nanmean(self.misses(forecasts, rows))))

    def baselines(self, rows: Indices) -> dict[str, float]:
        """The RMSE of repeating the last value, and the last season if there is one."""
        season = self.interface.timeline.season if self.interface.timeline else 0
        scores = {"baseline": self.rmse(self.repeated(), rows)}
        if season:
            scores |= {
                "season": season,
                "seasonal_baseline": self.rmse(self.repeated(season), rows),
            }
        return scores


def describe_baselines(scores: dict[str, float]) -> str:
    text = f"Repeating the last value scores {scores['baseline']:.5g}"
    if "season" in scores:
        text += f", and the last season ({scores['season']} rows) {scores['seasonal_baseline']:.5g}"
    return text
