"""Self-play: CMA-ES against present rivals, a hall of fame, and the games that it has lost.

The first trial of a brood is the mean of the Gaussian, which scouts many rivals. The games that go
worst are kept as lessons, and the rest of the brood competes on those that still teach the most.
So no rival is forgotten while it can win, and the search does not chase its own tail.
"""

import math

import numpy as np
from msgspec import field

from skerry_common.arrays import Doubles, Indices
from skerry_common.attachments import Gains
from skerry_common.genome.genomes import Genomes, join
from skerry_common.kernels.algebra import total
from skerry_common.kernels.random import derive, normals, uniforms
from skerry_common.novices import against, novices
from skerry_common.orders import Play
from skerry_common.task import Candidate
from skerry_common.trials import Outcome, Trials, alike, join_trials
from skerry_server.algorithms.base import Collection, Event, Search
from skerry_server.algorithms.cma.lineage import Lineage, begun
from skerry_server.algorithms.shapes import Shape, extended

_HIDDEN, _MOST_HIDDEN = 12, 64
_BROOD, _GAMES = 32, 24
_STEP, _LEAST_STEP = 0.2, 0.05  # At first and ever, as a share of the spread.
_AVERSION = 8  # How much more a loss weighs than a win.
# The rivals in a scouting: random networks, the mean with much noise, and from the hall.
_NOVICES, _KIN, _FAMOUS = 32, 8, 4
_NEW, _LESSONS = 6, 200  # From each scouting, and in all.
_LOST, _IDLE, _HOPELESS, _FADING = 0.7, 0.02, 0.2, 0.5  # Of what a lesson is worth.
_HALL, _INDUCTION = 64, 4  # Its size, and the broods from one entrant to the next.
_MEMORY, _WORTHWHILE = 16, 0.1  # Scoutings in the running mean of its losses, and a fall in that.
_PATIENCE = 100  # Broods without such a fall, before it grows.


def strength(gains: Doubles) -> float:
    """A player that seldom loses is stronger than one that wins more, but can be beaten."""
    return math.fsum(_utility(gains)) / len(gains)


def _utility(gains: Doubles) -> Doubles:
    utility: Doubles = np.minimum(gains, _AVERSION * gains)
    return utility


def _games(*parts: tuple[Play, Indices]) -> Play:
    return Play(
        join([play.rivals.take(chosen) for play, chosen in parts]),
        np.concatenate([play.seats[chosen] for play, chosen in parts]),
        np.concatenate([play.seeds[chosen] for play, chosen in parts]),
    )


