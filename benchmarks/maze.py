"""A maze in which coming nearer to the goal leads into a dead end, with and without `behaviour`.

usage: python -m benchmarks.maze [--seeds N] [--evaluations N]
"""

import argparse
import math
from statistics import median

import numpy as np

import skerry

PLAN = """
############
#G.........#
#..........#
#########..#
#.....#....#
#.....#....#
#.....#..###
#..#..#....#
#..#..###..#
#..#.......#
#S.#.......#
############
"""
WALLS = np.array([[cell == "#" for cell in row] for row in PLAN.split()])
START, GOAL = (1.5, 10.5), (1.5, 1.5)
RAYS = -1.57, -0.6, 0.0, 0.6, 1.57


def clearance(x, y, heading):
    across, down = math.cos(heading) / 4, math.sin(heading) / 4
    for steps in range(1, 13):
        if WALLS[int(y + steps * down), int(x + steps * across)]:
            return steps / 4
    return 3.0


def senses(robot):
    """Five rangefinders, and the bearing of the goal."""
    x, y, heading = robot.x, robot.y, robot.heading
    bearing = math.atan2(GOAL[1] - y, GOAL[0] - x) - heading
    return (
        clearance(x, y, heading + RAYS[0]),
        clearance(x, y, heading + RAYS[1]),
        clearance(x, y, heading + RAYS[2]),
        clearance(x, y, heading + RAYS[3]),
        clearance(x, y, heading + RAYS[4]),
        math.cos(bearing),
        math.sin(bearing),
    )


def reset(robot):
    robot.x, robot.y, robot.heading = START[0], START[1], -1.57
    return senses(robot)


def step(robot, action):
    """It stops for good at a wall. The only reward is at the end: minus the distance left."""
    robot.heading += 0.3 * action[1]
    x = robot.x + 0.25 * action[0] * math.cos(robot.heading)
    y = robot.y + 0.25 * action[0] * math.sin(robot.heading)
    crashed = WALLS[int(y), int(x)]
    if not crashed:
        robot.x, robot.y = x, y
    robot.steps += 1
    left = math.hypot(robot.x - GOAL[0], robot.y - GOAL[1])
    over = crashed or left < 0.5 or robot.steps == 250
    return senses(robot), -left * over, over


def maze(**aims):
    state = {"x": float, "y": float, "heading": float, "steps": int}
    ends = {"inputs": [(0, 3)] * 5 + [(-1, 1)] * 2, "outputs": 2}
    return skerry.simulation(reset, step, state=state, **ends, steps=250, best=-0.5, **aims)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--evaluations", type=int, default=100_000)
    given = parser.parse_args()
    tasks = {"behaviour": maze(behaviour={"x": (1, 11), "y": (1, 11)}), "score alone": maze()}
    for name, task in tasks.items():
        options = {"evaluations": given.evaluations, "workers": 0}
        results = [skerry.evolve(task, seed=seed, **options) for seed in range(given.seeds)]
        counts = [result.evaluations for result in results if result.solved]
        after = f", after a median of {median(counts):,.0f} evaluations" if counts else ""
        print(f"{name}: {len(counts)} of {given.seeds} solved{after}", sorted(counts), flush=True)


if __name__ == "__main__":
    main()
