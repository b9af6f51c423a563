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


@pytest.mark.long
def test_the_battery_example_saves_money_and_scores_alike_compiled_and_in_python():
    example = runpy.run_path(str(ROOT / "examples/battery.py"))
    result = skerry.evolve(example["bill"], seed=1, evaluations=20_000)
    bill = example["mean_bill"](result.network.step, 100)
    assert bill < 0.8 * example["mean_bill"](lambda _: [0], 100)
    compiled = score_episodes(result.network, example["bill"], {}, seed=0)
    assert compiled.score == pytest.approx(bill, abs=6 * compiled.standard_error)


def evolved(file, name, evaluations):
    task = runpy.run_path(str(ROOT / "examples" / file))[name]
    return skerry.evolve(task, seed=1, evaluations=evaluations, workers=0)


def test_the_crane_trades_delay_for_swing_and_stays_on_its_rail():
    quick, *_, gentle = (entry.measures for entry in evolved("crane.py", "crane", 800).archive)
    assert quick["delay"] < 3 < gentle["delay"] and gentle["swing"] < 2 < quick["swing"]
    assert max(quick["violation"], gentle["violation"]) <= 0


def test_the_throws_go_far_to_either_side():
    ranges = [entry.measures["range"] for entry in evolved("throws.py", "throw", 800).archive]
    assert min(ranges) < -4 and max(ranges) > 4


def test_the_shop_earns_most_of_what_its_customers_bring():
    assert 14 < evolved("stock.py", "profit", 5000).score < 20  # Ten a day, at a margin of 2.


def test_the_bidder_bids_more_for_more_and_less_than_it_is_worth():
    bidder = evolved("auction.py", "auction", 500).network
    assert bidder.step([0.3])[0] < bidder.step([0.9])[0] < 0.9


def test_the_wind_rises_to_its_strongest():
    result = evolved("gusts.py", "hover", 1000)
    assert result.context == 3 and result.score < 0.5
