"""The examples do what they say."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import skerry
from skerry.scoring import score_episodes

ROOT = Path(__file__).parents[1]


def test_the_cruise_example_beats_the_pedal_that_holds_the_speed_on_the_flat():
    class Steady:
        def step(self, _):
            return [0.002 * 25**2 / 3]

    task = runpy.run_path(str(ROOT / "examples/cruise.py"))["speed_error"]
    network = skerry.evolve(task, seed=1, evaluations=300, workers=0).network
    assert task(network, np.random.default_rng(0)) < task(Steady(), np.random.default_rng(0)) / 2


def test_the_battery_example_saves_money_and_scores_alike_compiled_and_in_python():
    example = runpy.run_path(str(ROOT / "examples/battery.py"))
    result = skerry.evolve(example["bill"], seed=1, evaluations=20_000)
    bill = example["mean_bill"](result.network.step, 100)
    assert bill < 0.8 * example["mean_bill"](lambda _: [0], 100)
    compiled = score_episodes(result.network, example["bill"], {}, seed=0)
    assert compiled.score == pytest.approx(bill, abs=6 * compiled.standard_error)
