"""Noisy tasks whose true means are known."""

import numpy as np
import pytest
from support import random_genome

import skerry
from skerry_common.task import Candidate
from skerry_server.evolution.racing import Race, Runner


def quality(net):
    """At most 0, where the output for (1, 0) is 0.5."""
    return -abs(net.step([1, 0])[0] - 0.5)


def evolve(function, best=None, **options):
    task = skerry.task(inputs=2, outputs=1, best=best, memory=False)(function)
    return skerry.evolve(task, **{"seed": 1, "workers": 0, "evaluations": 3000} | options)


@pytest.mark.parametrize("algorithm", ["auto", "gnarl", "gannag"])
def test_lucky_episodes_never_solve_and_never_set_the_score(algorithm):
    result = evolve(lambda net, rng: quality(net) + rng.normal(), best=0.3, algorithm=algorithm)
    assert result.ending == "evaluations"
    assert not result.solved
    assert result.standard_error == pytest.approx(0.1, abs=0.03)
    assert result.score == pytest.approx(quality(result.network), abs=0.35)


@pytest.mark.parametrize("seed", range(4))
def test_a_solution_under_noise_is_truly_good(seed):
    result = evolve(lambda net, rng: quality(net) + rng.normal(0, 0.2), best=-0.1, seed=seed)
    assert result.solved
    assert min(result.score, quality(result.network)) >= -0.1


@pytest.mark.parametrize("source", ["private", "global"])
def test_noise_that_nobody_declared_is_found(source):
    rng = np.random.default_rng(0)

    def fitness(net):
        return quality(net) + (rng if source == "private" else np.random).normal()

    result = evolve(fitness, best=0.3, evaluations=1000)
    assert not result.solved
    assert result.standard_error


def test_an_exact_function_is_hardly_repeated():
    seen = []

    def fitness(net):
        seen.append(net.digest)
        return quality(net)

    result = evolve(fitness, best=-1e-4)
    assert result.solved
    assert result.standard_error is None
    assert 100 <= len(seen) - result.evaluations <= 150  # The recheck, and shedding links.
    assert seen[-100:] == [result.digest] * 100
    assert result.evaluations - len(set(seen)) <= 20


def test_siblings_share_their_episodes_and_races_take_a_small_share():
    episodes = []

    def fitness(net, rng):
        episodes.append(rng.random())
        return quality(net) + episodes[-1]

    evolve(fitness, algorithm="cma", population=20, evaluations=2000)
    _, counts = np.unique(episodes[:2000], return_counts=True)
    assert (counts == 20).sum() >= 85
    assert 0 < (counts == 1).sum() <= 250


def test_a_network_that_sometimes_fails_never_wins():
    def fitness(net, rng):
        output = net.step([1, 0])[0]
        return np.nan if output > 0.5 and rng.random() < 0.6 else output

    result = evolve(fitness, best=0.9)
    assert not result.solved
    assert result.network.step([1, 0])[0] <= 0.5


def test_a_solution_that_the_last_episodes_contradict_lets_the_search_go_on():
    calls = []

    def wearing_out(net, rng):
        calls.append(1)
        return float(not 110 < len(calls) <= 1000)

    result = evolve(wearing_out, best=0.5, population=4)
    assert (result.solved, result.score) == (True, 1) and result.evaluations > 900


def raced(episodes, goal):
    """What a runner that plays these episodes in turn is assured of, and after how many."""
    race, played = Race(nominee=Candidate(random_genome(0), goal, goal)), 0
    while trials := race.ask(0, goal, None):
        race.tell(np.array(episodes[played : played + len(trials)], float))
        played += len(trials)
    return race.leader.assured(goal), played


def test_a_goal_needs_a_hundred_episodes_and_a_margin():
    assert raced([5] * 600, 4) == (5, 100)
    assert raced([5] * 600, 5) == (5, 500)
    assert raced([4, 6] * 300, 4.5)[0] == pytest.approx(5 - 2 * 0.02**0.5, abs=0.01)
    assert raced([4, 6] * 300, 4.9)[0] == -np.inf
    assert raced([0, 1] * 300, 5) == (-np.inf, 2)


@pytest.mark.parametrize(
    ("episodes", "measures", "takes_over"),
    [
        ([7, 8, 7, 9], {}, True),
        ([9, 9, 9, 2], {}, False),
        ([7, 8, 7], {}, False),
        ([7, 8, 7, 9], {"violation": 0.0}, False),
    ],
)
def test_a_challenger_need_not_wait_if_its_worst_episode_beats_the_champions_best(
    episodes, measures, takes_over
):
    holder, challenger = Runner(random_genome(0)), Runner(random_genome(1), measures=measures)
    holder.record(np.resize([1.0, 3.0], 40))
    challenger.record(np.array(episodes, float))
    race = Race(holders=[holder], challenger=challenger, searched=4000)
    assert race.leader is (challenger if takes_over else holder)


def test_a_newcomer_that_may_reach_the_goal_does_not_wait_for_the_challenger():
    old, new = random_genome(0), random_genome(1)
    race = Race(nominee=Candidate(old, 0, 0), searched=1000)
    race.tell(np.zeros(len(race.ask(0, 5, None))))
    race.nominee = Candidate(new, 5, 5)
    assert race.ask(0, 5, None).genomes.take([0]).digest() == new.digest()
    assert race.urgent
