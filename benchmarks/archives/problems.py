"""Four problems with objectives and four with behaviours. The last of each is sealed.

Each is a function of a batch of networks, so that skerry and its peers share all the simulation.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Problem(NamedTuple):
    measure: Callable
    inputs: int
    outputs: int
    # All objectives are minimised, and each has its reference: the worst value that counts.
    objectives: dict | None = None
    behaviour: dict | None = None  # The score then lies between 0 and 1.
    sealed: bool = False


def columns(*values):
    return np.stack(np.broadcast_arrays(*values), axis=1)


def swing(nets):
    """A pendulum that is too weak to lift itself at once."""
    angle, speed = np.full(len(nets), 3.0), np.zeros(len(nets))
    low = effort = motion = 0.0
    for _ in range(100):
        torque = nets.step(columns(np.cos(angle), np.sin(angle), speed / 4))[:, 0]
        speed = (speed + 0.75 * np.sin(angle) + 0.3 * torque).clip(-8, 8)
        angle = angle + 0.05 * speed
        low, effort = low + (1 - np.cos(angle)) / 200, effort + torque**2 / 100
        motion = motion + np.abs(speed) / 100
    return {"score": 1 - low, "low": low, "effort": effort, "motion": motion}


_POINTS = np.random.default_rng(0).uniform(-1, 1, (80, 2))
_X, _Y = _POINTS.T
_SURFACES = 0.8 * np.array([np.sin(3 * _X), _X * _Y, 2 * np.exp(-3 * (_X**2 + _Y**2)) - 1])
_INSIDE = np.sin(4 * _X) / 2 + np.random.default_rng(1).normal(0, 0.3, 80) > _Y


def answers(nets, points):
    return np.array([nets.step(np.tile(point, (len(nets), 1)))[:, 0] for point in points])


def surfaces(nets):
    """One network is to fit three surfaces at once."""
    given = answers(nets, _POINTS[:40])
    errors = [np.square(given - each[:40, None]).mean(axis=0) for each in _SURFACES]
    return dict(zip(("wave", "saddle", "bump"), errors, strict=True))


def alarm(nets):
    """A classifier of two overlapping classes."""
    raised = answers(nets, _POINTS) > 0
    return {"missed": 1 - raised[_INSIDE].mean(axis=0), "false": raised[~_INSIDE].mean(axis=0)}


def house(nets):
    """Two days of heating, with a tariff that peaks in the evening."""
    room, floor, last = np.full(len(nets), 18.0), np.full(len(nets), 18.0), np.zeros(len(nets))
    cold = bill = wear = 0.0
    for hour in np.arange(0, 48, 0.5):
        turn = 2 * np.pi * hour / 24
        rows = columns((room - 20) / 3, (floor - 24) / 8, np.cos(turn), np.sin(turn))
        heat = (nets.step(rows)[:, 0] + 1) / 2
        outside, price = 4 - 5 * np.cos(turn - 1), 1 + 2 * (16 <= hour % 24 < 21)
        flow = 0.15 * (floor - room)
        floor, room = floor + 2.4 * heat - flow, room + flow - 0.07 * (room - outside)
        cold = cold + (7 <= hour % 24 < 23) * np.abs(room - 21) / 64
        bill, wear, last = bill + price * heat / 96, wear + np.abs(heat - last) / 96, heat
    return {"cold": cold, "bill": bill, "wear": wear}


def arm(nets):
    """The network bends each of twelve joints, given its place. An even curve is best."""
    angles = answers(nets, np.linspace(-1, 1, 12)[:, None])
    headings = np.cumsum(angles, axis=0)
    x, y = np.cos(headings).mean(axis=0), np.sin(headings).mean(axis=0)
    return {"score": 1 - angles.std(axis=0), "x": x, "y": y}


def boat(nets):
    """A boat with two oars drifts in a whirlpool. It is to end anywhere with little effort."""
    x, y, heading, speed, effort = np.zeros((5, len(nets)))
    for step in range(50):
        rows = columns(x, y, np.cos(heading), np.sin(heading), speed, step / 25 - 1)
        left, right = nets.step(rows).T
        speed, heading = 0.8 * speed + 0.1 * (left + right), heading + 0.2 * (left - right)
        x, y = (
            x + 0.025 * speed * np.cos(heading) - 0.02 * y,
            y + 0.025 * speed * np.sin(heading) + 0.02 * x,
        )
        effort = effort + (left**2 + right**2) / 100
    return {"score": 1 - effort, "x": x, "y": y}


def lander(nets):
    """Where and how fast it meets the ground, with the fuel that it has left."""
    x, across, down, tilt, fuel = np.zeros((5, len(nets)))
    height = np.ones(len(nets))
    for _ in range(80):
        thrust, turn = nets.step(columns(x, height, across, down, tilt)).T
        flying, thrust = height > 0, thrust + 1
        tilt = tilt + flying * 0.1 * turn
        across = across + flying * 0.05 * thrust * np.sin(tilt)
        down = down + flying * 0.05 * (1.3 - thrust * np.cos(tilt))
        x, height = x + flying * 0.05 * across, height - flying * 0.05 * down
        fuel = fuel + flying * (thrust + np.abs(turn)) / 240
    return {"score": (1 - fuel) / (1 + np.maximum(height, 0)), "x": x, "down": down}


_SQUARE = {"x": (-1, 1), "y": (-1, 1)}
PROBLEMS = {
    "swing-up": Problem(swing, 3, 1, objectives={"low": 1, "effort": 1}),
    "surfaces": Problem(surfaces, 2, 1, objectives={"wave": 0.8, "saddle": 0.5, "bump": 0.8}),
    "alarm": Problem(alarm, 2, 1, objectives={"missed": 0.5, "false": 0.5}),
    "house": Problem(house, 4, 1, objectives={"cold": 6, "bill": 1, "wear": 0.2}, sealed=True),
    "arm": Problem(arm, 1, 1, behaviour=_SQUARE),
    "boat": Problem(boat, 6, 2, behaviour=_SQUARE),
    "gaits": Problem(swing, 3, 1, behaviour={"effort": (0, 1), "motion": (0, 8)}),
    "lander": Problem(lander, 5, 2, behaviour={"x": (-2, 2), "down": (0, 2.5)}, sealed=True),
}
