"""The `task.` settings of a forecast and of sequences."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from skerry.tables.settings import Names, TableSettings, listed
from skerry_common.errors import UserError
from skerry_common.genome.genomes import MAX_DELAY

MOST_STEPS = 100_000


class SeriesSettings(TableSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    forecast: Annotated[int, Meta(ge=1, le=MOST_STEPS)] | str | None = None  # Or "FIRST..LAST".
    known: Names = None  # Columns whose future is known. The time column gives the calendar.
    scale: Literal["shared", "own"] | None = None  # Of several series.
    smoothing: bool = True
    # The columns that tell series or sequences apart; True says that a pair holds sequences.
    sequence: Names | bool = None
    season: Annotated[int, Meta(ge=0, le=10**9)] | None = None  # In rows; 0 for none.
    files: Names = None  # Further series.

    def steps(self) -> tuple[int, int]:
        """The first of a range, or 0 if there is only one; and the last, or 0 for no forecast."""
        if not isinstance(self.forecast, str):
            return 0, self.forecast or 0
        found = re.fullmatch(r"\s*(?:([0-9]{1,9})\s*\.\.\s*)?([0-9]{1,9})\s*", self.forecast)
        first, last = (int(found[1] or found[2]), int(found[2])) if found else (0, 0)
        if not 1 <= first <= last <= (MAX_DELAY if first < last else MOST_STEPS):
            raise UserError(
                f"--forecast cannot be {self.forecast!r:.40}. Give a step from 1, as in 6, or a "
                f"rising range up to {MAX_DELAY:,}, as in 1..24."
            )
        return first * (first < last), last

    def label_columns(self) -> list[str]:
        classes = super().label_columns() if self.forecast is None else listed(self.group)
        return classes + listed(self.sequence)
