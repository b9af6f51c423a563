"""A score that leads into a dead end."""

import math

import pytest

import skerry


@skerry.task(inputs=2, outputs=2, minimize=True, memory=False)
def distance(net):
    """The goal is behind a cup, whose floor is 0.4 from it."""
    x = y = 0.0
    for _ in range(40):
        right, up = net.step([x, y]).tolist()
        new_x, new_y = x + 0.08 * right, y + 0.08 * up
        in_cup = abs(new_x) < 0.4 and new_y < 0.4
        if in_cup or not (abs(new_x) < 0.5 and 0 < new_y < 0.5):
            x, y = new_x, new_y
    return math.hypot(x, y - 0.8)


@pytest.mark.parametrize("seed", range(3))
def test_the_way_round_a_wall_is_found(seed):
    assert skerry.evolve(
        distance, seed=seed, workers=0, evaluations=20_000, target_score=0.2
    ).solved
