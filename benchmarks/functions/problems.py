"""Each problem is an error to minimise, of anything with `step` and `reset`.

A third are sealed: no default was chosen by looking at them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np


@dataclass
class Problem:
    inputs: int
    outputs: int
    error: Callable  # Of (net), or if there is a `truth`, of (net, rng).
    target: float  # Errors below this count as equal.
    sealed: bool = False
    memory: bool = False
    truth: Callable | None = None  # The expected error of a noisy problem.


def mse(misses):
    return float(np.mean(misses * misses))


def mae(misses):
    return float(np.mean(np.abs(misses)))


def fit(rows, wanted, target, loss=mse, **more):
    wanted = np.reshape(wanted, (len(rows), -1))
    listed = np.asarray(rows, float).tolist()

    def error(net):
        net.reset()
        return loss(np.array([net.step(row) for row in listed]) - wanted)

    return Problem(len(listed[0]), wanted.shape[1], error, target, **more)


def points(count, inputs, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, inputs))


def within(values, bound=0.8):
    values = values - (values.max(axis=0) + values.min(axis=0)) / 2
    return bound * values / np.abs(values).max(axis=0)


def teacher(rows, hidden, outputs=1):
    rng = np.random.default_rng(1)
    first = rng.normal(0, 3 / math.sqrt(rows.shape[1]), (rows.shape[1], hidden))
    return within(
        np.tanh(rows @ first + rng.normal(0, 0.5, hidden)) @ rng.normal(size=(hidden, outputs))
    )


def fits():
    x = np.linspace(-1, 1, 32)[:, None]
    yield "sine", fit(x, 0.8 * np.sin(6 * x), 1e-5)
    x = points(64, 2)
    yield "saddle", fit(x, within(np.sin(3 * x[:, 0]) * np.cos(2 * x[:, 1])), 1e-5)
    x = points(100, 5)
    u = (x.T + 1) / 2
    y = 10 * np.sin(np.pi * u[0] * u[1]) + 20 * (u[2] - 0.5) ** 2 + 10 * u[3] + 5 * u[4]
    yield "friedman", fit(x, within(y), 3e-3, lambda m: math.sqrt(mse(m)), sealed=True)
    x = points(128, 10)
    yield "teacher", fit(x, teacher(x, 8), 3e-3, lambda m: math.sqrt(mse(m)))
    x = points(200, 60)
    yield "wide", fit(x, teacher(x, 30, 2), 1e-4)
    x = points(64, 3)
    turns = np.cumsum(1.5 * x, axis=1)
    yield "arm", fit(x, within(np.c_[np.cos(turns).sum(1), np.sin(turns).sum(1)]), 3e-3, mae)
    x = points(48, 2, 1)
    y = within(np.exp(-3 * (x * x).sum(axis=1)) + 0.3 * x[:, 0])
    yield "worst point", fit(x, y, 3e-3, lambda m: float(np.abs(m).max()), sealed=True)
    x = points(32, 4)
    yield "many outputs", fit(x, teacher(x, 5, 16), 1e-5)
    x = np.linspace(-1, 1, 24)[:, None]
    y = 1.6 * np.exp(-8 * (x - np.linspace(-1, 1, 12)) ** 2) - 0.8
    yield "tuning curves", fit(x, y, 1e-5, sealed=True)
    x = points(64, 4)
    y = within(x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3])
    yield "scaled inputs", fit(x * [1e-2, 1, 30, 1e3], y, 1e-5)
    yield "shifted inputs", fit(x * [1, 5, 0.1, 2] + [0, 100, 3, -20], y, 1e-5, sealed=True)
    x = points(150, 40)
    yield "idle inputs", fit(x, within(x[:, 0] * x[:, 1] + 0.5 * x[:, 2]), 1e-4)


def wrong(misses):
    return float(np.mean(np.abs(misses) >= 1))


def hinge(misses):
    return mse(np.maximum(np.abs(misses) - 0.2, 0))


def logic():
    def table(count):
        return np.array([*product([0, 1], repeat=count)])

    bits = table(4)
    yield "parity 4", fit(2 * bits - 1, 2 * (bits.sum(axis=1) % 2) - 1, 1e-3, hinge)
    bits = table(6)
    chosen = bits[np.arange(64), 2 + 2 * bits[:, 0] + bits[:, 1]]
    yield "multiplexer 6", fit(2 * bits - 1, 2 * chosen - 1, 0.008, wrong)
    bits = table(4)
    total = bits @ [2, 1, 2, 1]
    digits = np.c_[total >> 2, total >> 1 & 1, total & 1]
    yield "adder", fit(2 * bits - 1, 2 * digits - 1, 0.01, wrong, sealed=True)
    turn, side = np.tile(np.linspace(1, 7, 30), 2), np.repeat([1, -1], 30)
    x = np.c_[np.cos(turn), np.sin(turn)] * (side * turn / 7)[:, None]
    yield (
        "spirals",
        fit(x, side, 0.01, lambda m: -float(np.log(1.0001 - np.abs(m) / 2).mean()) + 1e-4),
    )
    x = points(48, 2, 2)
    y = within(x[:, 0] ** 2 - x[:, 1])
    yield "coarse score", fit(x, y, 0.01, lambda m: math.floor(50 * mae(m)) / 50, sealed=True)


def memory():
    x = 0.6 * points(60, 1)
    yield "echo", fit(x, np.r_[0, 0, x[:-2, 0]], 1e-4, memory=True)
    pulses, held = np.random.default_rng(0).choice([-1, 0, 0, 0, 0, 1], 60), [0.0]
    for pulse in pulses:
        held.append(0.8 * pulse or held[-1])
    yield "latch", fit(pulses[:, None], held[1:], 1e-4, memory=True, sealed=True)

    def late_xor(net):
        total = 0.0
        for a, b, gap in product([-1, 1], [-1, 1], [2, 4]):
            net.reset()
            for value in a, *[0] * gap, b:
                answer = net.step([value])[0]
            total += (answer - 0.8 * a * b) ** 2
        return total / 8

    yield "late xor", Problem(1, 1, late_xor, 1e-3, memory=True)


def swing(net, angle):
    speed = cost = 0.0
    for step in range(80):
        torque = 2 * net.step([math.cos(angle), math.sin(angle), speed / 8])[0]
        speed = min(max(speed + (15 * math.sin(angle) + 3 * torque) * 0.05, -8), 8)
        angle += 0.05 * speed
        cost += (step >= 60) * (1 - math.cos(angle))
    return cost / 20


def blind_docking(net):
    """It sees where it is, but not how fast it moves."""
    cost = 0.0
    for x, y in (0.9, -0.4), (-0.5, 0.8):
        net.reset()
        u = v = 0.0
        for step in range(40):
            a, b = net.step([x, y]).tolist()
            u, v = u + 0.05 * (a + 0.3 * b), v + 0.05 * (b - 0.2)
            x, y = x + u, y + v
            cost += (step >= 20) * min(math.hypot(x, y), 5)
    return cost / 40


def hill_car(net):
    """Every network that fails to get out scores the same."""
    place, speed = -0.5, 0.0
    for step in range(160):
        speed += 0.001 * net.step([place, speed * 14])[0] - 0.0025 * math.cos(3 * place)
        place += speed
        if place < -1.2:
            place, speed = -1.2, 0.0
        if place > 0.5:
            return (step - 90) / 70
    return 1.0


def backing(net):
    cost = 0.0
    for y, heading in (1.0, 2.0), (-0.6, 0.5), (0.2, -2.5):
        for _ in range(35):
            heading += 0.3 * net.step([y, math.sin(heading), math.cos(heading)])[0]
            y += 0.1 * math.sin(heading)
        cost += abs(y) + 1 - math.cos(heading)
    return cost / 3


def tanks(net):
    upper = lower = cost = 0.0
    for step in range(100):
        wanted = (0.3, 0.7, 0.5, 0.2)[step // 25]
        pump = (net.step([upper, lower, wanted])[0] + 1) / 2
        flow = 0.3 * math.sqrt(upper)
        upper = max(upper + 0.45 * pump - flow, 0)
        lower = max(lower + 0.5 * (flow - 0.3 * math.sqrt(lower)), 0)
        cost += (step % 25 >= 12) * (lower - wanted) ** 2
    return cost / 52


def maze(walls, goal):
    """A robot that knows its place. The straight way to the goal ends at a wall."""

    def error(net):
        x = y = 0.0
        for _ in range(60):
            a, b = net.step([x, y]).tolist()
            new_x, new_y = min(max(x + 0.08 * a, -1), 1), min(max(y + 0.08 * b, -1), 1)
            if not any(l < new_x < r and d < new_y < u for l, r, d, u in walls):  # noqa: E741
                x, y = new_x, new_y
        return math.hypot(x - goal[0], y - goal[1])

    return error


CUP = (-0.5, 0.5, 0.4, 0.5), (-0.5, -0.4, 0, 0.5), (0.4, 0.5, 0, 0.5)


def control():
    yield "swing-up", Problem(3, 1, lambda net: (swing(net, 3.1) + swing(net, -1.5)) / 2, 1e-3)
    yield "blind docking", Problem(2, 2, blind_docking, 1e-3, memory=True)
    yield "hill car", Problem(2, 1, hill_car, 0.1)
    yield "backing", Problem(3, 1, backing, 1e-3, sealed=True)
    yield "tanks", Problem(3, 1, tanks, 1e-5, sealed=True)
    yield "cup maze", Problem(2, 2, maze(CUP, (0, 0.8)), 0.02)
    walls = (0.2, 0.3, -0.7, 1.1), (0.6, 0.7, -1.1, 0.2)
    yield "slalom maze", Problem(2, 2, maze(walls, (0.9, -0.3)), 0.02, sealed=True)


def noise():
    x = points(32, 2)
    exact = fit(x, within(x[:, 0] * x[:, 1] + np.sin(2 * x[:, 0])), 0).error

    def private(net, rng):
        """So that siblings do not share their luck."""
        return np.random.default_rng([rng.integers(2**32), *net.step([0.3, 0.7]).view(np.uint32)])

    def added(net, rng):
        return exact(net) + private(net, rng).normal(0, 0.01)

    def outliers(net, rng):
        return exact(net) * math.exp(0.3 * np.clip(private(net, rng).standard_t(3), -15, 15))

    def batch(net, rng, count=16):
        rows = rng.uniform(-1, 1, (count, 3))
        wanted = 0.4 * np.sin(3 * rows[:, 0]) + 0.4 * rows[:, 1] * rows[:, 2]
        return mse(np.array([net.step(row)[0] for row in rows.tolist()]) - wanted)

    def starts(net, rng):
        return swing(net, rng.uniform(-math.pi, math.pi))

    yield "added noise", Problem(2, 1, added, 1e-4, truth=exact)
    yield "outliers", Problem(2, 1, outliers, 1e-4, truth=exact, sealed=True)
    yield (
        "batches",
        Problem(3, 1, batch, 1e-4, truth=lambda n: batch(n, np.random.default_rng(0), 1000)),
    )
    angles = np.linspace(-3.1, 3.1, 40)
    yield (
        "random starts",
        Problem(3, 1, starts, 1e-3, truth=lambda n: np.mean([swing(n, a) for a in angles])),
    )


PROBLEMS = {
    name: each for family in (fits, logic, memory, control, noise) for name, each in family()
}
