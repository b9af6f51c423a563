"""What the summary and the report show of a forecaster."""

from typing import Any

import numpy as np

from skerry_common.arrays import Doubles, Flags
from skerry_common.columns.calendar import moments
from skerry_worker.series.series import Series
from skerry_worker.training.metrics import Metric

_SHOWN_FORECASTS, _SHOWN_INPUTS = 5_000, 2_000


def by_step(series: Series, forecasts: Doubles, counted: Flags, metric: Metric) -> dict[int, float]:
    steps = np.unique(series.steps[counted.any(axis=1)]).tolist()
    return {k: series.score(forecasts, counted & (series.steps == k), metric) for k in steps}


def exhibit_of(
    series: Series, forecasts: Doubles, halves: Doubles, times: Doubles | None, tested: Flags
) -> dict[str, Any]:
    """The end of the longest series, at the first, the middle and the last step of a range."""
    longest = int(np.diff(series.start).argmax())
    first, end = series.start[longest : longest + 2]
    steps, shown = np.unique(series.steps), []
    for k, (name, step) in enumerate(series.interface.forecasts()):
        if step not in steps[[0, len(steps) // 2, -1]]:
            continue
        rows = np.arange(first + step, end)[-_SHOWN_FORECASTS:]
        at, made = rows - first + 1, forecasts[k, rows - step]
        if times is not None:
            at = np.datetime_as_string(
                moments(times[rows]), "s" if (times[rows] % 1).any() else "D"
            )
        shown.append(
            {
                "name": name,
                "steps": step,
                "actual": _plain(series.truth[k, rows - step]),
                "predicted": _plain(made),
                "low": _plain(made - halves[k, rows - step]),
                "high": _plain(made + halves[k, rows - step]),
                "at": at.tolist(),
                "test_from": int(tested[rows].argmax()) if tested[rows].any() else None,
            }
        )
    return {"forecasts": shown, "inputs_seen": _plain(series.raw[first:end][-_SHOWN_INPUTS:])}


def _plain(values: Doubles) -> Any:
    return np.where(np.isnan(values), np.array(None), values).tolist()
