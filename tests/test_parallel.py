"""More workers, fewer rounds; and `--parallel auto`, which can be repeated."""

import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import skerry
from skerry_server.store.reader import RunFolder


@skerry.task(inputs=2, outputs=1, minimize=True, memory=False)
def park(net):
    place, speed = 1.0, 0.0
    for _ in range(20):
        speed += 0.1 * (net.step([place, speed])[0] - 0.3)
        place += speed
    return abs(place) + abs(speed)


def test_wider_broods_need_fewer_rounds():
    def rounds(width):
        options = {"workers": 0, "parallel": width, "target_score": 1e-3, "evaluations": 50_000}
        return np.median([skerry.evolve(park, seed=s, **options).generations for s in range(3)])

    assert rounds(256) < 0.6 * rounds(16)


@pytest.mark.parametrize(("algorithm", "islands"), [("auto", 1), ("gannag", 1), ("auto", 2)])
def test_auto_follows_the_workers_and_its_command_repeats_the_run(tmp_path, algorithm, islands):
    (scorers := tmp_path / "scorers").mkdir()

    @skerry.task(inputs=2, outputs=1, minimize=True, memory=False)
    def slow(net):
        time.sleep(0.001)
        (scorers / str(os.getpid())).touch()
        return park(net)

    counts = []

    def all_have_joined(_):
        counts.append(len([*scorers.iterdir()]))
        return len(counts) > 7 and counts[-8] >= 3

    options = {"algorithm": algorithm, "islands": islands, "seed": 4, "set": {"verify": False}}
    following = {"workers": 3, "parallel": "auto", "callback": all_have_joined}
    first = skerry.evolve(slow, evaluations=10**6, out=tmp_path / "a", **following, **options)
    command = RunFolder(first.folder).facts()["command"]
    schedule = re.search(r"parallel='([\d:,]+)'", command)[1]
    assert schedule.endswith(":3")
    again = skerry.evolve(
        park, workers=0, parallel=schedule, evaluations=first.evaluations, **options
    )
    assert again.digest == first.digest


def test_a_width_changed_on_resuming_is_in_the_command(tmp_path):
    skerry.evolve(park, workers=0, seed=1, generations=5, out=tmp_path / "a")
    resumed = skerry.resume(tmp_path / "a", park, workers=0, parallel=64, generations=12)
    schedule = re.search(r"parallel='([\d:,]+)'", RunFolder(resumed.folder).facts()["command"])[1]
    again = skerry.evolve(park, workers=0, seed=1, generations=12, parallel=schedule)
    assert (again.digest, again.evaluations) == (resumed.digest, resumed.evaluations)
    assert again.evaluations > 6 * 56


@pytest.mark.parametrize("seed, follows", [(None, True), (3, False)])
def test_an_executor_is_followed_unless_a_seed_is_given(tmp_path, seed, follows):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        result = skerry.evolve(park, executor=pool, seed=seed, evaluations=60, out=tmp_path / "a")
    assert ("parallel" in RunFolder(result.folder).facts()["command"]) == follows


def test_a_width_that_is_no_number_is_refused():
    with pytest.raises(skerry.UserError, match="whole number, or auto"):
        skerry.evolve(park, parallel="many")
