"""CMA-ES, driven by made-up scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import plain_interface, quick, random_genome, seeds

import skerry
from skerry_common.arrays import decode, encode
from skerry_common.genome.checking import check_genomes
from skerry_common.task import TaskSpec
from skerry_common.trials import Outcome
from skerry_server.algorithms.auto import OnlyCma
from skerry_server.algorithms.cma.gaussian import gaussian, usual_brood
from skerry_server.algorithms.cma.lineage import begun
from skerry_server.algorithms.shapes import Shape, extended


def cma(inputs=3, outputs=2, memory=True, noisy=False, **settings):
    facts = {"interface": plain_interface(inputs, outputs), "memory": memory, "noisy": noisy}
    return OnlyCma.begin(
        spec=TaskSpec(name="made up", kind="function", identity="", **facts), **settings
    )


def outcome(fitness):
    return Outcome(np.array(fitness, float), np.array(fitness, float))


def descend(cost, size, broods):
    search = gaussian(np.ones(size), np.ones(size))
    for seed in range(broods):
        search.learn(-cost(search.sample(seed, usual_brood(size))))
    return search.mean


@pytest.mark.parametrize("condition, published", [(1, 1900), (1e6, 4600)])
def test_the_gaussian_needs_no_more_trials_than_published(condition, published):
    """pycma, to 1e-10 in 10 dimensions: the sphere, and a rotated ellipsoid."""
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 10)))[0]

    def cost(x):
        return ((x @ rotation) ** 2 * np.geomspace(1, condition, 10)).sum(axis=-1)

    assert cost(descend(cost, 10, published // usual_brood(10))) < 1e-10


def test_growing_keeps_the_behaviour_and_what_was_learned():
    spec = cma().spec
    lineage = begun(Shape(extended(spec.bare_genome(), 2, True, 99, 0), True), 0.3)
    for seed in range(200):
        weights = lineage.breed(seed, 60).links["weight"].reshape(60, -1)
        lineage.learn(-np.abs(weights[:, 0] - weights[:, 1] - 1).astype(float), 0, spec)
    before = skerry.Network(lineage.centre(), spec.interface)
    lineage.grow(spec, 999, 1)
    after = skerry.Network(lineage.centre(), spec.interface)
    assert after.neurons > before.neurons
    for row in np.random.default_rng(0).normal(size=(5, 3)):
        assert (after.step(row) == before.step(row)).all()
    weights = lineage.breed(0, 200).links["weight"].reshape(200, -1)
    assert (weights[:, 0] - weights[:, 1]).std() < 0.1 * weights[:, 0].std()


def test_the_gaussian_descends_with_a_thousand_weights():
    assert (descend(lambda x: (x * x).sum(axis=1), 1000, 700) ** 2).mean() < 0.1


def test_only_ranks_matter():
    plain = descend(lambda x: (x * x).sum(axis=1), 4, 30)
    assert (descend(lambda x: 1e200 * np.log((x * x).sum(axis=1)), 4, 30) == plain).all()


@quick
@given(
    seeds,
    st.sampled_from([1, 3, 40]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([1, 7, 60, 1000]),
    st.sampled_from([None, 2, 5]),
    st.sampled_from([None, 40]),
)
def test_every_child_is_legal_whatever_the_scores(
    seed, inputs, memory, noisy, max_links, population, parallel
):
    settings = {"max_links": max_links, "population": population, "parallel": parallel}
    search, rng = cma(inputs, 2, memory, noisy, **settings), np.random.default_rng(seed)
    for generation in range(80):
        trials = search.ask(int(rng.integers(2**62)))
        assert len(trials) >= 0.85 * (parallel or 1)
        check_genomes(trials.genomes, inputs, 2, memory)
        assert trials.genomes.link_counts.max() <= max_links
        assert len(trials) % (population or 1) == 0
        choices = [[np.nan], [0], [-1e300, 0, 1e300, np.nan]][rng.integers(3)]
        search.tell(trials, outcome(rng.choice(choices, len(trials))))
        if generation % 30 == 0:
            migrant = random_genome(seed, inputs, links=int(rng.integers(9)), longest_delay=memory)
            search.adopt(migrant, outcome([1e301]))


def test_a_checkpoint_breeds_as_the_original_does():
    search, rng = cma(), np.random.default_rng(0)
    for seed in range(60):
        twin = decode(encode(search), OnlyCma)
        trials = search.ask(seed)
        assert twin.ask(seed).genomes.digest() == trials.genomes.digest()
        search.tell(trials, outcome(rng.normal(size=len(trials))))


def test_it_starts_bare_and_grows_on_a_plateau():
    search, hidden = cma(), []
    for seed in range(60):
        trials = search.ask(seed)
        hidden.append(trials.genomes.hidden_counts.max())
        assert hidden[-1] or not trials.genomes.neurons["bias"].any() or any(hidden)
        search.tell(trials, outcome([0] * len(trials)))
    assert hidden[0] == 0 < max(hidden)


def test_a_network_to_start_from_is_tuned_as_it_is():
    search, start = cma(), random_genome(0)
    trials = search.ask(0)
    search.tell(trials, outcome(range(len(trials))))
    search.adopt(start, outcome([50]))
    search.members[0].idle = 1000
    children = search.ask(1).genomes
    weights = children.links["weight"].reshape(children.size, -1)
    assert weights.mean(axis=0) == pytest.approx(start.links["weight"], abs=1e-5)


def test_it_fits_a_curve_that_needs_hidden_neurons():
    @skerry.task(inputs=1, outputs=1, minimize=True, best=0.01, memory=False)
    def parabola(net):
        return sum((net.step([x])[0] - 0.8 * x * x) ** 2 for x in (-1, -0.5, 0, 0.5, 1))

    result = skerry.evolve(parabola, seed=1, workers=0, evaluations=10_000)
    assert result.solved
    assert result.neurons >= 1  # The output's tanh alone cannot fall and rise.
