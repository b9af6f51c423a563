"""Children of an archive's members, each of which is a row of numbers and a point in a space."""

import math

import numpy as np

from skerry_common.arrays import Doubles, Indices
from skerry_common.kernels.compiling import allocating, kernel, routine
from skerry_common.kernels.random import Rng, below, normal, reseed

_NEAR, _KIN = 12, 4  # Of the members near a target, the few that are most alike are blended.
_SCANNED = 640  # Members, in the search for those near a target.
_RIDGE, _SWEEPS = 4e-4, 6


@kernel
def mutate(
    rows: Doubles, spread: Doubles, sigmas: Doubles, few: Indices, rng: Rng, seed: int
) -> None:
    """Add noise of that deviation to all the numbers of each row, or to `few` of them."""
    count, size = rows.shape
    for row in range(count):
        reseed(rng, seed, row)
        for step in range(few[row] or size):
            k = below(rng, size) if few[row] else step
            rows[row, k] += sigmas[row] * spread[k] * normal(rng)


@routine
def _note(gaps: Doubles, found: Indices, gap: float, member: int) -> None:
    """Keep it if it is among the least so far, which are in order."""
    place = len(gaps) - 1
    if gap < gaps[place]:
        while place and gap < gaps[place - 1]:
            gaps[place], found[place] = gaps[place - 1], found[place - 1]
            place -= 1
        gaps[place], found[place] = gap, member


@routine
def _distance(one: Doubles, row: int, other: Doubles, other_row: int) -> float:
    total = 0.0
    for k in range(one.shape[1]):
        total += (one[row, k] - other[other_row, k]) * (one[row, k] - other[other_row, k])
    return total


@allocating
def blended(
    numbers: Doubles, places: Doubles, fitness: Doubles, parents: Indices, targets: Doubles
) -> Doubles:
    """For each target, the numbers that a local linear model expects to land there.

    The model is of the fittest member near the target and of its closest kin there, since unlike
    networks can behave alike, and a blend of those behaves like neither.
    """
    members, space = places.shape
    near_count, kin_count = min(_NEAR, members), min(_KIN, members)
    children, stride = np.zeros((len(targets), numbers.shape[1])), -(-members // _SCANNED)
    near, gaps = np.zeros(near_count, np.int64), np.empty(near_count)
    kin, unlikeness = np.zeros(kin_count, np.int64), np.empty(kin_count)
    offsets, slopes, miss = np.empty((kin_count, space)), np.empty(kin_count), np.empty(space)
    for child in range(len(targets)):
        gaps[:], unlikeness[:], slopes[:] = math.inf, math.inf, 0.0
        for member in range(parents[child] % stride, members, stride):
            _note(gaps, near, _distance(places, member, targets, child), member)
        best = near[0]
        for j in range(near_count):
            best = near[j] if fitness[near[j]] > fitness[best] else best
        for j in range(near_count):
            _note(unlikeness, kin, _distance(numbers, near[j], numbers, best), near[j])
        for k in range(space):
            centre = 0.0
            for j in range(kin_count):
                centre += places[kin[j], k] / kin_count
            miss[k] = targets[child, k] - centre
            for j in range(kin_count):
                offsets[j, k] = places[kin[j], k] - centre
        _regress(offsets, miss, slopes)
        shift = 1 / kin_count
        for j in range(kin_count):
            shift -= slopes[j] / kin_count
        for j in range(kin_count):
            for k in range(numbers.shape[1]):
                children[child, k] += (shift + slopes[j]) * numbers[kin[j], k]
    return children


@routine
def _regress(offsets: Doubles, miss: Doubles, slopes: Doubles) -> None:
    """Small shares of the offsets that add up to the miss: ridge regression, by coordinates."""
    for _ in range(_SWEEPS):
        for j in range(len(slopes)):
            along, length = -_RIDGE * slopes[j], _RIDGE
            for k in range(len(miss)):
                along += offsets[j, k] * miss[k]
                length += offsets[j, k] * offsets[j, k]
            slopes[j] += along / length
            for k in range(len(miss)):
                miss[k] -= along / length * offsets[j, k]
