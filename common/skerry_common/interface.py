"""What a network's input and output neurons mean, in the user's terms."""

from itertools import cycle
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from skerry_common.arrays import Doubles
from skerry_common.functions import MAX_VALUE
from skerry_common.kernels.compiling import inline

Count = Annotated[int, Meta(ge=1, le=100_000)]
CalendarPart = Literal["hour", "weekday", "day", "month"]
Label = str | bool | int | float
Codes = tuple[tuple[str, float], ...]  # A column, and a number there that stands for no value.


class Input(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One input neuron. With u = (raw - center) * scale, it holds u / (1 + squash * |u|).

    It holds 0 where the raw value is missing (NaN). In a table, `name` is the column's,
    several neurons may share it, and the raw value follows from the cell by `kind`:

    | number   | the cell                                         |
    | date     | days since 1970 began, in UTC                    |
    | category | 1 if the cell is `category`, else 0              |
    | missing  | 1 if the cell is missing, else 0                 |
    """

    name: str
    center: float = 0.0
    scale: float = 1.0
    squash: Annotated[float, Meta(ge=0)] = 0.0  # Draws in a long tail, and any outlier.
    kind: Literal["number", "date", "category", "missing"] = "number"
    category: str = ""


class Output(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One output neuron. The user gets center + scale * its value.

    Outputs with labels and one name are the classes of one target. The first of the largest
    wins, and their softmax gives the probabilities.
    """

    name: str
    center: float = 0.0
    scale: float = 1.0
    label: Label | None = None


class Space(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One leaf of a Gymnasium space, so that a network can act without Gymnasium.

    A box takes one neuron for each number, and text one for each character. Choices take one for
    each option.
    """

    kind: Literal["box", "choices", "text"]
    shape: tuple[Count, ...] = ()
    options: tuple[Count, ...] = ()  # Of each choice.
    first: tuple[int, ...] = ()  # Each choice's lowest option.
    characters: str = ""  # Those that text may hold.
    dtype: Annotated[str, Meta(pattern=r"\A(bool|float(16|32|64)|u?int(8|16|32|64))\Z")] = "float32"
    # The keys that lead to it in a nested observation; [k] is alternative k of a OneOf.
    path: tuple[str | int | tuple[int], ...] = ()


class Timeline(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How the rows of a series follow each other.

    A forecaster bridges gaps: an input neuron keeps its value while the raw one is missing, and
    has held its first value for ever. Any other network gives a class at a sequence's last row.
    """

    forecast: Annotated[int, Meta(ge=0, le=100_000)] = 0  # How many steps ahead the outputs are.
    id: str | None = None  # The column that tells sequences apart.
    time: tuple[str, ...] = ()  # The columns that give a row's time.
    spacing: Annotated[float, Meta(ge=0)] = 0.0  # Of steps, in days for dates; 0 if uneven.
    season: Annotated[int, Meta(ge=0, le=10**9)] = 0  # In steps, for the score's baseline.
    more_ids: tuple[str, ...] = ()  # Columns that tell sequences apart together with `id`.
    first: Annotated[int, Meta(ge=0, le=100_000)] = 0  # Of a range of steps, up to `forecast`.
    # Columns whose inputs hold the value that lies `forecast` steps ahead; and the parts of the
    # calendar that further inputs hold for that step.
    known: tuple[str, ...] = ()
    calendar: tuple[CalendarPart, ...] = ()
    # By output: half of an 80% interval, over the series' usual change. Other levels follow from
    # the normal quantiles, to the power of `tails`.
    spreads: tuple[Annotated[float, Meta(ge=0)], ...] = ()
    tails: Annotated[float, Meta(ge=0, le=10)] = 1.0

    @property
    def steps(self) -> range:
        return range(min(self.first or self.forecast, self.forecast), self.forecast + 1)

    @property
    def calendar_columns(self) -> dict[str, CalendarPart]:
        """By the name of its inputs, each part of the calendar."""
        return {f"{' '.join(self.time[:1])} {part}": part for part in self.calendar}

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.id, *self.more_ids) if self.id else ()


class Interface(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    observation: tuple[Space, ...] = ()
    action: Space | None = None
    columns: tuple[str, ...] = ()  # All the training table's, to match rows that have no names.
    constant: tuple[str, ...] = ()  # Numeric columns that nothing reads; exports still take them.
    timeline: Timeline | None = None  # Only where rows are consecutive.
    missing: tuple[str, ...] = ()  # The words for no value, if not the usual ones.
    codes: Codes = ()
    metric: str = ""  # What chose and scores the network, if `task.metric` said.

    @property
    def forecast(self) -> int:
        return self.timeline.forecast if self.timeline else 0

    def forecasts(self) -> list[tuple[str, int]]:
        """For each output of a forecaster, its column and its step. In a range, the outputs of
        `y` are named `y+1`, `y+2` and so on."""
        timeline = self.timeline or Timeline()
        pairs = zip(self.outputs, cycle(timeline.steps))
        return [(o.name.removesuffix(f"+{k}" * bool(timeline.first)), k) for o, k in pairs]

    def given_columns(self) -> dict[str, str]:
        """The `input_columns` that the data must have: all but the calendar."""
        made = self.timeline.calendar_columns if self.timeline else {}
        return {name: kind for name, kind in self.input_columns().items() if name not in made}

    def scaling(self) -> Doubles:
        """Center, scale and squash, a row for each input and then for each output."""
        rows = [(each.center, each.scale, each.squash) for each in self.inputs]
        return np.array(rows + [(each.center, each.scale, 0) for each in self.outputs], np.float64)

    def input_columns(self) -> dict[str, str]:
        """The columns that the network reads, each with its kind: number, date or category."""
        kinds = {each.name: each.kind for each in self.inputs if each.kind != "missing"}
        return {each.name: kinds.get(each.name, "number") for each in self.inputs}

    def missing_codes(self) -> dict[str, list[float]]:
        by_column: dict[str, list[float]] = {}
        for name, code in self.codes:
            by_column.setdefault(name, []).append(code)
        return by_column

    def categories(self) -> dict[str, list[str]]:
        """For each column of categories, those that have a neuron."""
        known: dict[str, list[str]] = {}
        for each in self.inputs:
            if each.kind == "category":
                known.setdefault(each.name, []).append(each.category)
        return known

    def category_places(self) -> dict[tuple[str, str], int]:
        """By column and category, its place in `categories`."""
        known = self.categories().items()
        return {(name, each): at for name, listed in known for at, each in enumerate(listed)}

    def targets(self) -> dict[str, list[int]]:
        """Each target's places among the outputs, which need not be adjacent."""
        places: dict[str, list[int]] = {}
        for place, output in enumerate(self.outputs):
            places.setdefault(output.name, []).append(place)
        return places

    def classes(self) -> dict[str, list[Label]]:
        """The labels of each target that is no number."""
        labels: dict[str, list[Label]] = {}
        for output in self.outputs:
            if output.label is not None:
                labels.setdefault(output.name, []).append(output.label)
        return labels

    def labels(self, target: str) -> list[Label]:
        return self.classes().get(target, [])


@inline
def scale_input(raw: float, center: float, scale: float, squash: float = 0.0) -> float:
    scaled = (raw - center) * scale
    scaled = min(max(scaled, -MAX_VALUE), MAX_VALUE) if scaled == scaled else 0.0
    return scaled / (1.0 + squash * abs(scaled)) if squash else scaled


@inline
def scale_output(value: float, center: float, scale: float) -> float:
    return center + scale * value
