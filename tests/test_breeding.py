"""GNARL and the ga, driven by made-up scores."""

import math
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import plain_interface, quick, random_genome, seeds

from skerry_common.genome.checking import check_genomes
from skerry_common.genome.genomes import link_keys
from skerry_common.task import TaskSpec
from skerry_common.trials import Outcome
from skerry_server.algorithms.ga import Ga
from skerry_server.algorithms.gnarl.search import Gnarl
from skerry_server.algorithms.gnarl.settings import Change, GnarlSettings

NEVER = Change(0, 0, 0)
ONLY_WEIGHTS = dict.fromkeys(["add_nodes", "delete_nodes", "add_links", "delete_links"], NEVER)


def spec(inputs=3, outputs=2, **facts):
    interface = plain_interface(inputs, outputs)
    return TaskSpec(name="made up", kind="function", identity="", interface=interface, **facts)


def outcome(scores, sign=1):
    return Outcome(sign * np.array(scores, float), np.array(scores, float))


def children_of(parent, score, count, **changes):
    settings = GnarlSettings(**ONLY_WEIGHTS | changes)
    search = Gnarl(spec=spec(best=100.0), population=2 * count, settings=settings)
    search.adopt(parent, outcome([score]))
    return search.ask(1).genomes


@quick
@given(
    seeds, st.booleans(), st.sampled_from([1, 7, 1000]), st.sampled_from([1, 3, 40]), st.booleans()
)
def test_every_child_is_a_legal_genome_within_the_limit(seed, memory, max_links, inputs, gnarl):
    shared = {"spec": spec(inputs, memory=memory), "population": 12, "max_links": max_links}
    search = Gnarl(settings=GnarlSettings(), **shared) if gnarl else Ga(**shared)
    rng = np.random.default_rng(seed)
    for generation in range(40):
        trials = search.ask(seed + generation)
        check_genomes(trials.genomes, inputs, 2, memory)
        assert trials.genomes.link_counts.max() <= max_links
        search.tell(trials, outcome(rng.choice([0, 1, np.nan], len(trials), p=[0.1, 0.2, 0.7])))


def test_the_better_half_are_parents_and_children_replace_the_rest():
    search = Gnarl(spec=spec(best=100.0), settings=GnarlSettings())
    first = search.ask(0)
    search.tell(first, outcome(range(100)))
    assert search.parents.digest() == first.genomes.take(range(99, 49, -1)).digest()
    assert (len(first), len(search.ask(1))) == (100, 50)


@pytest.mark.parametrize("score", [0, 75])
def test_weight_noise_is_gaussian_with_the_temperature_as_its_deviation(score):
    parent = random_genome(0)
    children = children_of(parent, score, 2000)
    noise = np.sort(children.links["weight"] - np.tile(parent.links["weight"], 2000))
    expected = NormalDist(0, 1 - score / 100)
    gaps = [abs(expected.cdf(x) - k / len(noise)) for k, x in enumerate(noise)]
    assert max(gaps) < 1.63 / math.sqrt(len(noise))  # Kolmogorov-Smirnov, at 1%.


def test_new_nodes_are_unconnected_and_their_number_is_annealed():
    parent = random_genome(0)
    for score, most in (0, 5), (50, 3), (100, 1):
        children = children_of(parent, score, 200, add_nodes=Change(1, 1, 5))
        assert set(children.hidden_counts - 5) == set(range(1, most + 1))
        assert set(children.link_counts) == {len(parent.links)}


def test_new_links_weigh_nothing_and_may_be_self_links():
    parent = random_genome(0)
    links = children_of(parent, 0, 200, add_links=Change(1, 2, 2)).links
    new = links[~np.isin(link_keys(links), link_keys(parent.links))]
    assert len(new) == 400
    assert not new["weight"].any()
    assert (new["source"] == new["target"]).any()


@pytest.mark.parametrize(
    ("facts", "scores", "expected"),
    [
        ({"best": 80.0}, [60, 40, 20, 10], [0.25, 0.5]),
        ({"best": 0.0, "minimize": True}, [2, 4, 6, 8], [0.25, 0.5]),
        ({"best": -100.0}, [-200, -300, -400, -500], [0.25, 0.5]),
        ({}, [7, 5, 3, 1], [0.5, 1.0]),
    ],
)
def test_temperature_holds_for_any_sign_and_without_a_best_score(facts, scores, expected):
    search = Gnarl(spec=spec(**facts), population=4, settings=GnarlSettings())
    search.tell(search.ask(0), outcome(scores, search.spec.sign))
    assert search.temperatures().tolist() == expected


@pytest.mark.parametrize(("outputs", "children"), [(1, 2048), (3000, 64)])
def test_the_ga_breeds_only_one_pack_of_a_large_network(outputs, children):
    interface = plain_interface(3, outputs)
    spec = TaskSpec(name="", kind="simulation", identity="", interface=interface, compiled=True)
    assert len(Ga(spec=spec).ask(0)) == children
