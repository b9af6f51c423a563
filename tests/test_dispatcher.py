"""The dispatcher, in simulated time."""

import heapq
import random
from collections import Counter
from itertools import count

import pytest

from skerry_server.backends.dispatcher import Dispatcher, Span


class World:
    """Workers, a network that misbehaves, and a server that folds in broods in order."""

    def __init__(self, seed, sizes, overlap, paces, cost, trouble=0.0, poisoned=()):
        self.rng, self.sizes, self.overlap = random.Random(seed), sizes, overlap
        self.paces, self.cost, self.trouble, self.poisoned = paces, cost, trouble, poisoned
        self.now, self.events, self.order = 0.0, [], count()
        self.answers = [{} for _ in sizes]
        self.folded, self.brood, self.jobs = [], 0, 0
        self.queues = {}  # Of each living worker: (place, life).
        self.lives = count()
        self.start_server()
        for place in range(len(paces)):
            self.start_worker(place)

    def start_server(self):
        self.dispatcher = Dispatcher(self.rng.getrandbits(62))
        self.keys, self.submitted = {}, self.brood
        for worker in self.queues:
            self.dispatcher.join(worker, worker[0])

    def start_worker(self, place):
        worker = place, next(self.lives)
        self.queues[worker] = {}
        self.dispatcher.join(worker, place)

    def later(self, delay, action, *arguments):
        heapq.heappush(self.events, (self.now + delay, next(self.order), action, arguments))

    def post(self, action, *arguments):
        """Lost, delayed or duplicated."""
        copies = self.rng.choice([0, 1, 2]) if self.rng.random() < self.trouble else 1
        for _ in range(copies):
            slow = self.rng.random() < self.trouble
            self.later(self.rng.expovariate(1) if slow else 2e-4, action, *arguments)

    def take(self, worker, job, trials):
        if worker in self.queues and job not in (queue := self.queues[worker]):
            queue[job] = trials
            if len(queue) == 1:
                self.begin(worker)

    def cancel(self, worker, job):
        if job in list(self.queues.get(worker, ()))[1:]:
            del self.queues[worker][job]
            self.post(lambda: self.dispatcher.skip(worker, job, self.now))

    def begin(self, worker):
        job, trials = next(iter(self.queues[worker].items()))
        if any(trial in self.poisoned for trial in trials):
            self.later(0.01, self.die, worker, "crash")
        else:
            seconds = self.paces[worker[0]] * sum(map(self.cost, trials))
            self.later(seconds, self.end, worker, job, seconds)

    def end(self, worker, job, seconds):
        if worker in self.queues:
            self.post(self.hear, worker, job, self.queues[worker].pop(job), seconds)
            if self.queues[worker]:
                self.begin(worker)

    def die(self, worker, cause):
        if worker in self.queues:
            job = next(iter(self.queues.pop(worker)), None)
            self.later(0.01, self.mourn, worker, job, cause)
            self.later(0.1, self.start_worker, worker[0])

    def mourn(self, worker, job, cause):
        for span in self.dispatcher.leave(worker, job, cause):
            self.record(span, ["failed"])

    def hear(self, worker, job, values, seconds):
        whole = self.dispatcher.span_of(worker, job)
        for span in self.dispatcher.finish(worker, job, seconds, self.now):
            self.record(span, values[span.first - whole.first : span.last - whole.first])

    def record(self, span, values):
        for (brood, index), value in zip(self.trials(span), values, strict=True):
            assert index not in self.answers[brood], "answered twice"
            self.answers[brood][index] = value

    def trials(self, span):
        return self.keys[span.key][span.first : span.last]

    def upset(self):
        if self.rng.random() < 0.2:  # The checkpoint lacks the latest answers.
            for answers in self.answers[self.brood :]:
                for index in [index for index in answers if self.rng.random() < 0.2]:
                    del answers[index]
            self.start_server()
        elif self.queues:
            self.die(self.rng.choice(list(self.queues)), "unrelated")
        self.later(self.rng.expovariate(1), self.upset)

    def tick(self):
        self.later(0.05 if self.trouble else 0.02, self.tick)

    def run(self):
        self.tick()
        if self.trouble:
            self.later(self.rng.expovariate(3), self.upset)
        while self.brood < len(self.sizes):
            assert self.now < 2000, "stalled"
            self.now, _, action, arguments = heapq.heappop(self.events)
            action(*arguments)
            self.fold_and_ask()
            for worker, job, span in self.dispatcher.assign(self.now):
                self.jobs += span is not None
                orders = (self.take, worker, job, self.trials(span)) if span else ()
                self.post(*orders or (self.cancel, worker, job))
        return self

    def fold_and_ask(self):
        sizes, answers = self.sizes, self.answers
        while self.brood < len(sizes) and len(answers[self.brood]) == sizes[self.brood]:
            self.folded += [value for _, value in sorted(answers[self.brood].items())]
            self.brood += 1
        while self.submitted < min(self.brood + self.overlap + 1, len(sizes)):
            brood, self.submitted = self.submitted, self.submitted + 1
            if gaps := [(brood, k) for k in range(sizes[brood]) if k not in answers[brood]]:
                self.keys[brood] = gaps
                self.dispatcher.submit(brood, len(gaps), len(gaps))

    @property
    def efficiency(self):
        ideal = sum(map(self.cost, self.folded)) / sum(1 / pace for pace in self.paces)
        return ideal / self.now


