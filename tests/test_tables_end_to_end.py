import numpy as np
import polars as pl
import pytest

import skerry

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


def test_starting_from_a_network_needs_its_columns_and_qualifies_the_score(tmp_path):
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    options = {"target": "y", "seed": 1, "generations": 1, "workers": 0}
    skerry.evolve({"a": a, "b": b, "y": a - b}, out=tmp_path / "run", **options)

    again = skerry.evolve({"a": a, "b": b, "y": a - b}, from_=tmp_path / "run", **options)
    assert "score is then too good" in again.remarks[-1]
    with pytest.raises(skerry.UserError, match="'a' where the data has 'b'"):
        skerry.evolve({"b": b, "a": a, "y": a - b}, from_=tmp_path / "run", **options)
