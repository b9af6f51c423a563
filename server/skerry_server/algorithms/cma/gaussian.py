"""A Gaussian over weights that moves and reshapes itself from ranks alone.

This is CMA-ES in its matrix-adaptation form: the factor that turns white noise into steps is
updated directly, so nothing is ever decomposed. Samples come in mirrored, orthogonal pairs, and
the worse half shrinks the factor as the better half stretches it.
"""

import math
from functools import lru_cache

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles, Indices
from skerry_common.kernels.algebra import dot, exp, log, product, total
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.random import Rng, new_rng, normal, reseed

FULL_UP_TO = 300  # Weights. Beyond, a full factor is too slow to learn, and only a diagonal is.
_ORTHOGONAL = 16  # Pairs in a block.
# How far steps may outgrow the first ones. Among saturated neurons only the signs of sums matter,
# so nothing else would stop them.
_MOST_GROWTH = 2.0


@kernel
def _draw(factor: Doubles, rng: Rng, seed: int, noise: Doubles, steps: Doubles) -> None:
    """A row of noise for each pair, and the step that the factor makes of it."""
    pairs, size = noise.shape
    for pair in range(pairs):
        reseed(rng, seed, pair)
        for k in range(size):
            noise[pair, k] = normal(rng)
        for other in range(pair - pair % min(size, _ORTHOGONAL), pair):
            along, length = 0.0, 1e-300
            for k in range(size):
                along += noise[pair, k] * noise[other, k]
                length += noise[other, k] * noise[other, k]
            for k in range(size):
                noise[pair, k] -= along / length * noise[other, k]
        length, wanted = 1e-300, 0.0
        for k in range(size):
            fresh = normal(rng)
            length += noise[pair, k] * noise[pair, k]
            wanted += fresh * fresh
        for k in range(size):
            noise[pair, k] *= math.sqrt(wanted / length)
            steps[pair, k] = factor[0, k] * noise[pair, k] if len(factor) == 1 else 0.0
        if len(factor) > 1:
            for j in range(size):
                for k in range(size):
                    steps[pair, k] += noise[pair, j] * factor[j, k]


@kernel
def _length(matrix: Doubles) -> float:
    total = 1e-300
    for row in range(matrix.shape[0]):
        for k in range(matrix.shape[1]):
            total += matrix[row, k] * matrix[row, k]
    return math.sqrt(total)


@kernel
def _stretch(factor: Doubles, rates: Doubles, noise: Doubles, steps: Doubles) -> None:
    """Along each row of noise, widen the factor at that row's rate, or narrow it."""
    size, kept = noise.shape[1], 1.0
    for rate in rates:
        kept -= rate / 2
    for j in range(len(factor)):
        for k in range(size):
            factor[j, k] *= kept
    for row in range(len(rates)):
        length = 1e-300
        for k in range(size):
            length += noise[row, k] * noise[row, k]
        rate = rates[row] / 2 * (1.0 if rates[row] > 0 else size / length)
        for j in range(len(factor)):
            for k in range(size):
                factor[j, k] += rate * noise[row, k if len(factor) == 1 else j] * steps[row, k]


