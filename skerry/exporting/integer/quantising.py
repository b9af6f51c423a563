"""From a genome and the ranges of its neurons to a `Program`.

A scale here is the integer that stands for 1. No sum can overflow, whatever the inputs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from skerry.exporting.integer.functions import (
    BOUNDS,
    CURVES,
    FLAT_FROM,
    HOMOGENEOUS,
    MOST,
    MOST_VALUE,
    ONE,
    SQUASH,
    TRANSLATIONS,
    fixed,
    tabulate,
)
from skerry.exporting.integer.program import CURVE, INPUT, NEURON, OUTPUT, Program
from skerry.exporting.stages import depths
from skerry_common.arrays import Doubles, Indices, Records
from skerry_common.errors import UserError
from skerry_common.functions import REMEMBERS, Function
from skerry_common.genome.genomes import Genomes, offsets, single
from skerry_common.genome.stripping import reached
from skerry_common.interface import Input, Interface, Output

YES = 2**15  # What an input neuron is given for its category, or for a missing value.
_FULL = MOST_VALUE + 1
_LONGEST_SHIFT = 24


class Precision(NamedTuple):
    bits: int  # Of a weight.
    headroom: float  # How many times the largest value seen a neuron can hold.


def quantise(genome: Genomes, interface: Interface, peaks: Doubles, how: Precision) -> Program:
    """`peaks` has the largest size of each neuron's value."""
    neurons, links, inputs = genome.neurons, genome.links, genome.inputs
    own = (links["source"] == links["target"]) & (links["delay"] == 1)
    keep = np.bincount(links["target"][own], links["weight"][own], len(neurons))
    remembers = REMEMBERS[neurons["function"]] | (keep != 0)
    bridges, links = interface.forecast > 0, links[~own]
    plain = neurons.copy()
    plain["function"] = Function.IDENTITY  # So that a memory neuron gets no slot for its past.
    past = depths(single(inputs, genome.outputs, plain, links), bridges)
    used = (np.arange(len(neurons)) >= inputs) | np.isin(np.arange(len(neurons)), links["source"])
    slots = offsets((past + 1) * used)

    reach = _reaches(genome, peaks, how.headroom)
    free = HOMOGENEOUS[neurons["function"]]
    scales = 2 ** np.floor(np.log2(np.where(free, MOST_VALUE, _FULL) / reach)).clip(max=30)
    input_table, sizes = np.zeros(inputs, INPUT), np.zeros(SQUASH + 1)
    for k, each in enumerate(interface.inputs):
        scales[k], size = _fill_input(input_table[k], each, peaks[k], how.headroom)
        sizes[SQUASH] = max(sizes[SQUASH], size * used[k])
    input_table["neuron"], input_table["slot"] = np.arange(inputs), slots[:inputs]
    input_table["past"] = past[:inputs]

    # A scale can be fitted to the neuron's weights unless an earlier neuron has already used it.
    adjustable = ~np.isin(
        np.arange(len(neurons)), links["source"][links["source"] >= links["target"]]
    )
    start = links["target"].searchsorted(np.arange(len(neurons) + 1))
    lasting = reached(remembers | (past > 0), links["target"], links["source"])[inputs:]
    order = inputs + np.argsort(~lasting, kind="stable")
    table, weights = np.zeros(len(neurons), NEURON), {}
    for k in range(inputs, len(neurons)):
        read, bias = links[start[k] : start[k + 1]], float(neurons["bias"][k])
        gains = read["weight"] / scales[read["source"]]
        most = min(_largest_scale(gains, bias, how.bits), scales[k] * 2.0**_LONGEST_SHIFT)
        places = math.floor(math.log2(most / scales[k]))
        # An automaton's weights are whole already, and so keep it exact at any length.
        if free[k] and adjustable[k] and (gains * scales[k] * 2.0**places % 1).any():
            places = math.ceil(math.log2(most * reach[k] / MOST_VALUE))
            scales[k] = most / 2.0**places
        narrow = min(places, 15) if free[k] else round(math.log2(ONE / scales[k]))
        row, scale = table[k], scales[k] * 2.0**places
        row["widen"], row["narrow"] = np.clip([places - narrow, narrow], -30, 30)
        weights[k] = np.rint(gains * scale * 2 ** (how.bits - 8)).astype(np.int64)
        # Dropping a product's last 8 bits rounds it down, by a half on average.
        row["bias"] = round(bias * scale + len(read) / 2 * (how.bits > 8))
        size = abs(bias) + abs(gains).sum() * _FULL + (1 + abs(keep[k])) * reach[k]
        sizes[neurons["function"][k]] = max(sizes[neurons["function"][k]], size)
    table["links"], table["function"], table["slot"] = (
        np.diff(start),
        neurons["function"],
        slots[:-1],
    )
    table["remembers"], table["keep"] = remembers, [*map(fixed, keep)]

    read_slots = slots[links["source"]] + links["delay"]
    table["first"][order], sources = _shared([read_slots[start[k] : start[k + 1]] for k in order])
    output_table, outputs = np.zeros(genome.outputs, OUTPUT), slice(-genome.outputs, None)
    for row, output, scale in zip(output_table, interface.outputs, scales[outputs], strict=True):
        _fill_output(row, output, scale, reach[outputs].max(initial=0.01))
    output_table["slot"] = table["slot"][outputs]
    table_bits = 5 if how.bits == 8 else 6
    return Program(
        *(how.bits, table_bits, int(slots[-1]), bridges, int(lasting.sum())),
        *(input_table[used[:inputs]], table[order], output_table),
        *(np.concatenate([weights[k] for k in order]), sources, *_curves(sizes, table_bits)),
    )


