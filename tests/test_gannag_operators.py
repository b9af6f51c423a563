import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import quick, random_genome, seeds

from skerry_common.genome.ageing import plasticity, released
from skerry_common.genome.checking import check_genomes
from skerry_common.genome.editing import blank_brood, finished
from skerry_common.genome.genomes import Operator, bare, join
from skerry_common.kernels.compiling import cached, source_stamp
from skerry_common.kernels.random import new_rng
from skerry_server.algorithms.gannag.crossover import Cut, cross, new_places
from skerry_server.algorithms.gannag.founding import founders
from skerry_server.algorithms.gannag.search import offspring
from skerry_server.algorithms.gannag.settings import Rules

INPUTS, OUTPUTS = 3, 2
RULES = Rules(0.5, 1.0, 5, 0.3, np.arange(5), np.ones(3, np.float32), True, True, 50, 500)
EVERYWHERE = Cut(0.0, 1.0, 0.0, 1.0, 0.5)


def _cross(parents, cut, brood, places, rng, rules):
    cross(parents, 0, 1, cut, brood, 0, places, rng, rules)


_cross = cached(_cross, source_stamp(cross.__module__))


def crossed(receptor, donor, cut, rules=RULES):
    parents = join([receptor, donor])
    brood = blank_brood(parents, 1, len(parents.neurons), len(parents.links) + 1)
    _cross(parents, cut, brood, new_places(parents), new_rng(), rules)
    child = finished(brood)
    check_genomes(child, INPUTS, OUTPUTS)
    return child


def names(genome):
    """Biases are random, so they tell hidden neurons apart."""
    last = len(genome.neurons) - OUTPUTS
    return [
        k if k < INPUTS else f"out{k - last}" if k >= last else float(bias)
        for k, bias in enumerate(genome.neurons["bias"])
    ]


def named_links(genome):
    name = names(genome)
    return {(name[s], name[t], d): (w, age) for s, t, w, d, age in genome.links.tolist()}


def inside(genome, cut):
    return {
        name
        for name, (x, y) in zip(names(genome), genome.neurons[["x", "y"]].tolist(), strict=True)
        if 0 < x < 1 and cut.left <= x < cut.right and cut.top <= y < cut.bottom
    }


sides = st.sampled_from([0.0, 0.1, 0.3, 0.5, 0.7, 1.0])
cuts = st.builds(
    lambda x, y: Cut(*sorted(x), *sorted(y), 0.5),
    st.lists(sides, min_size=2, max_size=2, unique=True),
    st.lists(sides, min_size=2, max_size=2, unique=True),
)


@quick
@given(seeds, cuts, st.integers(0, 12), st.integers(0, 12))
def test_crossover_keeps_the_links_inside_and_outside_and_makes_the_border_anew(seed, cut, a, b):
    receptor = released(random_genome(seed, hidden=a, links=120))
    donor = released(random_genome(seed + 1, hidden=b, links=120))
    outside, implants = set(names(receptor)) - inside(receptor, cut), inside(donor, cut)
    expected = {k: v for k, v in named_links(receptor).items() if {*k[:2]} <= outside}
    expected |= {k: v for k, v in named_links(donor).items() if {*k[:2]} <= implants}

    child = crossed(receptor, donor, cut)

    assert sorted(map(str, names(child))) == sorted(map(str, outside | implants))
    links = named_links(child)
    border = {k: v for k, v in links.items() if (k[0] in implants) != (k[1] in implants)}
    assert {k: v for k, v in links.items() if k not in border} == expected
    inherited = {*receptor.links["weight"].tolist(), *donor.links["weight"].tolist()}
    assert all(age == 0 and weight not in inherited for weight, age in border.values())
    # Inputs and outputs are in both parents, so an implant is sure to keep its reach to them.
    for ends in named_links(donor):
        if sum(end in implants for end in ends[:2]) == 1 and {*ends[:2]} <= outside | implants:
            assert ends in border


def test_a_cut_that_holds_no_neuron_gives_a_clone():
    receptor = random_genome(1)

    child = crossed(receptor, random_genome(2), Cut(0.45, 0.55, 0.0, 1.0, 0.5))

    assert child.digest() == receptor.digest()


