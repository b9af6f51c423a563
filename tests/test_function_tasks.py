"""Tasks that are a Python function."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import plain_outputs, quick, random_genome

import skerry
from skerry.tasks.catalog import resolve_task
from skerry.tasks.ends import interface_for
from skerry_common.genome.genomes import all_links, bare, join, single
from skerry_common.orders import SCORE, Exam
from skerry_common.trials import Trials, alike, repeats

GENOMES = join([random_genome(seed) for seed in range(6)])


def built(function, **options):
    return resolve_task(skerry.task(inputs=3, outputs=2, **options)(function), {})


def test_each_genome_arrives_as_its_own_network_with_a_clear_memory():
    rows = [[1, 0, -1], [0.5, 2, 0]]
    kept = []

    def last_output(net):
        kept.append(net)
        return [net.step(row) for row in rows][-1][0]

    outcome = built(last_output, minimize=True).evaluate(alike(GENOMES, 0))
    expected = [plain_outputs(random_genome(seed), rows)[-1, 0] for seed in range(6)]
    np.testing.assert_allclose(outcome.scores, expected, atol=2e-3)
    assert (outcome.fitness == -outcome.scores).all()
    assert [net.digest for net in kept] == [random_genome(seed).digest() for seed in range(6)]


@pytest.mark.parametrize(
    ("value", "shown"),
    [(None, "None"), ("3.5", "'3.5'"), ([1.0], r"\[1.0\]"), (np.ones(2), "array"), (1j, "1j")],
)
def test_a_score_that_is_no_number_is_refused_with_the_function_and_the_value(value, shown):
    def careless(net):
        return value

    with pytest.raises(skerry.UserError, match=f"careless returned {shown}"):
        built(careless).evaluate(alike(GENOMES, 0))


@pytest.mark.parametrize("value", [2, True, np.float32(2), np.array([2.0]), np.array(2)])
def test_any_single_number_is_a_score(value):
    assert built(lambda net: value).evaluate(alike(GENOMES, 0)).scores[0] == value


def test_a_wrong_count_of_inputs_is_refused_with_the_function_and_the_value():
    def short(net):
        return net.step([7, 8])[0]

    with pytest.raises(skerry.UserError, match=r"short.*3 numbers.*\[7, 8\]"):
        built(short).evaluate(alike(GENOMES, 0))


def test_an_exception_fails_one_genome_and_shows_only_the_users_frames():
    unlucky = random_genome(2).digest()

    def fragile(net):
        return 1 / (net.digest != unlucky)

    outcome = built(fragile).evaluate(alike(GENOMES, 0))
    assert np.isnan(outcome.fitness).tolist() == [False, False, True, False, False, False]
    assert "in fragile" in outcome.error and "ZeroDivisionError" in outcome.error
    assert "skerry_worker" not in outcome.error


SHARED = np.random.default_rng()


@pytest.mark.parametrize(
    "noise",
    [lambda net: random.random(), lambda net: np.random.normal(), lambda net: SHARED.random()],
)
def test_global_generators_follow_the_trials_seed_and_are_put_back(noise):
    def states():
        return random.getstate(), np.random.get_state()[1].tobytes(), SHARED.bit_generator.state

    before = states()
    outcome = built(noise).evaluate(
        Trials(GENOMES, np.array([1, 2, 1, 3, 2, 1], np.uint64), [(SCORE, 6)])
    )
    assert states() == before
    a, b, a2, c, b2, a3 = outcome.scores
    assert a == a2 == a3 and b == b2 and len({a, b, c}) == 3


def test_a_function_that_takes_rng_is_noisy_and_gets_numpys_stream_for_the_seed():
    task = built(lambda net, rng: rng.random())
    outcome = task.evaluate(repeats(random_genome(0), 5, 2))
    assert outcome.scores.tolist() == [np.random.default_rng(seed).random() for seed in (5, 6)]
    assert task.spec.noisy
    assert built(lambda net, scale=2: scale).spec.noisy is None


def test_only_a_trial_that_is_ordered_to_takes_the_exam():
    task = built(lambda net: 1.0, exam=lambda net: net.digest == random_genome(1).digest())
    trials = Trials(GENOMES.take([0, 1, 1]), np.zeros(3, np.uint64), [(Exam(), 2), (SCORE, 1)])
    assert task.evaluate(trials).measures.passed.tolist() == [0, 1, 0]


@quick
@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e9))
def test_outputs_stay_within_their_range_and_reach_its_ends(low, width):
    links = all_links([0], [1])
    links["weight"] = 100
    high = low + width
    interface = interface_for([(10, 20)], [(low, high)])
    net = skerry.Network(single(1, 1, bare(1, 1).neurons, links), interface)
    least, most = net.step([10])[0], net.step([20])[0]
    assert low <= least < low + width / 1000 and high - width / 1000 < most <= high


@pytest.mark.parametrize("inputs", [0, 2.5, "3", True, [], (0, 1), [(1, 0)], {"a": (0, np.inf)}])
def test_bad_inputs_are_refused_at_the_decorator(inputs):
    with pytest.raises(skerry.UserError, match=r"input|range"):
        skerry.task(inputs=inputs, outputs=1)


def test_an_undecorated_function_is_told_what_it_lacks():
    with pytest.raises(skerry.UserError, match=r"@skerry\.task"):
        skerry.evolve(lambda net: 0.0)


def test_setup_runs_once_and_what_a_run_itself_changed_does_not_bar_resuming(tmp_path):
    calls, settings = [], {"goal": 0.5}

    @skerry.task(inputs=1, outputs=1, setup=lambda: calls.append("setup"))
    def counted(net):
        calls.append("score")
        return -abs(net.step([1])[0] - settings["goal"])

    first = skerry.evolve(counted, seed=1, evaluations=30, workers=0, out=tmp_path)
    assert calls.count("setup") == 1 and calls[0] == "setup"
    assert skerry.resume(tmp_path, counted, evaluations=60).evaluations == 60
    assert counted(first.network) == first.score
    settings["goal"] = 0.6
    with pytest.raises(skerry.UserError, match="has changed"):
        skerry.resume(tmp_path, counted, evaluations=90)


def test_xor_is_solved_only_by_a_network_that_computes_it():
    result = skerry.evolve("xor", seed=1, evaluations=100_000, workers=0)
    assert result.solved
    for a, b, answer in (1, 1, 0), (0, 1, 1), (0, 0, 0), (1, 0, 1):
        assert abs(result.network.step([a, b])[0] - answer) <= 0.1
