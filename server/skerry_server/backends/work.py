"""The records that the dispatcher keeps."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple


class Span(NamedTuple):
    """Trials first to last - 1 of a brood."""

    key: int
    first: int
    last: int


@dataclass(slots=True, eq=False)
class Sheet:
    """Which trials of a brood have their answer."""

    key: int
    done: bytearray
    most: int  # Trials in one job.
    copied: bool = False
    blame: dict[int, float] = field(default_factory=dict)

    def open_spans(self, first: int, last: int) -> Iterator[Span]:
        while (first := self.done.find(0, first, last)) >= 0:
            end = self.done.find(1, first, last)
            yield Span(self.key, first, last if end < 0 else end)
            first = last if end < 0 else end


@dataclass(slots=True, order=True)
class Work:
    """Trials that wait for a worker, or that one has."""

    span: Span
    sheet: Sheet = field(compare=False)
    most: int = field(compare=False)
    copies: int = field(compare=False, default=0)  # How many late jobs came before it.
    copied: bool = field(compare=False, default=False)
    cancelled: bool = field(compare=False, default=False)
    failed_on: tuple[Hashable, ...] = field(compare=False, default=())

    @property
    def size(self) -> int:
        return self.span.last - self.span.first

    @property
    def needed(self) -> bool:
        return self.sheet.done.find(0, self.span.first, self.span.last) >= 0


@dataclass(slots=True)
class Load:
    """What a worker holds, and how fast it has been."""

    host: Hashable
    jobs: dict[int, Work] = field(default_factory=dict)
    since: float = 0.0  # When its first job began.
    trials: float = 0.0  # This and `seconds` are fading sums.
    seconds: float = 1e-9
    most: int = 1

    @property
    def speed(self) -> float:
        return self.trials / self.seconds
