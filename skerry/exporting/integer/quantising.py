"""From a genome and the ranges of its neurons to a `Program`.

A scale here is the integer that stands for 1. No sum can overflow, whatever the inputs.
"""

import math
from typing import NamedTuple

import numpy as np

from skerry.exporting.integer.ends import fill_input, fill_output
from skerry.exporting.integer.functions import (
    BOUNDS,
    CURVES,
    FLAT_FROM,
    FULL,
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
from skerry_common.arrays import Doubles, Flags, Indices, Records
from skerry_common.functions import REMEMBERS, Function
from skerry_common.genome.genomes import Genomes, offsets, single
from skerry_common.genome.stripping import reached
from skerry_common.interface import Interface

_LONGEST_SHIFT = 24


class Precision(NamedTuple):
    bits: int  # Of a weight.
    headroom: float  # How many times the largest value seen a neuron can hold.


def quantise(genome: Genomes, interface: Interface, peaks: Doubles, how: Precision) -> Program:
    """`peaks` has the largest size of each neuron's value."""
    inputs, bridges = genome.inputs, interface.forecast > 0
    links, keep = _without_loops(genome)
    remembers = REMEMBERS[genome.neurons["function"]] | (keep != 0)
    past, used = _pasts(genome, links, bridges)
    slots = offsets((past + 1) * used)
    # Those that later steps depend on go first, so that a step without outputs can stop early.
    lasting = reached(remembers | (past > 0), links["target"], links["source"])[inputs:]
    order = inputs + np.argsort(~lasting, kind="stable")

    reach = _reaches(genome, peaks, how.headroom)
    free = HOMOGENEOUS[genome.neurons["function"]]
    scales = 2 ** np.floor(np.log2(np.where(free, MOST_VALUE, FULL) / reach)).clip(max=30)
    input_table, squashed = np.zeros(inputs, INPUT), np.zeros(inputs)
    for k, each in enumerate(interface.inputs):
        scales[k], squashed[k] = fill_input(input_table[k], each, peaks[k], how.headroom)
    input_table["neuron"], input_table["slot"] = np.arange(inputs), slots[:inputs]
    input_table["past"] = past[:inputs]

    start = links["target"].searchsorted(np.arange(len(keep) + 1))
    table, weights, sums = _fit_sums(genome, links, start, scales, reach, how.bits)
    table["slot"], table["remembers"], table["keep"] = slots[:-1], remembers, [*map(fixed, keep)]
    read_slots = slots[links["source"]] + links["delay"]
    table["first"][order], sources = _shared([read_slots[start[k] : start[k + 1]] for k in order])

    output_table, outputs = np.zeros(genome.outputs, OUTPUT), slice(-genome.outputs, None)
    for row, output, scale in zip(output_table, interface.outputs, scales[outputs], strict=True):
        fill_output(row, output, scale, reach[outputs].max(initial=0.01))
    output_table["slot"] = table["slot"][outputs]

    sizes, table_bits = np.zeros(SQUASH + 1), 5 if how.bits == 8 else 6
    np.maximum.at(sizes, table["function"][inputs:], (sums + (1 + abs(keep)) * reach)[inputs:])
    sizes[SQUASH] = (squashed * used[:inputs]).max(initial=0)
    return Program(
        *(how.bits, table_bits, int(slots[-1]), bridges, int(lasting.sum())),
        *(input_table[used[:inputs]], table[order], output_table),
        *(np.concatenate([weights[k] for k in order]), sources, *_curves(sizes, table_bits)),
    )


def _without_loops(genome: Genomes) -> tuple[Records, Doubles]:
    """The links but those from a neuron's own last value, and each neuron's weight on that."""
    links = genome.links
    own = (links["source"] == links["target"]) & (links["delay"] == 1)
    return links[~own], np.bincount(links["target"][own], links["weight"][own], len(genome.neurons))


def _pasts(genome: Genomes, links: Records, bridges: bool) -> tuple[Indices, Flags]:
    """How many of each neuron's earlier values are read, and whether it is needed at all."""
    plain, places = genome.neurons.copy(), np.arange(len(genome.neurons))
    plain["function"] = Function.IDENTITY  # So that a memory neuron gets no slot for its past.
    past = depths(single(genome.inputs, genome.outputs, plain, links), bridges)
    return past, (places >= genome.inputs) | np.isin(places, links["source"])


def _fit_sums(
    genome: Genomes, links: Records, start: Indices, scales: Doubles, reach: Doubles, bits: int
) -> tuple[Records, dict[int, Indices], Doubles]:
    """Each neuron's row, its weights, and the most that they can add up to. Adjusts `scales`."""
    neurons = genome.neurons
    table, weights, sums = np.zeros(len(neurons), NEURON), {}, np.zeros(len(neurons))
    table["links"], table["function"] = np.diff(start), neurons["function"]
    # A scale can be fitted to the neuron's weights unless an earlier neuron has already used it.
    settled = {*links["source"][links["source"] >= links["target"]].tolist()}
    for k in range(genome.inputs, len(neurons)):
        read, bias = links[start[k] : start[k + 1]], float(neurons["bias"][k])
        gains, free = read["weight"] / scales[read["source"]], HOMOGENEOUS[neurons["function"][k]]
        most = min(_largest_scale(gains, bias, bits), scales[k] * 2.0**_LONGEST_SHIFT)
        places = math.floor(math.log2(most / scales[k]))
        # An automaton's weights are whole already, and so keep it exact at any length.
        if free and k not in settled and (gains * scales[k] * 2.0**places % 1).any():
            places = math.ceil(math.log2(most * reach[k] / MOST_VALUE))
            scales[k] = most / 2.0**places
        narrow = min(places, 15) if free else round(math.log2(ONE / scales[k]))
        row, scale = table[k], scales[k] * 2.0**places
        row["widen"], row["narrow"] = np.clip([places - narrow, narrow], -30, 30)
        weights[k] = np.rint(gains * scale * 2 ** (bits - 8)).astype(np.int64)
        # Dropping a product's last 8 bits rounds it down, by a half on average.
        row["bias"] = round(bias * scale + len(read) / 2 * (bits > 8))
        sums[k] = abs(bias) + abs(gains).sum() * FULL
    return table, weights, sums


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
    worst = max(abs(gains).sum() * FULL + abs(bias), 1e-290)
    # Rounding adds up to a half to each weight, and cannot more than double it.
    room = max(MOST - len(gains) * (FULL / 2 ** (bits - 7) + 2) - 1, MOST / 2.1)
    return float(min(fitting, room / worst))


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
