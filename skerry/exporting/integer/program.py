"""A quantised network, and its step. `integer.h.in` does the same in C, to the bit.

A neuron's value is 16 bits wide, at a scale of its own. Its links are summed in 32 bits, the sum
is shifted to 16.16 for its function, and the result is shifted to the neuron's scale.
"""

from string import Template
from typing import Any, NamedTuple

import numpy as np

from skerry.exporting.integer.functions import MOST, MOST_VALUE, TRANSLATIONS
from skerry_common.arrays import Doubles, Flags, Indices, Records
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


@routine
def look_up(program: Program, number: int, x: int) -> int:
    curve, rest = program.curves[number], 16 - program.table_bits
    if abs(x) >= curve.reach:
        return int(curve.top if x > 0 else curve.bottom)
    size, at = abs(x), curve.first + curve.length * (x < 0)
    while size >> 16:
        size, at = size >> 1, at + (1 << program.table_bits >> 1)
    low, high = program.entries[at + (size >> rest)], program.entries[at + (size >> rest) + 1]
    return shifted((low << rest) + (high - low) * (size & ((1 << rest) - 1)), curve.shift)


def _activation() -> Any:
    text = "def activate(program, function, total, before):\n"
    for number, (steps, result, _) in TRANSLATIONS.items():
        lines = [*(f"t{k} = {step}" for k, step in enumerate(steps)), f"return {result}"]
        text += f"    if function == {number}:\n" + "".join(f"        {each}\n" for each in lines)
    source = Template(text + "    return 0").substitute(ours="", look_up="look_up(program, ")
    exec(source, scope := {**globals()})
    return routine(scope["activate"])


_activate = _activation()


def new_state(program: Program) -> Indices:
    """A ring of the slots, each neuron's last result, the ring's place, and whether it has run."""
    return np.zeros(program.slots + len(program.neurons) + 2, np.int64)


@inline
def _at(state: Indices, slots: int, slot: int) -> int:
    place: int = state[-2] + slot
    return place - slots if place >= slots else place


@kernel
def run(program: Program, state: Indices, raw: Doubles, fresh: Flags, outputs: Indices) -> None:
    """A step for each row of `raw`, which has a column for each input neuron of the genome."""
    slots, dropped = program.slots, program.bits - 8
    for row in range(len(raw)):
        for k in range(len(state) if fresh[row] else 0):
            state[k] = 0
        state[-2] = (state[-2] or slots) - 1
        for k in range(len(program.inputs)):
            _take(program, state, program.inputs[k], raw[row, program.inputs[k].neuron])
        state[-1], link = 1, 0
        for k in range(len(program.neurons)):
            neuron = program.neurons[k]
            total, before = neuron.bias, state[slots + k]
            for source in range(neuron.first, neuron.first + neuron.links):
                value = state[_at(state, slots, program.sources[source])]
                total, link = total + (program.weights[link] * value >> dropped), link + 1
            total = limit(shifted(total, neuron.widen) + times(before, neuron.keep))
            state[slots + k] = result = _activate(program, neuron.function, total, before)
            state[_at(state, slots, neuron.slot)] = _narrowed(result, neuron.narrow)
        for k in range(len(program.outputs)):
            output = program.outputs[k]
            outputs[row, k] = output.center + times(
                state[_at(state, slots, output.slot)], output.gain
            )


@inline
def _take(program: Program, state: Indices, neuron: Any, raw: float) -> None:
    slots, value = program.slots, 0
    if program.bridges and not abs(raw) < np.inf:
        value = state[_at(state, slots, neuron.slot + 1)]
    elif raw == raw:
        cell = int(min(max(np.rint(raw * neuron.unit) - neuron.offset, -MOST - 1), MOST))
        total = times(limit(cell - neuron.center), neuron.gain)
        value = _narrowed(_activate(program, neuron.function, total, 0), neuron.narrow)
    for slot in range(1 + neuron.past * (program.bridges and not state[-1])):
        state[_at(state, slots, neuron.slot + slot)] = value
