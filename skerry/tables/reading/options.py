"""What a user can say about a file that does not speak for itself."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from msgspec import Struct

from skerry_common.columns.rows import MISSING, spell

DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]


class ReadOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each is a `task.` setting, and is worked out from the file when left unset."""

    sheet: str | int | None = None  # A name, or a position from 1.
    header: bool | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    missing: str | int | float | list[str | int | float] | None = None

    @property
    def words(self) -> list[str]:
        """The cells that count as missing."""
        if self.missing is None:
            return MISSING
        given = self.missing if isinstance(self.missing, list) else [self.missing]
        words = (word.strip() for each in given for word in (spell(each) or str(each)).split(","))
        return [*dict.fromkeys(["", *words])]

    @property
    def given_words(self) -> tuple[str, ...]:
        """Those that a network must remember: none if they are the usual ones."""
        return () if self.words == MISSING else tuple(self.words)


class Hints(NamedTuple):
    """All that a reader is told of a table. `read_table` explains each."""

    expected: frozenset[str]
    options: ReadOptions
    as_text: Collection[str]
    labels: Collection[str]
