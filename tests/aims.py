"""A small task of each kind of aim. None can be solved. PAUSE gives each call a cost in seconds."""

import math
import os
import time

import numpy as np

import skerry


def pause():
    if seconds := os.environ.get("PAUSE"):
        time.sleep(float(seconds))


@skerry.task(inputs=1, outputs=1, minimize=True)
def fit(net):
    pause()
    errors = [net.step([x / 20])[0] - math.sin(x * x) for x in range(20)]
    if errors[0] > 0.9:
        raise ValueError("too steep")
    return sum(error**2 for error in errors)


@skerry.task(inputs=1, outputs=2, objectives={"a": "min", "b": "max"})
def front(net):
    pause()
    (x, y), (z, _) = net.step([1]), net.step([-1])
    return {"a": x + y * y, "b": math.sin(x) - z * z, "violation": x - 0.8}


@skerry.task(inputs=1, outputs=2, behaviour={"x": (-1, 1, 8), "y": (-1, 1, 8)})
def repertoire(net):
    pause()
    (x, y), (z, _) = net.step([1]), net.step([-1])
    return {"score": -abs(z - x * y), "x": x, "y": y}


def drift(generation):
    return 0.0 if generation.network is None else round(generation.network.step([1])[0], 1)


@skerry.task(inputs=1, outputs=2, together=16, behaviour={"x": (-1, 1, 6)}, context=drift)
def herd(nets, rng, context):
    pause()
    x, z = (nets.step(np.ones((len(nets), 1))) + rng.normal(0, 0.05, (len(nets), 2))).T
    return {"score": -abs(z - context), "x": x, "violation": z - 0.9}


@skerry.task(inputs=1, outputs=1, players=2)
def duel(first, second, rng):
    aim = rng.uniform(-1, 1)
    if aim > 0.8:
        pause()
    return abs(second.step([aim])[0] - aim) - abs(first.step([aim])[0] - aim)


def stage(generation):
    return {"aim": math.sin(generation.evaluations // 300)}


@skerry.task(inputs=1, outputs=1, minimize=True, context=stage)
def chase(net, rng, context):
    pause()
    x = rng.uniform(-1, 1)
    return abs(net.step([x])[0] - context["aim"] * x)
