"""The engine. It reaches a task's code through two function pointers, each called once for a
whole pack, so it is compiled once for all tasks.

Episodes begin only at the start of a round, and are reviewed only at its end or at their own
last step, so what happens to one never depends on the others.
"""

from typing import Any, NamedTuple

import numpy as np

from skerry_common.arrays import Doubles, Floats, Records, Seeds
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import scale_input
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.lanes import WIDTH, if_above, lane, load, maximum, store
from skerry_common.kernels.memory import rows
from skerry_common.kernels.random import reseed
from skerry_common.network.forward import forward
from skerry_common.network.wiring import Wiring
from skerry_worker.simulation.pack import Pack, gather, seat
from skerry_worker.simulation.stage import (
    LaneSet,
    Stage,
    call_loop,
    double_lanes,
    only,
    take_lowest,
)

ROUND = 4  # Steps.


class Rules(NamedTuple):
    begin: int  # The addresses of the task's loops.
    advance: int
    steps: int
    discrete: bool
    sign: int
    scaling: Doubles


class Episodes(NamedTuple):
    """Columns with a row for each trial: three that are given, and the rest to fill in."""

    seeds: Seeds
    patience: Doubles  # Give up after so many steps with no change of score, or never if 0,
    cutoff: Doubles  # unless the fitness so far is above this.
    scores: Doubles
    steps: Doubles
    wait: Doubles  # The most steps that passed before a change of score.
    given_up: Doubles
    states: Records  # The bytes of each one's last state. It has no columns if they are not wanted.


# What the engine knows of each lane's episode. Times are by the pack's clock.
_WATCHED = "trial", "began", "known", "changed", "wait", "patience", "cutoff"
WATCH = np.dtype([(name, "f8", (WIDTH,)) for name in _WATCHED])


def new_watch() -> Records:
    return double_lanes(len(_WATCHED)).reshape(-1).view(WATCH)


@kernel
def play(
    genomes: Genomes,
    episodes: Episodes,
    pack: Pack,
    tape: Floats,
    stage: Stage,
    watches: Records,
    rules: Rules,
) -> None:
    trial = last = clock = 0
    live, watch = LaneSet(0), watches[0]
    while live or trial < len(episodes.seeds):
        if not live and trial == last:
            last = gather(pack, genomes, trial)
        free, fresh = ~live, LaneSet(0)
        while free and trial < last:
            column, free = take_lowest(free)
            seat(pack, genomes, trial, column)
            _forget(pack, tape, clock, column)
            _open(episodes, trial, stage, watch, column, clock)
            fresh, trial = fresh | only(column), trial + 1
        call_loop(rules.begin, stage, fresh)
        live |= fresh
        live, clock = _round(pack.wiring, tape, tape, episodes, stage, watch, rules, live, clock)


@kernel
def play_alone(
    trial: int,
    episodes: Episodes,
    wiring: Wiring,
    tape: Floats,
    cells: Floats,
    stage: Stage,
    watches: Records,
    rules: Rules,
) -> None:
    """One genome's own wiring, in the first lane. `cells` is the blank tape as a column."""
    live, clock = only(0), 0
    _open(episodes, trial, stage, watches[0], 0, clock)
    call_loop(rules.begin, stage, live)
    while live:
        live, clock = _round(wiring, tape, cells, episodes, stage, watches[0], rules, live, clock)


@inline
def _round(
    wiring: Wiring,
    tape: Floats,
    cells: Floats,
    episodes: Episodes,
    stage: Stage,
    watch: Any,
    rules: Rules,
    live: LaneSet,
    clock: int,
) -> tuple[LaneSet, int]:
    """`cells` is the tape by row and lane. Returns the lanes that still play, and the clock."""
    for step in range(1, ROUND + 1):
        _think(wiring, tape, cells, clock * wiring.neurons, stage, rules)
        ended, idle, clock = call_loop(rules.advance, stage, live), LaneSet(0), clock + 1
        if step == (rules.steps - 1) % ROUND + 1:
            ended |= _out_of_steps(watch, clock - rules.steps) & live
        if step == ROUND:
            idle = _review(watch, stage.scores, rules.sign, clock) & live & ~ended
        _close(episodes, stage, watch, ended, idle, clock)
        live &= ~(ended | idle)
        if not live:
            break
    return live, clock


