"""Backpropagation through time: the forward and the backward pass over one frame."""

import numpy as np

from skerry_common.arrays import Floats
from skerry_common.kernels.compiling import inline
from skerry_common.kernels.lanes import (
    STRIP,
    WIDTH,
    Lanes,
    fma,
    lane,
    load,
    store,
)
from skerry_common.kernels.memory import rows
from skerry_common.network.activation import (
    activate,
    clip,
    error_by_before,
    error_by_sum,
    remembers,
)
from skerry_common.network.forward import sum_of
from skerry_common.network.wiring import with_numbers
from skerry_worker.training.dots import GROUP, begin_dot, finish_dots
from skerry_worker.training.layout import Layout, Tapes
from skerry_worker.training.noise import Noise, shaken

MAX_DELTA = 1e4  # With activations bounded too, every gradient is finite.


@inline
def forward_frame(
    layout: Layout, weights: Floats, tapes: Tapes, now: int, noise: Noise | None
) -> None:
    """`forward` from the trainer's parameters: without noise, the same to the bit."""
    biases = rows(weights, layout.first_bias - layout.inputs, len(weights))
    wiring, values = with_numbers(layout.wiring, biases, weights), tapes.values
    for neuron in range(layout.inputs, layout.neurons):
        row, function = now + neuron, layout.function[np.uint32(neuron)]
        total = sum_of(wiring, layout.slot, neuron, values, now, -1, tapes.deltas)
        if noise is not None:
            total = shaken(noise, neuron, total)
        store(tapes.deltas, row, total)
        store(values, row, activate(function, total, values, row - layout.neurons))


@inline
def _delta(layout: Layout, tapes: Tapes, now: int, neuron: int, error: Lanes) -> Lanes:
    function, row = layout.function[neuron], now + neuron
    total, value = load(tapes.deltas, row), load(tapes.values, row)
    if not remembers(function):
        return error_by_sum(function, total, value, value, error)
    error, before = error + load(tapes.carried, neuron), load(tapes.values, row - layout.neurons)
    store(tapes.carried, neuron, error_by_before(function, total, value, before, error))
    return error_by_sum(function, total, value, before, error)


@inline
def _gather(
    layout: Layout,
    weights: Floats,
    tapes: Tapes,
    now: int,
    neuron: int,
    first: int,
    gradient: Floats,
    error: Lanes,
    is_input: bool,
) -> Lanes:
    """Add the gradients of the neuron's links, parameters from `first`, and gather its error.

    One read of the delta at a link's target serves both.
    """
    value, last = load(tapes.values, now + neuron), first + layout.fan_out[np.uint32(neuron)]
    while first < last:
        end = min(last, (first | GROUP - 1) + 1)
        for parameter in range(first, end):
            delta = load(tapes.deltas, now + layout.ahead[np.uint64(parameter)])
            error = fma(load(weights, parameter), delta, error)  # Dropped where nothing reads it.
            if STRIP < WIDTH and not is_input:  # The registers cannot hold it beside the error.
                value = load(tapes.values, now + neuron)
            begin_dot(tapes.partials, parameter & GROUP - 1, value, delta)
        if not end & GROUP - 1:
            finish_dots(tapes.partials, gradient, first // GROUP)
        first = end
    return error


@inline
def _note(tapes: Tapes, gradient: Floats, parameter: int, delta: Lanes) -> None:
    """Add a bias's gradient."""
    begin_dot(tapes.partials, parameter & GROUP - 1, lane(1.0), delta)
    if parameter & GROUP - 1 == GROUP - 1:
        finish_dots(tapes.partials, gradient, parameter // GROUP)


@inline
def _fill_group(tapes: Tapes, gradient: Floats, parameter: int) -> None:
    while parameter & GROUP - 1:
        _note(tapes, gradient, parameter, lane(0.0))
        parameter += 1


@inline
def _backward_frame(
    layout: Layout,
    weights: Floats,
    tapes: Tapes,
    now: int,
    step: int,
    gradient: Floats,
    by_sums: bool,
) -> None:
    """Add this frame's share to the gradient. All later frames must be done."""
    first, first_output = 0, layout.neurons - layout.outputs
    for neuron in range(layout.neurons - 1, layout.inputs - 1, -1):
        own = lane(0.0)
        if neuron >= first_output:
            own = load(tapes.errors, step * layout.outputs + neuron - first_output)
        error = lane(0.0) if by_sums else own
        error = _gather(layout, weights, tapes, now, neuron, first, gradient, error, False)
        delta = _delta(layout, tapes, now, neuron, error)
        if by_sums:
            delta += own
        store(tapes.deltas, now + neuron, clip(delta, MAX_DELTA))
        first += layout.fan_out[np.uint32(neuron)]
    for neuron in range(layout.inputs - 1, -1, -1):
        _gather(layout, weights, tapes, now, neuron, first, gradient, lane(0.0), True)
        first += layout.fan_out[np.uint32(neuron)]
    _fill_group(tapes, gradient, first)
    biases = layout.first_bias - layout.inputs
    for neuron in range(layout.inputs, layout.neurons):
        _note(tapes, gradient, biases + neuron, load(tapes.deltas, now + neuron))
    _fill_group(tapes, gradient, biases + layout.neurons)


@inline
def backward_pass(
    layout: Layout, weights: Floats, tapes: Tapes, steps: int, gradient: Floats, by_sums: bool
) -> None:
    """The errors are slopes by the outputs' values, or else `by_sums`."""
    now = layout.margin + steps * layout.neurons
    for row in range(layout.margin):
        store(tapes.deltas, now + row, 0.0)
    for row in range(min(layout.margin, layout.neurons)):
        store(tapes.carried, row, 0.0)
    for step in range(steps - 1, -1, -1):
        now -= layout.neurons
        _backward_frame(layout, weights, tapes, now, step, gradient, by_sums)