class SelfPlay(Search, kw_only=True):
    lineage: Lineage | None = None
    hall: list[Candidate] = field(default_factory=list)
    lessons: Play | None = None
    worth: Doubles = field(default_factory=lambda: np.zeros(0))  # Of each lesson.
    panel: Indices = field(default_factory=lambda: np.zeros(0, np.int64))  # Those that are out.
    broods: int = 0
    losses: float = 0.0  # The running mean, and as it was at the last gain.
    mark: float = math.inf
    stale: int = 0
    gains: int = 0

    @property
    def portable(self) -> bool:
        return False  # Sending its lessons would cost more than sending its trials.

    def ask(self, seed: int) -> Trials:
        spec = self.spec
        if not self.lineage:
            genome = extended(spec.bare_genome(), _HIDDEN, spec.memory, self.max_links, seed)
            self.lineage = begun(Shape(genome, True), _STEP)
        if not self.lessons:
            rivals = novices(spec.inputs, spec.outputs, _GAMES // 2, derive(seed))
            self.lessons, self.worth = against(rivals, derive(seed)), np.full(_GAMES, _LOST)
        lineage, width = self.lineage, self.parallel or 1
        if self.stale > _PATIENCE and lineage.shape.genome.hidden_counts[0] < _MOST_HIDDEN:
            lineage.grow(spec, self.max_links, seed)
            self.stale = -self.broods
        lineage.gaussian.sigma = max(lineage.gaussian.sigma, _LEAST_STEP)
        keys = uniforms(seed, 0, len(self.worth)) / (self.worth + _IDLE)
        self.panel = np.argsort(keys, kind="stable")[:_GAMES]
        brood = lineage.breed(seed, self.population or math.ceil(_BROOD / width) * width)
        scouting = alike(lineage.centre(), seed, against(self._rivals(lineage, seed), seed))
        return join_trials([scouting, alike(brood, seed, _games((self.lessons, self.panel)))])

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        assert self.lineage
        self.broods += 1
        self.lineage.broods += 1
        rows = [_gains(outcome, k, len(self.panel)) for k in range(1, len(trials))]
        if played := [_utility(row) for row in rows if row is not None]:
            fitness = np.array([-math.inf if row is None else strength(row) for row in rows])
            if fitness.min() < fitness.max():
                self.lineage.gaussian.learn(fitness)
            self._weigh_lessons(np.array(played))
        scouting = trials.order(0)
        assert isinstance(scouting, Play)
        if (scouted := _gains(outcome, 0, len(scouting.seats))) is not None:
            self._draw_lessons(scouting, scouted)
            self._note_progress(scouted)
            if self.broods % _INDUCTION == 1:
                self._induct(trials.genomes.one(0), outcome.scores.item(0))
        return []

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        """As rivals, but one that comes with the first brood is where to start."""
        for place in np.flatnonzero(~np.isnan(outcome.fitness))[-_FAMOUS:].tolist():
            self._induct(genomes.one(place), outcome.scores.item(place))
            if self.broods == 1:
                self.lineage = begun(Shape(genomes.one(place), True), _LEAST_STEP)

    def expect_context(self) -> None:
        self.mark = math.inf

    def collection(self) -> Collection:
        return Collection(self.hall, self.gains)

    def _rivals(self, lineage: Lineage, seed: int) -> Genomes:
        shape, mean = lineage.shape, lineage.gaussian.mean
        noise = uniforms(seed, 1, _KIN, 1) * normals(seed, 2, _KIN, len(mean)) * shape.spread()
        famous = (uniforms(seed, 3, min(_FAMOUS, len(self.hall))) * len(self.hall)).astype(int)
        rivals = [self.hall[place].genome for place in famous]
        rivals.append(novices(self.spec.inputs, self.spec.outputs, _NOVICES, seed))
        return join([*rivals, shape.filled(mean + noise, 0)])

    def _weigh_lessons(self, table: Doubles) -> None:
        """By how far the brood falls short in each. One that nobody does better in may be lost
        whatever is played."""
        mean, top = total(table.T) / len(table), table.max(axis=0)
        scale = _AVERSION * float(np.maximum(table, -table / _AVERSION).max()) or 1.0
        need = (np.maximum(top, 0) - mean) / scale
        need *= np.where(top > table.min(axis=0), 1, _HOPELESS)
        self.worth[self.panel] += _FADING * (need - self.worth[self.panel])

    def _draw_lessons(self, scouting: Play, gains: Doubles) -> None:
        assert self.lessons
        kept = np.argsort(-self.worth, kind="stable")[:_LESSONS]
        # Each seat has its share, since a game may favour one of them.
        worst = np.argsort(gains, kind="stable")
        new = np.hstack([worst[scouting.seats[worst] == seat][: _NEW // 2] for seat in (0, 1)])
        self.lessons = _games((self.lessons, kept), (scouting, new))
        self.worth = np.append(self.worth[kept], np.where(gains[new] < 0, _LOST, _IDLE))

    def _note_progress(self, gains: Doubles) -> None:
        lost = -math.fsum(np.minimum(gains, 0)) / len(gains)
        self.losses += (lost - self.losses) / min(self.broods, _MEMORY)
        self.stale += self.losses > 0
        if self.losses < (1 - _WORTHWHILE) * self.mark and lost:
            self.mark, self.stale, self.gains = self.losses, min(self.stale, 0), self.gains + 1

    def _induct(self, genome: Genomes, score: float) -> None:
        """When the hall is full, its older half is thinned."""
        hall, half = self.hall, _HALL // 2
        hall = hall[:half:2] + hall[half:] if len(hall) >= _HALL else hall
        self.hall = [*hall, Candidate(genome, score, score)]


def _gains(outcome: Outcome, trial: int, games: int) -> Doubles | None:
    attached = outcome.attachments.get(trial)
    return attached.games if isinstance(attached, Gains) and len(attached.games) == games else None
