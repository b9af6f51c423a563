"""Why trials failed: errors grouped into a few reasons, each with a count."""

import re
from collections.abc import Iterable
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from skerry_common.arrays import Flags
from skerry_common.errors import last_line

_MOST_REASONS, _MOST_OF_A_KIND = 40, 5
_LONGEST_LINE, _LONGEST_EXAMPLE = 300, 4000
_NUMBER = re.compile(r"0x[\da-f]+|-?\d[\d,.]*(e[-+]?\d+)?")
# A traceback's first line after its last frame. The message may go on for more lines.
_EXCEPTION = re.compile(r'.*^  File "[^\n]*\n(?: [^\n]*\n)*([\w.<>]+(?::[^\n]*)?)$', re.S | re.M)


class Reason(Struct, frozen=True):
    line: str
    example: str  # The first error in full, with its traceback.
    count: int

    @property
    def kind(self) -> str:
        """For an exception, its class."""
        return _NUMBER.sub("#", self.line.partition(":")[0])


def reasons_for(errors: dict[int, str], failed: Flags) -> list[Reason]:
    """From an outcome's `errors`, and which of its trials failed."""
    found = []
    for first, last in pairwise([*errors, len(failed)]):
        if (error := errors[first].rstrip()) and (count := int(failed[first:last].sum())):
            line = exception[1] if (exception := _EXCEPTION.match(error)) else last_line(error)
            found.append(Reason(line[:_LONGEST_LINE], error[-_LONGEST_EXAMPLE:], count))
    return merged(found)


def merged(reasons: Iterable[Reason]) -> list[Reason]:
    """Lines that differ only in their numbers are one reason. So are all the further messages of
    a class that has several, which leaves room for other classes."""
    kept: dict[str, Reason] = {}
    for reason in reasons:
        key = _NUMBER.sub("#", reason.line)
        if key not in kept:
            kind = reason.kind
            if sum(other.kind == kind for other in kept.values()) >= _MOST_OF_A_KIND:
                reason = replace(reason, line=(key := f"{kind}: other messages"))
        if key in kept:
            kept[key] = replace(kept[key], count=kept[key].count + reason.count)
        elif len(kept) < _MOST_REASONS:
            kept[key] = reason
    return [*kept.values()]
