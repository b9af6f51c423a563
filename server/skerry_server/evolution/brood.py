"""A brood that is out being scored, with the pieces that are back."""

from collections.abc import Iterator

from msgspec import Struct

from skerry_common.trials import Outcome, Trials, failed, join_outcomes


class Brood(Struct):
    """Its trials are the search's, the migrants, the selector's, and any probes, in that order.
    It may hold the selector's alone."""

    generation: int
    trials: Trials
    bred: int
    migrants: int
    immigrants: int = 0  # Those that landed as it was bred.
    probes: int = 0
    pieces: dict[int, Outcome] = {}  # By their first trial.
    back: int = 0  # Trials in all pieces.

    @property
    def played(self) -> int:
        """The trials before the selector's."""
        return self.bred + self.migrants

    def receive(self, first: int, outcome: Outcome) -> None:
        self.pieces[first] = outcome
        self.back += len(outcome)

    def keep_whole(self, batch: int) -> None:
        """Forget the pieces of a batch that a limit cut short, as they depend on that limit."""
        cuts = {*self.trials.batches(batch)}
        self.pieces = {k: one for k, one in self.pieces.items() if {k, k + len(one)} <= cuts}
        self.back = sum(map(len, self.pieces.values()))

    def has(self, count: int) -> bool:
        """Whether the first `count` trials are all back."""
        return self.back == len(self.trials) or (self.back >= count and not any(self.gaps(count)))

    def gaps(self, count: int) -> Iterator[tuple[int, int]]:
        """The ranges among the first `count` trials that are not back."""
        reached = 0
        for first in [*sorted(self.pieces), count]:
            if reached < min(first, count):
                yield reached, min(first, count)
            if first >= count:
                return
            reached = first + len(self.pieces[first])

    def outcome(self, count: int) -> Outcome:
        """Of the first `count` trials, with those that are not back standing as failures."""
        pieces = self.pieces
        if self.back < len(self.trials):
            gaps = self.gaps(len(self.trials))
            pieces = pieces | {first: failed(last - first, "") for first, last in gaps}
        return join_outcomes(self.trials, [pieces[k] for k in sorted(pieces)]).part(0, count)
