"""The forward pass, written once for every use.

|                   | weights    | values     |
| ----------------- | ---------- | ---------- |
| `net.step`        | one number | one number |
| rows of a table   | one number | 64 lanes   |
| a pack of genomes | 64 lanes   | 64 lanes   |

Values lie on a tape, a frame of all neurons for each step, so a delayed link is only a longer
look back. With `wrap` one less than a power of two the tape is a ring; with -1 it is straight.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from skerry_common.arrays import Floats, Ints
from skerry_common.kernels.compiling import inline, routine
from skerry_common.kernels.lanes import (
    STRIP,
    WIDTH,
    Lanes,
    fma,
    if_equal,
    load,
    load_strip,
    store,
    store_strip,
)
from skerry_common.network.activation import activate
from skerry_common.network.wiring import Wiring


@inline
def forward(wiring: Wiring, tape: Floats, now: int, wrap: int) -> None:
    """Complete the frame that starts at row `now`, whose inputs are in place."""
    for neuron in range(wiring.inputs, wiring.neurons):
        total = sum_of(wiring, None, neuron, tape, now, wrap, tape)
        used = wiring.functions_used[np.uint32(neuron)] + 0  # As wide as in `_mixed`.
        before = (now + neuron - wiring.neurons) & wrap
        if used & (used - 1):
            value = _mixed(wiring.function, neuron, used, total, tape, before)
        else:
            value = activate(trailing_zeros(used), total, tape, before)
        store(tape, (now + neuron) & wrap, value)


@inline
def sum_of(
    wiring: Wiring, slots: Ints | None, neuron: int, tape: Floats, now: int, wrap: int, sums: Floats
) -> Lanes:
    """Call it for each neuron in turn. A block's sums wait in their rows of the tape `sums`.

    `slots`, if given, holds each link's place among the weights.
    """
    place = np.uint32(neuron)  # Unsigned, or Numba would check each index for being negative.
    if wiring.in_block[place]:
        if wiring.in_block[place] == 1:
            for strip in range(WIDTH // STRIP if tape.ndim == 2 else 1):
                _sum_block(wiring, slots, neuron, strip, tape, now, wrap, sums)
        return load(sums, (now + neuron) & wrap)
    total = load(wiring.bias, neuron)
    for link in range(np.uint32(wiring.start[place]), np.uint32(wiring.start[place + 1])):
        source = load(tape, (now + wiring.reach[link]) & wrap)
        total = fma(load(wiring.weight, _slot(slots, link)), source, total)
    return total


@inline
def _sum_block(
    wiring: Wiring,
    slots: Ints | None,
    neuron: int,
    strip: int,
    tape: Floats,
    now: int,
    wrap: int,
    sums: Floats,
) -> None:
    """One read of a source serves four sums, which stay in registers."""
    first, end = np.uint32(wiring.start[neuron]), np.uint32(wiring.start[neuron + 1])
    bias, weight, count = wiring.bias, wiring.weight, end - first
    a, b = load_strip(bias, neuron, strip), load_strip(bias, neuron + 1, strip)
    c, d = load_strip(bias, neuron + 2, strip), load_strip(bias, neuron + 3, strip)
    for link in range(first, end):
        source = load_strip(tape, (now + wiring.reach[link]) & wrap, strip)
        a = fma(load_strip(weight, _slot(slots, link), strip), source, a)
        b = fma(load_strip(weight, _slot(slots, link + count), strip), source, b)
        c = fma(load_strip(weight, _slot(slots, link + 2 * count), strip), source, c)
        d = fma(load_strip(weight, _slot(slots, link + 3 * count), strip), source, d)
    store_strip(sums, (now + neuron) & wrap, strip, a)
    store_strip(sums, (now + neuron + 1) & wrap, strip, b)
    store_strip(sums, (now + neuron + 2) & wrap, strip, c)
    store_strip(sums, (now + neuron + 3) & wrap, strip, d)


@inline
def _slot(slots: Ints | None, link: Any) -> Any:
    if slots is None:
        return link
    return slots[np.uint64(link)]


@routine
def _mixed(
    functions: Floats, neuron: int, used: int, total: Lanes, tape: Floats, before: int
) -> Lanes:
    """For a pack whose lanes give this neuron different functions."""
    value = total
    while used:
        function = trailing_zeros(used)
        result = activate(function, total, tape, before)
        value = if_equal(load(functions, neuron), function, result, value)
        used &= used - 1
    return value
