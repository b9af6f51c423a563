"""What the author of a compiled simulation is told when it is wrong, and what it may call."""

import json
import random

import numpy as np
import pytest
from support import random_genome

import skerry
from skerry.tasks.catalog import resolve_task
from skerry_common.trials import repeats

# An exception that leaves a compiled loop shows only as this warning.
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")

SETTINGS = {"gravity": 9.8}
BONUSES = [1.0, 2.0, 3.0]
REWARD = 1.0


def reset(state):
    return (0.0,)


def defined(step, steps=3):
    return skerry.simulation(reset, step, state={"x": float}, inputs=1, outputs=1, steps=steps)


def played(task, episodes=1):
    return resolve_task(task, {}).evaluate(repeats(random_genome(0, 1, 1), 0, episodes))


def logged(x):
    return len(json.dumps(x))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda s, a: ((0,), SETTINGS["gravity"], False), r"SETTINGS is a dict.*errors\.py, line"),
        (lambda s, a: ((0,), logged(1), False), r"json\.dumps .*return len\(json"),
        (lambda s, a: ((0,), s.speed, False), "no field 'speed'"),
        (lambda s, a: ((0, 1), 0, False), r"1 inputs, but it is \(number, number\)"),
        (lambda s, a: ((0,), 0), r"must return \(observation, reward, done\)"),
        (lambda s, a: ((0,), np.random.normal(), False), "global generator"),
        (lambda s, a: ((0,), random.random(), False), "global generator"),
        (lambda s: ((0,), 0, False), r"function of \(state, action\)"),
    ],
)
def test_code_that_cannot_be_compiled_gets_one_readable_line(step, message):
    with pytest.raises(skerry.UserError, match=message) as caught:
        played(defined(step))
    assert "\n" not in str(caught.value) and len(str(caught.value)) < 400


def test_an_exception_fails_only_its_episode_and_is_shown_with_its_line():
    def step(state, action, rng):
        place = rng.integers(4)
        return (0,), BONUSES[place], False

    outcome = played(defined(step), episodes=40)
    task, trials = resolve_task(defined(step), {}), repeats(random_genome(0, 1, 1), 0, 40)
    alone = [task.evaluate(trials.part(k, k + 1)).scores[0] for k in range(40)]
    np.testing.assert_equal(outcome.scores, alone)
    assert 10 < np.isnan(outcome.scores).sum() < 35  # 58% of episodes draw a 3.
    assert "BONUSES[place]" in outcome.error and "IndexError" in outcome.error


@pytest.mark.parametrize(
    ("step", "score"),
    [
        (lambda s, a: ([0.5], 1.0, False), 3),
        (lambda s, a: (np.array([0.5]), 1.0, False), 3),
        (lambda s, a: (np.zeros(2), 1.0, False), np.nan),
    ],
)
def test_an_observation_may_be_a_list_or_an_array_of_the_right_length(step, score):
    outcome = played(defined(step))
    np.testing.assert_equal(outcome.scores[0], score)
    assert ("one for each input" in outcome.error) == np.isnan(score)


def reward():
    return REWARD


def test_a_global_that_changes_between_runs_is_not_frozen_in_a_helper(monkeypatch):
    task = defined(lambda state, action: ((0,), reward(), False))
    assert played(task).scores[0] == 3
    monkeypatch.setitem(globals(), "REWARD", 5.0)
    assert played(task).scores[0] == 15
