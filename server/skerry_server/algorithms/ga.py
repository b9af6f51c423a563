"""The half of `auto` for rugged scores: large broods from a few parents, which drift across
plateaus, gain a neuron when they stall, and give way to a fresh start when they are stuck.

All parents of an attempt share one wiring, so a brood fills packs with no link to spare.
"""

import math

import numpy as np
from msgspec import Struct, field

from skerry_common.arrays import Floats
from skerry_common.functions import Function
from skerry_common.genome.editing import (
    add_link,
    add_neuron,
    blank_brood,
    bounded,
    copy_genome,
    credit,
    finished,
    links_of,
    neurons_of,
)
from skerry_common.genome.genomes import MAX_WEIGHT, Genomes, Operator, join
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.lanes import WIDTH
from skerry_common.kernels.memory import rows
from skerry_common.kernels.random import Rng, below, new_rng, normal, reseed, uniform
from skerry_common.orders import SCORE, GiveUp, Order
from skerry_common.trials import Outcome, Trials, alike
from skerry_server.algorithms.base import Event, Search, ranking
from skerry_server.algorithms.mutation import link_count

_BROOD = {True: 2048, False: 256}  # By whether the task is compiled.
_BROOD_LINKS = 2**20  # Large networks get smaller broods, down to one pack.
_PARENTS = 16  # At most, and no more than a sixteenth of a brood.
_PATIENCE = 24  # Broods without a gain that end an attempt.
_NOISE = 0.2, 0.8  # The range of a child's deviation, before it is cooled.
_POOL = 4096
_LIMIT = np.float32(MAX_WEIGHT)
_HIDDEN = 4, 5, 7, 10, 14, 20, 32  # To start with.
_FAN_IN = 4  # About how many neurons feed each, apart from the inputs.
_MOST_INPUTS = 16  # That feed each neuron.
_SPARE_STEPS = 4  # How much longer than its parent a child may go without a change of score.


@inline
def _link(brood: Genomes, child: int, source: int, target: int, delay: int, room: int) -> None:
    if link_count(brood, child) < room and add_link(brood, child, source, target, delay, 0.0):
        credit(brood, child, Operator.ADD_LINK)


@kernel
def _grow(
    parents: Genomes, grown: Genomes, rng: Rng, seed: int, count: int, memory: bool, room: int
) -> None:
    """Give each parent the same new hidden neurons, with links of weight 0."""
    inputs, outputs = parents.inputs, parents.outputs
    for child in range(len(grown.ancestry)):
        reseed(rng, seed, 0)
        copy_genome(parents, child, grown, child)
        first_new = 0
        for _ in range(count):
            first_new = add_neuron(grown, child, 0.5, uniform(rng), Function.TANH.value) + 1 - count
            credit(grown, child, Operator.ADD_NEURON)
        size = grown.neuron_start[child + 1] - grown.neuron_start[child]
        first_output, founding = size - outputs, link_count(grown, child) == 0
        # Outputs first: under a tight limit on links they matter most.
        for target in range(size - 1, inputs - 1, -1):
            is_new = first_new <= target < first_new + count
            for source in range(size if target < first_output else first_output):
                if source < inputs:
                    wanted = (is_new or founding) and below(rng, inputs) < _MOST_INPUTS
                else:
                    fresh = is_new or first_new <= source < first_new + count
                    wanted = fresh and below(rng, size - inputs) < _FAN_IN
                # Outputs hear the hidden neurons at once; those hear all of them a step later.
                delay = int(source >= inputs and target < first_output)
                if wanted and (memory or not delay):
                    _link(grown, child, source, target, delay, room)


