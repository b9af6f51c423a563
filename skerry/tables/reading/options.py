"""What a user can say about a file that does not speak for itself."""

from typing import Literal

from msgspec import Struct

DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]


class ReadOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each is a `task.` setting, and is worked out from the file when left unset."""

    sheet: str | int | None = None  # A name, or a position from 1.
    header: bool | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
