"""The calendar as inputs, where `task.known` names the time column."""

import numpy as np
from msgspec.structs import replace

from skerry_common.arrays import Doubles, Indices
from skerry_common.columns.calendar import PARTS, calendar_part
from skerry_common.columns.spelling import some_names
from skerry_common.errors import UserError
from skerry_common.genome.genomes import MAX_DELAY
from skerry_common.interface import CalendarPart, Input, Interface, Timeline

# In days: a part of the calendar needs steps shorter than the first, and a span above the second.
_SUITS: dict[CalendarPart, tuple[float, int]] = {
    "hour": (0.9, 3),
    "weekday": (1.1, 21),
    "day": (1.1, 365),
    "month": (100, 730),
}


def with_calendar(interface: Interface, days: Doubles | None, start: Indices) -> Interface:
    """The timeline's `known` names the time column if the calendar is wanted."""
    timeline = interface.timeline or Timeline()
    if timeline.known and timeline.forecast > MAX_DELAY:
        raise UserError(f"task.known reaches {MAX_DELAY:,} steps ahead at most. Lower --forecast.")
    known = tuple(name for name in timeline.known if name in interface.input_columns())
    if not {*timeline.known} & {*timeline.time}:
        return replace(interface, timeline=replace(timeline, known=known))
    if days is None:
        raise UserError(
            f"{timeline.time[0]!r} holds no dates, so it gives no calendar. "
            "Take it out of task.known."
        )
    span = float((days[start[1:] - 1] - days[start[:-1]]).max())
    step = timeline.spacing or float(np.median(np.abs(np.diff(days))))
    parts = [part for part, (most, least) in _SUITS.items() if step < most and span > least]
    timeline, inputs = replace(timeline, known=known, calendar=tuple(parts)), [*interface.inputs]
    for name, part in timeline.calendar_columns.items():
        if name in interface.columns:
            raise UserError(f"The calendar needs the name {name!r}. Rename that column.")
        seen = {*calendar_part(part, days)}
        inputs += [Input(name, kind="category", category=c) for c in PARTS[part] if c in seen]
    return replace(interface, inputs=tuple(inputs), timeline=timeline)


def notes_on_future(interface: Interface) -> list[str]:
    timeline = interface.timeline or Timeline()
    known = [*timeline.known, *timeline.calendar_columns]
    return [f"Known in advance: {some_names(known)}."] * bool(known)
