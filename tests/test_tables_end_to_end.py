from datetime import date

import numpy as np
import polars as pl
import pytest

import skerry
from skerry.tables.applying import predict_table
from skerry.tables.reading.sources import read_table
from skerry.tasks.catalog import resolve_task

BRIEFLY = {"generations": 1, "seed": 1, "workers": 0}


def plots(count, seed):
    rng = np.random.default_rng(seed)
    soil, rain = rng.choice(["Lœss", "clay"], count), rng.uniform(200, 1800, count).round(1)
    crop = np.where((soil == "clay") == (rain > 1000), "rice", "rye")
    return pl.DataFrame({"id": range(count), "soil": soil, "rain": rain, "crop": crop})


def test_a_file_saved_another_way_gives_the_same_network(tmp_path):
    table = plots(400, 0)
    table.write_csv(tmp_path / "clean.csv")
    other = "Field survey\n\n" + table.write_csv(separator=";", decimal_comma=True).upper()
    (tmp_path / "other.csv").write_bytes(other.replace("\n", "\r\n").encode("cp1252"))
    sources = tmp_path / "clean.csv", tmp_path / "other.csv", table
    results = [skerry.evolve(source, target="crop", **BRIEFLY) for source in sources]

    assert len({result.digest for result in results}) == 1
    fresh = plots(500, 1)
    assert (results[0].network.predict(fresh) == fresh["crop"].to_numpy()).mean() > 0.95


def test_regression_from_arrays_answers_in_the_users_units():
    rows = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    targets = np.column_stack([1e6 + 100 * rows[:, 0], rows[:, 1] ** 2])
    network = skerry.evolve((rows, targets), **BRIEFLY).network

    price, square = network.predict([0.5, -0.7])[0]
    assert price == pytest.approx(1e6 + 50, abs=5)
    assert square == pytest.approx(0.49, abs=0.05)


def test_serial_numbers_from_a_spreadsheet_stand_for_their_dates():
    serials = pl.DataFrame({"Date": np.arange(45292, 45392), "y": np.sin(np.arange(100) / 9)})
    dates = serials.with_columns(Date=pl.date_range(date(2024, 1, 1), date(2024, 4, 9)))
    networks = [skerry.evolve(each, target="y", **BRIEFLY).network for each in (serials, dates)]
    tables = read_table(serials), read_table(dates)

    guesses = [predict_table(network, table)["y"] for network in networks for table in tables]

    assert np.ptp(guesses, axis=0).max() < 1e-3
    assert (
        resolve_task(serials, {"target": "y", "forecast": 1}).spec.examples.history.seasons[0] == 7
    )


def noise(seed=0):
    """Nothing can be learned here but by heart."""
    rng = np.random.default_rng(seed)
    return pl.DataFrame(rng.normal(size=(120, 30))).with_columns(y=rng.normal(size=120))


def test_a_run_from_a_run_on_the_same_rows_begins_before_the_refit(tmp_path):
    first = skerry.evolve(noise(), target="y", out=tmp_path, **BRIEFLY)
    refitted = np.std(first.network.predict(noise()) - noise()["y"].to_numpy())

    again = skerry.evolve(noise(), target="y", from_=tmp_path, **BRIEFLY)

    assert again.exhibit["rows"] == "test"
    assert again.score > 0.8 * first.score > 2 * refitted


@pytest.mark.parametrize("split_seed", [0, 1])
def test_any_other_network_to_start_from_leaves_no_test_score(tmp_path, split_seed):
    first = skerry.evolve(noise(), target="y", out=tmp_path / "first", **BRIEFLY)
    origin = first.folder if split_seed else first.network
    options = {"target": "y", "set": {"task.split_seed": split_seed}, "out": tmp_path / "second"}

    second = skerry.evolve(noise(), from_=origin, **options, **BRIEFLY)
    resumed = skerry.evolve(noise(), resume=True, **options, **BRIEFLY | {"generations": 2})
    third = skerry.evolve(noise(), from_=second.folder, **options | {"out": None}, **BRIEFLY)

    for result in second, resumed, third:
        assert result.exhibit["rows"] == "training" and "training score" in result.remarks[0]


def test_a_network_to_start_from_needs_its_columns(tmp_path):
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    first = skerry.evolve({"a": a, "b": b, "y": a - b}, target="y", **BRIEFLY)

    with pytest.raises(skerry.UserError, match="'a' where the data has 'b'"):
        skerry.evolve({"b": b, "a": a, "y": a - b}, target="y", from_=first.network, **BRIEFLY)
