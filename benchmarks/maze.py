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


def reset(robot):
    robot.x, robot.y = START
    return robot.x, robot.y


def step(robot, action):
    """It slides along walls. The only reward is at the end: minus the distance that is left."""
    x, y = robot.x + 0.5 * action[0], robot.y + 0.5 * action[1]
    if not WALLS[int(robot.y), int(x)]:
        robot.x = x
    if not WALLS[int(y), int(robot.x)]:
        robot.y = y
    robot.steps += 1
    left = math.hypot(robot.x - GOAL[0], robot.y - GOAL[1])
    over = left < 0.5 or robot.steps == 120
    return (robot.x, robot.y), -left * over, over


def maze(**aims):
    ends = {"inputs": [(1, 11)] * 2, "outputs": 2, "memory": False}
    state = {"x": float, "y": float, "steps": int}
    return skerry.simulation(reset, step, state=state, **ends, steps=120, best=-0.5, **aims)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--evaluations", type=int, default=200_000)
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
