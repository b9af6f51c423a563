"""What the searches that fill an archive share.

All children have one structure, which grows when the archive stalls. Some come from emitters,
which are CMA-ES and start from members. The others are varied members, and each kind of variation
gets a share by what it has lately gained.

Under noise all networks play the same few episodes, so that none enters by luck. Those episodes
double as the run lengthens. Then, and when the context changes, the members are scored again.
"""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Struct, field

from skerry_common.arrays import Doubles, Indices
from skerry_common.genome.genomes import MAX_WEIGHT, Genomes, join
from skerry_common.kernels.algebra import total
from skerry_common.kernels.random import derive, new_rng, normals, uniforms
from skerry_common.trials import Outcome, Trials, alike, averaged, on_each
from skerry_server.algorithms.base import Collection, Event, Search
from skerry_server.algorithms.cma.gaussian import Gaussian, gaussian
from skerry_server.algorithms.collecting.variation import mutate
from skerry_server.algorithms.shapes import Shape, extended
from skerry_server.archives.archive import Archive, archive_for

_BROOD = 32, 128, 1024  # At first, after a while, and at most.
_HIDDEN, _MOST_HIDDEN = 4, 64
_EMITTERS, _EMITTED = 2, 0.5  # How many there are, and their share of a brood.
_PATIENCE = 5  # Broods without a gain that end an emitter.
_FADING, _LEAST_SHARE = 0.9, 0.02  # Of what a variation has gained, and of the brood.
_FIRST_EPISODES, _FIRST_RENEWAL, _LENGTHENING = 2, 4000, 8
_FIRST_REVIEW = 1500  # Networks. Each further review of the structure comes at twice as many.
WORTHWHILE, _STALLED = 0.01, 0.2  # Rises in worth: that counts, and from one review to the next.


class Variation(NamedTuple):
    sigma: float  # Of its noise, as a share of the spread.
    line: float = 0.0  # The deviation of its step towards another member, as a share of the way.
    few: int = 0  # How many numbers get the noise, if not all.
    aimed: bool = False  # Whether it starts from `Collecting.aimed`, in place of the parent.


class Emitter(Struct):
    gaussian: Gaussian
    aim: Doubles  # What it is after, in the terms of its search.
    stale: int = 0


class Judged(NamedTuple):
    merits: Doubles  # By which emitters rank their samples.
    gains: Doubles  # What each adds to the archive, or 0.


