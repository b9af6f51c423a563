"""Measures, violations and contexts, through whole runs."""

import json

import numpy as np
import pytest
from clusters import finished
from hypothesis import given
from hypothesis import strategies as st
from support import quick

import skerry
from skerry_common.aims import constrained
from skerry_common.measures import Measures
from skerry_common.plain import packed, unpacked
from skerry_common.trials import Outcome
from skerry_server.evolution.yardstick import Yardstick

ENDS = {"inputs": 1, "outputs": 2, "memory": False}


def evolve(function, evaluations=1200, task=None, **options):
    made = skerry.task(**ENDS, **task or {})(function)
    return skerry.evolve(made, seed=1, evaluations=evaluations, workers=0, **options)


def in_disc(net):
    """The best is 1, on the rim, and the score alone leads far outside."""
    a, b = net.step([1])
    return {"score": a + b, "a": a, "violation": max(0, a * a + b * b - 0.5)}


@pytest.mark.parametrize("algorithm", ["auto", "ga", "gnarl"])
def test_the_result_keeps_to_the_constraint_and_has_its_own_measures(algorithm):
    result = evolve(in_disc, algorithm=algorithm)
    own = in_disc(result.network)
    assert own == {"score": result.score, **result.measures}
    assert own["violation"] == 0 and (0.99 if algorithm == "auto" else 0.8) < result.score <= 1
    assert result.history[-1].measures.keys() == {"a", "violation"}


def test_a_narrow_constraint_is_found_by_the_size_of_the_violation_and_only_then_solved():
    def needle(net):
        a, b = net.step([1])
        return {"score": -a, "violation": abs(a - 0.7) + abs(b + 0.3) - 0.001}

    result = evolve(needle, 5000, {"best": -0.9})
    assert result.solved and needle(result.network)["violation"] <= 0


def test_without_any_feasible_network_the_least_violation_is_the_result():
    result = evolve(lambda net: {"score": 5, "violation": 2 + net.step([1])[0]}, 300, {"best": 1})
    assert not result.solved and result.measures["violation"] < 1.1
    assert "without a violation" in result.remarks[0]


def test_under_noise_measures_are_means_of_fresh_episodes_without_a_violation():
    def shaky(net, rng):
        a = net.step([1])[0]
        return {"score": a, "coin": rng.integers(2), "violation": a + rng.uniform(0, 0.1) - 0.6}

    result = evolve(shaky, 3000)
    assert result.measures["violation"] <= 0 and 0.4 < result.score < 0.51
    assert 0.3 < result.measures["coin"] < 0.7


@quick
@given(
    st.lists(
        st.tuples(st.floats(-1e6, 1e6), st.sampled_from([-1, 0, 1e-9, 0.5, 3, 1e9])), min_size=2
    )
)
def test_searches_and_archives_both_rank_as_debs_rules_do(rows):
    scores, violations = np.array(rows).T
    outcome = Outcome(
        constrained(scores, violations), scores, Measures(named={"violation": violations})
    )
    keys = [(0, score) if violation <= 0 else (-violation, 0) for score, violation in rows]
    for fitness in outcome.fitness, Yardstick().applied(outcome, 1).fitness:
        for a, b in zip(range(len(rows)), range(1, len(rows)), strict=False):
            if keys[a][0] != keys[b][0] or abs(keys[a][1] - keys[b][1]) > 1e-3:
                assert (fitness[a] > fitness[b]) == (keys[a] > keys[b])


@pytest.mark.parametrize(
    ("value", "task", "words"),
    [
        ({"metres": 1}, {}, "a dict without 'score'.*'metres'"),
        ({"score": 1, "gait": "trot"}, {}, "'trot' for 'gait', which is not a number"),
        ({"score": 1, 7: 2}, {}, "the key 7"),
        (1.0, {"objectives": {"a": "min", "b": "max"}}, "not a dict.*'a', 'b'"),
        ({"score": 1}, {"behaviour": {"x": (0, 1)}}, "without 'x'"),
        ([1.0, 2.0, 3.0], {"together": True}, "3 numbers. Return"),
        (1.0, {"together": True}, "a single number. Return"),
        ("fine", {"together": True}, "not an array of numbers"),
    ],
)
def test_a_wrong_return_value_is_named_with_the_function(value, task, words):
    def careless(net):
        return value

    with pytest.raises(skerry.UserError, match=f"careless returned .*{words}"):
        evolve(careless, 300, task)