class Gaussian(Struct):
    mean: Doubles
    factor: Doubles  # A step is noise @ factor. A single row stands for a diagonal.
    path: Doubles  # The mean's recent moves, as noise.
    noise: Doubles  # Of the samples that are out, a row for each pair.
    steps: Doubles
    widest: float  # The most that a step's expected length may grow to.
    sigma: float = 1.0

    def sample(self, seed: int, count: int) -> Doubles:
        """Rows 2k and 2k + 1 mirror each other about the mean."""
        self.sigma = min(self.sigma, self.widest / _length(self.factor))
        self.noise, self.steps = np.empty((2, (count + 1) // 2, len(self.mean)))
        _draw(self.factor, new_rng(), seed, self.noise, self.steps)
        samples = np.repeat(self.sigma * self.steps, 2, axis=0)
        samples[1::2] *= -1
        return self.mean + samples[:count]

    def learn(self, fitness: Doubles) -> None:
        """Move to the better half of the last samples. A fitness of -inf is a failure."""
        size, count = len(self.mean), len(fitness)
        worth = _worth(count)
        credit, blame = np.maximum(worth, 0), np.minimum(worth, 0)
        credit, blame = credit / math.fsum(credit), blame / -math.fsum(blame)
        parents = 1 / math.fsum(credit * credit)
        credit, blame = _by_rank(credit, fitness), _by_rank(blame, fitness)

        pull = credit[::2] - credit[1::2]
        self.mean += product(self.sigma * pull, self.steps)
        fading = (parents + 2) / (size + parents + 5)
        if strength := math.fsum(pull * pull):
            self.path *= 1 - fading
            self.path += product(pull * math.sqrt(fading * (2 - fading) / strength), self.noise)
            surplus = math.sqrt(dot(self.path, self.path) / (size - 0.5)) - 1
            self.sigma *= exp(min(1.0, surplus * fading / (1 + fading)))

        # The rates of Akimoto and Hansen (2020), and half as much again.
        diagonal = len(self.factor) == 1
        freedom = (2 if diagonal else (size + 3) / 2) * exp(0.75 * log(size + 1))
        by_path = 1.5 / (2 * freedom + parents / 2)
        by_ranks = min(0.6, by_path * (parents + 1 / parents - 2 + count / (2 * count + 10)))
        narrowing = min(by_ranks, 0.8 / size)  # More could turn the factor inside out.
        rates = by_ranks * credit + narrowing * blame
        path_step = self.factor[0] * self.path if diagonal else product(self.path, self.factor)
        _stretch(
            self.factor,
            np.append(rates[::2] + rates[1::2], by_path),
            np.vstack([self.noise, self.path]),
            np.vstack([self.steps, path_step]),
        )

    def widened(self, mean: Doubles, spread: Doubles, places: Indices, least: float) -> Gaussian:
        """Over more numbers, of which its own take those places and keep what it has learned.

        Its steps are at least `least` times the spread.
        """
        now = self.sigma * _length(self.factor) / _length(spread[None, places])
        grown = gaussian(mean, spread)
        grown.sigma, factor = max(now, least), self.factor * (self.sigma / now)
        if len(grown.factor) > 1:
            grown.factor[np.ix_(places, places)] = factor if len(factor) > 1 else np.diag(factor[0])
        else:
            grown.factor[0, places] = np.sqrt(total(np.square(factor).T))
        return grown

    @property
    def collapsed(self) -> bool:
        """Whether its samples would round to the same weights."""
        return self.sigma * _length(self.factor) < 1e-7 * max(_length(self.mean[None]), 1e-3)


def gaussian(mean: Doubles, spread: Doubles) -> Gaussian:
    factor = np.diag(spread) if len(mean) <= FULL_UP_TO else spread[None].copy()
    nothing = np.zeros((0, len(mean)))
    widest = _MOST_GROWTH * _length(factor)
    return Gaussian(mean, factor, np.zeros(len(mean)), nothing, nothing, widest)


def usual_brood(weights: int) -> int:
    """About 4 + 3 ln(weights), and even."""
    return 4 + 2 * weights.bit_length()


@lru_cache(maxsize=8)
def _worth(count: int) -> Doubles:
    """Of each rank, best first: above zero for the better half."""
    bar = max(count / 2, 1) + 0.5
    return np.array([log(bar / rank) for rank in range(1, count + 1)])


def _by_rank(values: Doubles, fitness: Doubles) -> Doubles:
    """Each sample's value, where equals share theirs, padded to whole pairs."""
    descending = np.sort(-fitness)
    first, last = descending.searchsorted(-fitness), descending.searchsorted(-fitness, "right")
    totals = np.append(0, values.cumsum())
    return np.append((totals[last] - totals[first]) / (last - first), [0] * (len(values) % 2))
