"""The kernel behind `predict`: independent rows in the lanes of the forward pass.

Where four neighbours read much the same sources, as in a dense layer, their sums are taken
together, so that one read of a source serves all four. The forward pass gets those sums as
biases. A link that one of them lacks has weight 0, which changes no result.
"""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices, Ints
from skerry_common.columns.encoding import scale_cell
from skerry_common.columns.rows import Column
from skerry_common.genome.genomes import Genomes, offsets
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.lanes import WIDTH, fma, if_above, lane_array, load, maximum, store
from skerry_common.network.forward import Wiring, forward, wire

_WORTH_SHARING = 2.0  # Links for each source of a quartet.


class Plan(NamedTuple):
    wiring: Wiring  # Without the quartets' links, and without delayed ones: a row has no past.
    first: Ints  # Stage s is neurons first[s] to first[s + 1] - 1, and may open with a quartet.
    start: Indices  # That quartet's sources are start[s] to start[s + 1] - 1.
    sources: Ints
    weights: Floats  # Four for each source.


def plan_for(genome: Genomes) -> Plan:
    links = genome.links[genome.links["delay"] == 0]
    bounds = links["target"].searchsorted(np.arange(len(genome.neurons) + 1))
    alone = np.ones(len(links), bool)
    neuron, first = genome.inputs, [genome.inputs]
    sources, weights = [np.zeros(0, np.int32)], [np.zeros((0, 4), np.float32)]
    while neuron + 4 < len(bounds):
        span = slice(bounds[neuron], bounds[neuron + 4])
        shared, row = np.unique(links["source"][span], return_inverse=True)
        if not len(shared) or shared[-1] >= neuron or len(row) < _WORTH_SHARING * len(shared):
            neuron += 1
            continue
        weights.append(np.zeros((len(shared), 4), np.float32))
        weights[-1][row, links["target"][span] - neuron] = links["weight"][span]
        sources.append(shared)
        first.append(neuron)
        alone[span], neuron = False, neuron + 4
    return Plan(
        wire(genome._replace(links=links[alone])),
        np.array([*first, len(genome.neurons)], np.int32),
        offsets(np.array([len(each) for each in sources])),
        np.concatenate(sources),
        np.concatenate(weights).ravel(),
    )


def run_rows(plan: Plan, scaling: Doubles, raw: Column, neurons: Indices, start: Indices) -> Floats:
    """For each group of neurons and each row: the one neuron's value, or the winner's place.

    Group g is neurons[start[g] : start[g + 1]]. `raw` is contiguous, with a column an input.
    """
    tiles, count = -(-len(raw) // WIDTH), plan.wiring.neurons
    results = np.empty((len(start) - 1, tiles * WIDTH), np.float32)
    room = lane_array(3 * count)
    tape, sums = room[: 2 * count], room[2 * count :]
    sums[plan.wiring.inputs :] = plan.wiring.bias[plan.wiring.inputs :, None]
    cells = np.zeros((plan.wiring.inputs, WIDTH), raw.dtype)
    _run(plan, tape, sums, cells, scaling, raw, neurons, start, results.reshape(-1, WIDTH))
    return results[:, : len(raw)]


@kernel
def _run(
    plan: Plan,
    tape: Floats,
    sums: Floats,
    cells: Column,
    scaling: Doubles,
    raw: Column,
    neurons: Indices,
    start: Indices,
    results: Floats,
) -> None:
    tiles = len(results) // (len(start) - 1)
    now = plan.wiring.neurons  # Memory neurons find a frame of zeros before this one.
    for tile in range(tiles):
        _fill_inputs(raw, tile * WIDTH, cells, scaling, tape, now)
        for stage in range(len(plan.first) - 1):
            if stage:
                _sum_quartet(plan, stage, tape, now, sums)
            forward(
                _part(plan.wiring, plan.first[stage], plan.first[stage + 1], sums),
                tape,
                now,
                -1,
                None,
            )
        for group in range(len(start) - 1):
            best = load(tape, now + neurons[start[group]])
            winner = best if start[group + 1] - start[group] == 1 else best * 0.0
            for at in range(start[group] + 1, start[group + 1]):
                rival = load(tape, now + neurons[at])
                winner = if_above(rival, best, at - start[group], winner)
                best = maximum(rival, best)
            store(results, group * tiles + tile, winner)


@inline
def _part(whole: Wiring, first: int, end: int, sums: Floats) -> Wiring:
    """A run of neurons, for which all before them are inputs."""
    return Wiring(
        first,
        end,
        whole.start,
        whole.reach,
        whole.weight,
        sums,
        whole.function,
        whole.functions_used,
    )


@inline
def _fill_inputs(
    raw: Column, first: int, cells: Column, scaling: Doubles, tape: Floats, now: int
) -> None:
    """Turning the rows first lets the scaling run along the lanes."""
    last = len(raw) - 1
    for lane in range(0, min(WIDTH, len(raw) - first), 8):
        for k in range(len(cells)):
            for step in range(8):
                cells[k, lane + step] = raw[np.uint64(min(first + lane + step, last)), k]
    for k in range(len(cells)):
        center, scale, squash, row = scaling[k, 0], scaling[k, 1], scaling[k, 2], np.uint64(now + k)
        for lane in range(cells.shape[1]):
            tape[row, lane] = scale_cell(cells[k, lane], center, scale, squash)


@inline
def _sum_quartet(plan: Plan, stage: int, tape: Floats, now: int, sums: Floats) -> None:
    neuron, bias, zero = plan.first[stage], plan.wiring.bias, load(tape, 0)
    a, b = zero + load(bias, neuron), zero + load(bias, neuron + 1)
    c, d = zero + load(bias, neuron + 2), zero + load(bias, neuron + 3)
    for at in range(plan.start[stage], plan.start[stage + 1]):
        source = load(tape, now + plan.sources[np.uint64(at)])
        a = fma(load(plan.weights, 4 * at), source, a)
        b = fma(load(plan.weights, 4 * at + 1), source, b)
        c = fma(load(plan.weights, 4 * at + 2), source, c)
        d = fma(load(plan.weights, 4 * at + 3), source, d)
    store(sums, neuron, a)
    store(sums, neuron + 1, b)
    store(sums, neuron + 2, c)
    store(sums, neuron + 3, d)
