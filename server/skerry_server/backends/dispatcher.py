"""Cuts broods into jobs and tracks who has what. Events and the time in, orders out.

A worker holds at most two jobs, and runs them in order. Jobs may overlap, since a late one is
handed out again, so each brood marks its own trials as done and the first answer wins.
A host that has never scored anything may be broken, so its failures get a second opinion.
"""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import chain, count
from math import ceil
from typing import NamedTuple

from skerry_common.wire.messages import Cause
from skerry_server.backends.work import Load, Sheet, Span, Work

JOB_SECONDS = 0.25  # What a job aims for while there is plenty to do.
BRIEF_JOB_SECONDS = 0.005  # Below this, a job's overhead costs more than balance gains.
UNSPLIT_SECONDS = 0.0005  # Below this, sharing a job even with an idle worker is slower.
UNMEASURED_SECONDS = 2.0  # What a job is expected to take before any has been timed.
# A trial fails when the deaths of workers that ran it alone add up to 1. A signal from outside
# is seldom the genome's doing, but the out-of-memory killer sends one too.
BLAME: dict[Cause, float] = {"timeout": 1, "crash": 1 / 2, "kill": 1 / 8}
MOST_OPINIONS = 3
MOST_DOUBTS = 50  # Failures, and no success, before a host is given up.


class Assignment[W: Hashable](NamedTuple):
    worker: W
    job: int
    span: Span | None  # None cancels the job. The worker answers it all the same.


