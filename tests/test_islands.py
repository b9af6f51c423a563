import os
from types import SimpleNamespace

import pytest

import skerry
from skerry_common.genome.genomes import bare
from skerry_server.epochs import epoch
from skerry_server.epochs import pool as island_pool
from skerry_server.epochs.payoff import Payoff
from skerry_server.evolution.migration import MigrationQueue
from skerry_server.running import closing
from skerry_server.settings import Migration

# Too few steps to finish the trail, so that only a limit ends the run.
FOUR = {"seed": 5, "islands": 4, "population": 30, "task.steps": 60, "migration.interval": 4}


def course(result):
    history = [repr(row._replace(seconds=0)) for row in result.history]
    return result.digest, result.evaluations, result.generations, history


@pytest.fixture
def epochs(monkeypatch):
    """How often a report was awaited from another process."""
    count, hear = [0], island_pool.IslandPool.hear

    def counted(*arguments):
        count[0] += 1
        return hear(*arguments)

    monkeypatch.setattr(island_pool.IslandPool, "hear", counted)
    monkeypatch.setattr(Payoff, "favours_epochs", lambda *_: True)  # Whatever the load.
    return count


@pytest.mark.parametrize(
    ("topology", "expected"),
    [("ring", [[3], [0], [1], [1]]), ("full", [[1, 3], [0, 3], [0, 1, 3], [0, 1]])],
)
def test_migrants_land_one_interval_late_and_pass_an_island_that_sent_none(topology, expected):
    queue = MigrationQueue(Migration(topology, interval=10), islands=4)
    for island in 3, 0, 1:
        queue.send(island, 9, bare(inputs=island + 1, outputs=1))

    assert [[g.inputs - 1 for g in queue.arrivals(island, 20)] for island in range(4)] == expected
    assert queue.arrivals(0, 10) == queue.arrivals(0, 21) == []


@pytest.mark.parametrize(
    "extra",
    [
        {"evaluations": 9001},
        {"generations": 70, "parallel": 400, "migration.interval": 1},
        {"generations": 50, "opening": 250, "migration.topology": "full"},
        {"evaluations": 5003, "island.1.algorithm": "gnarl", "island.2.algorithm": "gannag"},
    ],
)
def test_islands_in_processes_give_the_result_of_one_process(epochs, extra):
    alone = skerry.evolve("tracker", workers=0, set=FOUR | extra)
    assert epochs == [0]

    assert course(skerry.evolve("tracker", workers=3, set=FOUR | extra)) == course(alone)
    assert epochs[0] > 50


def test_a_run_cut_in_the_middle_of_epochs_resumes_in_either_way(epochs, tmp_path):
    whole = skerry.evolve("tracker", workers=0, evaluations=12_000, set=FOUR)

    skerry.evolve("tracker", workers=2, evaluations=2222, out=tmp_path, set=FOUR)
    skerry.resume(tmp_path, workers=2, evaluations=12_000, callback=lambda g: g.evaluations > 5000)
    skerry.resume(tmp_path, workers=0, evaluations=6000)

    assert course(skerry.resume(tmp_path, workers=3, evaluations=12_000)) == course(whole)


def test_losing_an_island_process_changes_nothing(epochs, monkeypatch):
    whole = skerry.evolve("tracker", workers=0, generations=60, set=FOUR)
    decode = epoch.decode

    def fragile(*arguments):
        decoded = decode(*arguments)
        if getattr(decoded, "horizon", 0) >= 28:
            os._exit(1)
        return decoded

    monkeypatch.setattr(epoch, "decode", fragile)  # Forks inherit it.
    assert course(skerry.evolve("tracker", workers=2, generations=60, set=FOUR)) == course(whole)
    assert epochs[0] > 20


