"""A genome that acts with noise, and notes what it saw and did: alone, or in 64 lanes."""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.functions import MAX_VALUE
from skerry_common.genome.genomes import Genomes, offsets
from skerry_common.genome.weights import Scaling
from skerry_common.interface import scale_input, scale_output
from skerry_common.kernels.compiling import inline, kernel, routine
from skerry_common.kernels.lanes import WIDTH, lane, lane_array, lane_sum, load, store
from skerry_common.kernels.random import Rng, below, normal, uniform
from skerry_common.network.activation import activate, value_of
from skerry_common.network.forward import sum_of
from skerry_common.network.stepping import CENTER, SCALE, VALUE, new_ends
from skerry_common.network.wiring import Wiring, wire
from skerry_common.task import TaskSpec
from skerry_worker.reinforcement.experience import Experience
from skerry_worker.training.layout import margin_of
from skerry_worker.training.losses import exp

_FARTHEST = 10.0  # A standardised input beyond this would only upset the training.


class Actor(NamedTuple):
    wiring: Wiring
    tape: Floats  # The past that its links reach, and then this step's frame.
    sums: Floats
    ends: Doubles  # As `new_ends`.
    spread: Floats  # Of the noise on each output's sum.
    heads: Indices  # Choice h is among outputs heads[h] to heads[h + 1] - 1.
    epsilon: float  # If above 0, the best option is chosen, but for this share. Else by softmax.
    farthest: float  # Of a scaled input.
    rng: Rng


def new_actor(
    genome: Genomes,
    spec: TaskSpec,
    scaling: Scaling | None,
    spread: Floats,
    random: float,
    seed: int,
) -> Actor:
    ends, rows = new_ends(spec.interface), margin_of(genome) + len(genome.neurons)
    if scaling:
        center, scale = ends[CENTER, : spec.inputs], ends[SCALE, : spec.inputs]
        center += scaling.center / scale
        scale *= scaling.scale
    tape, sums = (lane_array(rows) if spec.compiled else np.zeros(rows, np.float32) for _ in "ab")
    rng, farthest = np.array([seed], np.uint64), _FARTHEST if scaling else MAX_VALUE
    return Actor(
        wire(genome), tape, sums, ends, spread, heads_of(spec), float(random), farthest, rng
    )


def heads_of(spec: TaskSpec) -> Indices:
    return offsets(np.array(spec.choices, np.int64))


@inline
def _at(column: int, row: int, tape: Floats) -> np.uint64:
    return np.uint64(row * WIDTH + column if tape.ndim == 2 else row)


@inline
def observe(actor: Actor, cells: Floats, column: int, k: int, raw: float) -> None:
    """`cells` is the flat tape."""
    value = scale_input(raw, actor.ends[CENTER, k], actor.ends[SCALE, k])
    now = len(actor.tape) - actor.wiring.neurons
    cells[_at(column, now + k, actor.tape)] = min(max(value, -actor.farthest), actor.farthest)


@inline
def move_on(actor: Actor) -> None:
    """Before the inputs of a step."""
    for row in range(len(actor.tape) - actor.wiring.neurons):
        store(actor.tape, row, load(actor.tape, row + actor.wiring.neurons))


@inline
def think(actor: Actor) -> None:
    wiring, tape = actor.wiring, actor.tape
    now = len(tape) - wiring.neurons
    for neuron in range(wiring.inputs, wiring.neurons):
        total, row = sum_of(wiring, None, neuron, tape, now, -1, actor.sums), now + neuron
        store(actor.sums, row, total)
        function = int(wiring.function[np.uint32(neuron)]) + 0  # Compiled once, for 64 bits.
        store(tape, row, activate(function, total, tape, row - wiring.neurons))


@routine
def choose(
    actor: Actor, cells: Floats, sums: Floats, column: int, into: Experience, row: int
) -> None:
    """Fill a row, and leave the outputs' bare values in `ends`: for a choice, 1 and 0."""
    wiring, tape, notes, rng = actor.wiring, actor.tape, into.notes, actor.rng
    outputs, now = len(actor.spread), len(tape) - wiring.neurons
    for k in range(into.seen.shape[1]):
        into.seen[row, k] = cells[_at(column, now + k, tape)]
    for k in range(outputs):
        notes[row, k] = sums[_at(column, len(tape) - outputs + k, tape)]
    for head in range(len(actor.heads) - 1):
        low, high = actor.heads[head], actor.heads[head + 1]
        chosen = (
            _greedy(actor, notes, row, low, high)
            if actor.epsilon
            else _drawn(rng, notes, row, outputs, low, high)
        )
        for k in range(low, high):
            notes[row, k] = actor.ends[VALUE, wiring.inputs + k] = k == chosen
    for k in range(outputs if len(actor.heads) == 1 else 0):
        notes[row, outputs + k] = noise = normal(rng)
        notes[row, k] += actor.spread[k] * noise
        function = int(wiring.function[wiring.neurons - outputs + k]) + 0
        total = lane(notes[row, k])
        actor.ends[VALUE, wiring.inputs + k] = lane_sum(value_of(function, total, total))


@inline
def _drawn(rng: Rng, notes: Floats, row: int, outputs: int, low: int, high: int) -> int:
    top, total, chosen = notes[row, low], 0.0, high - 1
    for k in range(low, high):
        top = max(top, notes[row, k])
    for k in range(low, high):
        notes[row, outputs + k] = lane_sum(exp(lane(notes[row, k] - top)))
        total += notes[row, outputs + k]
    left = uniform(rng)
    for k in range(low, high):
        notes[row, outputs + k] /= total
        left -= notes[row, outputs + k]
        chosen = min(chosen, k) if left < 0 else chosen
    return chosen


@inline
def _greedy(actor: Actor, notes: Floats, row: int, low: int, high: int) -> int:
    """Of equals, any: where nothing is known yet, the walk is random."""
    if uniform(actor.rng) < actor.epsilon:
        return low + below(actor.rng, high - low)
    best, ties = low, 1
    for k in range(low + 1, high):
        if notes[row, k] >= notes[row, best]:
            ties = ties + 1 if notes[row, k] == notes[row, best] else 1
            best = k if uniform(actor.rng) * ties < 1 else best
    return best


@kernel
def act(actor: Actor, into: Experience, row: int) -> None:
    """One step of a lone actor, from the user's numbers in `ends` to the user's numbers."""
    inputs, ends = actor.wiring.inputs, actor.ends
    move_on(actor)
    for k in range(inputs):
        observe(actor, actor.tape, 0, k, ends[VALUE, k])
    think(actor)
    choose(actor, actor.tape, actor.sums, 0, into, row)
    for k in range(inputs, ends.shape[1]):
        ends[VALUE, k] = scale_output(ends[VALUE, k], ends[CENTER, k], ends[SCALE, k])
