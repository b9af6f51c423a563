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
    if_equal,
    lane,
    load,
    maximum,
    store,
)
from skerry_common.network.activation import clip
from skerry_worker.training.examples import Examples

_SHARPNESS = 50.0  # The absolute error is rounded within the inverse of this.


class Data(NamedTuple):
    """`Examples`, with each array as rows of lanes."""

    inputs: Floats
    targets: Floats
    weights: Floats
    start: Indices
    classifies: Flags  # By head, as the next is.
    absolute: Flags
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
        np.array([head.absolute for head in heads]),
        offsets(np.array([len(head.outputs) for head in heads])),
        np.array([output for head in heads for output in head.outputs], np.int64),
    )
    for array in data:  # As in a worker, or each kernel would be compiled twice.
        array.flags.writeable = False
    return data


@inline
def exp(x: Lanes) -> Lanes:
    """For x up to about 5. It levels off at exp(-24), which keeps products clear of denormals."""
    y = maximum(x, -24.0) * (1 / 32)
    y = fma(y, fma(y, fma(y, fma(y, fma(y, 1 / 120, 1 / 24), 1 / 6), 0.5), 1.0), 1.0)
    for _ in range(5):
        y = y * y
    return y


@inline
def compare(
    data: Data, frame: int, head: int, tape: Floats, outputs: int, errors: Floats, first: int
) -> Lanes:
    """The weighted loss of one head.

    The output neurons start at row `outputs` of the tape. The slope by each goes to `errors`,
    from row `first`: of half the squared error, the absolute error or the cross-entropy. The loss
    of classes is the Brier score, which needs no logarithm.
    """
    row = frame * len(data.classifies) + head
    target, weight = load(data.targets, row), load(data.weights, row)
    low, high = data.head_start[head], data.head_start[head + 1]
    top = load(tape, outputs + data.head_outputs[low])
    if not data.classifies[head]:
        miss = top - target
        slope = clip(miss * _SHARPNESS, 1.0) if data.absolute[head] else miss
        store(errors, first + data.head_outputs[low], slope * weight)
        return miss * slope * weight
    total = loss = lane(0.0)
    for k in range(low + 1, high):
        top = maximum(load(tape, outputs + data.head_outputs[k]), top)
    for k in range(low, high):
        odds = exp(load(tape, outputs + data.head_outputs[k]) - top)
        store(errors, first + data.head_outputs[k], odds)
        total = total + odds
    share = 1.0 / total
    for k in range(low, high):
        at = first + data.head_outputs[k]
        miss = fma(load(errors, at), share, if_equal(target, k - low, -1.0, 0.0))
        store(errors, at, miss * weight)
        loss = fma(miss, miss, loss)
    return loss * weight
