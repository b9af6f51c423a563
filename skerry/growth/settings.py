"""The `task.` settings of growth, beside those of any table."""

from typing import Annotated, Any

from msgspec import Meta

from skerry.tables.settings import TableSettings


class GrowthSettings(TableSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    grow: Any = None  # The network, or its path.
    old: Any = None  # The table of old rows, or its path.
    ageing: Annotated[float, Meta(ge=0, le=100)] | None = (
        None  # None: by whether old rows are there.
    )
    rehearse: bool = True  # False trains on the given rows alone, whatever is forgotten.
