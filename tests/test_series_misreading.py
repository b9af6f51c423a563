"""Series and sequences that could be read or split wrongly without a word."""

import io
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from clusters import finished

import skerry
from skerry.tasks.catalog import resolve_task
from skerry_worker.training.examples import Split

CASES = Path(__file__).parent / "cases"
BRIEFLY = {"generations": 2, "seed": 1, "workers": 0}


def forecast(source, target, **settings):
    return resolve_task(source, {"target": target, "forecast": 1, **settings})


@pytest.mark.parametrize("settings", [{}, {"task.missing": -200}])
def test_a_code_for_no_value_is_a_gap_in_training_and_in_use(tmp_path, settings):
    path = CASES / "missing-code.csv"
    (tmp_path / "empty.csv").write_text(path.read_text().replace("-200.0", "").replace("-200", ""))
    options = {"target": "co", "forecast": 1, **BRIEFLY}

    result = skerry.evolve(path, set=settings, out=tmp_path / "run", **options)

    assert result.score < 0.35
    assert result.digest == skerry.evolve(tmp_path / "empty.csv", **options).digest
    for command in "predict", "score":
        coded, empty = (finished(command, result.folder, f) for f in (path, tmp_path / "empty.csv"))
        assert coded.stdout == empty.stdout != ""
    assert result.network.predict(pl.read_csv(path)).min() > 0


def test_a_forecast_needs_values_in_every_column_and_every_series(tmp_path):
    result = skerry.evolve(CASES / "sales.csv", target="units", forecast=1, out=tmp_path, **BRIEFLY)

    done = finished("predict", tmp_path, CASES / "sales-blank.csv")

    assert (done.returncode, done.stdout) == (2, "")
    assert "no values in column 'units'" in done.stderr
    with pytest.raises(skerry.UserError, match="no values in column 'units'"):
        result.network.predict({"temp": [20, 21], "units": [None, None]})


def test_clock_times_with_dots_tell_the_rows_of_a_day_apart():
    task = forecast(CASES / "dotted-time.csv", "v")
    assert len(task.series.raw) == 200
    assert task.spec.interface.timeline.spacing == pytest.approx(1 / 24)


@pytest.mark.parametrize(
    ("header", "layout"),
    [("date,hr", "%F,%H"), ("date,clock", "%F,%I:%M %p"), ("date,clock", "%F,%T.000")],
)
def test_a_date_may_have_its_hour_in_another_column(tmp_path, header, layout):
    times = pd.date_range("2024-03-10", periods=120, freq="h")
    lines = [f"{times[k]:{layout}},{k}" for k in np.random.default_rng(0).permutation(120)]
    (tmp_path / "t.csv").write_text("\n".join([f"{header},y", *lines]))
    assert forecast(tmp_path / "t.csv", "y").series.raw[:, 0].tolist() == [*range(120)]


def test_serial_dates_and_counters_order_a_series_under_any_name():
    present = np.delete(np.arange(120), [40, 41, 90])
    expected = np.full((120, 1), np.nan)
    expected[present, 0] = present
    for rows in (
        {"y": present[::-1], "Order Date": 45292 + present[::-1]},
        {"when": 45292 + present, "y": present},
    ):
        np.testing.assert_array_equal(forecast(rows, "y").series.raw, expected)
    weekdays = np.array([k for k in range(140) if k % 7 < 5])  # 45292 is a Monday.
    assert len(forecast({"when": 45292 + weekdays, "y": weekdays}, "y").series.raw) == 100


def test_a_day_of_the_year_that_passes_new_year_does_not_sort_the_rows():
    task = forecast({"y": np.arange(120), "day": (300 + np.arange(120)) % 365}, "y")
    assert task.series.raw[:, 0].tolist() == [*range(120)]


def test_a_forecast_of_classes_is_refused():
    with pytest.raises(skerry.UserError, match="numbers, not classes"):
        forecast({"y": np.arange(120) % 3}, "y", kind="classify")


@pytest.mark.parametrize("keys", [["store,item"], ["store", "--sequence", "item"]])
def test_several_columns_tell_series_apart(tmp_path, keys):
    words = ["--target", "sales", "--forecast", 1, "--generations", 2, "--workers", 0]
    ran = finished("run", CASES / "two-keys.csv", *words, "--out", tmp_path, "--sequence", *keys)
    frame = pl.read_csv(CASES / "two-keys.csv").sort("date", "store", "item")
    frame.write_csv(tmp_path / "mixed.csv")
    skerry.export(tmp_path, tmp_path / "net.py")

    printed = pl.read_csv(io.StringIO(finished("predict", tmp_path, tmp_path / "mixed.csv").stdout))

    assert "160 steps in 4 series" in ran.stderr
    assert printed["store", "item"].equals(frame["store", "item"])
    alone = skerry.load(tmp_path).predict(frame["sales"].to_numpy()[3::4])
    assert printed["sales"].to_numpy()[3::4] == pytest.approx(alone)
    exported = runpy.run_path(tmp_path / "net.py")["predict"](frame)
    assert exported[3::4] == pytest.approx(alone, rel=1e-3)


