"""Learning from rewards, on environments whose best return is known."""

import random

import gymnasium
import numpy as np
import pytest
from clusters import finished
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from support import plain_outputs, random_genome

import skerry
from skerry.tasks.catalog import resolve_task
from skerry_common.arrays import encode
from skerry_common.functions import Function
from skerry_common.orders import Imitate
from skerry_common.trials import alike, repeats
from skerry_common.wire.outcomes import read_outcome
from skerry_server.algorithms.reinforcement.founding import newcomer
from skerry_server.algorithms.reinforcement.search import Reinforcement
from skerry_worker.reinforcement.acting import new_actor
from skerry_worker.reinforcement.experience import RETURN, STEP
from skerry_worker.reinforcement.policy import _estimate


class Copy(gymnasium.Env):
    """Each of 20 steps pays up to 1 for the action that the cue asks for. A gauge reads far off."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,))
    action_space = spaces.Box(-2, 4, (2,))

    def reset(self, *, seed=None, options=None):
        self.rng, self.time, self.cue = random.Random(seed), 0, (0, 0)
        return self.show(), {}

    def show(self):
        self.last, self.cue = self.cue, (self.rng.uniform(-1, 1), self.rng.uniform(-1, 1))
        return [self.cue[0], 500 + 10 * self.cue[1], 0]

    def reward(self, first, second):
        assert -2 <= first <= 4
        return 1 - (abs(first - 3 * abs(self.cue[0])) + abs(second - self.cue[1])) / 2

    def step(self, action):
        self.time, reward = self.time + 1, self.reward(*action.tolist())
        return self.show(), reward, False, self.time == 20, {}


class Dials(Copy):
    action_space = spaces.MultiDiscrete([2, 3], start=[1, 0])

    def reward(self, first, second):
        x, y = self.cue
        return ((first == 1 + (x * y > 0)) + (second == int(1.5 * (y + 1)))) / 2


class Recall(Copy):
    """Without memory, 10 is the most."""

    action_space = spaces.MultiBinary(1)

    def reward(self, choice):
        return float(choice == (self.last[0] > 0))


class Lock(gymnasium.Env):
    """Eight right moves in a row pay 1. A wrong one starts the count again."""

    observation_space, action_space = spaces.Discrete(9), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = int(self.np_random.integers(2))
        return self.place, {}

    def step(self, action):
        self.place = self.place + 1 if action == int("01101001"[self.place]) else 0
        return self.place, float(self.place == 8), self.place == 8, False, {}


def task_of(kind, steps=20):
    return resolve_task(kind, {"steps": steps})


def trained(task, slices, lineage=None, parallel=None):
    search = Reinforcement(spec=task.spec, lineages=[lineage] if lineage else [], parallel=parallel)
    for seed in range(slices):
        trials = search.ask(seed)
        search.tell(trials, read_outcome(encode(task.evaluate(trials)), len(trials), task.spec))
    return search.favourite()


def mean_return(task, genome):
    return task.evaluate(repeats(genome, 999, 30)).scores.mean()


@pytest.fixture(scope="module")
def teacher():
    return trained(task_of(Copy), 20)


def test_continuous_actions_are_learned_with_the_scaling_in_the_network(teacher):
    assert mean_return(task_of(Copy), teacher) > 18


def test_several_choices_at_once_are_learned():
    assert mean_return(task_of(Dials), trained(task_of(Dials), 12)) > 18


def test_a_recurrent_genome_learns_to_remember():
    task = task_of(Recall)
    lineage = newcomer(np.random.default_rng(0), task.spec, 999, memory=True, plain=True)
    assert mean_return(task, trained(task, 25, lineage)) > 17


def test_action_values_find_a_rare_reward():
    task = task_of(Lock, 30)
    assert mean_return(task, trained(task, 8)) == 1


def test_more_copies_need_fewer_rounds():
    task = task_of(Copy)
    alone, together = (mean_return(task, trained(task, 4, parallel=width)) for width in (1, 8))
    assert 20 - together < 0.8 * (20 - alone)


def test_a_small_copy_keeps_the_return(teacher):
    task = task_of(Copy)
    student = task.evaluate(alike(teacher, 1, Imitate(3000, 30))).genomes
    assert len(student.links) <= 30 < 4000 < len(teacher.links)
    assert mean_return(task, student) > 17.5


@given(st.integers(0, 10**6))
@settings(max_examples=25, deadline=None, derandomize=True)
def test_an_actor_without_noise_acts_as_its_network_does(seed):
    task, genome = task_of(Copy), random_genome(seed, 3, 2)
    genome.neurons["function"][-2:] = Function.TANH
    actor = new_actor(genome, task.spec, None, np.zeros(2, np.float32), 0, 0)
    experience, scores, _ = task._explore(genome, actor, 1, 20, seed)
    expected = plain_outputs(genome, experience.seen[:, :3])
    np.testing.assert_allclose(np.tanh(experience.notes[:, :2]), expected, atol=2e-3)
    assert scores == [pytest.approx(experience.rewards.sum())]


@pytest.mark.parametrize(("terminated", "returns"), [(True, [1.5, 1]), (False, [4, 6])])
def test_only_a_truncated_episode_is_credited_with_what_would_have_followed(terminated, returns):
    class Short(Copy):
        def step(self, action):
            self.time += 1
            return self.show(), 1, terminated and self.time == 2, self.time == 2, {}

    task, genome = task_of(Short), task_of(Short).spec.bare_genome()
    actor = new_actor(genome, task.spec, None, np.zeros(2, np.float32), 0, 0)
    experience = task._explore(genome, actor, 2, 9, 0).experience
    _estimate(experience, np.float32([0, 0, 10]), 1.0, 0.5, 1.0)
    assert experience.column(RETURN)[experience.kinds == STEP].tolist() == returns


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_numbers_that_are_out_of_all_bounds_do_not_stop_the_learning(bad):
    faults = random.Random(0)

    class Faulty(Copy):
        def step(self, action):
            seen, reward, *rest = super().step(action)
            fault = faults.random()
            seen[0] = np.inf if fault < 2e-4 else np.nan if fault < 4e-4 else seen[0]
            return seen, -bad if fault > 1 - 2e-4 else reward, *rest

    assert mean_return(task_of(Copy), trained(task_of(Faulty), 24)) > 17


def test_a_run_ends_with_the_best_of_each_size_and_counts_its_steps(tmp_path):
    options = {"seed": 1, "workers": 0, "set": {"task.steps": 20}}
    result = skerry.evolve(Copy, generations=90, out=tmp_path / "run", **options)
    assert result.score > 17
    assert result.history[-1].steps > 20 * result.evaluations
    finished("export", "run", "--max-links", 200, "--out", "small.json", cwd=tmp_path)
    small = skerry.load(tmp_path / "small.json")
    assert small.links <= 200
    assert mean_return(task_of(Copy), small.genome) > 0.9 * result.score


@pytest.mark.long
def test_workers_and_resuming_change_nothing(tmp_path):
    options = {"seed": 1, "parallel": 2, "set": {"task.steps": 20}}
    whole = skerry.evolve("gym:Pendulum-v1", generations=60, workers=0, **options)
    skerry.evolve("gym:Pendulum-v1", generations=50, workers=2, out=tmp_path / "run", **options)
    parts = skerry.resume(tmp_path / "run", generations=60, workers=0)
    assert whole.history[-1].steps > 20 * whole.evaluations
    assert (parts.network.digest, parts.score) == (whole.network.digest, whole.score)


def test_no_result_is_worse_than_doing_nothing():
    class Still(Copy):
        def reward(self, first, second):
            return -abs(first - 1) - abs(second - 1)

    result = skerry.evolve(Still, seed=1, workers=0, evaluations=40, set={"task.steps": 20})
    assert (result.score, result.network.links) == (0, 0)


def test_gannag_trains_with_each_neurons_own_rates():
    options = {"algorithm": "gannag", "seed": 1, "workers": 0, "population": 3, "generations": 3}
    scores = [
        skerry.evolve(Copy, set={"task.steps": 20, "gannag.train": slices}, **options).score
        for slices in (0, 1)
    ]
    assert scores[1] > scores[0] + 3


def test_a_simulation_is_learned_in_lanes():
    def reset(state, rng):
        state.cue = rng.uniform(-1, 1)
        return (state.cue,)

    def step(state, action, rng):
        cost = 1.0 * (action != (abs(state.cue) > 0.5))
        state.cue = rng.uniform(-1, 1)
        return (state.cue,), cost, rng.random() < 0.02

    form = {"state": {"cue": float}, "inputs": 1, "outputs": 2, "discrete": True}
    task = skerry.simulation(reset, step, steps=40, minimize=True, **form)
    assert mean_return(task, task.spec.bare_genome()) > 10
    assert mean_return(task, trained(task, 40)) < 1
