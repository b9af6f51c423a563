"""A solution sheds the links that it can do without."""

from collections.abc import Generator

import numpy as np
from msgspec.structs import replace

from skerry_common.arrays import Flags
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.genome.weights import scaling_of
from skerry_common.kernels.random import derive
from skerry_common.orders import SCORE, FitOutputs, Order
from skerry_common.task import Candidate, TaskSpec
from skerry_common.trials import Outcome, Trials, alike, repeats, scored_genomes
from skerry_server.algorithms.surrogate.search import fixed_steps
from skerry_server.archives.archive import candidate
from skerry_server.evolution.memory import probes, traces_in

_ROUNDS, _AT_ONCE = 3, 64  # So at most 384 trials.
_MOST_REFITTED = 500  # Links. Refitting takes time by the cube.
_LADDER = 8  # Sizes that are tried at once.

Thinning = Generator[Trials, Outcome, Candidate]


def thinned(champion: Candidate, spec: TaskSpec, goal: float, seed: int, trials: int) -> Thinning:
    """The smallest network found whose fitness reaches the goal, in about that many trials."""
    champion = replace(champion, genome=stripped(champion.genome))
    plain = (champion.genome.neurons["function"][spec.inputs :] == Function.TANH).all()
    if spec.traced and plain and champion.links <= _MOST_REFITTED:
        champion = yield from _refitted(champion, spec, goal, seed)
    for _ in range(_ROUNDS):
        smaller = yield from _dropped(champion, goal, seed, min(trials // _ROUNDS // 2, _AT_ONCE))
        if smaller is champion:
            break
        champion = smaller
    return champion


def _refitted(champion: Candidate, spec: TaskSpec, goal: float, seed: int) -> Thinning:
    """Where all networks see the same steps, the other links can make up for those that go."""
    steps = fixed_steps(traces_in((yield probes(spec, seed))), spec)
    for attempt in range(_ROUNDS if steps else 0):
        assert steps
        outputs, scaling = steps.outputs(champion.genome), scaling_of(steps.rows)
        sizes = sorted({champion.links * rung // (_LADDER + 1) for rung in range(1, _LADDER + 1)})
        # Where only an output's sign matters, clear signs are easier to fit.
        orders: list[tuple[Order, int]] = [
            (FitOutputs(steps, targets, scaling, keep=size), 1)
            for size in sizes
            for targets in (outputs, 0.9 * np.sign(outputs))
        ]
        trials = repeats(champion.genome, derive(seed, attempt) >> 1, len(orders))
        trials.orders = orders
        champion = _smallest(champion, trials, (yield trials), goal)
    return champion


def _dropped(champion: Candidate, goal: float, seed: int, count: int) -> Thinning:
    """Try the weakest links one by one, then drop as many of the idle ones together as can go."""
    genome = champion.genome
    weakest = np.argsort(np.abs(genome.links["weight"]), kind="stable")[:count]
    each = weakest[:, None] == np.arange(champion.links)
    if len(each):
        each = each[(yield alike(_without(genome, each), seed)).fitness >= goal]
    if not len(each):
        return champion
    trials = alike(_without(genome, np.logical_or.accumulate(each)), seed)
    return _smallest(champion, trials, (yield trials), goal)


def _smallest(champion: Candidate, trials: Trials, outcome: Outcome, goal: float) -> Candidate:
    for place in np.flatnonzero(outcome.fitness >= goal).tolist():
        genome = stripped(scored_genomes(trials, outcome).take([place]))
        if len(genome.links) < champion.links:
            champion = replace(candidate(trials, outcome, place), genome=genome, order=SCORE)
    return champion


def _without(genome: Genomes, dropped: Flags) -> Genomes:
    """A copy for each row, with the links that it marks silenced."""
    copies = genome.take(np.zeros(len(dropped), np.int64))
    copies.links["weight"][dropped.ravel()] = 0
    copies.ancestry[:, Operator.PRUNE] += 1
    return copies