def test_a_built_in_simulation_forks_once_islands_wake_and_changes_nothing(epochs, monkeypatch):
    monkeypatch.setattr("skerry.backends.choosing.usable_cores", lambda: 3)
    given = FOUR | {"opening": 3000, "evaluations": 30_001}

    shared = skerry.evolve("tracker", set=given)

    assert epochs[0] > 20
    assert course(shared) == course(skerry.evolve("tracker", workers=0, set=given))


def test_a_cheap_function_runs_in_epochs_and_is_called_once_for_each_evaluation(epochs, tmp_path):
    def run(workers):
        @skerry.task(inputs=1, outputs=1)
        def fitness(net):
            with (tmp_path / str(workers)).open("a") as calls:
                calls.write("x")
            return net.step([0.5]).item()

        return skerry.evolve(fitness, seed=1, evaluations=1503, workers=workers)

    assert course(run(1)) == course(run(0))
    assert epochs[0] > 20 and 1503 <= (tmp_path / "1").stat().st_size < 1503 + 30  # With checks.


def test_a_search_that_goes_on_after_a_refuted_solution_is_the_same_in_epochs(epochs, monkeypatch):
    @skerry.task(inputs=1, outputs=1, best=0.9)
    def fitness(net, rng):
        return net.step([0.5]).item() + 0.1 * rng.normal()

    def run(workers):
        return skerry.evolve(fitness, seed=1, islands=2, evaluations=10**5, workers=workers)

    first_time = run(0)
    last_word = closing._last_word

    def twice_unlucky(run, steps, totals):
        final = last_word(run, steps, totals)
        final.score -= totals.refutations < 2
        return final

    monkeypatch.setattr(closing, "_last_word", twice_unlucky)
    third_time = run(0)

    assert third_time.solved and third_time.evaluations > first_time.evaluations
    assert course(run(1)) == course(third_time) and epochs[0] > 20


@pytest.mark.parametrize(
    ("brood_seconds", "processes", "islands", "expected"),
    [(1e-4, 8, 1, True), (0.01, 8, 1, False), (0.01, 8, 8, True), (0.1, 8, 8, False)],
)
def test_epochs_are_for_quick_broods_unless_they_leave_cores_idle(
    brood_seconds, processes, islands, expected
):
    broods, payoff = [SimpleNamespace(evaluations=10)] * 100, Payoff(processes, engaged=False)

    assert payoff.favours_epochs(broods, 100 * brood_seconds, islands) == expected


def test_a_champion_goes_round_the_ring_only_if_islands_migrate():
    def champions(migrants):
        weak = {f"island.{k}.population": 2 for k in (1, 2, 3)}
        given = FOUR | weak | {"algorithm": "gnarl", "migration.migrants": migrants}
        history = skerry.evolve("tracker", workers=0, generations=25, set=given).history
        return {(row.generation, row.island): row.champion for row in history}

    mixed, apart = champions(1), champions(0)

    # It leaves after generation 4, and each step takes two intervals.
    assert apart[25, 3] < mixed[4, 0] <= min(mixed[9, 1], mixed[17, 2], mixed[25, 3])
    assert all(mixed[8, island] == apart[8, island] for island in range(4))


def test_a_simulation_wakes_an_island_each_time_its_evaluations_double():
    given = {"seed": 1, "task.steps": 20, "workers": 0}
    result = skerry.evolve("tracker", evaluations=2_900_000, set=given)

    firsts = {row.island: row.evaluations // 1_000_000 for row in reversed(result.history)}
    assert firsts == {0: 0, 1: 1, 2: 2}


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"island.4.population": 9}, "There is no island 4"),
        ({"island.1.max_links": 9}, "All islands share max_links"),
        ({"island.1.algorithm": "gnarly"}, "no algorithm 'gnarly'"),
        ({"migration.topology": "star"}, "Choose from: full, ring"),
    ],
)
def test_mistakes_in_island_settings_are_named(given, complaint):
    with pytest.raises(skerry.UserError, match=complaint):
        skerry.evolve("tracker", set=FOUR | given)