PAIR = {"a": "min", "b": "max"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"objectives": PAIR, "behaviour": {"x": (0, 1)}}, "does not go with behaviour"),
        ({"objectives": PAIR, "best": 0}, "does not go with best"),
        ({"objectives": PAIR, "minimize": True}, "does not go with minimize"),
        ({"objectives": {"a": "min"}}, "needs 2 to"),
        ({"objectives": {"a": "least", "b": "max"}}, '"min" or "max"'),
        ({"behaviour": {"x": (1, 0)}}, "range of the behaviour 'x'"),
        ({"behaviour": {"x": (0, 1, 300), "y": (0, 1, 300)}}, "90,000 niches"),
        ({"players": 3}, "Give 2"),
        ({"players": 2, "together": True}, "does not go with together"),
        ({"players": 2}, r"function of \(first, second\)"),
        ({"context": 5}, r"function of \(generation\)"),
        ({"context": lambda generation: 1}, r"\(net, rng, context\)"),
    ],
)
def test_options_that_make_no_sense_are_refused_at_once(options, words):
    with pytest.raises(skerry.UserError, match=words):
        skerry.task(**ENDS, **options)(lambda net: 0)


def test_settings_that_do_not_suit_a_front_are_refused():
    for options, words in ({"algorithm": "gnarl"}, "gnarl cannot"), ({"target_score": 1}, "target"):
        with pytest.raises(skerry.UserError, match=words):
            evolve(lambda net: 0, task={"objectives": PAIR}, **options)


def near(net, rng, context):
    return -abs(net.step([1])[0] - context["aim"])


def test_old_scores_stop_counting_and_the_result_is_scored_under_the_last_context():
    def aim(generation):
        return {"aim": 0.5 if generation.evaluations < 600 else -0.5}

    for algorithm in "auto", "gnarl":
        result = evolve(near, 2000, {"context": aim}, algorithm=algorithm)
        assert result.context == {"aim": -0.5}
        assert result.score == near(result.network, None, result.context) > -0.05


def test_a_limit_just_after_a_change_of_context_does_not_lose_the_champion():
    def slight(generation):
        return {"aim": 0.5 + 1e-9 * generation.generation}

    whole = evolve(near, 600, {"context": slight}).history[-1].evaluations
    assert (
        evolve(near, whole + 1, {"context": slight}).score
        >= evolve(near, whole, {"context": slight}).score - 1e-6
    )


def test_a_goal_counts_only_once_the_curriculum_stays_where_it_is():
    def harder(generation):
        if generation.network is None:
            return {"aim": 0}
        passed = near(generation.network, None, generation.context) > -0.01
        return {"aim": min(generation.context["aim"] + passed / 4, 0.75)}

    result = evolve(near, 9000, {"context": harder, "best": -0.01}, islands=2)
    assert result.solved and result.network.step([1])[0] == pytest.approx(0.75, abs=0.01)


def test_a_context_must_be_plain_data_and_comes_back_as_it_was():
    with pytest.raises(skerry.UserError, match="not plain data"):
        evolve(near, task={"context": lambda generation: print})
    back = unpacked(packed({(1, 2): [np.arange(3.0), (None, "a")], "n": np.float32(2)}))
    assert back[1, 2][0].tolist() == [0, 1, 2] and back[1, 2][1] == (None, "a") and back["n"] == 2


SCRIPT = """
import skerry

@skerry.task(inputs=1, outputs=1, context=lambda generation: generation.evaluations // 100 / 8)
def follow(net, context):
    out = net.step([1])[0]
    return {"score": -abs(out - context), "it's <out>": out}
"""


def test_measures_and_the_context_reach_the_json_the_folder_and_later_scores(tmp_path):
    (tmp_path / "t.py").write_text(SCRIPT)
    task, run = f"{tmp_path}/t.py:follow", tmp_path / "run"
    words = "run", task, "--evaluations", 290, "--workers", 0, "--seed", 1, "--out", run, "--json"
    printed, out = json.loads(finished(*words).stdout), skerry.load(run).step([1])[0]
    assert (printed["measures"], printed["context"]) == ({"it's <out>": out}, 0.25)
    assert skerry.score(run, task) == printed["score"] == -abs(out - 0.25)
    other = skerry.score(run, task, context=-1)
    assert (other.score, other["episodes"], other.measures) == (
        -abs(out + 1),
        1,
        printed["measures"],
    )
    assert skerry.resume(run, evaluations=300, workers=0).history[0].measures.keys() == {
        "it's <out>"
    }


def episodes_after(spread, **options):
    calls = []

    def costly(net, rng):
        calls.append(net.digest)
        return 10 + net.step([1])[0] + spread * rng.normal()

    result = evolve(costly, **options)
    return len(calls) - result.evaluations


def test_the_closing_episodes_are_sized_by_the_search_and_by_what_they_buy():
    assert episodes_after(5, evaluations=20) == 10
    assert episodes_after(5, evaluations=200) == 50
    assert episodes_after(0.01, evaluations=200) == 10
    assert episodes_after(5, evaluations=600) == 100
