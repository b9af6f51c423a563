"""A bank of random dilated filters, after MiniRocket (Dempster, Schmidt and Webb, 2021).

A filter is an identity neuron with a few delayed links. Each of its features is a steep tanh
neuron, whose mean over a recording tells how often the filter was above a threshold.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from skerry_common.arrays import Flags, Floats, Indices
from skerry_common.functions import Function
from skerry_common.genome.genomes import MAX_DELAY, MAX_WEIGHT
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.lanes import WIDTH, fma, if_above, lane, lane_array, load, store
from skerry_common.network.activation import activate
from skerry_worker.training.examples import Examples

TAPS, THRESHOLDS = 9, 3
_SIZES = 3, 4, 5, 9
_STEEPNESS = 1000.0  # Over a filter's usual deviation.
_SAMPLES = 15
_WAITING = 0.5  # The share of filters that count only once their taps have filled.
SHUT = 1e5  # Holds a filter below every threshold until its taps have filled.
_TANH = int(Function.TANH)


class DilatedBank(NamedTuple):
    """By filter, and then by tap or by threshold. A tap of weight 0 is none."""

    sources: Indices
    delays: Indices
    weights: Floats
    waits: Indices  # The steps for which it is shut at first.
    biases: Floats


def random_bank(rng: Generator, examples: Examples, rows: Flags, count: int) -> DilatedBank:
    """The thresholds are values that the filters take in those rows."""
    lengths = examples.lengths() * rows
    tiles, lanes = np.nonzero(lengths)
    reach = min(max(np.median(lengths[tiles, lanes]) - 1, TAPS - 1), MAX_DELAY) / (TAPS - 1)
    # Single precision hides the last bit, where maths libraries differ.
    dilations = (reach ** rng.random((count, 1))).astype(np.float32)
    ranks = rng.permuted(np.tile(np.arange(TAPS), (count, 1)), axis=1)
    sizes = rng.choice(_SIZES, (count, 1))
    used = ranks < sizes
    weights = np.where(sizes == TAPS, ranks < 3, rng.random((count, TAPS))) * used
    weights = (weights - weights.sum(axis=1, keepdims=True) / sizes) * used
    delays = np.arange(TAPS) * np.where(sizes == TAPS, np.floor(dilations), dilations)
    delays = delays.astype(np.int64)
    delays = (delays - np.where(used, delays, MAX_DELAY).min(axis=1, keepdims=True)) * used
    sources = rng.integers(examples.inputs.shape[1], size=(count, TAPS))
    sources = np.where(rng.random((count, 1)) < 0.5, sources, sources[:, :1])
    waits = delays.max(axis=1) * (rng.random(count) < _WAITING)

    drawn = rng.integers(len(tiles), size=(count, _SAMPLES, 1))
    length = lengths[tiles, lanes][drawn]
    first = np.minimum(waits[:, None, None], length - 1)
    steps = rng.integers(first, length) - delays[:, None]
    frames = examples.start[tiles[drawn]] + steps.clip(0)
    cells = examples.inputs[frames, sources[:, None], lanes[drawn]] * (steps >= 0)
    values = (cells * weights[:, None]).sum(axis=2)
    deviations = np.abs(values - np.median(values, axis=1, keepdims=True))
    spread = np.median(deviations, axis=1) + 0.1 * deviations.mean(axis=1) + 1e-6
    gains = (_STEEPNESS / spread[:, None]).clip(max=MAX_WEIGHT)
    biases = (-gains * values[:, :THRESHOLDS]).clip(-MAX_WEIGHT, MAX_WEIGHT)
    return DilatedBank(
        sources, delays, (weights * gains).astype(np.float32), waits, biases.astype(np.float32)
    )


@kernel
def _pool(bank: DilatedBank, inputs: Floats, channels: int, lengths: Floats, sums: Floats) -> None:
    ends = load(lengths, 0)
    for k in range(len(bank.waits)):
        for step in range(len(inputs) // channels):
            value = lane(-SHUT if step < bank.waits[k] else 0.0)
            for tap in range(TAPS):
                if bank.weights[k, tap] and step >= bank.delays[k, tap]:
                    row = (step - bank.delays[k, tap]) * channels + bank.sources[k, tap]
                    value = fma(load(inputs, row), bank.weights[k, tap], value)
            for j in range(THRESHOLDS):
                above, row = activate(_TANH, value + bank.biases[k, j], sums, 0), k * THRESHOLDS + j
                store(sums, row, load(sums, row) + if_above(ends, step, above, 0.0))


def pooled(bank: DilatedBank, examples: Examples, tile: int, lengths: Indices) -> Floats:
    """Each feature's mean: a row for each lane of the tile, whose sequences have those lengths."""
    ends, sums = lengths[None].astype(np.float32), lane_array(bank.biases.size)
    inputs = examples.inputs[slice(*examples.start[tile : tile + 2])].reshape(-1, WIDTH)
    inputs.flags.writeable = False  # As in a worker, to compile only once.
    _pool(bank, inputs, examples.inputs.shape[1], ends, sums)
    sums /= ends.clip(1)
    return np.ascontiguousarray(sums.T)
