import io
import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from clusters import finished
from support import plain_interface, random_genome
from test_export import Compiled, module_of, session_of

import skerry
from skerry.series import stacking
from skerry.tasks.catalog import resolve_task
from skerry_common.errors import UserError
from skerry_common.filters import bank_of, repeating
from skerry_common.network.network import Network
from skerry_common.orders import Recipe, Train
from skerry_common.trials import alike
from skerry_server.algorithms.series.taps import with_taps
from skerry_worker.series.series import Series
from skerry_worker.series.training import hedged

QUICK = {"seed": 1, "workers": 0, "evaluations": 30}
YEAR = np.array([0.9, 0.85, 1, 1, 1, 1.1, 1.25, 1.25, 1.05, 0.9, 0.8, 0.9])


def airline(months=144, seed=0):
    """It grows by 1% a month, and its season with it."""
    t = np.arange(months)
    noise = np.random.default_rng(seed).normal(1, 0.01, months)
    month = pd.date_range("1949-01-31", periods=months, freq="ME")
    return pd.DataFrame({"month": month, "y": 100 * 1.01**t * YEAR[t % 12] * noise})


def shop(days=414):
    """Holidays fall at random, so only their column can foretell them. The noise has spread 1."""
    rng, day = np.random.default_rng(0), np.arange(days)
    holiday, date = (rng.random(days) < 0.1) | (day == 410), np.datetime64("2022-01-03") + day
    units = 50 + 10 * (day % 7 > 4) + 30 * holiday + rng.normal(size=days)
    return pl.DataFrame({"date": date, "holiday": 1.0 * holiday, "units": units})


def until(rows, end):
    return rows.with_columns(rows["units"].scatter(range(end, len(rows)), None))


@pytest.fixture(scope="module")
def monthly(tmp_path_factory):
    folder = tmp_path_factory.mktemp("airline")
    return skerry.evolve(airline()[:120], forecast="1..24", out=folder, **QUICK)


@pytest.fixture(scope="module")
def informed():
    settings = {"task.known": "holiday,date"}
    return skerry.evolve(shop()[:407], target="units", forecast="1..7", set=settings, **QUICK)


def test_a_growing_season_is_continued_with_dates_and_intervals(monthly, tmp_path):
    airline()[:120].to_csv(tmp_path / "past.csv", index=False)
    future = airline()[120:]

    usual, wide = (
        pd.read_csv(io.StringIO(finished("forecast", monthly.folder, *words).stdout))
        for words in ([tmp_path / "past.csv"], [tmp_path / "past.csv", "--level=95"])
    )

    assert [*usual] == ["month", "y", "y low", "y high"]
    assert [*usual["month"]] == [*future["month"].astype(str)]
    assert usual["y"].to_numpy() == pytest.approx(future["y"].to_numpy(), rel=0.12)
    assert (np.diff([wide["y low"], usual["y low"], usual["y"], usual["y high"]], axis=0) > 0).all()


def test_each_test_row_is_scored_from_every_origin(monthly):
    rows = airline()[:120]
    made, values = monthly.network.predict(rows), rows["y"].to_numpy()

    misses = [made[row - k, k - 1] - values[row] for row in range(108, 120) for k in range(1, 25)]

    assert "refitted" not in str(monthly.remarks)
    assert monthly.score == pytest.approx(np.sqrt(np.mean(np.square(misses))))


def test_the_exported_smoothers_give_the_same_forecasts(monthly, tmp_path):
    values, compiled = airline()["y"].to_numpy(np.float32), Compiled(tmp_path, [monthly.network])
    compiled.state = np.zeros(10_000, np.float32)
    session, from_onnx = session_of(monthly.network, tmp_path), []
    state = np.zeros((1, session.get_inputs()[1].shape[1]), np.float32)

    from_c = [compiled.step([each]) for each in values]
    for each in values:
        outputs, state = session.run(None, {"inputs": each.reshape(1, 1), "state": state})
        from_onnx.append(outputs[0])

    for made in from_c, from_onnx, module_of(monthly.network, tmp_path)["predict"](values[:, None]):
        np.testing.assert_allclose(made, monthly.network.predict(values), rtol=2e-3)


def test_a_network_without_intervals_gets_them_from_its_errors(monthly, tmp_path):
    stored = json.loads((monthly.folder / "best.json").read_text())
    del stored["interface"]["timeline"]["spreads"]
    (tmp_path / "net.json").write_text(json.dumps(stored))

    made = skerry.forecast(tmp_path / "net.json", airline())

    assert (made["y low"] < made["y"]).all()


