"""How many trials a run keeps in flight, by the generation from which that holds."""

from msgspec import Struct

AUTO = "auto"
FORMS = r"^(auto|\d{1,12}:\d{1,6}(,\d{1,12}:\d{1,6})*)$"
_SLACK = 1.1  # So that a worker more or less does not lengthen the record at every round.


class Widths(Struct):
    changes: dict[int, int] = {}  # 0 leaves the width to the algorithm.

    def __str__(self) -> str:
        """As `--parallel` takes it."""
        return ",".join(f"{when}:{width}" for when, width in sorted(self.changes.items())) or "0:0"

    @property
    def last(self) -> int:
        return self.changes[max(self.changes)] if self.changes else 0

    def suits(self, workers: int) -> bool:
        return not workers or self.last <= workers <= _SLACK * self.last


def widths_of(parallel: int | str | None) -> Widths:
    if isinstance(parallel, int):
        return Widths({0: parallel})
    pairs = [] if parallel in (None, AUTO) else str(parallel).split(",")
    return Widths({int(when): int(width) for when, width in (one.split(":") for one in pairs)})