@pytest.mark.parametrize(("own", "foreign"), [(5, 0), (0, 5), (1, 5), (0, 0)])
def test_a_cut_may_only_remove_or_only_add(own, foreign):
    receptor, donor = random_genome(1, hidden=own), random_genome(2, hidden=foreign)

    assert crossed(receptor, donor, EVERYWHERE).hidden_counts[0] == foreign


def test_parents_without_links_have_a_child_without_links():
    assert len(crossed(bare(3, 2), random_genome(2, links=0), EVERYWHERE).links) == 0


@quick
@given(seeds, st.booleans(), st.booleans(), st.integers(1, 200), st.integers(0, 20))
def test_generations_keep_every_rule_and_limit(seed, trains, memory, max_links, max_hidden):
    rules = RULES._replace(trains=trains, memory=memory, max_links=max_links, max_hidden=max_hidden)
    genomes = founders(bare(INPUTS, OUTPUTS), 12, seed, rules, 3, 8)
    for generation in range(12):
        check_genomes(genomes, INPUTS, OUTPUTS, memory)
        assert genomes.link_counts.max() <= max_links
        assert genomes.hidden_counts.max() <= max_hidden
        couples = np.random.default_rng(seed + generation).integers(12, size=(12, 2))
        genomes = offspring(genomes, couples, seed + generation, rules)


def test_founders_are_dense_layers_of_varied_depth_and_width():
    genomes = founders(bare(INPUTS, OUTPUTS), 60, 0, RULES._replace(memory=False), 3, 8)
    shapes = set()
    for k in range(genomes.size):
        genome = genomes.take([k])
        widths = np.unique(genome.neurons["x"], return_counts=True)[1]
        assert len(genome.links) == widths[:-1] @ widths[1:]
        shapes.add(tuple(widths[1:-1]))

    assert {len(shape) for shape in shapes} == {1, 2, 3}
    assert len(shapes) > 30


def children_of(parent, count, rules):
    return offspring(parent, np.zeros((count, 2), np.int64), 0, rules)


def test_one_mutation_changes_one_thing_and_every_kind_occurs():
    parent = random_genome(3)
    children = children_of(parent, 300, RULES._replace(crossover=0.0, add_neurons=0.0, mutations=1))
    seen = set()
    for child in map(children.take, np.arange(300)[:, None]):
        changes = [
            field
            for field in parent.neurons.dtype.names
            for _ in np.flatnonzero(child.neurons[field] != parent.neurons[field])
        ]
        before, after = set(parent.links.tolist()), set(child.links.tolist())
        kinds = {(0, 0): [], (1, 1): ["weight"], (0, 1): ["new link"], (1, 0): ["lost link"]}
        changes += kinds[len(before - after), len(after - before)]
        assert len(changes) <= 1
        seen.update(changes)

    parameters = {"bias", "function", "rate", "bias_rate", "momentum"}
    assert seen == parameters | {"weight", "new link", "lost link"}


@pytest.mark.parametrize("operator", ["crossover", "mutation"])
def test_the_chance_that_breeding_touches_a_link_falls_exponentially_with_age(operator):
    rules = RULES._replace(add_neurons=0.0, plasticity=plasticity(np.arange(3), 0.7))
    crossing = operator == "crossover"
    rules = rules._replace(crossover=float(crossing), mutations=int(not crossing))
    parent, touched = random_genome(4), []
    for _ in range(3):
        children = children_of(parent, 20_000, rules)
        intact = np.isin(children.links["weight"], parent.links["weight"])
        counts = np.add.reduceat(intact, children.link_start[:-1], dtype=int)
        touched.append(np.mean(counts < len(parent.links)))
        parent = released(parent)

    assert np.array(touched[1:]) / touched[0] == pytest.approx(np.exp([-0.7, -1.4]), rel=0.1)


def test_new_neurons_are_young_connected_and_scattered():
    parent = released(random_genome(5, longest_delay=0))
    children = children_of(parent, 100, RULES._replace(crossover=0.0, mutations=0, add_neurons=1.0))

    young = children.neurons[children.neurons["age"] == 0]
    assert len(young) == children.ancestry[:, Operator.ADD_NEURON].sum() > 100
    assert min(np.ptp(young["x"]), np.ptp(young["y"])) > 0.9
    assert (children.links["age"] == 0).sum() >= 2 * len(young)
