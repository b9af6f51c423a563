"""Passes over a slice's experience, 64 stretches at a time, and the three losses on them."""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Floats, Indices
from skerry_common.kernels.compiling import inline, kernel, routine
from skerry_common.kernels.lanes import (
    WIDTH,
    Lanes,
    if_above,
    lane,
    lane_sum,
    load,
    maximum,
    minimum,
    store,
)
from skerry_common.kernels.random import Rng, below
from skerry_common.network.activation import clip
from skerry_worker.reinforcement.experience import ADVANTAGE, AGE, LEFT, RETURN, Experience
from skerry_worker.training.layout import Layout, Tapes
from skerry_worker.training.losses import exp
from skerry_worker.training.passes import backward_pass, forward_frame
from skerry_worker.training.updates import Learner, adam, descend

POLICY, VALUE, IMITATION = range(3)
_TRUST = 0.2  # PPO's clip on the ratio of an action's chances.
_ENTROPY = 0.01  # The bonus for keeping choices open.
_SPREADS = -4.0, 0.5  # The range of the logarithm.


class Net(NamedTuple):
    layout: Layout
    tapes: Tapes
    learner: Learner
    weights: Floats  # The learner's, flat.
    frames: int  # The steps in a stretch.
    rows: Indices  # Where each lane's stretch starts.


class Loss(NamedTuple):
    kind: int
    plain: bool  # Whether the steps are those of gradient descent, and not of Adam.
    heads: Indices
    spread: Learner  # Of the actions' noise, as logarithms.
    old_spread: Floats
    notes: Floats  # Room for a row of lanes for each column of the experience's.


@inline
def _gather(
    table: Floats, rows: Indices, step: int, low: int, high: int, lanes: Floats, first: int
) -> None:
    for column in range(WIDTH):
        row = np.uint64(min(rows[column] + step, len(table) - 1))
        for k in range(np.uint64(low), np.uint64(high)):
            lanes[np.uint64(first) + k, column] = table[row, k]


