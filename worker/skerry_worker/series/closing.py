"""A forecaster's closing score and intervals, and what the summary and the report show of it."""

from typing import Any

import numpy as np

from skerry_common.arrays import Doubles, Flags
from skerry_common.columns.calendar import moments
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import Timeline
from skerry_common.task import FinalResult, TaskSpec
from skerry_worker.series.intervals import LEVEL, half_widths, with_spreads
from skerry_worker.series.judging import ForecastJudge
from skerry_worker.series.series import Series, describe_baselines
from skerry_worker.training.closing import basis_of
from skerry_worker.training.examples import Split
from skerry_worker.training.metrics import Metric

_SHOWN_FORECASTS, _SHOWN_INPUTS = 5_000, 2_000


def final_forecast(
    spec: TaskSpec,
    judge: ForecastJudge,
    genome: Genomes,
    forecasts: Doubles,
    learned: bool,
    times: Doubles | None,
) -> FinalResult:
    """`learned` says that the training rows cannot show how wide its intervals must be."""
    series, metric = judge.series, judge.metric
    split = Split.TEST if judge.counted[Split.TEST].any() else Split.VALIDATION
    counted = judge.counted[split]
    fresh = judge.counted[Split.VALIDATION] | judge.counted[Split.TRAIN] * (not learned)
    interface = with_spreads(series, forecasts, fresh)
    halves = half_widths(series, interface.timeline or Timeline(), LEVEL, slice(None))
    misses = np.abs(forecasts - series.truth)[counted]
    mase = float((misses / judge.scales[counted]).mean())
    held = float((misses <= halves[counted]).mean())
    basis, baselines = basis_of(spec, split), series.baselines(counted, metric)
    origins = np.count_nonzero(counted.any(axis=0))
    remarks = [
        basis.sentence(
            metric.unit, f"{len(misses):,} closing forecasts, from {origins:,} origins,"
        ),
        f"{describe_baselines(baselines)}.",
        f"Its MASE is {mase:.3g}, and its {LEVEL:.0%} intervals held {held:.0%} of outcomes.",
    ]
    exhibit = {"rows": basis.name, **baselines, "mase": mase, "coverage": held}
    if len(steps := _by_step(series, forecasts, counted, metric)) > 1:
        (near, low), *_, (far, high) = steps.items()
        remarks.append(
            f"The {metric.unit} is {low:.5g} at step {near}, and {high:.5g} at step {far}."
        )
        exhibit["by_step"] = [*map(list, steps.items())]
    tested = (judge.splits == Split.TEST) & (not spec.seen)
    exhibit |= _exhibit(series, forecasts, halves, times, tested)
    score = series.score(forecasts, counted, metric)
    return FinalResult(genome, score, remarks=remarks, exhibit=exhibit, interface=interface)


def _by_step(
    series: Series, forecasts: Doubles, counted: Flags, metric: Metric
) -> dict[int, float]:
    steps = np.unique(series.steps[counted.any(axis=1)]).tolist()
    return {k: series.score(forecasts, counted & (series.steps == k), metric) for k in steps}


def _exhibit(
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
