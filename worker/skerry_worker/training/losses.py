"""Examples as kernels read them, and how a network's outputs compare with their targets."""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Flags, Floats, Indices
from skerry_common.genome.genomes import offsets
from skerry_common.kernels.compiling import inline
from skerry_common.kernels.lanes import (
    WIDTH,
    Lanes,
    fma,
    if_above,
    if_equal,
    lane,
    load,
    maximum,
    store,
)
from skerry_worker.training.examples import Examples


class Data(NamedTuple):
    """`Examples`, with each array as rows of lanes."""

    inputs: Floats
    targets: Floats
    weights: Floats
    start: Indices
    classifies: Flags  # By head.
    head_start: Indices
    head_outputs: Indices


def data_of(examples: Examples) -> Data:
    heads = examples.heads
    data = Data(
        examples.inputs.reshape(-1, WIDTH),
        examples.targets.reshape(-1, WIDTH),
        examples.weights.reshape(-1, WIDTH),
        examples.start.view(),
        np.array([head.classifies for head in heads]),
        offsets(np.array([len(head.outputs) for head in heads])),
        np.array([output for head in heads for output in head.outputs], np.int64),
    )
    for array in data:  # As in a worker, or each kernel would be compiled twice.
        array.flags.writeable = False
    return data


@inline
def _exp(x: Lanes) -> Lanes:
    """For x up to 0. It levels off at exp(-24), which keeps products clear of denormals."""
    y = maximum(x, -24.0) * (1 / 32)
    y = fma(y, fma(y, fma(y, fma(y, fma(y, 1 / 120, 1 / 24), 1 / 6), 0.5), 1.0), 1.0)
    for _ in range(5):
        y = y * y
    return y


@inline
def compare(
    data: Data, frame: int, head: int, tape: Floats, outputs: int, errors: Floats, first: int
) -> tuple[Lanes, Lanes]:
    """The weighted loss of one head, and its guess: a number, or the first of the best classes.

    The output neurons start at row `outputs` of the tape. The slope by each goes to `errors`,
    from row `first`: of half the squared error, or of the cross-entropy. The loss of classes is
    the Brier score, which follows accuracy more closely than cross-entropy does.
    """
    row = frame * len(data.classifies) + head
    target, weight = load(data.targets, row), load(data.weights, row)
    low, high = data.head_start[head], data.head_start[head + 1]
    top = load(tape, outputs + data.head_outputs[low])
    if not data.classifies[head]:
        miss = top - target
        store(errors, first + data.head_outputs[low], miss * weight)
        return miss * miss * weight, top
    guess = total = loss = lane(0.0)
    for k in range(low + 1, high):
        value = load(tape, outputs + data.head_outputs[k])
        guess, top = if_above(value, top, k - low, guess), maximum(value, top)
    for k in range(low, high):
        odds = _exp(load(tape, outputs + data.head_outputs[k]) - top)
        store(errors, first + data.head_outputs[k], odds)
        total = total + odds
    share = 1.0 / total
    for k in range(low, high):
        at = first + data.head_outputs[k]
        miss = fma(load(errors, at), share, if_equal(target, k - low, -1.0, 0.0))
        store(errors, at, miss * weight)
        loss = fma(miss, miss, loss)
    return loss * weight, guess