@pytest.mark.parametrize("thousands", range(2))
def test_each_genome_is_folded_in_once_and_in_order_under_any_schedule(thousands):
    for seed in range(1000 * thousands, 1000 * (thousands + 1)):
        rng = random.Random(seed)
        sizes = [rng.randint(1, 20) for _ in range(3)]
        trials = [(brood, index) for brood, size in enumerate(sizes) for index in range(size)]
        costs = {trial: 10 ** rng.uniform(-4, -1.5) for trial in trials}
        paces = [rng.choice([1, 1, 5]) for _ in range(rng.randint(1, 5))]
        poisoned = rng.sample(trials, rng.randint(0, 2))
        trouble = rng.choice([0.01, 0.1, 0.2])

        world = World(seed, sizes, rng.randint(0, 2), paces, costs.get, trouble, poisoned).run()

        assert world.folded == ["failed" if trial in poisoned else trial for trial in trials], seed


def test_uneven_trials_keep_uneven_workers_busy():
    def cost(trial):
        return random.Random(trial[0] * 1000 + trial[1]).uniform(0.009, 0.09)

    assert World(0, [128] * 30, 3, [1] * 24 + [5] * 8, cost).run().efficiency > 0.93


def test_a_generation_of_slow_trials_gives_each_worker_one():
    assert World(0, [4] * 3, 0, [1] * 4, lambda _: 60).run().efficiency > 0.99


def test_quick_trials_travel_in_few_jobs():
    assert World(0, [4096] * 20, 0, [1, 1], lambda _: 1e-6).run().jobs < 4 * 20


def test_a_slow_host_does_not_hold_up_a_generation():
    assert World(0, [3] * 20, 0, [1, 1, 50], lambda _: 1).run().now < 20 * 2.5


def busy_dispatcher(workers, trials, hosts=2):
    dispatcher = Dispatcher()
    for worker in range(workers):
        dispatcher.join(worker, worker % hosts)
    dispatcher.submit(0, trials, trials)
    return dispatcher


def test_a_late_job_goes_to_an_idle_worker_and_the_loser_is_cancelled():
    dispatcher = busy_dispatcher(2, 1)
    (first,) = dispatcher.assign(0)
    assert dispatcher.assign(1) == []

    (second,) = dispatcher.assign(10)

    assert (second.span, second.worker) == (first.span, 1 - first.worker)
    assert dispatcher.finish(second.worker, second.job, 1, 11) == [Span(0, 0, 1)]
    assert dispatcher.assign(11) == [(first.worker, first.job, None)]
    assert dispatcher.finish(first.worker, first.job, 12, 12) == []


def test_a_late_trial_is_not_copied_within_its_own_host():
    dispatcher = busy_dispatcher(2, 1, hosts=1)

    assert [len(dispatcher.assign(second)) for second in (0, 100)] == [1, 0]


def test_a_genome_that_hangs_for_an_hour_occupies_few_workers():
    dispatcher = busy_dispatcher(100, 1)

    assert 2 <= sum(len(dispatcher.assign(second)) for second in range(3600)) <= 5


@pytest.mark.parametrize(("cause", "deaths"), [("timeout", 1), ("crash", 2), ("kill", 8)])
def test_a_genome_fails_only_when_deaths_recur(cause, deaths):
    dispatcher, failures = busy_dispatcher(1, 1), Counter()
    for death in range(1, 20):
        for worker, job, _ in dispatcher.assign(0):
            failures[death] += len(dispatcher.leave(worker, job, cause))
            dispatcher.join(worker, 0)

    assert +failures == {deaths: 1}


def test_nothing_withdrawn_comes_back():
    dispatcher = busy_dispatcher(1, 10)
    jobs = dispatcher.assign(0)

    dispatcher.withdraw()

    assert dispatcher.assign(0) == [(0, job, None) for _, job, _ in jobs]
    assert [dispatcher.finish(0, job, 1, 1) for _, job, _ in jobs] == [[], []]
    assert dispatcher.assign(1) == []


def job_sizes(dispatcher, workers, broods, seconds):
    """Of the last brood, if a job of so many trials takes those seconds."""
    for worker in range(workers):
        dispatcher.join(worker, 0)
    for key, size in enumerate(broods):
        sizes = []
        dispatcher.submit(key, size, size)
        while jobs := dispatcher.assign(0):
            for worker, job, span in jobs:
                sizes.append(span.last - span.first)
                dispatcher.finish(worker, job, seconds(sizes[-1]), 0)
    return sizes


def test_jobs_grow_no_longer_than_they_are_allowed():
    sizes = job_sizes(Dispatcher(job_seconds=0.02), 1, [10_000], lambda size: size / 10_000)

    assert sum(sizes) == 10_000 and 190 < max(sizes) <= 200


def test_a_brood_whose_trials_share_their_cost_goes_in_one_job_to_each_worker():
    assert job_sizes(Dispatcher(lanes=64), 2, [40] * 20, lambda _: 0.01) == [20, 20]
