"""What the user is told of trials that fail."""

import logging

from skerry_common.errors import RunError
from skerry_server.evolution.report import Report
from skerry_server.evolution.totals import Totals

log = logging.getLogger("skerry")
_KINDS_SHOWN = 6
_HOPELESS = 200  # Trials that may all fail, from the start, before the run gives up.


class Failures:
    """Shows each kind once, so that a NaN does not hide a later exception or crash."""

    def __init__(self) -> None:
        self._shown: set[str] = set()

    def note(self, report: Report) -> None:
        for reason in report.reasons:
            if reason.kind not in self._shown and len(self._shown) < _KINDS_SHOWN:
                self._shown.add(reason.kind)
                log.warning("A trial failed, and the run goes on:\n%s", reason.example)


def is_hopeless(totals: Totals) -> bool:
    return not totals.has_scored and totals.failures >= _HOPELESS


def nothing_scored(totals: Totals) -> RunError:
    if not totals.failures:
        return RunError(
            "The run ended before any network was scored. Resume it, or allow it more time."
        )
    cause = totals.reasons[0].line if totals.reasons else "no reason was given"
    return RunError(f"All {totals.failures} networks failed: {cause}")
