"""What a forecaster knows of the future: some columns, and the calendar."""

from collections.abc import Sequence

import numpy as np

from skerry_common.arrays import Doubles, Indices
from skerry_common.columns.calendar import calendar_part, later_times
from skerry_common.columns.encoding import as_days
from skerry_common.columns.rows import Column
from skerry_common.columns.spelling import find_names
from skerry_common.errors import UserError
from skerry_common.interface import Interface, Timeline


def with_future(
    interface: Interface, raw: Doubles, start: Indices, days: Doubles | None
) -> Doubles:
    """`raw` has each step's own values, and no calendar. The result is what the inputs take.

    Past the end of its series a known column is missing.
    """
    timeline = interface.timeline or Timeline()
    if not (timeline.known or timeline.calendar) or not len(raw):
        return raw
    ahead = np.arange(len(raw)) + timeline.forecast
    within, raw = ahead < np.repeat(start[1:], np.diff(start)), raw.copy()
    for k in (k for k, each in enumerate(interface.inputs) if each.name in timeline.known):
        raw[:, k] = np.where(within, raw[ahead.clip(max=len(raw) - 1), k], np.nan)
    parts, made = timeline.calendar_columns, interface.inputs[raw.shape[1] :]
    if not made:
        return raw
    if days is None:
        raise UserError(
            f"The network reads the calendar, so the data needs its dates in {timeline.time[0]!r}. "
            "Add that column; from Python, as dates or in ISO 8601."
        )
    pieces = [
        np.append(own, later_times(own, timeline.spacing, True, timeline.forecast))[-len(own) :]
        for own in np.split(days, start[1:-1])
    ]
    names = {name: calendar_part(part, np.concatenate(pieces)) for name, part in parts.items()}
    return np.column_stack([raw, *(names[each.name] == each.category for each in made)])


def step_days(
    timeline: Timeline, names: Sequence[str], columns: Sequence[Column], row: Indices
) -> Doubles | None:
    """The date of each step, where the calendar needs it. `row` is -1 at a skipped step."""
    places = [*find_names(timeline.time, names).values()]
    if not timeline.calendar or len(places) != 1 or len(timeline.time) != 1 or not len(row):
        return None
    if columns[places[0]].dtype.kind not in "MOU":
        return None
    present = np.flatnonzero(row >= 0)
    days = as_days(timeline.time[0], columns[places[0]])[row[present]]
    return None if np.isnan(days).any() else np.interp(np.arange(len(row)), present, days)
