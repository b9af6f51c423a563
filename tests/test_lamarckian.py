import msgspec
import numpy as np
import pytest
from hypothesis import given
from support import network_of, quick, random_genome, seeds
from training_support import rings

import skerry
from skerry.tasks.catalog import resolve_task
from skerry_common.arrays import decode, encode
from skerry_common.building import mean_of
from skerry_common.functions import Function
from skerry_common.genome.checking import check_genomes
from skerry_common.genome.genomes import Operator
from skerry_common.orders import Recipe, Train
from skerry_common.trials import alike, failed
from skerry_server.algorithms.auto import Auto
from skerry_server.algorithms.lamarckian.planning import Planner
from skerry_server.algorithms.lamarckian.plans import Budget, Member
from skerry_server.algorithms.lamarckian.search import Lamarckian
from skerry_server.algorithms.reshaping import with_more_links, with_more_neurons

TASK = rings()
ROWS = np.random.default_rng(0).normal(size=(4, 3))


def outputs(genome):
    net = network_of(genome)
    return np.array([net.step(row) for row in ROWS])


def linear_outputs(seed, memory):
    genome = random_genome(seed, outputs=3, longest_delay=2 * memory)
    genome.neurons["function"][-3:] = Function.IDENTITY
    return genome


@quick
@given(seeds)
def test_a_grown_child_starts_out_as_its_parent(seed):
    rng, memory = np.random.default_rng(seed), bool(seed % 2)
    parent = linear_outputs(seed, memory)

    wired = with_more_links(rng, parent, 30, memory)
    child = with_more_neurons(rng, wired, 3, Function.RELU)

    check_genomes(child, 3, 3, memory)
    assert len(parent.links) < len(wired.links) < len(child.links)
    assert (outputs(child) == outputs(parent)).all()


@quick
@given(seeds)
def test_networks_side_by_side_give_their_mean(seed):
    parents = linear_outputs(seed, False), linear_outputs(seed + 1, False)

    child = mean_of(parents)

    check_genomes(child, 3, 3)
    assert outputs(child) == pytest.approx(sum(map(outputs, parents)) / 2, abs=1e-4)
    assert child.ancestry[0, Operator.CROSSOVER] == 1


@quick
@given(seeds)
def test_every_plan_is_legal_and_keeps_aged_links_for_the_trainer_to_judge(seed):
    memory, max_links = bool(seed % 2), seed % 50 + 1
    spec = msgspec.structs.replace(TASK.spec, memory=memory)
    planner = Planner(np.random.default_rng(seed), Budget(spec, max_links, 1e7))
    young, old = (
        Member(linear_outputs(seed + k, memory), 0.0, Train(100, Recipe())) for k in range(2)
    )
    old.genome.links["age"] = 1

    plans = planner.newcomer(), planner.child(young), planner.child(old)

    for plan in plans:
        check_genomes(plan.genome, 3, 3, memory)
        assert 1 <= plan.order.keep <= max_links
    links = plans[2].genome.links
    assert sorted(links["weight"][links["age"] == 1]) == sorted(old.genome.links["weight"])


def test_only_networks_within_the_limit_count_and_they_learn():
    result = skerry.evolve(TASK, max_links=30, generations=10, seed=0, workers=0)

    assert max(row.links or 0 for row in result.history) <= 30
    assert result.score > 0.9


def test_a_checkpoint_with_broods_out_goes_on_alike():
    search = Lamarckian(spec=TASK.spec)
    first = search.ask(0)
    search.ask(1)
    twin = decode(encode(search), Lamarckian)
    outcome = TASK.evaluate(first)

    for each in search, twin:
        each.tell(first, outcome)

    assert encode(search.ask(2)) == encode(twin.ask(2))


def test_a_migrant_becomes_a_parent_after_all_else_failed():
    search, migrant = Lamarckian(spec=TASK.spec), linear_outputs(0, False)
    migrant.ancestry[0, Operator.MIGRATE] = 1
    search.adopt(migrant, TASK.evaluate(alike(migrant, 0)))
    heirs = 0

    for seed in range(40):
        trials = search.ask(seed)
        search.tell(trials, failed(len(trials), "no"))
        heirs += trials.genomes.ancestry[:, Operator.MIGRATE].sum()

    assert heirs > 5


@pytest.mark.parametrize("parallel", [1, 7, 64])
def test_as_many_trials_are_in_flight_as_asked(parallel):
    search = Lamarckian(spec=TASK.spec, parallel=parallel)

    assert len(search.ask(0)) * (search.overlap + 1) >= parallel


@pytest.mark.parametrize(
    ("source", "settings"), [(TASK, {}), ("tomita:3", {}), (np.sin(range(200)), {"forecast": 1})]
)
def test_a_search_follows_its_width_up_and_down(source, settings):
    search, out = Auto.begin(spec=resolve_task(source, settings).spec), []

    for width in 4, 8, 4:
        search.widen(width)
        out = [search.ask(seed) for seed in range(search.overlap + 1)]
        assert sum(map(len, out)) == width
        for trials in out:
            search.tell(trials, failed(len(trials), "no"))


@pytest.mark.long
def test_a_wide_table_soon_comes_down_to_the_few_columns_that_matter():
    rows = np.random.default_rng(0).normal(size=(200, 120))

    result = skerry.evolve(
        (rows, np.abs(rows[:, 7]) + rows[:, 70]), seed=1, workers=0, evaluations=20
    )

    read = {*result.network.lean.interface.input_columns()}
    assert {"8", "71"} <= read and len(read) <= 20
