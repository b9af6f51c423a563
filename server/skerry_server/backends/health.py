"""Faults of a whole host: an outage, and scores that differ from those of other hosts."""

import logging
import math
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Literal

import numpy as np

from skerry_common.trials import Trials
from skerry_server.backends.backend import OUTAGE_SECONDS

log = logging.getLogger("skerry")

Host = tuple[str, str]  # Its name, and the process id of its `skerry worker`.
_SAMPLE = 8  # Repeats on each host, once their first scores differ.
_RARITY = 50  # At least this many trials of the search for each one of an audit.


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
    """Each time that a long run doubles, every host scores one and the same trial."""

    def __init__(self) -> None:
        self.due = False  # Whether hosts may owe scores.
        self._trial: Trials | None = None
        self._out: dict[int, Trials] = {}  # By job.
        self._scores: dict[Host, list[float]] = defaultdict(list)
        self._asked: dict[Host, int] = defaultdict(int)
        self._means: dict[Host, float] = {}  # Of those whose sample is whole.
        self._first, self._noise = math.nan, 0.0
        self._wanted, self._trials, self._began_at = 1, 0, 0
        self._named: set[Host] = set()

    def __contains__(self, job: int) -> bool:
        return job in self._out

    def note(self, trials: Trials) -> None:
        """Of each brood."""
        self._trials += len(trials)
        gap = max(self._began_at, _RARITY * sum(self._asked.values()))
        if trials.control and self._trials >= self._began_at + gap:
            self._trial, self._began_at, self._wanted = trials.control, self._trials, 1
            self._first, self._noise = math.nan, 0.0
            for record in self._scores, self._asked, self._means:
                record.clear()
            self.due = True

    def jobs(self, hosts: Collection[Host]) -> Iterator[tuple[Host, int, Trials]]:
        """What each is to be sent now."""
        self.due = False
        if self._trial and len(hosts) > 1:
            for host in [host for host in hosts if host not in self._named]:
                while self._asked[host] < self._wanted:
                    self._asked[host] += 1
                    self._out[job := secrets.randbits(60)] = self._trial
                    yield host, job, self._trial

    def hear(self, host: Host, job: int, score: float) -> None:
        if self._out.pop(job) is not self._trial or math.isnan(score):
            return
        (scores := self._scores[host]).append(score)
        self._first = score if math.isnan(self._first) else self._first
        if self._wanted == 1 and score != self._first:
            self._wanted, self.due = _SAMPLE, True
        if len(scores) == _SAMPLE:
            self._means[host] = float(np.mean(scores))
            self._noise = max(self._noise, max(scores) - min(scores))
            self._compare()

    def _compare(self) -> None:
        means, noise = self._means, self._noise
        usual = sorted(means, key=means.__getitem__)[len(means) // 2]
        for odd in means.keys() - self._named:
            if abs(means[odd] - means[usual]) > 10 * noise + 1e-12 * abs(means[usual]):
                self._named.add(odd)
                log.warning(
                    "Hosts disagree: one trial scores %.10g on %s (worker %s), but %.10g on %s "
                    "(worker %s). Give them the same libraries, data and environment variables.",
                    *(means[odd], *odd, means[usual], *usual),
                )