class Collecting(Search, kw_only=True):
    # An emitter's first step, as a share of the spread: from nothing, and from a member.
    steps: ClassVar[tuple[float, float]]
    archive: Archive
    shape: Shape
    numbers: Doubles  # A row for each member, as is the next.
    points: Doubles
    paid: Doubles  # By variation, fading: its gains, and its children.
    tried: Doubles
    emitters: list[Emitter] = field(default_factory=list)
    starts: int = 0
    # Of the brood that is out: its numbers, each emitter's count, and the others' variations.
    out: Doubles = field(default_factory=lambda: np.zeros((0, 0)))
    each: int = 0
    chosen: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    waiting: list[Genomes] = field(default_factory=list)  # Migrants, yet to play the episodes.
    episodes: list[int] = field(default_factory=list)
    outdated: bool = False  # Whether the members' scores are.
    bred: int = 0
    trials: int = 0
    renewal: int = 0  # The trials after which the episodes change.
    review: int = _FIRST_REVIEW
    reviewed: float = 0.0  # The archive's worth at the last review, and at the last gain.
    mark: float = 0.0
    gains: int = 0

    @classmethod
    def begin(cls, **fields: Any) -> Search:
        spec, kinds = fields["spec"], len(cls.variations())
        return cls(
            archive=archive_for(spec),
            shape=Shape(spec.bare_genome(), True),
            numbers=np.zeros((0, spec.outputs)),
            points=np.zeros((0, len(spec.aimed))),
            paid=np.zeros(kinds),
            tried=np.zeros(kinds),
            **fields,
        )

    @property
    def portable(self) -> bool:
        return False  # Sending its archive would cost more than sending its trials.

    @staticmethod
    def variations() -> list[Variation]:
        raise NotImplementedError

    def parents(self, count: int, seed: int) -> Indices:
        raise NotImplementedError

    def aimed(self, parents: Indices, seed: int) -> Doubles:
        """For each, numbers that may fill a gap nearby."""
        raise NotImplementedError

    def start(self, seed: int) -> tuple[Doubles, int | None]:
        """A new emitter's aim, and the member that it starts from, if any."""
        raise NotImplementedError

    def judge(self, points: Doubles, fitness: Doubles) -> Judged:
        """Before the archive sees them. A fitness is NaN for one that it cannot take."""
        raise NotImplementedError

    def worth(self) -> float:
        """Of the archive: above 0, and rising as it improves."""
        raise NotImplementedError

    def forget(self) -> None:
        self.archive, self.mark, self.reviewed = archive_for(self.spec), 0.0, 0.0
        self.numbers, self.points = self.numbers[:0], self.points[:0]

    def ask(self, seed: int) -> Trials:
        if self.spec.noisy and self.trials >= self.renewal:
            count = 2 * len(self.episodes) or _FIRST_EPISODES
            self.episodes = [derive(seed, -2, k) for k in range(count)]
            self.renewal, self.outdated = max(_FIRST_RENEWAL, _LENGTHENING * self.trials), True
        if not self.bred:
            self._grow(_HIDDEN, seed)
        elif self.bred >= self.review:
            self._review(seed)
        self.out = self._bred(seed).clip(-MAX_WEIGHT, MAX_WEIGHT)
        self.bred += len(self.out)
        parts = [self.shape.filled(self.out, 1), *self.waiting]
        rows = [self.out, *map(self._numbers_like, self.waiting)]
        if self.outdated:
            parts += [member.genome for member in self.archive.members]
            rows.append(self.numbers)
        self.out, self.waiting = np.concatenate(rows), []
        return on_each(join(parts), self.episodes or [seed])

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        self.trials += len(trials)
        if self.episodes:
            outcome = averaged(outcome, np.arange(len(trials)).reshape(len(self.episodes), -1))
            trials = trials.part(0, len(outcome))
        # A limit may have cut the brood short of the members, which come last.
        if self.outdated and not np.isnan(outcome.fitness[-3:]).all():
            self.forget()
        self.outdated = False
        merits, gains = self._take_in(trials, outcome, self.out)
        first = 0
        for emitter in self.emitters:
            rows = slice(first, first := first + self.each)
            emitter.stale += 1
            if merits[rows].min() < merits[rows].max():
                emitter.gaussian.learn(merits[rows])
                emitter.stale *= not (gains[rows].any() or outcome.violating[rows].all())
        self.emitters = [
            one for one in self.emitters if one.stale < _PATIENCE and not one.gaussian.collapsed
        ]
        gains, kinds = gains[first : first + len(self.chosen)], len(self.paid)
        self.paid = _FADING * self.paid + np.bincount(self.chosen, gains, kinds)
        self.tried = _FADING * self.tried + np.bincount(self.chosen, None, kinds)
        if len(self.numbers) and (worth := self.worth()) > (1 + WORTHWHILE) * self.mark:
            self.mark, self.gains = worth, self.gains + 1
        return []

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        largest = genomes.one(int(genomes.link_counts.argmax()))
        if len(largest.links) > len(self.shape.genome.links):  # Or its children would be less.
            self.shape, self.emitters = Shape(largest, True), []
            self.numbers = self._numbers_like(*(one.genome for one in self.archive.members))
        if self.spec.noisy:
            self.waiting.append(genomes)
        else:
            self._take_in(alike(genomes, 0), outcome, self._numbers_like(genomes))

    def expect_context(self) -> None:
        self.outdated = True

    def collection(self) -> Collection:
        return Collection(self.archive.members, self.gains, len(self.episodes))

    def favourite(self) -> Genomes | None:
        best = max(self.archive.members, key=lambda member: member.fitness, default=None)
        return best.genome if best else None

    def _bred(self, seed: int) -> Doubles:
        first, usual, most = _BROOD
        size = min(first + self.bred // 8, max(usual, math.isqrt(self.bred)), most)
        width = math.ceil((self.parallel or 1) / max(len(self.episodes), 1))
        size = max(self.population or math.ceil(size / width) * width, 2 * _EMITTERS + 1)
        while len(self.emitters) < _EMITTERS:
            self.emitters.append(self._emitter(derive(seed, -1, len(self.emitters))))
        self.each = max(2, int(_EMITTED * size / _EMITTERS) // 2 * 2)
        rows = [
            one.gaussian.sample(derive(seed, k), self.each) for k, one in enumerate(self.emitters)
        ]
        count, self.chosen = size - _EMITTERS * self.each, self.chosen[:0]
        if len(self.numbers):
            return np.concatenate([*rows, self._varied(count, seed)])
        noise = normals(seed, 0, count, self.numbers.shape[1]) * self.shape.spread()
        return np.concatenate([*rows, self.shape.numbers() + self.steps[0] * noise])

    def _varied(self, count: int, seed: int) -> Doubles:
        rates, draws = (self.paid + 1e-300) / (self.tried + 1), uniforms(seed, 1, 2, count)
        shares = np.cumsum(rates + _LEAST_SHARE * total(rates))
        self.chosen = shares.searchsorted(draws[0] * shares[-1])
        sigma, line, few, aimed = np.array(self.variations(), float)[self.chosen].T
        parents, mates = self.parents(count, seed), (draws[1] * len(self.numbers)).astype(np.int64)
        rows = self.numbers[parents]
        rows += (line * normals(seed, 2, count))[:, None] * (self.numbers[mates] - rows)
        if aimed.any():
            rows[aimed > 0] = self.aimed(parents[aimed > 0], seed)
        mutate(rows, self.shape.spread(), sigma.copy(), few.astype(np.int64), new_rng(), seed)
        return rows

    def _emitter(self, seed: int) -> Emitter:
        self.starts += 1
        aim, member = self.start(seed)
        mean = self.shape.numbers() if member is None else self.numbers[member].copy()
        search = gaussian(mean, self.shape.spread())
        search.sigma = self.steps[member is not None]
        return Emitter(search, aim)

    def _take_in(self, trials: Trials, outcome: Outcome, numbers: Doubles) -> Judged:
        points = np.asarray(self.archive.niches.points(trials.genomes, outcome), float)
        violating, fitness = outcome.violating, self.spec.sign * outcome.scores
        barred = violating | np.isnan(outcome.fitness)
        merits, gains = np.zeros((2, len(outcome)))
        if not barred.all():
            merits, gains = self.judge(points, np.where(barred, np.nan, fitness))
        if barred.any():  # Only their ranks count: violations by their size, and failures last.
            places = np.unique(np.nan_to_num(outcome.fitness, nan=-np.inf), return_inverse=True)[1]
            ranks = np.unique(np.where(barred, 0, merits), return_inverse=True)[1]
            merits, gains = np.where(barred, places - len(places), ranks) * 1.0, gains.copy()
            gains[barred] = 0
        own = Outcome(np.where(barred, np.nan, fitness), outcome.scores, outcome.measures)
        if (kept := self.archive.consider(trials, own)) is not None:
            self.numbers = np.concatenate([self.numbers, numbers])[kept]
            self.points = np.concatenate([self.points, points])[kept]
        return Judged(merits, gains)

    def _review(self, seed: int) -> None:
        hidden = int(self.shape.genome.hidden_counts[0])
        if self.mark <= (1 + _STALLED) * self.reviewed and hidden < _MOST_HIDDEN:
            self._grow(2 + hidden // 4, seed)
        self.review, self.reviewed = 2 * self.bred, self.mark

    def _grow(self, hidden: int, seed: int) -> None:
        old = self.shape
        # Memory comes with the first growth, since most of an archive can do without.
        memory = self.spec.memory and bool(self.bred)
        self.shape = Shape(extended(old.genome, hidden, memory, self.max_links, seed), True)
        places, blank = old.places_in(self.shape), self.shape.numbers()

        def widened(rows: Doubles) -> Doubles:
            wide = np.tile(blank, (len(rows), 1))
            wide[:, places] = rows
            return wide

        self.numbers = widened(self.numbers)
        for one in self.emitters:
            mean = widened(one.gaussian.mean[None])[0]
            one.gaussian = one.gaussian.widened(mean, self.shape.spread(), places, 0.0)

    def _numbers_like(self, *parts: Genomes) -> Doubles:
        rows = [self.shape.numbers_like(part.one(k)) for part in parts for k in range(part.size)]
        return np.reshape(rows, (len(rows), len(self.shape.numbers())))
