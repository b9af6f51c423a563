"""The orders that a task with rewards takes, given a way to play."""

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from skerry_common.arrays import Doubles, Floats
from skerry_common.building import credited
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.weights import Scaling
from skerry_common.kernels.algebra import total
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.random import derive
from skerry_common.measures import Measures
from skerry_common.orders import Imitate, Learn
from skerry_common.task import TaskSpec
from skerry_common.trials import Scored
from skerry_worker.reinforcement.acting import Actor, heads_of, new_actor
from skerry_worker.reinforcement.experience import STEP, Experience, Played
from skerry_worker.reinforcement.imitation import imitated
from skerry_worker.reinforcement.policy import improved, log_spread
from skerry_worker.reinforcement.values import updated

_WOBBLE = 0.2  # In imitation: the spread of actions, or the share of random choices.

# Its arguments: the genome, its actor, the steps after which no episode begins and none goes on,
# and a seed.
Play = Callable[[Genomes, Actor, int, int, int], Played]
Score = Callable[[Genomes], Scored]


def trained(
    spec: TaskSpec, genome: Genomes, seed: int, order: Learn | Imitate, play: Play, score: Score
) -> Scored:
    if isinstance(order, Imitate):
        return _scored(*_imitate(spec, genome, seed, order, play), score)
    recipe, learned = order.recipe, None if order.recipe.random else order.state
    spread = np.exp(log_spread(learned, spec.outputs), dtype=float).astype(np.float32)
    actor = new_actor(genome, spec, order.scaling, spread, recipe.random, derive(seed, 0))
    experience, scores, steps = play(genome, actor, order.steps, order.most, seed)
    if not (experience.kinds == STEP).any():
        return Scored(math.nan, math.nan, error=f"{spec.name} gave no finite reward.")
    _moments(experience.seen, moments := np.zeros((2, spec.inputs)))
    if recipe.random:
        genome, state = updated(genome, experience, order, moments)
    else:
        genome, state = improved(
            genome, experience, order, heads_of(spec), moments, derive(seed, 1)
        )
    numbers = (
        genome.links["weight"],
        genome.neurons["bias"],
        state.critic,
        state.squares,
        state.spread,
        state.returns,
    )
    if not all(np.isfinite(each).all() for each in numbers):
        return Scored(math.nan, math.nan, error=f"Training on the rewards of {spec.name} diverged.")
    genome = credited(genome, Operator.TRAIN)
    if not order.scaling:
        return _scored(genome, steps, score)
    sound = np.array([each for each in scores if math.isfinite(each)] or [math.nan])
    mean = float(total(sound / len(sound)))
    return Scored(spec.sign * mean, mean, Measures(steps=steps, exploring=1), genome, "", state)


def _imitate(
    spec: TaskSpec, genome: Genomes, seed: int, order: Imitate, play: Play
) -> tuple[Genomes, int]:
    spread, turns, steps = np.full(spec.outputs, _WOBBLE, np.float32), count(1), []

    def explore(player: Genomes, scaling: Scaling | None, length: int) -> Experience:
        own = derive(seed, next(turns))
        played = play(
            player, new_actor(player, spec, scaling, spread, _WOBBLE, own), length, length, own
        )
        steps.append(played.steps)
        return played.experience

    return imitated(genome, order, heads_of(spec), explore, seed), sum(steps)


def _scored(genome: Genomes, steps: int, score: Score) -> Scored:
    scored = score(genome)
    measures = Measures(steps=steps + (scored.measures.steps or 0))
    return Scored(scored.fitness, scored.score, measures, genome, scored.error)


@kernel
def _moments(seen: Floats, moments: Doubles) -> None:
    for row in range(len(seen)):
        for k in range(moments.shape[1]):
            moments[0, k] += seen[row, k] / len(seen)
            moments[1, k] += seen[row, k] * (seen[row, k] / len(seen))