@inline
def _forget(pack: Pack, tape: Floats, clock: int, column: int) -> None:
    now, neurons = clock * pack.wiring.neurons, pack.wiring.neurons
    for row in range(now - max(pack.delays - 1, 1) * neurons, now):
        tape[np.uint64(row & (len(tape) - 1)), np.uint64(column)] = 0


@inline
def begin_episode(stage: Stage, column: int, seed: int, stream: int) -> None:
    size = len(stage.states) // WIDTH
    state = rows(stage.states, column * size, (column + 1) * size)
    for byte in range(size):
        state[byte] = 0
    reseed(rows(stage.rngs, column, column + 1), seed, stream)
    stage.scores[column] = 0


@inline
def _open(
    episodes: Episodes, trial: int, stage: Stage, watch: Any, column: int, clock: int
) -> None:
    begin_episode(stage, column, episodes.seeds[trial], 0)
    watch.known[column] = watch.wait[column] = 0
    watch.trial[column], watch.began[column], watch.changed[column] = trial, clock, clock
    watch.patience[column] = episodes.patience[trial] or np.inf
    watch.cutoff[column] = episodes.cutoff[trial]


@inline
def _think(
    wiring: Wiring, tape: Floats, cells: Floats, now: int, stage: Stage, rules: Rules
) -> None:
    wrap, outputs = len(tape) - 1, len(stage.actions)
    for k in range(wiring.inputs):
        row, center, scale = np.uint64((now + k) & wrap), rules.scaling[k, 0], rules.scaling[k, 1]
        for column in range(WIDTH if tape.ndim == 2 else 1):
            cells[row, column] = scale_input(stage.observations[k, column], center, scale)
    forward(wiring, tape, now, wrap)
    first_output = now + wiring.neurons - outputs
    if rules.discrete:
        greatest, choice = lane(-np.inf), lane(0.0)
        for k in range(outputs):
            value = load(tape, (first_output + k) & wrap)
            place = np.int32(k).view(np.float32)  # Only its bits, which a choice leaves alone.
            choice, greatest = if_above(value, greatest, place, choice), maximum(value, greatest)
        store(stage.actions, 0, choice)
    else:
        for k in range(outputs):
            store(stage.actions, k, load(tape, (first_output + k) & wrap))


@inline
def _out_of_steps(watch: Any, latest_start: int) -> LaneSet:
    lanes = LaneSet(0)
    for column in range(WIDTH):
        lanes |= LaneSet(watch.began[column] <= latest_start) << LaneSet(column)
    return lanes


@inline
def _review(watch: Any, scores: Doubles, sign: int, clock: int) -> LaneSet:
    """Note whose score has changed, and return the lanes that are out of patience."""
    lanes = LaneSet(0)
    for column in range(WIDTH):
        waited, moved = clock - watch.changed[column], scores[column] != watch.known[column]
        watch.wait[column] = max(watch.wait[column], waited * moved)
        watch.changed[column] += waited * moved
        watch.known[column] = scores[column]
        behind = sign * scores[column] <= watch.cutoff[column]
        idle = (not moved) & (waited >= watch.patience[column]) & behind
        lanes |= LaneSet(idle) << LaneSet(column)
    return lanes


@inline
def _close(
    episodes: Episodes, stage: Stage, watch: Any, ended: LaneSet, idle: LaneSet, clock: int
) -> None:
    lanes, scores, size = ended | idle, stage.scores, episodes.states.shape[1]
    while lanes:
        column, lanes = take_lowest(lanes)
        trial, moved = np.uint32(watch.trial[column]), scores[column] != watch.known[column]
        episodes.scores[trial], episodes.steps[trial] = scores[column], clock - watch.began[column]
        episodes.wait[trial] = max(watch.wait[column], (clock - watch.changed[column]) * moved)
        episodes.given_up[trial] = idle & only(column) != 0
        for byte in range(size):
            episodes.states[trial, byte] = stage.states[column * size + byte]
