"""What the user is told of trials that fail."""

import logging

from skerry_common.errors import RunError, last_line
from skerry_server.evolution.island import Report
from skerry_server.evolution.totals import Totals

log = logging.getLogger("skerry")
_KINDS_SHOWN = 6
_HOPELESS = 200  # Trials that may all fail, from the start, before the run gives up.


class Failures:
    """Shows each kind once, so that a NaN does not hide a later exception or crash."""

    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}  # By kind: the last line of the first.

    def note(self, report: Report) -> None:
        if not report.failures or len(self.reasons) == _KINDS_SHOWN:
            return
        reason = last_line(report.error)
        if (kind := reason.partition(":")[0]) not in self.reasons:
            self.reasons[kind] = reason[:300]
            log.warning("A trial failed, and the run goes on:\n%s", report.error.rstrip())


def is_hopeless(totals: Totals) -> bool:
    return not totals.has_scored and totals.failures >= _HOPELESS


def nothing_scored(totals: Totals) -> RunError:
    if not totals.failures:
        return RunError(
            "The run ended before any network was scored. Resume it, or allow it more time."
        )
    error = next((report.error for report in totals.latest.values() if report.error), "")
    cause = last_line(error) or "no reason was given"
    return RunError(f"All {totals.failures} networks failed: {cause}")
