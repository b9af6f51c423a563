"""One job as a Python function and as a compiled simulation: hold a drifting balloon's height."""

import math

import skerry

STEPS = 100
SENSES = [(-10, 10), (-2, 2), (-1, 1)]


def reset(balloon):
    balloon.height = 5.0
    return balloon.height, balloon.climb, balloon.heat


def step(balloon, action):
    balloon.time += 1
    balloon.heat += 0.2 * (action[0] - balloon.heat)
    balloon.climb += 0.1 * (balloon.heat - balloon.climb + 0.5 * math.sin(balloon.time / 7))
    balloon.height += balloon.climb
    return (balloon.height, balloon.climb, balloon.heat), -abs(balloon.height), False


STATE = {"time": int, "height": float, "climb": float, "heat": float}
simulation = skerry.simulation(reset, step, state=STATE, inputs=SENSES, outputs=1, steps=STEPS)


class Balloon:
    time, height, climb, heat = 0, 0.0, 0.0, 0.0


def fly(control, steps=STEPS):
    balloon, total = Balloon(), 0.0
    seen = reset(balloon)
    for _ in range(steps):
        seen, reward, _ = step(balloon, control(seen))
        total += reward
    return total


@skerry.task(inputs=SENSES, outputs=1)
def function(net):
    return fly(net.step)


@skerry.task(inputs=SENSES, outputs=1)
def quick(net):
    """So cheap that the time is skerry's own."""
    return fly(net.step, steps=4)
