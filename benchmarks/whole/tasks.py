"""One job in every form that a task can take: hold a drifting balloon's height."""

import math

import gymnasium
import numpy as np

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


def flight(net):
    balloon, score, fuel = Balloon(), 0.0, 0.0
    seen = reset(balloon)
    for _ in range(STEPS // 5):
        seen, reward, _ = step(balloon, net.step(seen))
        score, fuel = score + reward, fuel + abs(balloon.heat)
    return {"score": score, "fuel": fuel, "height": balloon.height, "heat": balloon.heat}


def front_of(objectives):
    """Any beyond the score and the fuel ask for a last height of their own."""

    def aims(net):
        measures = flight(net)
        heights = {f"off {k}": abs(measures["height"] - k) for k in range(2, objectives)}
        return {"off": -measures["score"], "fuel": measures["fuel"]} | heights

    names = ["off", "fuel", *(f"off {k}" for k in range(2, objectives))]
    return skerry.task(inputs=SENSES, outputs=1, objectives=dict.fromkeys(names, "min"))(aims)


def map_of(niches):
    side = math.isqrt(niches)
    ranges = {"height": (-10, 20, side), "heat": (-1, 1, side)}
    return skerry.task(inputs=SENSES, outputs=1, behaviour=ranges)(flight)


def batches_of(size):
    def scores(nets):
        balloon, total = Balloon(), 0.0
        seen = np.tile(reset(balloon), (len(nets), 1))
        for _ in range(STEPS):
            seen, reward, _ = step(balloon, nets.step(seen).T)
            seen, total = np.column_stack(seen), total + reward
        return total

    return skerry.task(inputs=SENSES, outputs=1, together=size)(scores)


def game_of(inputs):
    def nearer(first, second, rng):
        seen = rng.uniform(-1, 1, inputs)
        return abs(second.step(seen)[0] - seen[0]) - abs(first.step(seen)[0] - seen[0])

    return skerry.task(inputs=inputs, outputs=1, players=2)(nearer)


def context_of(numbers):
    def wind(generation):
        return np.full(numbers, generation.generation // 20 / 100)

    def windy(net, rng, context):
        return fly(lambda seen: net.step(seen) + context[-1], STEPS // 5)

    return skerry.task(inputs=SENSES, outputs=1, context=wind)(windy)


def outputs_of(count):
    wanted = np.sin(np.arange(count)) / 2

    def error(net):
        return np.square(net.step([1, 0.5, -1]) - wanted).mean()

    return skerry.task(inputs=3, outputs=count, minimize=True)(error)


class Sky(gymnasium.Env):
    """All senses but the first three are noise."""

    def __init__(self, senses):
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (senses,), float)
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,), float)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.balloon, self.seen = (
            Balloon(),
            self.np_random.normal(size=self.observation_space.shape),
        )
        self.seen[:3] = reset(self.balloon)
        return self.seen.copy(), {}

    def step(self, action):
        self.seen[:3], reward, _ = step(self.balloon, action)
        return self.seen.copy(), reward, False, self.balloon.time >= STEPS, {}


def environment_of(senses):
    return lambda: gymnasium.wrappers.TimeLimit(Sky(senses), STEPS)
