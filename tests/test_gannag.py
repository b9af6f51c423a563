import numpy as np
import pytest
from support import random_genome
from training_support import broods, rings

import skerry
from skerry_common.genome.genomes import join
from skerry_common.measures import Measures
from skerry_common.orders import Train
from skerry_common.trials import Outcome, alike, failed
from skerry_server.algorithms.gannag.learners import Learners
from skerry_server.algorithms.gannag.search import Gannag
from skerry_server.algorithms.gannag.settings import GannagSettings
from skerry_server.archives.archive import candidate


def search_for(task, **settings):
    return Gannag(spec=task.spec, population=8, settings=GannagSettings(**settings))


def test_it_solves_a_task_that_cannot_train():
    assert skerry.evolve("xor", algorithm="gannag", seed=1, workers=0, evaluations=20_000).solved


def test_it_learns_a_table_within_a_limit_on_links():
    result = skerry.evolve(
        rings(), algorithm="gannag", max_links=60, generations=8, seed=1, workers=0
    )

    assert result.score > 0.85  # The commonest class has a third of the rows.
    assert max(generation.links for generation in result.history) <= 60


def test_a_stopping_error_ends_training_early():
    task = rings()
    full, early = (next(broods(search_for(task, stop_error=e), task, 1)) for e in (0, 0.6))

    stopped = early.measures.epochs < full.measures.epochs
    assert stopped.any() and (early.measures.training_loss[stopped] < 0.6).all()


def receptors(fitness, **settings):
    """The links of children that are clones of two parents, a large and a small one."""
    search = search_for(rings(), crossover=0, mutations=0, add_neurons=0, **settings)
    search.population = 2000
    parents = join([random_genome(0, 3, 3, links=count, longest_delay=0) for count in (200, 5)])
    search.adopt(parents, Outcome(np.array(fitness), np.array(fitness)))
    return search.ask(0).genomes.link_counts == parents.link_counts[0]


@pytest.mark.parametrize("pressure", [1, 2, 4])
def test_the_worse_of_two_breeds_only_when_it_fills_a_tournament(pressure):
    assert receptors([1.0, 2.0], pressure=pressure).mean() == pytest.approx(0.5**pressure, abs=0.04)


def test_a_size_penalty_prefers_a_much_smaller_network_that_is_nearly_as_fit():
    assert receptors([1.0, 0.9]).mean() > 0.9
    assert receptors([1.0, 0.9], size_penalty=0.5).mean() < 0.1


def test_a_generation_that_fails_whole_leaves_its_parents():
    task = rings()
    search = search_for(task)
    next(broods(search, task, 1))
    digest = search.parents.digest()

    assert search.tell(search.ask(1), failed(8, "lost")) == []
    assert search.parents.digest() == digest


def test_the_history_stays_short_and_still_holds_a_genius_of_any_generation():
    genomes = join([random_genome(seed) for seed in range(2)])
    genomes.neurons["momentum"][genomes.neuron_start[1] :] = 0.25
    learners, events = Learners(), []
    for generation in range(1, 1025):
        speeds = np.array([0.1, 7.0 if generation == 777 else 0.2])
        outcome = Outcome(speeds, speeds, Measures(learning_speed=speeds, epochs=np.ones(2)))
        events += learners.note(genomes, outcome)

    assert len(events) == 16 + 8 * 6
    genius = max((event.details["fastest"] for event in events), key=lambda each: each["speed"])
    assert (genius["generation"], genius["speed"], genius["momentum"]) == (777, 7.0, 0.25)


def test_a_network_with_higher_rates_is_recorded_as_the_faster_learner():
    task = rings()
    search = search_for(task)
    twins = search.ask(0).genomes.take([0, 0])
    twins.neurons["rate"] = twins.neurons["bias_rate"] = np.repeat(
        [1e-4, 0.05], twins.neuron_start[1]
    )
    trials = alike(twins, 0, Train(125, None))

    (event,) = search.tell(trials, task.evaluate(trials))

    assert [each["rate"] for each in event.details["networks"]] == [0.05, 1e-4]


def test_the_final_refit_uses_each_neurons_own_rates():
    task = rings()
    trials = search_for(task).ask(0).part(0, 1)
    outcome = task.evaluate(trials)
    champion = candidate(trials, outcome, 0)
    champion.genome.neurons["rate"] = 0  # So its weights stand still, and only its biases learn.
    closing = task.conclude(champion, [], 0)

    first = task.evaluate(closing.send(task.evaluate(next(closing)))).genomes

    assert (first.links["weight"] == champion.genome.links["weight"]).all()
    assert (first.neurons["bias"] != champion.genome.neurons["bias"]).any()