@routine
def _forward(net: Net, experience: Experience) -> None:
    """A stretch starts from the memory that the actor had there."""
    layout, values, seen = net.layout, net.tapes.values, experience.seen
    age = experience.notes.shape[1] - 1 - LEFT + AGE
    for back in range(1, layout.margin // layout.neurons + 1):
        for column in range(WIDTH):
            row = net.rows[column]
            known = experience.notes[row, age] >= back
            for k in range(layout.neurons):
                past = seen[row - back, k] if known else 0
                values[layout.margin - back * layout.neurons + k, column] = past
    for step in range(net.frames):
        now = layout.margin + step * layout.neurons
        _gather(seen, net.rows, step, 0, layout.inputs, values, now)
        forward_frame(layout, net.weights, net.tapes, now, None)


@inline
def _sum(net: Net, step: int, k: int) -> Lanes:
    layout = net.layout
    return load(net.tapes.deltas, layout.margin + (step + 1) * layout.neurons - layout.outputs + k)


@kernel
def sums_of(net: Net, experience: Experience, sums: Floats) -> None:
    """Of a network without memory: for each tile of rows, a row of lanes for each output."""
    for tile in range(len(sums) // net.layout.outputs):
        for column in range(WIDTH):
            net.rows[column] = tile * WIDTH + column
        _forward(net, experience)
        for k in range(net.layout.outputs):
            store(sums, tile * net.layout.outputs + k, _sum(net, 0, k))


@inline
def _softmax(net: Net, step: int, low: int, high: int) -> None:
    """Into the errors."""
    errors, first = net.tapes.errors, step * net.layout.outputs
    top, total = _sum(net, step, low), lane(0.0)
    for k in range(low + 1, high):
        top = maximum(top, _sum(net, step, k))
    for k in range(low, high):
        store(errors, first + k, exp(_sum(net, step, k) - top))
        total += load(errors, first + k)
    for k in range(low, high):
        store(errors, first + k, load(errors, first + k) / total)


@inline
def _pull(ratio: Lanes, advantage: Lanes) -> Lanes:
    """The slope of PPO's clipped loss, by the logarithm of the action's chance."""
    beyond = if_above(advantage, 0.0, ratio - (1 + _TRUST), (1 - _TRUST) - ratio)
    return if_above(beyond, 0.0, 0.0, 0.0 - advantage * minimum(ratio, 20.0))


@routine
def _gaussian_errors(net: Net, loss: Loss, step: int, advantage: int) -> None:
    outputs, notes, spread, log_ratio = net.layout.outputs, loss.notes, loss.spread, lane(0.0)
    for k in range(outputs):
        noise = (load(notes, k) - _sum(net, step, k)) * exp(
            lane(-spread.weights[k // WIDTH, k % WIDTH])
        )
        noise, before = clip(noise, 1e3), load(notes, outputs + k)
        log_ratio += (before * before - noise * noise) * 0.5
        log_ratio += loss.old_spread[k] - spread.weights[k // WIDTH, k % WIDTH]
        store(notes, k, noise)
    pull = _pull(exp(minimum(log_ratio, 3.0)), load(notes, advantage))
    for k in range(outputs):
        noise, inverse = load(notes, k), exp(lane(-spread.weights[k // WIDTH, k % WIDTH]))
        store(net.tapes.errors, step * outputs + k, pull * noise * inverse)
        spread.gradient[k // WIDTH, k % WIDTH] += lane_sum(pull * (noise * noise - 1.0))


@routine
def _choice_errors(net: Net, loss: Loss, step: int, advantage: int, live: int) -> None:
    outputs, notes, errors, ratio = net.layout.outputs, loss.notes, net.tapes.errors, lane(1.0)
    first = step * outputs
    for head in range(len(loss.heads) - 1):
        _softmax(net, step, loss.heads[head], loss.heads[head + 1])
    for k in range(outputs):
        change = load(errors, first + k) / maximum(load(notes, outputs + k), 1e-9)
        ratio = minimum(ratio * if_above(load(notes, k), 0.0, change, 1.0), 1e6)
    pull, bonus = _pull(ratio, load(notes, advantage)), load(notes, live) * _ENTROPY
    if loss.kind == IMITATION:
        pull, bonus = 0.0 - load(notes, live), lane(0.0)
    for head in range(len(loss.heads) - 1):
        usual = lane(0.0)
        for k in range(loss.heads[head], loss.heads[head + 1]):
            usual += load(errors, first + k) * _sum(net, step, k)
        for k in range(loss.heads[head], loss.heads[head + 1]):
            chance = load(errors, first + k)
            slope = pull * (load(notes, k) - chance) + bonus * chance * (_sum(net, step, k) - usual)
            store(errors, first + k, slope)


@routine
def _errors(net: Net, loss: Loss, experience: Experience, step: int) -> None:
    """The slopes by the outputs' sums. A stretch may run past its episode, where they are 0."""
    layout, notes, columns = net.layout, loss.notes, experience.notes.shape[1]
    more = columns - 1 - LEFT
    if loss.kind == VALUE:
        _gather(experience.notes, net.rows, 0, more + RETURN, more + RETURN + 1, notes, 0)
        store(net.tapes.errors, 0, _sum(net, 0, 0) - load(notes, more + RETURN))
        return
    _gather(experience.notes, net.rows, step, 0, more + ADVANTAGE + 1, notes, 0)
    for column in range(WIDTH):
        notes[more + LEFT, column] = experience.notes[net.rows[column], more + LEFT] > step
    live = load(notes, more + LEFT)
    store(notes, more + ADVANTAGE, load(notes, more + ADVANTAGE) * live)
    if len(loss.heads) > 1:
        _choice_errors(net, loss, step, more + ADVANTAGE, more + LEFT)
    elif loss.kind == POLICY:
        _gaussian_errors(net, loss, step, more + ADVANTAGE)
    else:
        first = layout.margin + (step + 1) * layout.neurons - layout.outputs
        for k in range(layout.outputs):
            miss = load(net.tapes.values, first + k) - load(notes, k)
            store(net.tapes.errors, step * layout.outputs + k, miss * live)


@kernel
def epoch(
    net: Net, loss: Loss, experience: Experience, starts: Indices, rng: Rng, heat: float
) -> None:
    """One pass over those stretches, in a new order."""
    for k in range(len(starts) - 1, 0, -1):
        other = below(rng, k + 1)
        starts[k], starts[other] = starts[other], starts[k]
    batch = 2 if net.frames == 1 else 1  # In tiles.
    scale = 1 / (WIDTH * batch * net.frames)
    for tile in range(-(-len(starts) // (WIDTH * batch)) * batch):
        for column in range(WIDTH):
            net.rows[column] = starts[(tile * WIDTH + column) % len(starts)]
        _forward(net, experience)
        for step in range(net.frames):
            _errors(net, loss, experience, step)
        backward_pass(net.layout, net.weights, net.tapes, net.frames, net.learner.gradient, True)
        if (tile + 1) % batch == 0:
            _step(net.learner, loss, scale, heat)


@routine
def _step(learner: Learner, loss: Loss, scale: float, heat: float) -> None:
    if loss.plain:
        descend(learner, scale, heat)
    else:
        adam(learner, scale, heat, 0, 0.0, 0.0)
    if loss.kind == POLICY:
        adam(loss.spread, scale, heat, 0, 0.0, 0.0)
        for row in range(len(loss.spread.weights)):
            bounded = minimum(maximum(load(loss.spread.weights, row), _SPREADS[0]), _SPREADS[1])
            store(loss.spread.weights, row, bounded)