def _reaches(genome: Genomes, peaks: Doubles, headroom: float) -> Doubles:
    """The largest value that each neuron is to hold."""
    links = genome.links
    parts = np.square(links["weight"] * peaks[links["source"]])
    # One that was hardly seen to fire may yet do so, by a share of what its links carry.
    possible = np.sqrt(np.bincount(links["target"], parts, len(peaks))) / 16
    wanted = np.minimum(np.maximum(headroom * peaks, possible), BOUNDS[genome.neurons["function"]])
    reach: Doubles = np.minimum(np.maximum(wanted, peaks), _useful(genome)).clip(1e-9)
    return reach


def _useful(genome: Genomes) -> Doubles:
    """How large a value can be and still matter. A filter that only thresholds read, for one,
    need not be told apart beyond the furthest of them."""
    neurons, links = genome.neurons, genome.links
    alone = np.bincount(links["target"], minlength=len(neurons)) == 1
    flat = np.where(alone & ~REMEMBERS[neurons["function"]], FLAT_FROM[neurons["function"]], np.inf)
    useful = np.where(REMEMBERS[neurons["function"]], np.inf, 0)
    useful[-genome.outputs :] = np.inf
    sums = 1.25 * (flat + abs(neurons["bias"]))[links["target"]]  # With room for rounding.
    np.maximum.at(useful, links["source"], sums / abs(links["weight"]))
    return useful


def _largest_scale(gains: Doubles, bias: float, bits: int) -> float:
    """For a sum: one at which each weight fits its bits, and even the worst sum fits 30."""
    fitting = (2 ** (bits - 1) - 1) / 2 ** (bits - 8) / max(abs(gains).max(initial=0), 1e-300)
    worst = max(abs(gains).sum() * _FULL + abs(bias), 1e-290)
    # Rounding adds up to a half to each weight, and cannot more than double it.
    room = max(MOST - len(gains) * (_FULL / 2 ** (bits - 7) + 2) - 1, MOST / 2.1)
    return float(min(fitting, room / worst))


def _fill_input(row: Any, neuron: Input, peak: float, headroom: float) -> tuple[float, float]:
    """Returns the neuron's scale, and the largest x that its squash is to take."""
    scale, squash = neuron.scale, neuron.squash
    if neuron.kind in ("category", "missing"):
        widest, unit = 2 * abs(scale) * (abs(neuron.center - 0.5) + 0.5) or 1, float(YES)
    else:
        widest = headroom * (peak / max(1 - squash * peak, 1e-4) or 1)
        # A squash is there for a long tail, which must not blur the usual values.
        usual = min(widest, 8 * headroom) if squash else widest
        unit = _unit(usual / abs(scale or 1), _FULL)
    row["unit"], (row["offset"], row["center"]) = unit, _centered(neuron, unit)
    if squash * widest > 2**-10:
        row["function"], row["gain"] = SQUASH, fixed(squash * scale * ONE / unit)
        total_scale = ONE * squash
    else:
        row["gain"], total_scale, squash = np.sign(scale) * ONE, unit / abs(scale or 1), 0
    row["narrow"] = math.ceil(math.log2(total_scale * widest / (1 + squash * widest) / _FULL))
    return total_scale / 2.0 ** row["narrow"], squash * widest


def _fill_output(row: Any, output: Output, scale: float, reach: float) -> None:
    """Classes and actions get one unit, so that they can be compared."""
    row["unit"] = unit = _unit(reach * abs(output.scale or 1), ONE)
    row["offset"], row["center"] = _centered(output, unit)
    row["gain"] = fixed(output.scale * unit / scale)


def _unit(span: float, steps: int) -> float:
    """The least power of ten that divides the span into that many steps."""
    return float(10.0 ** min(math.ceil(math.log10(steps) - math.log10(span)), 300))


def _centered(end: Input | Output, unit: float) -> tuple[int, int]:
    """A round offset, if 32 bits cannot hold the center, and what is left of that."""
    if not abs(center := end.center * unit) < 2**62:
        raise UserError(
            f"{end.name!r} varies too little around {end.center:g} for a 64-bit integer. "
            "Subtract that from the column and run again."
        )
    offset = round(round(center), -8) if abs(center) > MOST / 2 else 0
    return offset, round(center) - offset


def _shared(lists: list[Indices]) -> tuple[list[int], Indices]:
    """Where each starts, among the distinct ones laid end to end."""
    distinct = {each.tobytes(): each for each in lists}
    starts = dict(zip(distinct, offsets(np.array([*map(len, distinct.values())])), strict=False))
    return [starts[each.tobytes()] for each in lists], np.concatenate([*distinct.values()])


def _curves(sizes: Doubles, bits: int) -> tuple[Records, Indices]:
    """The tables of the functions in use. `sizes` has the largest sum that each can meet."""
    curves, entries = np.zeros(len(CURVES), CURVE), np.zeros(0, np.int64)
    for number, curve in enumerate(CURVES):
        readers = [function for function, each in TRANSLATIONS.items() if number in each.curves]
        if reach := sizes[readers].max():
            table = tabulate(curve, bits, reach)
            curves[number] = (
                len(entries),
                table.entries.shape[1],
                table.reach,
                *table.ends,
                table.shift,
            )
            entries = np.append(entries, table.entries)
    return curves, entries