def test_walks_of_unlike_scale_each_get_the_interval_of_their_own_steps():
    rng, sizes = np.random.default_rng(0), np.geomspace(0.01, 1e4, 40)
    walks = sizes[:, None] * (100 + rng.normal(size=(40, 100)).cumsum(axis=1))
    rows = {"id": np.arange(40).repeat(100), "t": np.tile(range(100), 40), "y": walks.ravel()}
    found = skerry.evolve(pl.DataFrame(rows), sequence="id", forecast="1..4", **QUICK)

    made = skerry.forecast(found.network, pl.DataFrame(rows))

    assert made["t"].to_list() == [100, 101, 102, 103] * 40
    halves = (made["y high"] - made["y"]).to_numpy().reshape(40, 4) / sizes[:, None]
    for some in halves[:20], halves[20:]:
        assert some.mean(axis=0) == pytest.approx(1.2816 * np.sqrt([1, 2, 3, 4]), rel=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_a_few_rows_cannot_prove_anything_better_than_smoothing(seed):
    walk = 50 + np.random.default_rng(seed).normal(0.5, 1, 16).cumsum()

    found = skerry.evolve(walk, forecast="1..6", **QUICK)

    assert "exponential smoothing" in found.remarks[0]


def test_a_known_column_foretells_its_own_days(informed):
    made = skerry.forecast(informed.network, until(shop(), 407))

    assert shop()["holiday"][407:].sum() > 0
    assert made["units"].to_numpy() == pytest.approx(shop()["units"][407:].to_numpy(), abs=4)
    assert informed.score < 1.5


def test_a_known_column_without_its_future_is_named(informed):
    with pytest.raises(UserError, match=r"known column 'holiday'.*at step 4 .*Add 7 more rows"):
        skerry.forecast(informed.network, until(shop(), 411))


def test_an_export_says_which_inputs_lie_ahead(informed, tmp_path):
    informed.network.save(tmp_path / "net.json")

    done = finished("export", tmp_path / "net.json", "--out", tmp_path / "net.h")

    for text in done.stderr, (tmp_path / "net.h").read_text():
        assert re.search("holiday.* lies? 7 steps ahead", text)


def test_hedging_gives_the_mean_of_a_network_and_its_smoothers():
    task = resolve_task(airline(), {"forecast": "1..3"})
    spec, bank = task.spec, bank_of(task.spec.interface, task.spec.examples.history)
    smoother = next(bank.smoothers(repeating(spec)))
    tapped = bank.closed(with_taps(bank.opened(smoother), [[(0, 1), (0, 11)]] * 3))
    learned = task.evaluate(alike(tapped, 0, Train(1, Recipe()))).genomes

    plain, whole, half = (
        Network(genome, spec.interface).predict(airline())
        for genome in (smoother, learned, hedged(spec, learned, 0.5))
    )

    assert abs(whole - plain).max() > 1
    assert half == pytest.approx((plain + whole) / 2, abs=0.01)


def test_every_step_of_a_long_range_is_forecast_about_as_well_as_the_noise_allows():
    t = np.arange(3000)
    values = np.sin(t / 3) + np.sin(t / 7.3) + np.random.default_rng(0).normal(0, 0.1, len(t))

    result = skerry.evolve(values, forecast="1..40", **QUICK | {"evaluations": 12})

    assert len(errors := dict(result.exhibit["by_step"])) == 40 and max(errors.values()) < 0.14


def test_of_very_many_series_some_are_learned_whole_so_that_their_season_shows(monkeypatch):
    monkeypatch.setattr(stacking, "MAX_STEPS", 1_000)
    items = [airline(100, k).assign(item=k, shop=k % 5) for k in range(100)]
    settings = {"forecast": "1..3", "target": "y", "sequence": "item", "ignore": "shop"}

    by_time = resolve_task(pd.concat(items), settings).series
    by_shop = resolve_task(pd.concat(items), settings | {"group": "shop"}).series

    assert np.diff(by_time.start).tolist() == np.diff(by_shop.start).tolist() == [100] * 10
    assert by_time.season == 12


def test_many_series_side_by_side_give_the_bits_of_each_alone():
    genome, rng = random_genome(0, inputs=1, outputs=1, longest_delay=7), np.random.default_rng(0)
    interface = resolve_task(rng.normal(size=99), {"forecast": 1}).spec.interface
    start = np.append(0, rng.integers(1, 30, 70).cumsum())
    series = Series(interface, rng.normal(size=(start[-1], 1)), start)

    alone = [Network(genome, interface).predict(own) for own in np.split(series.raw, start[1:-1])]

    assert series.in_lanes(genome)
    assert series.forecasts(genome)[0].tolist() == np.concatenate(alone).tolist()


@pytest.mark.parametrize(
    ("times", "later"),
    [
        ([f"{1990 + k // 4} Q{k % 4 + 1}" for k in range(39)], ["1999 Q4", "2000 Q1"]),
        ([*range(1981, 2020)], [2020, 2021]),
        (pd.bdate_range(end="2024-03-01", periods=39), ["2024-03-04", "2024-03-05"]),
        (
            pd.date_range(end="2024-02-28 23:00", periods=39, freq="h"),
            ["2024-02-29 00:00:00", "2024-02-29 01:00:00"],
        ),
    ],
)
def test_future_times_go_on_as_the_column_does(times, later):
    rows = pd.DataFrame({"time": times, "y": np.arange(39.0) ** 1.5})
    found = skerry.evolve(rows, target="y", forecast="1..2", **QUICK | {"evaluations": 2})

    assert skerry.forecast(found.network, rows)["time"].to_list() == later


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"forecast": "5..2"}, "rising range"),
        ({"forecast": "1..400"}, "too short to forecast 400 ahead"),
        ({"set": {"task.known": "holyday"}}, "holiday"),
        ({"set": {"task.known": "units"}}, "'units', which is no input"),
        ({"set": {"task.metric": "auc"}}, "Choose from rmse, mae"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(UserError, match=words):
        skerry.evolve(shop(), **{"target": "units", "forecast": "1..7"} | options | QUICK)


def test_only_a_forecaster_forecasts_and_only_at_a_level_that_can_be(monthly):
    with pytest.raises(UserError, match="does not forecast"):
        skerry.forecast(Network(random_genome(0), plain_interface(3, 2)), airline())
    with pytest.raises(UserError, match="--level cannot be 100"):
        skerry.forecast(monthly.network, airline(), level=100)


def test_only_a_forecaster_without_smoothers_is_exported_in_integers(monthly, tmp_path):
    plain = skerry.evolve(airline(), forecast="1..3", set={"task.smoothing": False}, **QUICK)

    skerry.export(plain.network, tmp_path / "net.h", integer=True, task="none")

    with pytest.raises(UserError, match=r"task\.smoothing=false"):
        skerry.export(monthly.network, tmp_path / "net.h", integer=True)
