import time

import pytest

import skerry
from skerry_common.genome.genomes import bare
from skerry_server.crews import outposts
from skerry_server.crews.dispatched import DispatchedCrew
from skerry_server.evolution.migration import Ferry, Migration

# Too few steps to finish the trail, so that only a limit ends the run.
FOUR = {"seed": 5, "islands": 4, "population": 30, "task.steps": 60, "migration.interval": 4}


def course(result):
    history = [repr(row._replace(seconds=0)) for row in result.history]
    return result.digest, result.evaluations, result.generations, history


@pytest.fixture
def legs(monkeypatch):
    """How often a report was awaited from another process."""
    count, hear = [0], outposts.Outposts.hear

    def counted(*arguments):
        count[0] += 1
        return hear(*arguments)

    monkeypatch.setattr(outposts.Outposts, "hear", counted)
    monkeypatch.setattr(outposts, "SLOW_BROOD_SECONDS", 100)  # Whatever the machine's load.
    monkeypatch.setattr("skerry.running.crews.local_workers", lambda *_: 0)
    return count


@pytest.mark.parametrize(
    ("topology", "expected"),
    [("ring", [[3], [0], [1], [1]]), ("full", [[1, 3], [0, 3], [0, 1, 3], [0, 1]])],
)
def test_migrants_land_one_interval_late_and_pass_an_island_that_sent_none(topology, expected):
    ferry = Ferry(Migration(topology, interval=10), islands=4)
    for island in 3, 0, 1:
        ferry.board(island, 9, bare(inputs=island + 1, outputs=1))

    assert [[g.inputs - 1 for g in ferry.landing(island, 20)] for island in range(4)] == expected
    assert ferry.landing(0, 10) == ferry.landing(0, 21) == []


@pytest.mark.parametrize(
    "extra",
    [
        {"evaluations": 9001},
        {"generations": 70, "parallel": 400, "migration.interval": 1},
        {"generations": 50, "opening": 250, "migration.topology": "full"},
        {"evaluations": 5003, "island.1.algorithm": "gnarl", "island.2.algorithm": "gannag"},
    ],
)
def test_islands_in_processes_give_the_result_of_one_process(legs, extra):
    alone = skerry.evolve("tracker", workers=0, set=FOUR | extra)
    assert legs == [0]

    assert course(skerry.evolve("tracker", workers=3, set=FOUR | extra)) == course(alone)
    assert legs[0] > 50


def test_a_run_cut_in_the_middle_of_legs_resumes_in_either_way(legs, tmp_path):
    whole = skerry.evolve("tracker", workers=0, evaluations=12_000, set=FOUR)

    skerry.evolve("tracker", workers=2, evaluations=2222, out=tmp_path, set=FOUR)
    skerry.resume(tmp_path, workers=2, evaluations=12_000, callback=lambda g: g.evaluations > 5000)
    skerry.resume(tmp_path, workers=0, evaluations=6000)

    assert course(skerry.resume(tmp_path, workers=3, evaluations=12_000)) == course(whole)


def test_losing_an_island_process_changes_nothing(legs, monkeypatch):
    whole = skerry.evolve("tracker", workers=0, generations=60, set=FOUR)
    run_leg = outposts.run_leg

    def fragile(task, departure):
        assert departure.horizon < 28
        return run_leg(task, departure)

    monkeypatch.setattr(outposts, "run_leg", fragile)
    assert course(skerry.evolve("tracker", workers=2, generations=60, set=FOUR)) == course(whole)
    assert legs[0] > 20


def test_slow_broods_call_in_workers_and_change_nothing(monkeypatch):
    monkeypatch.setattr("skerry.running.crews.usable_cores", lambda: 2)
    monkeypatch.setattr("skerry_server.crews.growing.SLOW_BROOD_SECONDS", 0)
    monkeypatch.setattr("skerry_server.crews.growing._WINDOW_SECONDS", 0)
    scored_by_workers, hear = [], DispatchedCrew._accept
    monkeypatch.setattr(DispatchedCrew, "_accept", lambda *a: scored_by_workers.append(hear(*a)))

    def until_workers_have_scored(row):
        time.sleep(0.02)
        return len(scored_by_workers) > 5

    one = FOUR | {"islands": 1}
    grown = skerry.evolve("tracker", time=200, callback=until_workers_have_scored, set=one)

    assert grown.ending == "stopped"
    alone = skerry.evolve("tracker", workers=0, generations=grown.generations, set=one)
    assert course(grown) == course(alone)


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
    assert result.immigrants == 0  # Those come from peers.


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"island.4.population": 9}, "There is no island 4"),
        ({"island.1.max_links": 9}, "All islands share max_links"),
        ({"island.1.algorithm": "gnarly"}, "island.1.algorithm cannot be 'gnarly'"),
        ({"migration.topology": "star"}, "Choose from: full, ring"),
    ],
)
def test_mistakes_in_island_settings_are_named(given, complaint):
    with pytest.raises(skerry.UserError, match=complaint):
        skerry.evolve("tracker", set=FOUR | given)
