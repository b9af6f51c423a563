"""The engine. It reaches a task's code through two function pointers, each called once for a
whole pack, so it is compiled once for all tasks.

Episodes begin only at the start of a round, and are reviewed only at its end or at their own
last step, so what happens to one never depends on the others.
"""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Doubles, Floats, Records, Seeds
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.lanes import WIDTH, if_above, lane, load, maximum, store
from skerry_common.kernels.memory import rows
from skerry_common.kernels.random import reseed
from skerry_common.network.forward import Wiring, forward
from skerry_common.network.interface import scale_input
from skerry_worker.simulation.pack import Pack, gather, seat
from skerry_worker.simulation.stage import Stage, call_loop

ROUND = 4  # Steps.


class Rules(NamedTuple):
    begin: int  # The addresses of the task's loops.
    advance: int
    steps: int
    discrete: bool
    sign: int
    scaling: Doubles


class Episodes(NamedTuple):
    """Columns with a row for each trial: three that are given, and four to fill in."""

    seeds: Seeds
    patience: Doubles  # Give up after so many steps with no change of score, or never if 0,
    cutoff: Doubles  # unless the fitness so far is above this.
    scores: Doubles
    steps: Doubles
    wait: Doubles  # The most steps that passed before a change of score.
    given_up: Doubles


@kernel
def play(
    genomes: Genomes, episodes: Episodes, pack: Pack, tape: Floats, stage: Stage, rules: Rules
) -> None:
    trial = last = live = clock = 0
    while live or trial < len(episodes.seeds):
        if not live and trial == last:
            last = gather(pack, genomes, trial)
        playing = live
        while live < WIDTH and trial < last:
            seat(pack, genomes, trial, stage.live[live])
            _forget(pack, tape, clock, stage.live[live])
            _open(episodes, trial, stage, stage.live[live], clock)
            live, trial = live + 1, trial + 1
        call_loop(rules.begin, stage, playing, live)
        for step in range(1, ROUND + 1):
            _think(pack.wiring, tape, clock * pack.wiring.neurons, stage, rules)
            playing, live, clock = live, call_loop(rules.advance, stage, 0, live), clock + 1
            if step == ROUND or step == rules.steps % ROUND:
                live = _review(episodes, stage, rules, live, clock, step == ROUND)
            for k in range(live, playing):
                _close(episodes, stage.seats[stage.live[k]], clock)
            if not live:
                break


@inline
def _forget(pack: Pack, tape: Floats, clock: int, column: int) -> None:
    now, neurons = clock * pack.wiring.neurons, pack.wiring.neurons
    for row in range(now - max(pack.delays - 1, 1) * neurons, now):
        tape[np.uint64(row & (len(tape) - 1)), np.uint64(column)] = 0


@inline
def _open(episodes: Episodes, trial: int, stage: Stage, column: int, clock: int) -> None:
    size, place = len(stage.states) // WIDTH, stage.seats[column]
    state = rows(stage.states, column * size, (column + 1) * size)
    for byte in range(size):
        state[byte] = 0
    place.trial, place.began, place.changed = trial, clock, clock
    place.score, place.known, place.wait = 0, 0, 0
    place.patience = episodes.patience[trial] or np.inf
    reseed(place.rng, episodes.seeds[trial], 0)
    episodes.given_up[trial] = 0


@inline
def _think(wiring: Wiring, tape: Floats, now: int, stage: Stage, rules: Rules) -> None:
    wrap, outputs = len(tape) - 1, len(stage.actions)
    for k in range(wiring.inputs):
        row, center, scale = np.uint64((now + k) & wrap), rules.scaling[k, 0], rules.scaling[k, 1]
        for column in range(WIDTH):
            tape[row, column] = scale_input(stage.observations[k, column], center, scale)
    forward(wiring, tape, now, wrap, None)
    first_output = now + wiring.neurons - outputs
    if rules.discrete:
        greatest, choice = lane(-np.inf), lane(0.0)
        for k in range(outputs):
            value = load(tape, (first_output + k) & wrap)
            choice, greatest = if_above(value, greatest, k, choice), maximum(value, greatest)
        store(stage.actions, 0, choice)
    else:
        for k in range(outputs):
            store(stage.actions, k, load(tape, (first_output + k) & wrap))


@inline
def _review(
    episodes: Episodes, stage: Stage, rules: Rules, live: int, clock: int, round_is_over: bool
) -> int:
    """Move episodes that are out of steps or patience behind the live ones."""
    for k in range(live - 1, -1, -1):
        column = stage.live[np.uint64(k)]
        place = stage.seats[np.uint32(column)]
        changed = round_is_over & (place.score != place.known)
        place.wait = max(place.wait, (clock - place.changed) * changed)
        place.changed += (clock - place.changed) * changed
        place.known = place.score if round_is_over else place.known
        at_limit = clock - place.began == rules.steps
        if at_limit | (round_is_over & (clock - place.changed >= place.patience)):
            if not at_limit and rules.sign * place.score > episodes.cutoff[place.trial]:
                continue
            episodes.given_up[place.trial] = not at_limit
            live -= 1
            stage.live[k], stage.live[live] = stage.live[live], column
    return live


@inline
def _close(episodes: Episodes, place: Records, clock: int) -> None:
    trial = place["trial"]
    episodes.scores[trial], episodes.steps[trial] = place["score"], clock - place["began"]
    last_wait = (clock - place["changed"]) * (place["score"] != place["known"])
    episodes.wait[trial] = max(place["wait"], last_wait)
