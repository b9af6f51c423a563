"""Tells the user when workers stand idle for want of trials, or cannot pay for their messages."""

import logging

from skerry_server.running.loop import Run, Watcher
from skerry_server.widths import AUTO

log = logging.getLogger("skerry")
_LOOK_SECONDS = 5.0
_CHEAP_SECONDS = 1e-3  # With trials below this, more of them would not help: breeding is the limit.
_UNSENDABLE_SECONDS = 2e-6  # A trial below this takes longer to send than to score.


class IdleAdvice(Watcher):
    def __init__(self, remote: bool) -> None:
        self._remote = remote
        self._look_at: float | None = None
        self._advised = False

    def tick(self, run: Run) -> None:
        now = run.state.totals.seconds
        self._look_at = self._look_at or now + _LOOK_SECONDS
        if now < self._look_at:
            return
        self._look_at, workers = now + _LOOK_SECONDS, run.workers()
        busy = sum(worker.utilisation for worker in workers)
        speed = sum(worker.per_second for worker in workers)
        if self._remote and busy < speed * _UNSENDABLE_SECONDS:
            self._remote = False  # Once is enough.
            log.info(
                "These trials take longer to send than to score. "
                "`skerry run` on one machine gives the same result sooner."
            )
        in_flight = sum(len(b.trials) for island in run.state.islands for b in island.broods)
        starved = 0 < 2 * in_flight <= len(workers) and busy > speed * _CHEAP_SECONDS > 0
        if starved and not self._advised and run.state.settings.parallel != AUTO:
            self._advised = True
            log.info(
                "There are %d workers, but work for only %d at a time. "
                "To use them all, run or resume with --parallel auto.",
                *(len(workers), in_flight),
            )
