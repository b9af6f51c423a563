"""The `task.` settings of growth, beside those of any table."""

from typing import Any

from skerry.tables.settings import TableSettings


class GrowthSettings(TableSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    grow: Any = None  # The network, or its path.
    old: Any = None  # The table of old rows, or its path.
    rehearse: bool = True  # False trains on the given rows alone, whatever is forgotten.
