"""The order `FitOutputs`, by the method of Levenberg and Marquardt."""

import math

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.attachments import Directions
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.genome.weights import numbers_of, with_numbers
from skerry_common.kernels.algebra import dot, gram, product, solve
from skerry_common.kernels.random import normals
from skerry_common.orders import FitOutputs
from skerry_worker.fitting.jacobian import jacobian

_ITERATIONS, _WORK = 40, 1e9  # At most. Work is in multiplications.
_MENDING = 4  # Iterations between two rounds of pruning.
_ENOUGH = 1e-3  # The share of the squared distance that may remain. The targets are estimates.


class _Linearised:
    def __init__(self, genome: Genomes, order: FitOutputs) -> None:
        self.slopes = slopes = jacobian(genome, order.steps, order.scaling).astype(np.float64)
        self._wide = len(slopes) <= slopes.shape[1]
        self._gram = gram(slopes if self._wide else slopes.T)

    def steps(self, moves: Doubles, damping: float) -> Doubles:
        """For each row of moves of the outputs, the change of the numbers that comes nearest."""
        if self._wide:
            return product(solve(self._gram, damping, moves)[0], self.slopes)
        return solve(self._gram, damping, product(moves, self.slopes))[0]


def fitted(genome: Genomes, order: FitOutputs, seed: int) -> tuple[Genomes, Directions | None]:
    while order.keep is not None and len(genome.links) > order.keep:
        genome = _pruned(_approached(genome, order, _MENDING), order, seed)
    genome = _approached(genome, order)
    genome.ancestry[0, Operator.TRAIN] += 1
    if not order.directions:
        return genome, None
    linear, count = _Linearised(genome, order), len(order.targets)
    # This damping keeps each change short enough for the slopes to hold.
    rows = linear.steps(normals(seed, 0, order.directions, count), count * order.distance**2)
    moves = product(rows[:4], linear.slopes.T).ravel()
    rows *= order.distance / max(math.sqrt(dot(moves, moves) / len(moves)), 0.01)
    return genome, Directions(order.scaling.folded(genome, rows))


def _approached(genome: Genomes, order: FitOutputs, most: int = _ITERATIONS) -> Genomes:
    misses = order.targets - order.steps.outputs(genome)
    cost = dot(misses, misses)
    enough, damping = _ENOUGH * cost, cost + 1e-12
    short, long = sorted((len(misses), len(numbers_of(genome))))
    linear = None
    for _ in range(int(np.clip(_WORK / (short * short * (short + long)), 4, most))):
        if cost <= enough:
            break
        linear = linear or _Linearised(genome, order)
        change = order.scaling.folded(genome, linear.steps(misses[None], damping)[0])
        moved = with_numbers(genome, numbers_of(genome) + change)
        left = order.targets - order.steps.outputs(moved)
        if (lower := dot(left, left)) < cost:
            genome, misses, cost, damping, linear = moved, left, lower, damping / 3, None
        else:
            damping *= 4
    return genome.take([0])


def _pruned(genome: Genomes, order: FitOutputs, seed: int) -> Genomes:
    """Without the links that the others can best make up for: the optimal brain surgeon."""
    links, slopes = len(genome.links), jacobian(genome, order.steps, order.scaling)
    numbers = order.scaling.unfolded(genome, numbers_of(genome))
    inverse = solve(gram(slopes.T), 1e-4 * len(slopes), np.eye(len(numbers)))[0]
    luck = 1 + 0.1 * normals(seed, links, links)
    alive = np.arange(links)
    for _ in range(1 + (links - (order.keep or 0)) // 8):
        saliency = np.square(numbers[alive] * luck[alive]) / inverse[alive, alive]
        weakest = alive[saliency.argmin()]
        shares = inverse[weakest] / inverse[weakest, weakest]
        numbers -= numbers[weakest] * shares
        inverse -= np.outer(inverse[weakest], shares)
        alive, numbers[weakest] = alive[alive != weakest], 0
    numbers[:links][np.setdiff1d(np.arange(links), alive)] = 0
    genome = with_numbers(genome, order.scaling.folded(genome, numbers))
    genome.ancestry[0, Operator.PRUNE] += 1
    return stripped(genome)
