"""Tells the user when workers stand idle for want of trials."""

import logging

from skerry_server.evolution.loop import Run, Watcher

log = logging.getLogger("skerry")
_LOOK_SECONDS = 5.0
_IDLE_BELOW = 0.8
_TRIALS_PER_WORKER = 16  # Enough to hide trials and machines that differ severalfold in speed.
_CHEAP_SECONDS = 1e-3  # With trials below this, more of them would not help: breeding is the limit.


class IdleAdvice(Watcher):
    def __init__(self) -> None:
        self._look_at: float | None = None
        self._advised = 0

    def tick(self, run: Run) -> None:
        now = run.state.ledger.seconds
        self._look_at = self._look_at or now + _LOOK_SECONDS
        if now < self._look_at:
            return
        self._look_at, workers = now + _LOOK_SECONDS, run.workers()
        wanted = _TRIALS_PER_WORKER * len(workers)
        if len(workers) < 2 or wanted < 2 * self._advised:
            return
        in_flight = sum(len(b.trials) for island in run.state.islands for b in island.broods)
        busy = sum(worker.utilisation for worker in workers) / len(workers)
        speed = sum(worker.per_second for worker in workers) / len(workers)
        if busy < _IDLE_BELOW and in_flight < wanted and busy > speed * _CHEAP_SECONDS > 0:
            self._advised = wanted
            log.info(
                "The %d workers are idle %.0f%% of the time for want of trials. "
                "To keep them busy, run or resume with --parallel %d.",
                *(len(workers), 100 * (1 - busy), wanted),
            )