@kernel
def _breed(
    parents: Genomes,
    brood: Genomes,
    rng: Rng,
    seed: int,
    noise: Floats,
    deviations: tuple[float, float],
    biased: bool,
) -> None:
    """Children read their noise from random places in one pool, which costs a third as much."""
    size, (low, high) = len(brood.ancestry), deviations
    reseed(rng, seed, 0)
    for k in range(len(noise)):
        noise[k] = normal(rng)
    for child in range(size):
        copy_genome(parents, child * len(parents.ancestry) // size, brood, child)
        neurons, links = neurons_of(brood, child), links_of(brood, child)
        deviation = np.float32(low + (high - low) * uniform(rng))
        mine = rows(noise, below(rng, _POOL), len(noise))
        for k in range(len(links)):
            weight = links[k].weight + deviation * mine[k]
            links[k].weight = min(max(weight, -_LIMIT), _LIMIT)
        for k in range(brood.inputs, len(neurons) * biased):
            neurons[k].bias = bounded(neurons[k].bias + deviation * mine[len(links) + k])
        credit(brood, child, Operator.PERTURB)


class Attempt(Struct):
    parents: Genomes  # The best so far comes first.
    biased: bool
    record: float = -math.inf
    stale: int = 0  # Broods since the record rose.
    grown: bool = False  # Whether the parents have gained a neuron since the last brood came back.
    heat: float = 1.0  # Falls while children cannot match the record.
    wait: float = 0.0  # The longest that the best went between changes of score, in steps.


class Ga(Search, kw_only=True):
    attempt: Attempt | None = None
    attempts: int = 0
    out: list[int] = field(default_factory=list)  # The attempt that each brood out belongs to.
    record: float = -math.inf  # Of all attempts.

    def ask(self, seed: int) -> Trials:
        if self.attempt is None:
            self.attempts += 1
            self.attempt = self._found(seed)
        attempt = self.attempt
        if attempt.stale == _PATIENCE // 2 and not attempt.grown:
            attempt.parents, attempt.grown = self._grown(attempt.parents, 1, seed), True
        parents = attempt.parents
        neurons, links = int(np.diff(parents.neuron_start).max()), int(parents.link_counts.max())
        usual = min(
            _BROOD[self.spec.compiled], WIDTH * max(1, _BROOD_LINKS // WIDTH // (links + 1))
        )
        size = max(self.population or usual, self.parallel or 1)
        brood = blank_brood(parents, size, size * neurons, size * links)
        noise = np.empty(_POOL + neurons + links, np.float32)
        low, high = (attempt.heat * bound for bound in _NOISE)
        _breed(parents, brood, new_rng(), seed, noise, (low, high), attempt.biased)
        self.out.append(self.attempts)
        return alike(finished(brood), seed, self._giving_up(attempt))

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        attempt, fitness = self.attempt, outcome.fitness
        if self.out.pop(0) != self.attempts or attempt is None:
            return []
        best = _fittest(outcome, min(_PARENTS, len(fitness) // 16 or 1))
        attempt.stale, attempt.grown = attempt.stale + 1, False
        if len(best):
            parents = trials.genomes.take(best)
            # Under noise the best child is mostly the luckiest.
            top = (
                math.fsum(fitness[best]) / len(best) if self.spec.noisy else float(fitness[best[0]])
            )
            if top > attempt.record:
                attempt.record, attempt.stale = top, 0
                self.record = max(self.record, top)
            if top == attempt.record or self.spec.noisy:
                attempt.heat = min(1.0, attempt.heat * 1.25)
                if outcome.measures.wait is not None:
                    attempt.wait = float(outcome.measures.wait[best[0]])
            else:
                attempt.heat *= 0.9
                parents = join([attempt.parents.part(0, 1), parents])
            attempt.parents = parents
        if attempt.stale >= _PATIENCE:
            self.attempt = None
        return []

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        """Only a new record: anything less would draw every attempt to the same peak."""
        best = int(ranking(outcome.fitness)[0])
        if outcome.fitness[best] > self.record and genomes.link_counts[best] <= self.max_links:
            migrant, self.record = genomes.take([best]), float(outcome.fitness[best])
            self.attempt = Attempt(migrant, bool(migrant.neurons["bias"].any()), self.record)
            self.attempts += 1

    def _giving_up(self, attempt: Attempt) -> Order:
        """Most children are broken, and stop scoring early on. The longer the attempt is stuck,
        the more often a brood is given more time, in case a far reward is being cut off."""
        if not (self.give_up and attempt.wait) or self.spec.noisy:
            return SCORE
        leniency = max(1, (attempt.stale & -attempt.stale) // 4)
        return GiveUp((attempt.wait + _SPARE_STEPS) * leniency, self.record)

    def _found(self, seed: int) -> Attempt:
        """Each size is tried half as often as the one before, and every third try has biases."""
        hidden = _HIDDEN[min((self.attempts & -self.attempts).bit_length(), len(_HIDDEN)) - 1]
        founder = self._grown(self.spec.bare_genome(), hidden, seed)
        return Attempt(founder, biased=self.attempts % 3 == 2)

    def _grown(self, parents: Genomes, count: int, seed: int) -> Genomes:
        size = int(np.diff(parents.neuron_start).max()) + count
        fresh = (count + parents.outputs) * (parents.inputs + size) + count * size
        links = min(int(parents.link_counts.max()) + fresh, self.max_links)
        grown = blank_brood(parents, parents.size, parents.size * size, parents.size * links)
        _grow(parents, grown, new_rng(), seed, count, self.spec.memory, self.max_links)
        return finished(grown)


def _fittest(outcome: Outcome, count: int) -> list[int]:
    """Of equal scores, the one that took fewer steps wins: it got there sooner."""
    fitness = outcome.fitness
    bar = -np.partition(-fitness, count - 1)[count - 1]
    contenders = np.flatnonzero(fitness >= (-np.inf if np.isnan(bar) else bar))
    steps = (fitness if outcome.measures.steps is None else outcome.measures.steps)[contenders]
    best: list[int] = contenders[np.lexsort((steps, -fitness[contenders]))[:count]].tolist()
    return best
