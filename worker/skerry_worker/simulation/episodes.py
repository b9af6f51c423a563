"""The engine. It reaches a task's code through two function pointers, each called once for a
whole pack, so it is compiled once for all tasks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from skerry_common.arrays import Doubles, Floats, Ints, Records, Seeds
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import kernel, routine
from skerry_common.kernels.lanes import WIDTH, if_above, lane, lane_array, load, maximum, store
from skerry_common.kernels.memory import move
from skerry_common.network.forward import Wiring, forward
from skerry_worker.simulation.pack import Packer, pack


class Stage(NamedTuple):
    """What the engine and a task's code share, with a place for each lane."""

    states: Records  # As bytes.
    observations: Floats  # Scaled.
    actions: Floats  # The outputs, or in row 0 the place of the greatest.
    scores: Doubles
    steps: Doubles
    rngs: Seeds
    live: Ints  # The lanes that still play come first.


class Rules(NamedTuple):
    begin: int  # Addresses. Each takes the stage's arrays and a count of live lanes,
    advance: int  # and returns the new count.
    steps: int
    discrete: bool


def new_stage(inputs: int, outputs: int, state_bytes: int) -> Stage:
    return Stage(
        np.zeros(WIDTH * state_bytes, np.uint8),
        lane_array(inputs),
        lane_array(outputs),
        np.zeros(WIDTH),
        np.zeros(WIDTH),
        np.zeros(WIDTH, np.uint64),
        np.zeros(WIDTH, np.int32),
    )


def _call_with_stage(_: object, address: Any, stage: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, _: object, values: list[Any]) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(64)
        arrays = [
            context.make_array(kind)(context, builder, builder.extract_value(values[1], k))
            for k, kind in enumerate(stage)
        ]
        kind = ir.FunctionType(number, [pointer] * len(arrays) + [number])
        pointers = [builder.bitcast(array.data, pointer) for array in arrays]
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), [*pointers, values[2]])

    return types.int64(types.int64, stage, types.int64), emit


_call: Callable[[int, Stage, int], int] = intrinsic(_call_with_stage)


@routine
def _play(wiring: Wiring, tape: Floats, stage: Stage, rules: Rules, live: int) -> None:
    """One episode in each of the first `live` lanes."""
    wrap, outputs = len(tape) - 1, len(stage.actions)
    for row in range(len(tape)):
        store(tape, row, 0.0)
    for byte in range(len(stage.states) // WIDTH * live):
        stage.states[byte] = 0
    for k in range(live):
        stage.live[k], stage.scores[k], stage.steps[k] = k, 0, rules.steps
    live = _call(rules.begin, stage, live)
    now = 0
    for step in range(rules.steps):
        if not live:
            break
        for k in range(wiring.inputs):
            store(tape, (now + k) & wrap, load(stage.observations, k))
        forward(wiring, tape, now, wrap, None)
        now += wiring.neurons
        if rules.discrete:
            greatest, choice = lane(-np.inf), lane(0.0)
            for k in range(outputs):
                value = load(tape, (now - outputs + k) & wrap)
                choice, greatest = if_above(value, greatest, k, choice), maximum(value, greatest)
            store(stage.actions, 0, choice)
        else:
            for k in range(outputs):
                store(stage.actions, k, load(tape, (now - outputs + k) & wrap))
        before, live = live, _call(rules.advance, stage, live)
        for k in range(live, before):
            stage.steps[stage.live[k]] = step + 1


@kernel
def play_packs(
    genomes: Genomes,
    seeds: Seeds,
    packer: Packer,
    tape: Floats,
    stage: Stage,
    rules: Rules,
    scores: Doubles,
    steps: Doubles,
) -> None:
    first = 0
    while first < len(seeds):
        lanes, neurons = pack(packer, genomes, first)
        w = packer.wiring
        wiring = Wiring(
            w.inputs, neurons, w.start, w.reach, w.weight, w.bias, w.function, w.functions_used
        )
        move(stage.rngs, 0, seeds, first, lanes)
        _play(wiring, tape, stage, rules, lanes)
        move(scores, first, stage.scores, 0, lanes)
        move(steps, first, stage.steps, 0, lanes)
        first += lanes


@kernel
def play_alone(wiring: Wiring, seed: int, tape: Floats, stage: Stage, rules: Rules) -> None:
    """For a genome too large to pack. Its results are left in lane 0."""
    stage.rngs[0] = seed
    _play(wiring, tape, stage, rules, 1)
