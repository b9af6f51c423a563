"""A quantised network, and its step. `integer.h.in` does the same in C, to the bit.

A neuron's value is 16 bits wide, at a scale of its own. Its links are summed in 32 bits, the sum
is shifted to 16.16 for its function, and the result is shifted to the neuron's scale.
"""

from string import Template
from typing import Any, NamedTuple

import numpy as np

from skerry.exporting.integer.functions import MOST, MOST_VALUE, TRANSLATIONS
from skerry_common.arrays import Doubles, Indices, Ints, Records
from skerry_common.kernels.compiling import inline, kernel, routine


def _record(names: str, *more: tuple[str, str]) -> np.dtype[Any]:
    return np.dtype([*((name, "i8") for name in names.split()), *more])


# An input neuron is given round(raw * unit) - offset. `past` counts its earlier values.
INPUT = _record("neuron offset center gain function narrow slot past", ("unit", "f8"))
# A neuron that `remembers` keeps its last result in 32 bits, and adds `keep` times that to its
# sum. So one that pools over thousands of steps loses nothing to rounding.
NEURON = _record("bias links first widen function remembers keep narrow slot")
OUTPUT = _record("offset center gain slot", ("unit", "f8"))
CURVE = _record("first length reach top bottom shift")


class Program(NamedTuple):
    bits: int  # Of a weight.
    table_bits: int
    slots: int  # Each neuron's value, followed by as many of its earlier ones as links read.
    bridges: bool
    lasting: int  # How many neurons, from the first, later steps depend on.
    inputs: Records
    neurons: Records
    outputs: Records
    weights: Indices
    sources: Indices  # Slots. Neurons that read the same ones share them.
    curves: Records
    entries: Indices


@inline
def limit(x: int) -> int:
    return min(max(x, -MOST - 1), MOST)


@inline
def times(a: int, b: int) -> int:
    return limit((a * b + 2**15) >> 16)


@inline
def if_above(a: int, b: int, then: int, otherwise: int) -> int:
    return then if a > b else otherwise


@inline
def shifted(x: int, places: int) -> int:
    return (x + (1 << places >> 1)) >> places if places >= 0 else limit(x << -places)


@inline
def _narrowed(x: int, places: int) -> int:
    return min(max(shifted(x, places), -MOST_VALUE - 1), MOST_VALUE)


@inline
def look_up(curves: Records, entries: Indices, bits: int, number: int, x: int) -> int:
    curve, rest = curves[number], 16 - bits
    if abs(x) >= curve.reach:
        return int(curve.top if x > 0 else curve.bottom)
    size, at = abs(x), curve.first + curve.length * (x < 0)
    while size >> 16:
        size, at = size >> 1, at + (1 << bits >> 1)
    low, high = entries[at + (size >> rest)], entries[at + (size >> rest) + 1]
    return shifted((low << rest) + (high - low) * (size & ((1 << rest) - 1)), curve.shift)


def _activation() -> Any:
    """Turns each lane's sum into its result."""
    text = "def activate(program, function, totals, state, last):\n"
    text += "    curves, entries, bits = program.curves, program.entries, program.table_bits\n"
    for number, (steps, result, _) in TRANSLATIONS.items():
        lines = ["total, before = totals[lane], state[last, lane]"]
        lines += [*(f"t{k} = {step}" for k, step in enumerate(steps)), f"totals[lane] = {result}"]
        text += f"    if function == {number}:\n        for lane in range(len(totals)):\n"
        text += "".join(f"            {each}\n" for each in lines)
    source = Template(text).substitute(ours="", look_up="look_up(curves, entries, bits, ")
    exec(source, scope := {**globals()})
    return routine(scope["activate"])


_activate = _activation()


def new_state(program: Program, lanes: int) -> Ints:
    """A ring of the slots, each neuron's last result, the ring's place, and whether it has run."""
    return np.zeros((program.slots + len(program.neurons) + 2, lanes), np.int32)


@inline
def _at(state: Ints, slots: int, slot: int) -> int:
    place: int = state[-2, 0] + slot
    return place - slots if place >= slots else place


@kernel
def run(
    program: Program, state: Ints, totals: Ints, raw: Doubles, spans: Indices, outputs: Indices
) -> None:
    """Steps each lane through its span of the rows of `raw`, a column for each input neuron."""
    steps = 0
    for lane in range(len(totals)):
        steps = max(steps, spans[lane, 1] - spans[lane, 0])
    for step in range(steps):
        state[-2, 0] = (state[-2, 0] or program.slots) - 1
        for k in range(len(program.inputs)):
            _take(program, state, totals, program.inputs[k], raw, spans, step)
        state[-1, 0] = 1
        _compute(program, state, totals)
        for k in range(len(program.outputs)):
            output = program.outputs[k]
            at = _at(state, program.slots, output.slot)
            for lane in range(len(totals)):
                row = spans[lane, 0] + step
                if row < spans[lane, 1]:
                    outputs[row, k] = output.center + times(state[at, lane], output.gain)


@inline
def _take(
    program: Program,
    state: Ints,
    totals: Ints,
    neuron: Any,
    raw: Doubles,
    spans: Indices,
    step: int,
) -> None:
    slots = program.slots
    for lane in range(len(totals)):
        x = raw[min(spans[lane, 0] + step, spans[lane, 1] - 1), neuron.neuron]
        cell = min(max(np.rint(x * neuron.unit) - neuron.offset, -MOST - 1), MOST) if x == x else 0
        totals[lane] = times(limit(int(cell) - neuron.center), neuron.gain)
    _activate(program, neuron.function, totals, state, 0)
    for lane in range(len(totals)):
        x = raw[min(spans[lane, 0] + step, spans[lane, 1] - 1), neuron.neuron]
        value = _narrowed(totals[lane], neuron.narrow) if x == x else 0
        if program.bridges and not abs(x) < np.inf:
            value = state[_at(state, slots, neuron.slot + 1), lane]
        for slot in range(1 + neuron.past * (program.bridges and not state[-1, 0])):
            state[_at(state, slots, neuron.slot + slot), lane] = value


@inline
def _compute(program: Program, state: Ints, totals: Ints) -> None:
    slots, lanes, link = program.slots, len(totals), 0
    dropped = (program.bits - 8) & 8  # The mask lets the sums stay in 32 bits.
    for k in range(len(program.neurons)):
        neuron, last = program.neurons[k], slots + k
        bias, widen, keep, narrow = neuron.bias, neuron.widen, neuron.keep, neuron.narrow
        for lane in range(lanes):
            totals[lane] = bias
        for source in range(neuron.first, neuron.first + neuron.links):
            weight, at = program.weights[link], _at(state, slots, program.sources[source])
            for lane in range(lanes):
                totals[lane] += np.int32(weight * state[at, lane]) >> dropped
            link += 1
        for lane in range(lanes):
            totals[lane] = limit(shifted(totals[lane], widen) + times(state[last, lane], keep))
        _activate(program, neuron.function, totals, state, last)
        at = _at(state, slots, neuron.slot)
        for lane in range(lanes):
            state[last, lane], state[at, lane] = totals[lane], _narrowed(totals[lane], narrow)