class Dispatcher[W: Hashable]:
    def __init__(
        self, first_job: int = 0, job_seconds: float = JOB_SECONDS, lanes: int = 1
    ) -> None:
        """`lanes` trials in one job may cost little more than one."""
        self._lanes = lanes
        self._job_seconds = min(max(job_seconds, BRIEF_JOB_SECONDS), JOB_SECONDS)
        self._workers: dict[W, Load] = {}
        self._holding: tuple[dict[W, Load], ...] = ({}, {}, {})  # By their number of jobs.
        self._queue: list[Work] = []
        self._waiting = 0
        self._doubted: list[Work] = []  # It waits for a host that it has not failed on.
        self._proven: set[Hashable] = set()
        self._doubts: Counter[Hashable] = Counter()
        self._orders: list[Assignment[W]] = []
        self._ids = count(first_job)
        self._pace = Load(None)  # Of all workers together.
        self._longest = 0.0  # The longest of recent jobs.
        self._next_review = 0.0

    def submit(self, key: int, size: int, most: int) -> None:
        self._enqueue(Work(Span(key, 0, size), Sheet(key, bytearray(size), most), most))

    def withdraw(self) -> None:
        self._queue, self._waiting, self._doubted = [], 0, []
        for worker in self._workers.values():
            for work in worker.jobs.values():
                work.sheet.done[:] = b"\1" * len(work.sheet.done)
        self._cancel_needless()

    def join(self, name: W, host: Hashable) -> None:
        if name not in self._workers:
            self._workers[name] = self._holding[0][name] = Load(host)

    def leave(self, name: W, job: int | None = None, cause: Cause = "unrelated") -> list[Span]:
        """The worker died while running `job`. Returns the trial that thereby fails, if any."""
        if (worker := self._workers.pop(name, None)) is None:
            return []
        del self._holding[len(worker.jobs)][name]
        failed: list[Span] = []
        for held, work in worker.jobs.items():
            suspect = held == job and cause in BLAME
            if suspect and work.size == 1:
                if self._doubt(worker, work):
                    continue
                blame, trial = work.sheet.blame, work.span.first
                blame[trial] = blame.get(trial, 0) + BLAME[cause]
                if blame[trial] >= 1:
                    failed = self._settle(work)
            self._requeue(work, 1 if suspect else work.most)
        return failed

    def span_of(self, name: W, job: int) -> Span | None:
        worker = self._workers.get(name)
        return worker.jobs[job].span if worker and job in worker.jobs else None

    def finish(
        self, name: W, job: int, seconds: float, now: float, scored: bool = True
    ) -> list[Span]:
        """Returns the trials that this answer settles. `scored` is false if they all failed."""
        if (work := self._release(name, job, now)) is None:
            return []
        worker = self._workers[name]
        if scored:
            self._proven.add(worker.host)
        elif self._doubt(worker, work):
            return []
        for record, kept in (worker, 0.8), (self._pace, 1 - 0.2 / len(self._workers)):
            record.trials = kept * record.trials + work.size
            record.seconds = kept * record.seconds + seconds + 1e-9
        worker.most = max(worker.most, 4 * work.size)
        self._longest = max(seconds, self._longest * (1 - 0.02 / len(self._workers)), 1e-9)
        return self._settle(work)

    def skip(self, name: W, job: int, now: float) -> None:
        if work := self._release(name, job, now):
            self._requeue(work, work.most)

    def excuse(self, name: W, now: float) -> None:
        """Its job has not really begun."""
        if worker := self._workers.get(name):
            worker.since = now

    def is_broken(self, name: W) -> bool:
        """Whether its host fails everything, while another scores."""
        host = self._workers[name].host
        return host not in self._proven and self._doubts[host] >= MOST_DOUBTS and bool(self._proven)

    def running_for(self, name: W, now: float) -> float:
        worker = self._workers.get(name)
        return now - worker.since if worker and worker.jobs else 0.0

    def is_late(self, name: W, now: float) -> bool:
        worker = self._workers.get(name)
        return worker is not None and self.running_for(name, now) > self._patience(worker)

    def assign(self, now: float) -> list[Assignment[W]]:
        idle, busy, _ = self._holding
        if self._doubted:
            self._doubted = [work for work in self._doubted if not self._ask_another(work, now)]
        if idle and not self._queue and now >= self._next_review:
            self._next_review = now + 1e-4 * len(self._workers)  # It looks at every worker.
            self._help_stragglers(now)
        if self._queue:
            for name in sorted(idle, key=lambda name: -idle[name].speed):
                if not self._queue:
                    break
                self._hand_out(name, now)
        # The last trials go to whoever is free first.
        while busy and self._waiting > len(self._workers):
            self._hand_out(next(iter(busy)), now)
        orders, self._orders = self._orders, []
        return orders

    def _hand_out(self, name: W, now: float) -> None:
        worker = self._workers[name]
        size = self._job_size(worker)
        while self._queue:
            work = heapq.heappop(self._queue)
            self._waiting -= work.size
            if span := next(work.sheet.open_spans(work.span.first, work.span.last), None):
                cut = min(span.last, span.first + min(size, work.most))
                if cut < work.span.last:
                    rest = Span(span.key, cut, work.span.last)
                    self._enqueue(Work(rest, work.sheet, work.most, work.copies))
                work.span = Span(span.key, span.first, cut)
                self._give(name, work, now)
                return

    def _give(self, name: W, work: Work, now: float) -> None:
        worker = self._workers[name]
        if not worker.jobs:
            worker.since = now
        del self._holding[len(worker.jobs)][name]
        worker.jobs[job := next(self._ids)] = work
        self._holding[len(worker.jobs)][name] = worker
        self._orders.append(Assignment(name, job, work.span))

    def _doubt(self, worker: Load, work: Work) -> bool:
        """Whether the failure is set aside, for another host to try."""
        hosts = (*work.failed_on, worker.host)
        if worker.host in self._proven or len(hosts) >= MOST_OPINIONS or not self._any_but(hosts):
            return False
        self._doubts[worker.host] += 1
        self._doubted.append(Work(work.span, work.sheet, work.most, failed_on=hosts))
        return True

    def _any_but(self, hosts: tuple[Hashable, ...]) -> bool:
        return any(worker.host not in hosts for worker in self._workers.values())

    def _ask_another(self, work: Work, now: float) -> bool:
        """Whether the work has ceased to wait."""
        if not work.needed or not self._any_but(work.failed_on):
            self._requeue(work, work.most)
            return True
        for name, worker in chain(self._holding[0].items(), self._holding[1].items()):
            if worker.host not in work.failed_on:
                self._give(name, work, now)
                return True
        return False

    def _job_size(self, worker: Load) -> int:
        """A third of the worker's share of what waits, so that jobs shrink and end together."""
        if not worker.trials:
            return 1
        weight = min(worker.speed / self._pace.speed, 2)
        share = weight * self._waiting / len(self._workers)
        brief = worker.speed * BRIEF_JOB_SECONDS
        if not worker.jobs:
            even = ceil(self._waiting / len(self._holding[0]))
            brief = min(brief, max(even, worker.speed * UNSPLIT_SECONDS))
        # Or a smaller job would seem slower, and lead to a smaller one still.
        pack = min(self._lanes, ceil(len(self._queue[0].sheet.done) / len(self._workers)))
        size = min(max(share / 3, brief, pack), worker.speed * self._job_seconds, worker.most)
        return max(1, int(size))

    def _expected(self, worker: Load, work: Work) -> float:
        speed = worker.speed or self._pace.speed
        return work.size / speed if speed else UNMEASURED_SECONDS

    def _patience(self, worker: Load) -> float:
        """It grows with each copy, or a genome that hangs would soon occupy every worker."""
        if (work := next(iter(worker.jobs.values()), None)) is None:
            return 0.0
        return (2 * max(self._expected(worker, work), self._longest) + 0.1) * 8.0**work.copies

    def _help_stragglers(self, now: float) -> None:
        """Give idle workers the jobs that wait behind others, are late, or have a slow worker."""
        idle = self._holding[0]
        spare = len(idle)
        for work, name, job in sorted(self._stragglers(now), key=lambda entry: entry[0]):
            worker = self._workers[name]
            if job != next(iter(worker.jobs)):
                self._enqueue(Work(work.span, work.sheet, work.most, work.copies))
                work.cancelled = True
                self._orders.append(Assignment(name, job, None))
            elif work.size > 1:  # In small parts, in case just one of its trials is the trouble.
                self._enqueue(Work(work.span, work.sheet, ceil(work.size / 16), work.copies + 1))
            elif others := [other for other in idle if idle[other].host != worker.host]:
                fastest = max(others, key=lambda other: idle[other].speed)
                self._give(fastest, Work(work.span, work.sheet, 1, work.copies + 1), now)
            else:  # On the same host, a copy would start later and run no faster.
                continue
            work.copied = work.sheet.copied = True
            if not (spare := spare - 1):
                return

    def _stragglers(self, now: float) -> Iterator[tuple[Work, W, int]]:
        fastest = max(self._holding[0].values(), key=lambda worker: worker.speed)
        for name, worker in chain(self._holding[1].items(), self._holding[2].items()):
            running, elapsed = next(iter(worker.jobs.values())), now - worker.since
            remaining = self._expected(worker, running) - elapsed
            slow = remaining > 2 * self._expected(fastest, running) + BRIEF_JOB_SECONDS
            slow = slow and worker.host != fastest.host and not running.copies
            for job, work in worker.jobs.items():
                if work is running:
                    held_up = slow or elapsed > self._patience(worker)
                else:
                    held_up = max(remaining, elapsed) > BRIEF_JOB_SECONDS
                if held_up and work.needed and not work.copied:
                    yield work, name, job

    def _release(self, name: W, job: int, now: float) -> Work | None:
        worker = self._workers.get(name)
        if worker is None or job not in worker.jobs:
            return None
        if job == next(iter(worker.jobs)):
            worker.since = now
        del self._holding[len(worker.jobs)][name]
        self._holding[len(worker.jobs) - 1][name] = worker
        return worker.jobs.pop(job)

    def _settle(self, work: Work) -> list[Span]:
        fresh = list(work.sheet.open_spans(work.span.first, work.span.last))
        work.sheet.done[work.span.first : work.span.last] = b"\1" * work.size
        if work.sheet.copied and fresh:
            self._cancel_needless()
        return fresh

    def _cancel_needless(self) -> None:
        for name, worker in self._workers.items():
            for job, work in worker.jobs.items():
                if not work.cancelled and not work.needed:
                    work.cancelled = True
                    self._orders.append(Assignment(name, job, None))

    def _requeue(self, work: Work, most: int) -> None:
        if work.needed and not work.copied:  # A copy is responsible for its trials.
            self._enqueue(Work(work.span, work.sheet, most))

    def _enqueue(self, work: Work) -> None:
        heapq.heappush(self._queue, work)
        self._waiting += work.size
