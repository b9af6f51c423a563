"""Self-play against present rivals, a hall of fame and random networks.

There are two contenders. CMA-ES tunes a small network on the games that it has lost, and a learner
improves a larger one by policy gradient. Both scout the same rivals, and the stronger gets most of
the effort. A brood is the two scoutings with the leader's first, CMA-ES's samples, and the slices.
"""

import math

import numpy as np
from msgspec import field

from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import Genomes, join
from skerry_common.kernels.random import derive, normals, uniforms
from skerry_common.novices import against, novices
from skerry_common.orders import Play, RewardRecipe, Spar
from skerry_common.task import Candidate
from skerry_common.trials import Outcome, Trials, alike, join_trials, repeats
from skerry_server.algorithms.base import Collection, Event, Search
from skerry_server.algorithms.cma.lineage import Lineage, begun
from skerry_server.algorithms.reinforcement import lineage as learning
from skerry_server.algorithms.reinforcement.founding import newcomer
from skerry_server.algorithms.selfplay.lessons import (
    AVERSION,
    Lessons,
    gains_of,
    games_of,
    strength,
)
from skerry_server.algorithms.shapes import Shape, extended

_HIDDEN, _WIDTH = 12, 32  # Of CMA-ES's network, and of each of the learner's two layers.
_STEP, _LEAST_STEP = 0.2, 0.05  # At first and ever, as a share of the spread.
_RECIPE, _HORIZON = RewardRecipe(rate=2e-3, trace=0.9, epochs=3, critic=_WIDTH), 1024
_BROOD, _GAMES = {True: 32, False: 8}, {True: 24, False: 6}  # By whether CMA-ES leads.
_RATION = 2  # A learner that is behind gets a slice in every so many broods.
# The rivals in a scouting: random networks, CMA-ES's mean with much noise, and from the hall.
_NOVICES, _KIN, _FAMOUS = 16, 4, 4
_HALL, _INDUCTION = 32, 4  # Its size, and the broods from one entrant to the next.
_MEMORY, _WORTHWHILE = 16, 0.1  # Scoutings in a running mean, and a fall in the leader's losses.


