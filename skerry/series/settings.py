"""The `task.` settings of a forecast and of sequences."""

from typing import Annotated

from msgspec import Meta

from skerry.tables.settings import Names, TableSettings


class SeriesSettings(TableSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    forecast: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    # The column that tells series or sequences apart; True says that a pair holds sequences.
    sequence: str | int | bool | None = None
    time: Names = None  # "none" takes the rows as they come.
    season: Annotated[int, Meta(ge=0, le=10**9)] | None = None  # In rows; 0 for none.
    files: Names = None  # Further series.
