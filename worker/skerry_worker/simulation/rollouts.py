"""A slice of experience in a simulation: one actor, and a run of episodes in each lane."""

import numpy as np

from skerry_common.arrays import Doubles, Floats
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.lanes import WIDTH
from skerry_common.network.stepping import VALUE
from skerry_worker.reinforcement.acting import Actor, choose, move_on, observe, think
from skerry_worker.reinforcement.experience import (
    CUT,
    STEP,
    TERMINAL,
    Experience,
    Played,
    blank,
    finished,
)
from skerry_worker.simulation.episodes import Rules, begin_episode
from skerry_worker.simulation.stage import LaneSet, Stage, call_loop, only

_LONGEST = 1024  # Steps in a lane.


def roll_out(
    stage: Stage, rules: Rules, genome: Genomes, actor: Actor, steps: int, seed: int
) -> Played:
    length = min(max(steps // WIDTH, rules.steps), _LONGEST) + 1
    experience = blank(genome, WIDTH * length)
    experience = experience.first(len(experience.kinds) // WIDTH * WIDTH)
    scores, ages = np.full(len(experience.kinds), np.nan), np.zeros(WIDTH, np.int64)
    _roll_out(
        stage, rules, actor, actor.tape.ravel(), actor.sums.ravel(), experience, scores, ages, seed
    )
    steps, whole = int((experience.kinds == STEP).sum()), scores[~np.isnan(scores)]
    return Played(finished(experience), (whole if len(whole) else stage.scores).tolist(), steps)


@kernel
def _roll_out(
    stage: Stage,
    rules: Rules,
    actor: Actor,
    cells: Floats,
    sums: Floats,
    into: Experience,
    scores: Doubles,
    ages: np.ndarray,
    seed: int,
) -> None:
    """Each lane fills its own part of the rows. A whole episode's score goes to its last row."""
    length, fresh = len(into.kinds) // WIDTH, ~LaneSet(0)
    for tick in range(length):
        move_on(actor)
        for lane in range(WIDTH):
            if fresh & only(lane):
                begin_episode(stage, lane, seed, 1 + tick * WIDTH + lane)
                ages[lane] = 0
                for row in range(len(actor.tape)):
                    actor.tape[row, lane] = 0
        call_loop(rules.begin, stage, fresh)
        for k in range(actor.wiring.inputs):
            for lane in range(WIDTH):
                observe(actor, cells, lane, k, stage.observations[k, lane])
        think(actor)
        live = LaneSet(0)
        for lane in range(WIDTH):
            row = lane * length + tick
            choose(actor, cells, sums, lane, into, row)
            if tick == length - 1 and into.kinds[row] == STEP:
                into.kinds[row] = CUT
            if into.kinds[row] == STEP:
                _hand_over(actor, stage, rules, lane)
                into.rewards[row], live = stage.scores[lane], live | only(lane)
        ended, fresh = call_loop(rules.advance, stage, live), ~live
        for lane in range(WIDTH):
            if live & only(lane):
                row = lane * length + tick
                into.rewards[row] = rules.sign * (stage.scores[lane] - into.rewards[row])
                ages[lane] += 1
                if ended & only(lane) or ages[lane] == rules.steps:
                    into.kinds[row + 1] = TERMINAL if ended & only(lane) else CUT
                    scores[row + 1] = stage.scores[lane]


@inline
def _hand_over(actor: Actor, stage: Stage, rules: Rules, lane: int) -> None:
    for k in range(len(stage.actions)):
        value = actor.ends[VALUE, actor.wiring.inputs + k]
        if not rules.discrete:
            stage.actions[k, lane] = value
        elif value:
            stage.actions.view(np.int32)[0, lane] = k