class SelfPlay(Search, kw_only=True):
    lineage: Lineage | None = None
    learner: learning.Lineage | None = None
    lessons: Lessons | None = None
    hall: list[Candidate] = field(default_factory=list)
    lead: float = 0.0  # Running means: the learner's in strength, and the leader's losses.
    losses: float = 0.0
    mark: float = math.inf  # The losses at the last gain.
    samples: int = 0  # In the brood that is out.
    broods: int = 0
    gains: int = 0

    @property
    def portable(self) -> bool:
        return False  # Sending its lessons would cost more than sending its trials.

    def ask(self, seed: int) -> Trials:
        if not self.broods:
            self._found(seed)
        lineage, learner = self.lineage, self.learner
        assert lineage and learner and self.lessons
        leads, width = self.lead <= 0, self.parallel or 1
        lineage.gaussian.sigma = max(lineage.gaussian.sigma, _LEAST_STEP)
        rivals = self._rivals(lineage, seed)
        scouting, count = against(rivals, seed), _GAMES[leads] // 2
        contenders = [lineage.centre(), learner.network()][:: 1 if leads else -1]
        # Fresh games keep it from merely dodging its lessons.
        fresh = np.argsort(uniforms(seed, 4, len(scouting.seats)), kind="stable")[:count]
        panel = games_of(self.lessons.draw(count, seed), (scouting, fresh))
        self.samples = self.population or max(_BROOD[leads], width * leads)
        parts = [alike(join(contenders), seed, scouting)]
        parts.append(alike(lineage.breed(seed, self.samples), seed, panel))
        if not leads or self.broods % _RATION == 0:
            copies = 1 if leads else min(width, 32)
            parts.append(slices := repeats(learner.genome, derive(seed) >> 1, copies))
            slices.orders = [(Spar(learner.order(_HORIZON, copies), rivals, AVERSION), copies)]
        return join_trials(parts)

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        scouting, panel, end = trials.order(0), trials.order(2), 2 + self.samples
        assert self.lineage and self.learner and self.lessons
        assert isinstance(scouting, Play) and isinstance(panel, Play)
        self.broods += 1
        self.lineage.broods += 1
        rows = [gains_of(outcome, k, panel) for k in range(2, end)]
        if played := [row for row in rows if row is not None]:
            fitness = np.array([-math.inf if row is None else strength(row) for row in rows])
            if fitness.min() < fitness.max():
                self.lineage.gaussian.learn(fitness)
            self.lessons.weigh(np.array(played))
        if end < len(outcome):
            self.learner.learn(outcome.part(end, len(outcome)), np.ones(self.spec.inputs, bool))
        first, second = (gains_of(outcome, k, scouting) for k in range(2))
        tuned, learned = (first, second) if self.lead <= 0 else (second, first)
        if tuned is not None:
            self.lessons.add(scouting, tuned)
        if tuned is not None and learned is not None:
            self.lead += (strength(learned) - strength(tuned) - self.lead) / _MEMORY
        elif first is None:  # The other takes over.
            self.lead = -self.lead or 1e-9
        if first is not None:
            self._note_progress(first)
            if self.broods % _INDUCTION == 1:
                self._induct(trials.genomes.one(0), outcome.scores.item(0))
        return []

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        """As rivals, but one that comes with the first brood is where CMA-ES starts."""
        for place in np.flatnonzero(~np.isnan(outcome.fitness))[-_FAMOUS:].tolist():
            self._induct(genomes.one(place), outcome.scores.item(place))
            if self.broods == 1:
                self.lineage, self.lead = begun(Shape(genomes.one(place), True), _LEAST_STEP), 0.0

    def expect_context(self) -> None:
        self.mark = math.inf

    def collection(self) -> Collection:
        return Collection(self.hall, self.gains)

    def _found(self, seed: int) -> None:
        spec, rng = self.spec, np.random.default_rng(seed)
        genome = extended(spec.bare_genome(), _HIDDEN, spec.memory, self.max_links, seed)
        self.lineage = begun(Shape(genome, True), _STEP)
        links = min(self.max_links, _WIDTH * (spec.inputs + spec.outputs + _WIDTH))
        layered = newcomer(rng, spec, links, spec.memory, plain=True).genome
        fits = len(layered.links) <= self.max_links
        self.learner = learning.begun(layered if fits else genome, _RECIPE)
        games = against(novices(spec.inputs, spec.outputs, _GAMES[True] // 4, seed ^ 1), seed ^ 1)
        self.lessons = Lessons(games, np.zeros(len(games.seats)))

    def _rivals(self, lineage: Lineage, seed: int) -> Genomes:
        shape, mean = lineage.shape, lineage.gaussian.mean
        noise = uniforms(seed, 1, _KIN, 1) * normals(seed, 2, _KIN, len(mean)) * shape.spread()
        famous = (uniforms(seed, 3, min(_FAMOUS, len(self.hall))) * len(self.hall)).astype(int)
        rivals = [self.hall[place].genome for place in famous]
        rivals.append(novices(self.spec.inputs, self.spec.outputs, _NOVICES, seed))
        return join([*rivals, shape.filled(mean + noise, 0)])

    def _note_progress(self, gains: Doubles) -> None:
        lost = -math.fsum(np.minimum(gains, 0)) / len(gains)
        self.losses += (lost - self.losses) / min(self.broods, _MEMORY)
        if self.losses < (1 - _WORTHWHILE) * self.mark and lost:
            self.mark, self.gains = self.losses, self.gains + 1

    def _induct(self, genome: Genomes, score: float) -> None:
        """When the hall is full, its older half is thinned."""
        hall, half = self.hall, _HALL // 2
        hall = hall[:half:2] + hall[half:] if len(hall) >= _HALL else hall
        self.hall = [*hall, Candidate(genome, score, score)]