@pytest.mark.parametrize("keys", [("1.1", "1.10"), ("EU", "NA"), (2**60, 2**60 + 1)])
def test_keys_are_read_as_typed(tmp_path, keys):
    frame = pl.DataFrame({"key": np.repeat(keys, 60), "y": np.sin(np.arange(120))})
    frame.write_csv(tmp_path / "t.csv")
    for source in frame, tmp_path / "t.csv":
        assert forecast(source, "y", sequence="key").series.start.tolist() == [0, 60, 120]


def windows(people=20, each=5, steps=12):
    """Each person has a level of their own, which gives their windows away."""
    person = np.repeat(np.arange(people), each * steps)
    noise = np.random.default_rng(0).uniform(0, 0.1, len(person))
    window = np.arange(len(person)) // steps
    return pl.DataFrame({"person": person, "window": window, "level": person + noise})


@pytest.mark.parametrize("as_pair", [False, True])
def test_the_sequences_of_a_group_stay_on_one_side(as_pair):
    frame = windows().with_columns(y=pl.col("person") % 2)
    source, settings = frame, {"target": "y", "sequence": "window"}
    if as_pair:
        parts = frame.drop("y").partition_by("window", include_key=False)
        source, settings = (parts, frame["y"][::12].to_list()), {}

    task = resolve_task(source, {"group": "person", **settings})

    (level,), examples = task.spec.interface.inputs, task.examples
    held = (examples.inputs[examples.start[:-1], 0][examples.splits == s] for s in Split)
    people = [{*np.floor(part[part != 0] / level.scale + level.center + 1e-3)} for part in held]
    assert sorted(person for side in people for person in side) == [*range(20)]
    assert all(people)


@pytest.mark.parametrize("settings", [{"sequence": "window"}, {"ignore": "window"}])
def test_the_series_of_a_group_stay_on_one_side(settings):
    task = forecast(windows(), "level", group="person", **settings)

    people = [{*np.floor(task.series.raw[rows, 0])} for (rows,) in task.judge.counted]
    assert sorted(person for side in people for person in side) == [*range(20)]
    assert all(people) and [*task.spec.interface.input_columns()] == ["level"]


def test_a_forecast_is_scored_on_groups_that_it_never_saw():
    frame = windows(each=1, steps=60).with_columns(level=pl.col("level") + np.sin(np.arange(1200)))
    options = {"target": "level", "forecast": 1, "ignore": "window", **BRIEFLY}
    result = skerry.evolve(frame, set={"task.group": "person"}, **options)
    assert result.exhibit["rows"] == "test" and result.score < result.exhibit["baseline"] / 2


@pytest.mark.parametrize("kind", [{"forecast": 1}, {}])
@pytest.mark.parametrize(
    ("group", "complaint"),
    [("persn", "no column named 'persn'"), ("part", "row 7: 'part' changes")],
)
def test_a_group_that_cannot_be_kept_together_is_refused(kind, group, complaint):
    frame = windows().with_columns(part=np.arange(1200) // 6, y=pl.col("person") % 2)
    with pytest.raises(skerry.UserError, match=complaint):
        resolve_task(frame, {"target": "y", "sequence": "window", "group": group, **kind})


def test_a_column_of_listed_sequences_can_be_ignored():
    parts = windows().partition_by("window", include_key=False)
    task = resolve_task((parts, ["01", "02"] * 50), {"ignore": "person"})
    assert [*task.spec.interface.input_columns()] == ["level"]
    assert task.spec.interface.labels("target") == ["01", "02"]


def test_predict_from_python_orders_series_by_their_keys_and_dates():
    frame = pl.read_csv(CASES / "two-keys.csv")
    options = {"target": "sales", "forecast": 1, "sequence": ["store", "item"], **BRIEFLY}
    network = skerry.evolve(frame, **options).network
    values = frame["sales"].to_numpy().copy()
    values[130] = np.nan
    expected = np.concatenate([network.predict(series) for series in values.reshape(4, 40)])
    rows = np.random.default_rng(0).permutation(np.delete(np.arange(160), 130))

    assert network.predict(frame[rows]).tolist() == expected[rows].tolist()


def test_stepping_and_arrays_take_a_code_for_a_gap():
    path = CASES / "missing-code.csv"
    network = skerry.evolve(path, target="co", forecast=1, **BRIEFLY).network
    values = pl.read_csv(path)["co"].to_numpy()
    assert [network.step([value])[0] for value in values] == network.predict(values).tolist()
    rows = np.random.default_rng(0).normal(size=(60, 2))
    network = skerry.evolve((rows, rows.sum(axis=1)), set={"task.missing": -9}, **BRIEFLY).network
    assert network.predict(np.array([[-9.0, 1]])) == network.predict(np.array([[np.nan, 1]]))


@pytest.mark.parametrize("stray", ["NORTH END", "North\xa0end", "North end."])
def test_a_stray_spelling_of_a_key_does_not_split_its_series(stray):
    shops = [stray, *["North end"] * 59, *["aB"] * 60, *["Ab"] * 60]
    rows = {"shop": shops, "units": np.sin(np.arange(180))}

    task = resolve_task(rows, {"target": "units", "forecast": 1, "sequence": "shop"})

    assert task.series.start.tolist() == [0, 60, 120, 180]
