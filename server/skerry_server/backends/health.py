"""Faults of a whole host: an outage, and scores that differ from those of other hosts."""

import logging
from collections import defaultdict
from typing import Literal

import numpy as np

from skerry_common.trials import Trials
from skerry_server.backends.backend import OUTAGE_SECONDS

log = logging.getLogger("skerry")

Host = tuple[str, str]  # Its name, and the process id of its `skerry worker`.
_SAMPLE = 8  # Repeats on each host, once their first scores differ.


class Outages:
    """A process that fails its control is replaced. This decides when that is in vain."""

    def __init__(self) -> None:
        self._streaks: dict[Host, list[float]] = {}  # The times of those since its last success.
        self._last_success = 0.0

    def succeeded(self, host: Host, now: float) -> None:
        self._last_success = now
        self._streaks.pop(host, None)

    def failed(self, host: Host, hosts: list[Host], now: float) -> Literal["host", "all"] | None:
        """Who is to be given up, if anyone. `hosts` has an entry for each worker."""
        streak = self._streaks.setdefault(host, [])
        streak.append(now)
        if len(streak) <= 2 * hosts.count(host) or now < streak[0] + OUTAGE_SECONDS:
            return None  # Not until fresh processes have failed too.
        if self._last_success > (streak[0] + now) / 2:
            return "host"
        return "all" if self._streaks.keys() >= {*hosts} else None


class Audit:
    """Each time the run doubles, every host scores one and the same trial."""

    def __init__(self) -> None:
        self.trial: Trials | None = None
        self._scores: dict[Host, list[float]] = defaultdict(list)
        self._asked: dict[Host, int] = defaultdict(int)
        self._wanted, self._trials, self._renew_at = 1, 0, 0
        self._named: set[Host] = set()

    def note(self, trials: Trials) -> bool:
        """Of each brood. This and `hear` return whether hosts may now owe scores."""
        self._trials += len(trials)
        if renewed := bool(trials.control) and self._trials >= self._renew_at:
            self.trial, self._renew_at, self._wanted = trials.control, 2 * self._trials, 1
            self._scores.clear()
            self._asked.clear()
        return renewed

    def owed(self, host: Host) -> int:
        """How many more times the host should score it. They count as asked for."""
        count, self._asked[host] = self._wanted - self._asked[host], self._wanted
        return count if self.trial and host not in self._named else 0

    def hear(self, host: Host, score: float) -> bool:
        self._scores[host].append(score)
        scores = {host: each for host, each in self._scores.items() if not np.isnan(each).any()}
        if self._wanted == 1 and len({each[0] for each in scores.values()}) > 1:
            self._wanted = _SAMPLE
            return True
        if len(full := {h: each for h, each in scores.items() if len(each) >= _SAMPLE}) > 1:
            self._compare(full)
        return False

    def _compare(self, full: dict[Host, list[float]]) -> None:
        means = {host: float(np.mean(each)) for host, each in full.items()}
        noise = max(np.ptp(each) for each in full.values())
        usual = sorted(means, key=means.__getitem__)[len(means) // 2]
        for odd in means.keys() - self._named:
            if abs(means[odd] - means[usual]) > 10 * noise + 1e-12 * abs(means[usual]):
                self._named.add(odd)
                log.warning(
                    "Hosts disagree: one trial scores %.10g on %s (worker %s), but %.10g on %s "
                    "(worker %s). Give them the same libraries, data and environment variables.",
                    *(means[odd], *odd, means[usual], *usual),
                )
