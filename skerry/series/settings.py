"""The `task.` settings of a forecast and of sequences."""

from typing import Annotated

from msgspec import Meta

from skerry.tables.settings import Names, TableSettings, listed


class SeriesSettings(TableSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    forecast: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    # The columns that tell series or sequences apart; True says that a pair holds sequences.
    sequence: Names | bool = None
    season: Annotated[int, Meta(ge=0, le=10**9)] | None = None  # In rows; 0 for none.
    files: Names = None  # Further series.

    def label_columns(self) -> list[str]:
        classes = super().label_columns() if self.forecast is None else listed(self.group)
        return classes + listed(self.sequence)
