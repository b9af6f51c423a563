"""The reported score is the one that the user gets from the network."""

import os
import random
import secrets
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from clusters import finished

import skerry

XOR = [([0, 0], 0), ([0, 1], 1), ([1, 0], 1), ([1, 1], 0)]


def error(net):
    return sum((net.step(inputs)[0] - wanted) ** 2 for inputs, wanted in XOR)


def task(function, **options):
    return skerry.task(**{"inputs": 2, "outputs": 1, "minimize": True} | options)(function)


@pytest.mark.parametrize("seed", range(5))
def test_rounding_jitter_is_not_noise(seed):
    jittery = task(lambda net: error(net) + 1e-7 * secrets.randbelow(100) / 100, memory=False)
    result = skerry.evolve(jittery, seed=seed, workers=0, evaluations=30_000, target_score=0.01)
    assert result.solved and result.standard_error is None


@pytest.mark.parametrize("declared", [False, True])
def test_luck_that_nobody_seeds_solves_nothing(declared):
    lucky = task(lambda net: float(secrets.randbelow(100) >= 85), best=0, noisy=declared)
    results = [skerry.evolve(lucky, seed=s, workers=0, evaluations=300) for s in range(12)]
    assert not any(result.solved for result in results)
    assert np.mean([result.score for result in results]) == pytest.approx(0.15, abs=0.06)


SETS = """
import skerry
NAMES = {f"sensor {k}" for k in range(8)}

@skerry.task(inputs=8, outputs=1, memory=False, minimize=True)
def by_name(net):
    return abs(net.step([int(name[-1]) / 8 for name in NAMES])[0] - 0.5)
"""


def test_a_fitness_that_goes_through_a_set_of_strings_is_stopped(tmp_path):
    (tmp_path / "sets.py").write_text(SETS)
    flags = "--seed", 1, "--evaluations", 10**7, "--workers", 2  # Only the check ends it soon.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONHASHSEED"}
    done = finished("run", "sets.py", *flags, cwd=tmp_path, env=environment)
    assert done.returncode == 1 and "set of strings" in done.stderr


def test_a_global_that_a_callback_changes_late_is_in_the_score():
    goal = {"value": 0.2}
    fitness = task(lambda net: abs(net.step([1, 0])[0] - goal["value"]), memory=False)

    def move(row):
        goal["value"] = 0.8 if row.evaluations >= 400 else 0.2

    result = skerry.evolve(fitness, seed=1, workers=1, evaluations=400 + 50, callback=move)
    assert result.score == fitness(result.network) == pytest.approx(0.6, abs=0.01)
    assert "on the workers" in result.remarks[-1]


@pytest.mark.parametrize("fault", ["raise", "crash"])
def test_a_process_that_cannot_run_the_task_says_where_the_score_was_taken(fault):
    def fitness(net):
        if "pytest" in sys.modules:
            return os._exit(1) if fault == "crash" else {}["no GPU"]
        return error(net)

    result = skerry.evolve(task(fitness, memory=False), seed=1, workers=1, evaluations=100)
    assert result.score == error(result.network)
    assert "taken on the workers" in result.remarks[-1]


@pytest.mark.parametrize(("workers", "noisy"), [(0, False), (1, False), (1, True)])
def test_data_that_setup_reads_may_not_change_across_a_resume(tmp_path, workers, noisy):
    file = tmp_path / "goal.txt"

    def load():
        os.environ["GOAL"] = file.read_text()

    def miss(net, rng=None):
        luck = rng.normal(0, 0.1) if noisy else 0
        return abs(net.step([1, 0])[0] - float(os.environ["GOAL"])) + luck

    fitness = task(miss if noisy else lambda net: miss(net), setup=load, memory=False)
    file.write_text("0.2")
    skerry.evolve(fitness, seed=1, workers=workers, evaluations=100, out=tmp_path / "run")
    assert skerry.resume(tmp_path / "run", fitness, workers=workers, evaluations=150)
    file.write_text("0.8")
    with pytest.raises(skerry.UserError, match="has changed"):
        skerry.resume(tmp_path / "run", fitness, workers=workers, evaluations=200)


