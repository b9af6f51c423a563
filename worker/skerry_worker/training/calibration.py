"""Probabilities from outputs, and the scale and shift that make them true to held-out rows.

It is Platt's scaling, with the shift along the logarithms of the classes' shares, so that any
number of classes needs just two parameters.
"""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.genome.genomes import MAX_WEIGHT, Genomes
from skerry_common.kernels.compiling import inline, kernel, routine
from skerry_common.kernels.lanes import (
    Lanes,
    fma,
    if_above,
    if_equal,
    lane,
    lane_sum,
    load,
    maximum,
    sqrt,
    store,
)
from skerry_worker.training.losses import exp

# Rows that are taken to be of any class, so that a perfect score does not mean certainty.
_STRAY_ROWS = 0.1
_LEAST_SCALE, _MOST_STEPS = 1e-4, 24
LOSS, SQUARES, HITS, _BY_SCALE, _BY_SHIFT, _CURVE, _CROSS, _SHIFT_CURVE, _SMOOTHED = range(9)
SUMS = 9


class Classes(NamedTuple):
    """One head of a sample. The arrays of lanes have rows for each frame in turn."""

    targets: Floats
    weights: Floats
    places: Indices  # Among the outputs.
    lean: Floats  # By class: the logarithm of its share, less the mean of those.
    shares: Floats  # Takes the probabilities.
    guesses: Floats
    sums: Doubles  # Takes the weighted sums that are named above.


class Calibration(NamedTuple):
    """By output."""

    scale: Floats
    shift: Floats

    def of_outputs(self, outputs: Floats) -> Floats:
        return outputs * self.scale[:, None] + self.shift[:, None]

    def of_genome(self, genome: Genomes) -> Genomes:
        neurons, links = genome.neurons.copy(), genome.links.copy()
        first = len(neurons) - genome.outputs
        last = links["target"] >= first
        weights = links["weight"][last] * self.scale[links["target"][last] - first]
        links["weight"][last] = weights.clip(-MAX_WEIGHT, MAX_WEIGHT)
        biases = neurons["bias"][first:] * self.scale + self.shift
        neurons["bias"][first:] = biases.clip(-MAX_WEIGHT, MAX_WEIGHT)
        return genome._replace(neurons=neurons, links=links)


def unchanged(outputs: int) -> Calibration:
    return Calibration(np.ones(outputs, np.float32), np.zeros(outputs, np.float32))


@inline
def _log(x: Lanes) -> Lanes:
    """For x from 1 to some thousands, and precise near 1."""
    root = sqrt(sqrt(sqrt(x)))
    z = (root - 1.0) / (root + 1.0)
    s = z * z
    return z * fma(s, fma(s, fma(s, fma(s, 16 / 9, 16 / 7), 16 / 5), 16 / 3), 16.0)


@routine
def _sum_up(head: Classes, outputs: Floats, scale: float, shift: float, stray: float) -> None:
    frames, classes, sums = len(head.targets), len(head.places), head.sums
    for k in range(SUMS):
        sums[k] = 0.0
    for frame in range(frames):
        first, own = frame * (len(outputs) // frames), frame * classes
        target, weight = load(head.targets, frame), load(head.weights, frame)
        top, guess = target * 0.0 - 3e38, target * 0.0
        for k in range(classes):
            value = fma(load(outputs, first + head.places[k]), scale, shift * head.lean[k])
            guess, top = if_above(value, top, k, guess), maximum(value, top)
            store(head.shares, own + k, value)
        total = loss = smoothed = x = u = xx = xu = uu = wanted_x = wanted_u = lane(0.0)
        for k in range(classes):
            below, lean = load(head.shares, own + k) - top, head.lean[k]
            odds, raw = exp(below), (below - shift * lean) * (1 / scale)
            store(head.shares, own + k, odds)
            truth = if_equal(target, k, 1.0, 0.0)
            wanted = fma(truth, 1 - stray, stray / classes)
            total, loss, smoothed = total + odds, loss - truth * below, smoothed - wanted * below
            x, u, uu = fma(odds, raw, x), fma(odds, lean, u), fma(odds, lean * lean, uu)
            xx, xu = fma(odds * raw, raw, xx), fma(odds * raw, lean, xu)
            wanted_x, wanted_u = fma(wanted, raw, wanted_x), fma(wanted, lean, wanted_u)
        share, log_total = 1.0 / total, _log(total)
        for k in range(classes):
            store(head.shares, own + k, load(head.shares, own + k) * share)
        store(head.guesses, frame, guess)
        x, u, loss = x * share, u * share, loss + log_total
        sums[LOSS] += lane_sum(weight * loss)
        sums[SQUARES] += lane_sum(weight * loss * loss)
        sums[HITS] += lane_sum(if_equal(guess, target, weight, 0.0))
        sums[_SMOOTHED] += lane_sum(weight * (smoothed + log_total))
        sums[_BY_SCALE] += lane_sum(weight * (x - wanted_x))
        sums[_BY_SHIFT] += lane_sum(weight * (u - wanted_u))
        sums[_CURVE] += lane_sum(weight * (xx * share - x * x))
        sums[_CROSS] += lane_sum(weight * (xu * share - x * u))
        sums[_SHIFT_CURVE] += lane_sum(weight * (uu * share - u * u))


@kernel
def softmax(head: Classes, outputs: Floats) -> None:
    """Fill in the head's shares, guesses and sums."""
    _sum_up(head, outputs, 1.0, 0.0, 0.0)


@kernel
def platt(head: Classes, outputs: Floats, rows: float) -> tuple[float, float]:
    """The scale and the shift, by Newton's method. A step that does harm is halved."""
    sums, stray = head.sums, _STRAY_ROWS / max(rows, 1.0)
    scale, shift, by_scale, by_shift, least = 1.0, 0.0, 0.0, 0.0, np.inf
    for _ in range(_MOST_STEPS):
        _sum_up(head, outputs, scale - by_scale, shift - by_shift, stray)
        if not sums[_SMOOTHED] <= least:
            by_scale, by_shift = by_scale / 2, by_shift / 2
        else:
            scale, shift, least = scale - by_scale, shift - by_shift, sums[_SMOOTHED]
            a, b, c = max(sums[_CURVE], 0.0) + 0.01, sums[_CROSS], max(sums[_SHIFT_CURVE], 0.0) + 1
            b = b if b * b < a * c else 0.0
            by_scale = (c * sums[_BY_SCALE] - b * sums[_BY_SHIFT]) / (a * c - b * b)
            by_scale = min(max(by_scale, -2 * scale), 0.8 * scale, scale - _LEAST_SCALE)
            by_shift = min(max((sums[_BY_SHIFT] - b * by_scale) / c, -1.0), 1.0)
        if not abs(by_scale) / scale + abs(by_shift) > 0.02:
            break
    return scale, shift
