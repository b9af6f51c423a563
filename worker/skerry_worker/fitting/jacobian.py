"""How each output at each step changes with each weight and bias, for networks of tanh neurons."""

import numpy as np

from skerry_common.arrays import Floats, Indices, Records
from skerry_common.attachments import Steps
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes
from skerry_common.genome.weights import Scaling
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.lanes import WIDTH, fma, lane, lane_array, load, store
from skerry_common.network.activation import clip, error_by_sum
from skerry_common.network.wiring import ring_length_for

_STEEPEST = 1e6  # Slopes through a chaotic loop grow without bound.


def jacobian(genome: Genomes, steps: Steps, scaling: Scaling) -> Floats:
    """A row for each of `steps.outputs`, and a column for each number, as `scaling` has them."""
    size, links = len(genome.neurons), genome.links
    values = np.vstack([steps.values(genome, np.arange(size)).T, np.zeros(size, np.float32)])
    values[:, : genome.inputs] = (values[:, : genome.inputs] - scaling.center) * scaling.scale
    inner = links[links["source"] >= genome.inputs]
    start = inner["target"].searchsorted(np.arange(size + 1))
    # A bias is a link from a neuron that is always 1.
    biases = np.zeros(size - genome.inputs, links.dtype)
    biases["source"], biases["target"] = size, np.arange(genome.inputs, size)
    values, free = np.c_[values, np.ones(len(values), np.float32)], np.append(links, biases)
    values, episodes = np.ascontiguousarray(values), steps.start.copy()
    tape, parts = lane_array(ring_length_for(genome)), []
    for first in range(0, len(free), WIDTH):
        parts.append(lane_array(len(steps.rows) * genome.outputs))
        chunk = free[first : first + WIDTH]
        _tangents(genome.inputs, inner, start, chunk, values, episodes, tape, parts[-1])
    return np.hstack(parts)[:, : len(free)]


@kernel
def _tangents(
    inputs: int,
    links: Records,
    start: Indices,
    free: Records,
    values: Floats,
    episodes: Indices,
    tape: Floats,
    slopes: Floats,
) -> None:
    """Forward mode, with a lane for each free link. The last row of `values` is the past."""
    size, wrap, outputs = len(start) - 1, len(tape) - 1, len(slopes) // (len(values) - 1)
    for episode in range(len(episodes) - 1):
        for step in range(episodes[episode], episodes[episode + 1]):
            now, past = step * size, step - episodes[episode]
            for neuron in range(inputs, size):
                store(tape, (now + neuron) & wrap, lane(0.0))
            for k in range(len(free)):
                then = step - free[k].delay if free[k].delay <= past else -1
                tape[(now + free[k].target) & wrap, k] = values[then, free[k].source]
            for neuron in range(inputs, size):
                total = load(tape, (now + neuron) & wrap)
                for k in range(start[neuron], start[neuron + 1]):
                    if links[k].delay <= past:
                        source = load(tape, (now + links[k].source - links[k].delay * size) & wrap)
                        total = fma(lane(links[k].weight), source, total)
                value = lane(values[step, neuron])
                total = error_by_sum(Function.TANH.value, total, value, value, total)
                total = clip(total, _STEEPEST)
                store(tape, (now + neuron) & wrap, total)
                if neuron >= size - outputs:
                    store(slopes, (step + 1) * outputs + neuron - size, total)