@pytest.mark.parametrize("algorithm", ["auto", "gnarl"])
@pytest.mark.parametrize("seed", range(3))
def test_a_truth_table_is_never_learned_by_its_order(seed, algorithm):
    cases = [(bits, sum(bits) % 2) for bits in product([0, 1], repeat=3)]

    def parity(net, cases=cases):
        return sum((net.step(bits)[0] - wanted) ** 2 for bits, wanted in cases)

    options = {"seed": seed, "workers": 0, "evaluations": 5000, "algorithm": algorithm}
    result = skerry.evolve(task(parity, inputs=3, best=0.05), **options)
    assert parity(result.network, random.Random(0).sample(cases, 8)) == pytest.approx(result.score)


@pytest.mark.long
def test_a_fixed_sequence_gets_memory_once_it_needs_it_and_the_summary_says_so():
    values = np.random.default_rng(0).uniform(-0.5, 0.5, 40)

    def echo(net):
        return np.mean(([net.step([x])[0] for x in values][1:] - values[:-1]) ** 2)

    result = skerry.evolve(task(echo, inputs=1, best=0.004), seed=1, workers=0, evaluations=60_000)
    assert result.solved and "order of its steps" in result.remarks[-1]
    with pytest.raises(skerry.UserError, match=r"has memory.*net\.step"):
        result.network.predict(values[:, None])


def drawing(net):
    noise = random.gauss(0, 0.01)
    time.sleep(0.0002)
    return error(net) + noise + np.random.normal(0, 0.01)


def digest(function, **options):
    options = {"seed": 1, "evaluations": 300, "parallel": 16} | options
    return skerry.evolve(task(function, memory=False), **options).digest


@pytest.mark.long
def test_threads_that_share_the_global_generators_still_repeat():
    alone = digest(drawing, workers=0)
    with ThreadPoolExecutor(2) as threads:
        assert digest(drawing, executor=threads) == alone
        assert {*threads.map(lambda _: digest(drawing, workers=0), range(2))} == {alone}


def test_a_strangers_draws_do_not_make_an_exact_task_noisy():
    def exact(net):
        time.sleep(0.0002)
        return error(net)

    with ThreadPoolExecutor(1) as stranger, ThreadPoolExecutor(2) as threads:
        ended = []
        stranger.submit(
            lambda: [(random.random(), time.sleep(1e-3)) for _ in iter(ended.__len__, 1)]
        )
        try:
            shared = digest(exact, executor=threads)
        finally:
            ended.append(1)
    assert shared == digest(exact, workers=0)


@pytest.mark.long
def test_a_run_without_limits_gives_every_search_its_turn():
    needle = task(lambda net: round(abs(net.step([0, 1])[0]), 3), memory=False)
    result = skerry.evolve(needle, seed=1, workers=0)
    assert result.ending == "stalled" and result.evaluations > 40_000


def test_migrants_between_islands_are_counted():
    settings = {"migration.interval": 5, "migration.migrants": 2, "task.steps": 60}
    options = {"seed": 1, "islands": 4, "population": 20, "generations": 21, "workers": 0}
    # They land in generations 10, 15 and 20.
    assert skerry.evolve("tracker", set=settings, **options).immigrants == 3 * 4 * 2


INTERRUPTED = """
import os, signal, sys, numpy as np, skerry
rng = np.random.default_rng(0)
rows = rng.normal(size=(400, 3))
data = rows, rows[:, 0] + rng.normal(size=400)

def stop(row):
    if row.generation == 6 and sys.argv[1] == "signal":
        os.kill(os.getpid(), signal.SIGINT)

result = skerry.evolve(data, seed=1, workers=0, generations=6, callback=stop)
print(result.score, result.exhibit["rows"])
"""


def test_an_interrupted_table_run_reports_its_test_score(tmp_path):
    def report(how):
        return subprocess.check_output([sys.executable, "-c", INTERRUPTED, how], text=True)

    assert report("limit") == report("signal")
