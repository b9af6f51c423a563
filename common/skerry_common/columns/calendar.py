"""Times after a series' end, and the calendar that a forecaster may read. Dates are in days."""

import numpy as np

from skerry_common.arrays import Doubles, Indices
from skerry_common.columns.rows import Column

PARTS = {
    "hour": [f"{hour}h" for hour in range(24)],
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "day": [f"day {day}" for day in range(1, 32)],
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
}
_MONTH = 365.25 / 12
_WEEKS_SEEN = 4


def moments(days: Doubles) -> Column:
    return np.round(days * 86_400_000).astype("datetime64[ms]")


def calendar_part(part: str, days: Doubles) -> Column:
    """The category of each date."""
    times = moments(days)
    dates, months = times.astype("datetime64[D]"), times.astype("datetime64[M]")
    places = {
        "hour": (times - dates).astype("timedelta64[h]").astype(np.int64),
        "weekday": (dates.astype(np.int64) + 3) % 7,
        "day": (dates - months).astype(np.int64),
        "month": months.astype(np.int64) % 12,
    }
    names: Column = np.array(PARTS[part], object)[places[part]]
    return names


def later_times(times: Doubles, spacing: float, dated: bool, count: int) -> Doubles:
    """The next ones. Months keep their day, and uneven dates go on as in the last few weeks."""
    steps, last = np.arange(1, count + 1), float(times[-1])
    if not spacing and dated and (recent := times[times > last - 7 * _WEEKS_SEEN])[0] <= last - 7:
        week = np.unique(np.round((recent - last) * 86_400) % (7 * 86_400)) / 86_400
        if len(week) < 0.7 * len(recent):
            later: Doubles = last + 7 * (steps // len(week)) + week[steps % len(week)]
            return later
    spacing = spacing or (float(np.median(np.diff(times))) if len(times) > 1 else 1.0)
    months = round(spacing / _MONTH)
    if dated and months and abs(spacing / months - _MONTH) < 0.6:
        return _months_later(times[-12:], months * steps)
    return last + spacing * steps.astype(np.float64)


def _months_later(days: Doubles, months: Indices) -> Doubles:
    own = moments(days).astype("datetime64[M]")
    into, future = days - _first_day(own), own[-1] + months.astype("timedelta64[M]")
    at_the_end = (into >= _length(own) - 1).all()
    ends = _length(future) - 1 + into[-1] % 1
    later: Doubles = _first_day(future) + (ends if at_the_end else np.minimum(into[-1], ends))
    return later


def _first_day(months: Column) -> Doubles:
    return months.astype("datetime64[D]").astype(np.float64)


def _length(months: Column) -> Doubles:
    return _first_day(months + np.timedelta64(1, "M")) - _first_day(months)
