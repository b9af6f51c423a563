"""One network's wiring and memory in a single block of words.

A call from Python pays for every array that it passes, and for a small network that is most of
the cost of a step. The block is a header, the arrays of a `Wiring`, and then the tape.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import LINK, NEURON, Doubles, Floats, Indices, Ints, Records
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import Interface, scale_input, scale_output
from skerry_common.kernels.compiling import allocating, entry_point, inline, kernel
from skerry_common.kernels.memory import rows
from skerry_common.network.forward import forward
from skerry_common.network.wiring import Wiring, compiled_ring_length, fill_wiring

_INPUTS, _NEURONS, _LINKS, _CLOCK, _BRIDGES, _STARTED, _HEADER = range(7)
VALUE, CENTER, SCALE, _SQUASH = range(4)


def new_ends(interface: Interface) -> Doubles:
    """A column for each input and then each output. Row VALUE holds the user's numbers."""
    scaling = interface.scaling()
    return np.ascontiguousarray(np.vstack([np.zeros(len(scaling)), scaling.T]))


@inline
def _wiring_end(neurons: int, links: int) -> int:
    return _HEADER + 5 * neurons + 1 + 2 * links


@inline
def _parts(block: Ints) -> tuple[Wiring, Floats]:
    inputs, neurons, links = block[_INPUTS] + 0, block[_NEURONS] + 0, block[_LINKS] + 0
    floats, end = block.view(np.float32), _wiring_end(neurons, links)
    reach = _HEADER + neurons + 1
    table = reach + links  # Four arrays with a word for each neuron.
    wiring = Wiring(
        inputs,
        neurons,
        rows(block, _HEADER, reach),
        rows(block, reach, table),
        rows(block, table, table + neurons),
        rows(block, table + neurons, table + 2 * neurons),
        rows(floats, table + 2 * neurons, table + 3 * neurons),
        rows(floats, table + 3 * neurons, end - links),
        rows(floats, end - links, end),
    )
    return wiring, rows(floats, end, len(block))


@allocating
def _lay_out(inputs: int, neurons: Records, links: Records, bridges: int) -> Ints:
    longest_delay = 0
    for k in range(len(links)):
        longest_delay = max(longest_delay, links[k].delay)
    tape = compiled_ring_length(len(neurons), longest_delay)
    block = np.zeros(_wiring_end(len(neurons), len(links)) + tape, np.int32)
    block[_INPUTS], block[_NEURONS], block[_LINKS] = inputs, len(neurons), len(links)
    block[_BRIDGES] = bridges
    fill_wiring(_parts(block)[0], neurons, links)
    return block


@inline
def _bridge(block: Ints, ends: Doubles, tape: Floats, now: int) -> None:
    """Give a forecaster's inputs a value in a gap, and a past at the first step."""
    wrap, neurons = len(tape) - 1, block[_NEURONS]
    for k in range(block[_INPUTS]):
        if not abs(ends[VALUE, k]) < np.inf:
            tape[(now + k) & wrap] = tape[(now + k - neurons) & wrap]
        if not block[_STARTED]:
            for back in range(1, len(tape) // neurons):
                tape[(now + k - back * neurons) & wrap] = tape[(now + k) & wrap]
    block[_STARTED] = 1


@kernel
def _step(block: Ints, ends: Doubles) -> None:
    wiring, tape = _parts(block)
    wrap = len(tape) - 1
    now = block[_CLOCK] = (block[_CLOCK] + wiring.neurons) & wrap
    for k in range(wiring.inputs):
        raw, center = ends[VALUE, k], ends[CENTER, k]
        tape[(now + k) & wrap] = scale_input(raw, center, ends[SCALE, k], ends[_SQUASH, k])
    if block[_BRIDGES]:
        _bridge(block, ends, tape, now)
    forward(wiring, tape, now, wrap)
    for k in range(wiring.inputs, ends.shape[1]):
        value = tape[(now + wiring.neurons - ends.shape[1] + k) & wrap]
        ends[VALUE, k] = scale_output(value, ends[CENTER, k], ends[SCALE, k])


@kernel
def _forget(block: Ints) -> None:
    for word in range(_wiring_end(block[_NEURONS], block[_LINKS]), len(block)):
        block[word] = 0
    block[_STARTED] = 0


@kernel
def _stream(
    block: Ints, ends: Doubles, raw: Doubles, start: Indices, watched: Indices, values: Floats
) -> None:
    tape = _parts(block)[1]
    for sequence in range(len(start) - 1):
        _forget(block)
        for row in range(start[sequence], start[sequence + 1]):
            for k in range(raw.shape[1]):
                ends[VALUE, k] = raw[row, k]
            _step(block, ends)
            for k in range(len(watched)):
                values[k, row] = tape[(block[_CLOCK] + watched[k]) & (len(tape) - 1)]


def stream(
    genome: Genomes, interface: Interface, raw: Doubles, start: Indices, watched: Indices
) -> Floats:
    """What each watched neuron holds at each row, just as stepping through the rows gives.

    `raw` has a column for each input neuron, and a fresh sequence begins at each of `start`.
    """
    block = steppers().lay_out(genome.inputs, genome.neurons, genome.links, interface.forecast)
    raw, start = np.ascontiguousarray(raw, np.float64).view(), start.view()
    raw.flags.writeable = start.flags.writeable = False  # As in a worker, to compile only once.
    values = np.empty((len(watched), len(raw)), np.float32)
    _stream(block, new_ends(interface), raw, start, watched, values)
    return values


class Steppers(NamedTuple):
    lay_out: Callable[[int, Records, Records, int], Ints]
    step: Callable[[Ints, Doubles], None]
    forget: Callable[[Ints], None]


@cache
def steppers() -> Steppers:
    """The kernels, without their checks of types."""
    block = np.zeros(0, np.int32)
    return Steppers(
        entry_point(_lay_out, 0, np.zeros(0, NEURON), np.zeros(0, LINK), 0),
        entry_point(_step, block, np.zeros((4, 2))),
        entry_point(_forget, block),
    )
