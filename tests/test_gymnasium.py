"""Gymnasium environments as tasks."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from support import random_genome

import skerry
from skerry.scoring import score_episodes
from skerry.tasks.catalog import resolve_task
from skerry_common.kernels.random import derive
from skerry_common.network.spaces import flatten
from skerry_common.trials import repeats

LINE = spaces.Box(-1, 1, (2,))


class Strict(gymnasium.Env):
    """It never ends, and it refuses an action that is not in its space."""

    def __init__(self, observation_space=LINE, action_space=LINE):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.observation_space.sample(), 1, False, False, {}


def network_for(task, seed=0, gain=1):
    genome = random_genome(seed, task.spec.inputs, task.spec.outputs, links=150)
    genome.links["weight"] *= gain
    return skerry.Network(genome, task.spec.interface)


def by_hand(network, environment, seed):
    network.reset()
    observation, _ = environment.reset(seed=seed)
    rewards, ended = [], [False]
    while not any(ended):
        observation, reward, *ended, _ = environment.step(network.act(observation))
        rewards.append(reward)
    return sum(rewards), len(rewards)


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1"])
def test_a_trial_is_the_episode_that_the_saved_network_plays_by_hand(name, tmp_path):
    task = cloudpickle.loads(cloudpickle.dumps(resolve_task(f"gym:{name}", {})))
    network = network_for(task)
    network.save(tmp_path / "best.json")
    outcome = task.evaluate(repeats(network.genome, 7, 3))
    played = [by_hand(skerry.load(tmp_path), gymnasium.make(name), seed) for seed in (7, 8, 9)]
    assert [*zip(outcome.scores, outcome.measures.steps, strict=True)] == played
    assert task.spec.best == gymnasium.spec(name).reward_threshold


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([[2, 3], [4, 1]], np.int16, start=[[1, 1], [-2, 0]]),
        spaces.MultiBinary(3),
        spaces.Box(np.array([[0.1, -7.3]]), np.array([[0.7, 1e5]]), dtype=np.float64),
        spaces.Box(np.float32([0.1, 2, 5, -np.inf]), np.float32([0.3, 2, np.inf, np.inf])),
        spaces.Box(-3, 4, (2,), np.int8),
        spaces.Box(0, 1, ()),
    ],
)
def test_actions_are_valid_even_when_the_network_saturates(space, tmp_path):
    task = resolve_task(lambda: Strict(action_space=space), {"steps": 30})
    for gain in 1, 100:
        network_for(task, gain=gain).save(tmp_path / "best.json")
        network = skerry.load(tmp_path)
        assert all(space.contains(network.act(LINE.sample())) for _ in range(30))


def test_nested_observations_flatten_as_gymnasium_flattens_them():
    space = spaces.Dict(
        grid=spaces.Box(0, 255, (2, 2), np.uint8),
        pair=spaces.Tuple([spaces.Discrete(3, start=5), spaces.MultiBinary(2)]),
        dials=spaces.MultiDiscrete([2, 3]),
    )
    leaves = resolve_task(lambda: Strict(space), {}).spec.interface.observation
    for observation in (space.sample() for _ in range(10)):
        assert (flatten(leaves, observation) == spaces.flatten(space, observation)).all()


def test_text_and_alternatives_reach_a_saved_network(tmp_path):
    space = spaces.OneOf([spaces.Text(3, charset="ab"), LINE])
    network_for(resolve_task(lambda: Strict(space), {})).save(tmp_path / "best.json")
    leaves = skerry.load(tmp_path).interface.observation
    np.testing.assert_equal(flatten(leaves, (0, "ba")), [1, 0, 2, 1, 0, np.nan, np.nan])
    np.testing.assert_equal(flatten(leaves, (1, [4, 5])), [0, 1, np.nan, np.nan, np.nan, 4, 5])


def test_scaling_keeps_the_zero_of_signed_values_and_ignores_useless_bounds():
    class Gauges(Strict):
        def read(self):
            return self.np_random.normal([0, 0, 1000], [0.01, 50, 2])

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return self.read(), {}

        def step(self, action):
            return self.read(), 0, False, False, {}

    space = spaces.Box(np.array([-1e9, -np.inf, 0]), np.array([1e9, np.inf, np.inf]), dtype=float)
    center, scale, _ = resolve_task(lambda: Gauges(space), {}).spec.interface.scaling()[:3].T
    np.testing.assert_allclose(center, [0, 0, 1000], rtol=1e-3)
    np.testing.assert_allclose(1 / scale, [0.01, 50, 2], rtol=0.2)


def test_an_endless_environment_gets_a_time_limit_and_a_new_limit_voids_the_threshold():
    task = resolve_task(Strict, {})
    assert task.evaluate(repeats(network_for(task).genome, 0, 1)).scores.tolist() == [1000]
    short = resolve_task("gym:Acrobot-v1", {"steps": "5"})
    assert short.evaluate(repeats(network_for(short).genome, 0, 1)).scores.tolist() == [-5]
    assert short.spec.best is None


class Late(Strict):
    """It shows (0.5, 0), pays `wage` a step, and from step 800 on also pays for action 1."""

    def __init__(self, wage=0.0):
        super().__init__(action_space=spaces.Discrete(2))
        self.wage = wage

    def reset(self, *, seed=None, options=None):
        self.taken = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.taken += 1
        reward = self.wage + (action == 1 and self.taken > 800)
        return np.float32([0.5, 0]), reward, False, False, {}


def test_a_reward_late_in_the_episode_is_found():
    task = resolve_task(Late, {"best": 150})
    result = skerry.evolve(task, seed=1, workers=0, population=4, evaluations=200)
    assert (result.solved, result.score) == (True, 200)


def test_without_gymnasium_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.delitem(sys.modules, "skerry.tasks.gym.environment", raising=False)
    with pytest.raises(skerry.UserError, match="pip install gymnasium"):
        resolve_task("gym:CartPole-v1", {})


def test_score_uses_the_scaling_that_the_network_was_saved_with():
    heavy = resolve_task("gym:Pendulum-v1", {"make": {"g": "40"}})
    network, environment = network_for(heavy), gymnasium.make("Pendulum-v1", max_episode_steps=9)
    assert heavy.spec.interface != resolve_task("gym:Pendulum-v1", {}).spec.interface
    result = score_episodes(network, "gym:Pendulum-v1", {"steps": 9}, seed=1)
    seeds = (derive(1, -2) + np.arange(100)) % (2**31 - 1)
    assert result.score == np.mean([by_hand(network, environment, int(s))[0] for s in seeds])


def test_an_environment_that_keeps_state_through_reset_is_scored_as_a_fresh_one():
    def make():
        return wrappers.NormalizeObservation(gymnasium.make("CartPole-v1"))

    task = resolve_task(make, {})
    network = network_for(task, seed=3)
    played = [by_hand(network, make(), seed)[0] for seed in range(20)]
    assert task.evaluate(repeats(network.genome, 0, 20)).scores.tolist() == played


@pytest.mark.parametrize(
    ("make", "threshold"),
    [
        (lambda: gymnasium.make("CartPole-v1"), 475),
        (lambda: wrappers.FlattenObservation(gymnasium.make("CartPole-v1")), 475),
        (lambda: gymnasium.make("CartPole-v1", max_episode_steps=5000), None),
        (lambda: wrappers.TimeLimit(gymnasium.make("Acrobot-v1"), 50), None),
        (lambda: wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda r: 9 * r), None),
        (lambda: gymnasium.make("CartPole-v1", sutton_barto_reward=True), None),
    ],
)
def test_the_registered_threshold_holds_only_for_its_own_limit_and_rewards(make, threshold):
    assert resolve_task(make, {}).spec.best == threshold


def test_a_module_that_registers_an_environment_is_found_in_the_working_directory(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import gymnasium\n"
        "maker = gymnasium.spec('CartPole-v1').entry_point\n"
        "gymnasium.register('Mine-v0', maker, max_episode_steps=5)"
    )
    command = [Path(sys.executable).with_name("skerry"), "run", "gym:mine:Mine-v0", "--json"]
    output = subprocess.check_output([*command, "--evaluations", "9"], cwd=tmp_path)
    assert json.loads(output)["score"] == 5


class Old(Strict):
    def reset(self):
        return LINE.sample()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("gym:Cartpole-v1", "CartPole"),
        (lambda: Strict(action_space=spaces.Dict(a=LINE)), "acts in a Dict"),
        (lambda: Strict(spaces.Sequence(LINE)), "observes a Sequence"),
        (lambda: Strict(spaces.Box(0, 1, (210, 160, 3))), "100,800 inputs"),
        (Old, "API of the old Gym"),
        (lambda: SimpleNamespace(action_space=LINE), "not a gymnasium.Env.*old Gym"),
        (lambda: 5, "not a single gymnasium.Env"),
    ],
)
def test_what_is_unsupported_is_refused_by_name_at_the_start(given, message):
    with pytest.raises(skerry.UserError, match=message):
        resolve_task(given, {})
