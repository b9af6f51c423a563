"""Backpropagation through time: the forward and the backward pass over one frame."""

import numpy as np

from skerry_common.arrays import Floats
from skerry_common.genome.genomes import Function
from skerry_common.kernels.compiling import inline
from skerry_common.kernels.lanes import Lanes, absolute, fma, if_above, lane, load, store
from skerry_common.network.functions import activate, clip, tanh
from skerry_worker.training.dots import GROUP, begin_dot, finish_dots
from skerry_worker.training.layout import Layout, Tapes
from skerry_worker.training.noise import Noise, shaken

MAX_DELTA = 1e4  # With activations bounded too, every gradient is finite.


@inline
def _add_link(
    layout: Layout, weights: Floats, values: Floats, now: int, link: int, total: Lanes
) -> Lanes:
    at = np.uint64(link)  # Unsigned, it needs no check for counting from the end.
    return fma(load(weights, layout.slot[at]), load(values, now + layout.reach[at]), total)


@inline
def forward_frame(layout: Layout, weights: Floats, tapes: Tapes, now: int, noise: Noise) -> None:
    """`forward` from the trainer's parameters: without noise, the same to the bit.

    One sum waits on its own last addition half of the time, so two are taken side by side.
    """
    values, start = tapes.values, layout.start
    biases = layout.first_bias - layout.inputs
    neuron = layout.inputs
    while neuron < layout.neurons:
        last, shared = neuron + layout.paired[neuron], 0
        total = load(weights, biases + neuron)
        if last > neuron:
            one, two = start[neuron], start[last]
            shared = min(two - one, start[last + 1] - two)
            other = load(weights, biases + last)
            for k in range(shared):
                total = _add_link(layout, weights, values, now, one + k, total)
                other = _add_link(layout, weights, values, now, two + k, other)
            store(tapes.deltas, now + last, other)
        while True:
            for link in range(start[neuron] + shared, start[neuron + 1]):
                total = _add_link(layout, weights, values, now, link, total)
            total = shaken(noise, neuron, total)
            function, previous = layout.function[neuron], total
            if function == Function.MEMORY:
                previous = load(values, now + neuron - layout.neurons)
            store(tapes.deltas, now + neuron, total)
            store(values, now + neuron, activate(function, total, previous))
            neuron += 1
            if neuron > last:
                break
            total = load(tapes.deltas, now + neuron)


@inline
def _slope(function: int, total: Lanes, value: Lanes) -> Lanes:
    """Of a threshold function without memory."""
    if function == Function.RELU:
        return if_above(total, 0.0, 1.0, 0.0)
    if function == Function.SWISH:
        sigmoid = if_above(absolute(total), 1e-10, value / total, 0.5)
        return fma(value, 1.0 - sigmoid, sigmoid)
    if function == Function.TANH:
        return 1.0 - value * value
    if function == Function.SIGMOID:
        return value * (1.0 - value)
    if function == Function.BUMP:
        return total * value * value * -2.0
    return lane(1.0)


@inline
def _delta(layout: Layout, tapes: Tapes, now: int, neuron: int, error: Lanes) -> Lanes:
    function, total = layout.function[neuron], load(tapes.deltas, now + neuron)
    if function != Function.MEMORY:
        return error * _slope(function, total, load(tapes.values, now + neuron))
    error = error + load(tapes.carried, neuron)
    written, previous = tanh(total), load(tapes.values, now + neuron - layout.neurons)
    store(tapes.carried, neuron, error * (1.0 - absolute(written)))
    lost = if_above(0.0, written, 0.0 - previous, previous)
    return error * (1.0 - lost) * (1.0 - written * written)


@inline
def _note(tapes: Tapes, gradient: Floats, parameter: int, value: Lanes, delta: Lanes) -> None:
    begin_dot(tapes.partials, parameter & GROUP - 1, value, delta)
    if parameter & GROUP - 1 == GROUP - 1:
        finish_dots(tapes.partials, gradient, parameter // GROUP)


@inline
def _fill_group(tapes: Tapes, gradient: Floats, parameter: int) -> None:
    while parameter & GROUP - 1:
        _note(tapes, gradient, parameter, lane(0.0), lane(0.0))
        parameter += 1


@inline
def backward_frame(
    layout: Layout, weights: Floats, tapes: Tapes, now: int, step: int, gradient: Floats
) -> None:
    """Add this frame's share to the gradient. All later frames must be done.

    Each neuron gathers from the neurons that it feeds, so one read of a delta serves both its
    own error and the link's gradient.
    """
    values, deltas = tapes.values, tapes.deltas
    first_output = layout.neurons - layout.outputs
    first = 0
    for neuron in range(layout.neurons - 1, layout.inputs - 1, -1):
        value, last = load(values, now + neuron), first + layout.fan_out[neuron]
        error = lane(0.0)
        if neuron >= first_output:
            error = load(tapes.errors, step * layout.outputs + neuron - first_output)
        for parameter in range(first, last):
            delta = load(deltas, now + layout.ahead[np.uint64(parameter)])
            error = fma(load(weights, parameter), delta, error)
            _note(tapes, gradient, parameter, value, delta)
        store(deltas, now + neuron, clip(_delta(layout, tapes, now, neuron, error), MAX_DELTA))
        first = last
    for neuron in range(layout.inputs - 1, -1, -1):
        value, last = load(values, now + neuron), first + layout.fan_out[neuron]
        for parameter in range(first, last):
            delta = load(deltas, now + layout.ahead[np.uint64(parameter)])
            _note(tapes, gradient, parameter, value, delta)
        first = last
    _fill_group(tapes, gradient, first)
    biases = layout.first_bias - layout.inputs
    for neuron in range(layout.inputs, layout.neurons):
        _note(tapes, gradient, biases + neuron, lane(1.0), load(deltas, now + neuron))
    _fill_group(tapes, gradient, biases + layout.neurons)
