"""Tells the user when workers stand idle for want of trials, or cannot pay for their messages."""

import logging

from skerry_server.running.loop import Run, Watcher

log = logging.getLogger("skerry")
_LOOK_SECONDS = 5.0
_IDLE_SHARE = 0.2
_TRIALS_PER_WORKER = 16  # Enough to hide trials and machines that differ severalfold in speed.
_CHEAP_SECONDS = 1e-3  # With trials below this, more of them would not help: breeding is the limit.
_UNSENDABLE_SECONDS = 2e-6  # A trial below this takes longer to send than to score.


class IdleAdvice(Watcher):
    def __init__(self, remote: bool) -> None:
        self._remote = remote
        self._look_at: float | None = None
        self._advised = 0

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
        wanted = _TRIALS_PER_WORKER * len(workers)
        if len(workers) < 2 or wanted < 2 * self._advised:
            return
        in_flight = sum(len(b.trials) for island in run.state.islands for b in island.broods)
        idle = 1 - busy / len(workers)
        if idle > _IDLE_SHARE and in_flight < wanted and busy > speed * _CHEAP_SECONDS > 0:
            self._advised = wanted
            log.info(
                "The %d workers are idle %.0f%% of the time for want of trials. "
                "To keep them busy, run or resume with --parallel %d.",
                *(len(workers), 100 * idle, wanted),
            )
