"""Proximal policy optimisation (Schulman et al., 2017) on one slice.

Advantages are estimated anew as the critic learns (Andrychowicz et al., 2021).
"""

import math
from functools import lru_cache

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.attachments import Learning
from skerry_common.building import layers_in
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, bare
from skerry_common.genome.weights import numbers_of, with_numbers
from skerry_common.kernels.compiling import kernel
from skerry_common.orders import SLICE, Learn, RewardRecipe
from skerry_worker.reinforcement.epochs import POLICY, VALUE
from skerry_worker.reinforcement.experience import (
    ADVANTAGE,
    LEFT,
    RETURN,
    STEP,
    TERMINAL,
    Experience,
)
from skerry_worker.reinforcement.student import Student, resume, second_moments

_FIRST_SPREAD = -0.5  # As a logarithm.
_RATE = RewardRecipe().rate  # Of the critic, and of the spread where the genome has no one rate.
_CRITIC_EPOCHS = 1.6  # For each of the actor's.
_MEMORY = 50  # Slices, for the scale of the returns.


def log_spread(state: Learning | None, outputs: int) -> Floats:
    return (state.spread[:outputs] if state else np.full(outputs, _FIRST_SPREAD)).astype(np.float32)


def improved(
    genome: Genomes,
    experience: Experience,
    order: Learn,
    heads: Indices,
    moments: Doubles,
    seed: int,
) -> tuple[Genomes, Learning]:
    recipe, state, outputs = order.recipe, order.state, genome.outputs
    actor, critic = _students(genome, experience.seen.shape[1], order, heads)
    discount, rng = 1 - 1 / recipe.horizon, np.array([seed], np.uint64)

    square = _estimate(experience, np.zeros(len(experience.seen), np.float32), 1.0, discount, 1.0)
    before, slices = state.returns if state else (0.0, 0.0)
    square = before + (square - before) / min(slices + 1, _MEMORY)
    scale = 1 / math.sqrt(square) if square > 0 else 1.0

    steps, stretches = experience.starts(1), experience.starts(actor.frames)
    # The critic must keep up however short the slice, so it gets as many steps as in a usual one.
    shortness = min(max(1, SLICE / order.steps), 4)
    for epoch in range(round(_CRITIC_EPOCHS * shortness * recipe.epochs)):
        if epoch % 2 == 0:
            _estimate(experience, critic.sums(experience).ravel(), scale, discount, recipe.trace)
        if epoch < recipe.epochs:
            actor.train(experience, stretches, rng, order.heat)
        critic.train(experience, steps, rng, 1.0)

    spread = [
        each.ravel()[:outputs] for each in (actor.spread.weights, second_moments(actor.spread))
    ]
    return actor.genome(), Learning(
        numbers_of(critic.genome()),
        np.append(actor.squares(), critic.squares()),
        np.concatenate(spread, dtype=float),
        np.array([square, slices + 1]),
        moments,
    )


def _students(
    genome: Genomes, columns: int, order: Learn, heads: Indices
) -> tuple[Student, Student]:
    """They go on from as much of the order's state as still fits a genome that may have grown."""
    state, outputs = order.state, genome.outputs
    judge = _critic(columns, order.recipe.critic)
    if state and len(state.critic) == _size(judge):
        judge = with_numbers(judge, state.critic)
    actor, critic = (
        Student(genome, order.recipe.rate, POLICY, heads),
        Student(judge, _RATE, VALUE, heads),
    )
    actor.old_spread[:] = actor.spread.weights.ravel()[:outputs] = log_spread(state, outputs)
    actor.spread.rates[:] = order.recipe.rate or _RATE
    if state and len(state.squares) == _size(genome) + _size(judge):
        actor.resume(state.squares[: _size(genome)])
        critic.resume(state.squares[_size(genome) :])
        squares = actor.spread.inertia.copy()
        squares.ravel()[:outputs] = state.spread[outputs:]
        resume(actor.spread, squares)
    return actor, critic


def _size(genome: Genomes) -> int:
    return len(genome.links) + len(genome.neurons) - genome.inputs


@lru_cache(maxsize=4)
def _critic(columns: int, width: int) -> Genomes:
    """It needs no memory of its own: where the actor has some, it reads the actor's neurons."""
    ends = bare(columns, 1, Function.IDENTITY)
    return layers_in(np.random.default_rng(0), ends, [width, width], Function.RELU, memory=False)


@kernel
def _estimate(
    experience: Experience, values: Floats, scale: float, discount: float, trace: float
) -> float:
    """Note each step's return and standardised advantage. Gives the advantages' mean square."""
    notes, kinds = experience.notes, experience.kinds
    more = notes.shape[1] - 1 - LEFT
    carried = total = square = count = 0.0
    for row in range(len(kinds) - 1, -1, -1):
        if kinds[row] != STEP:
            carried = 0.0
            continue
        later = 0.0 if kinds[row + 1] == TERMINAL else values[row + 1]
        surprise = scale * experience.rewards[row] + discount * later - values[row]
        carried = surprise + discount * trace * carried
        notes[row, more + ADVANTAGE], notes[row, more + RETURN] = carried, carried + values[row]
        total, square, count = total + carried, square + carried * carried, count + 1
    mean, square = total / count, square / count
    inverse = 1 / (math.sqrt(max(square - mean * mean, 0.0)) + 1e-8)
    for row in range(len(kinds)):
        standard = (notes[row, more + ADVANTAGE] - mean) * inverse
        notes[row, more + ADVANTAGE] = standard if kinds[row] == STEP else 0.0
    return square
