from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import skerry
from skerry.series.seasons import find_seasons
from skerry.tasks.catalog import resolve_task

START = datetime(2019, 12, 30)


def month(k):
    return 2000 + k // 12, k % 12 + 1


def hours(layout, step=1):
    return lambda k: (START + timedelta(hours=k * step)).strftime(layout)


SPELLINGS = [
    ("when", hours("%Y-%m-%dT%H:%M:%SZ")),
    ("when", hours("%d.%m.%Y", 24)),
    ("when", hours("%m/%d/%Y %H:%M", 6)),
    ("when", hours("%G-W%V", 168)),
    ("Date,Time", hours("%Y-%m-%d,%H:%M")),
    ("year,month,day,hour", hours("%Y,%m,%d,%H")),
    ("date", hours("%Y%m%d", 24)),
    ("when", lambda k: "{}-{:02}".format(*month(k))),
    ("when", lambda k: "{}M{:02}".format(*month(k))),
    ("when", lambda k: datetime(*month(k), 1).strftime("%Y %b")),
    ("Year,Month", lambda k: "{},{}".format(*month(k))),
    ("when", lambda k: f"{1980 + k // 4} Q{k % 4 + 1}"),
    ("Year", lambda k: f"{1900 + k / 12:.3f}"),
    ("timestamp", lambda k: 1_600_000_000 + 60 * k),
    ("t", lambda k: k / 10),
]


def task_of(folder, header, lines, **settings):
    (folder / "series.csv").write_text("\n".join([header, *lines]) + "\n")
    return resolve_task(folder / "series.csv", {"target": "y", "forecast": 1, **settings})


@pytest.mark.parametrize(("header", "spell"), SPELLINGS)
def test_rows_are_sorted_by_their_time_and_skipped_ones_become_gaps(tmp_path, header, spell):
    present = np.delete(np.arange(120), [40, 41, 90])

    task = task_of(tmp_path, f"{header},y", [f"{spell(int(k))},{k * k}" for k in present[::-1]])

    expected = np.full((120, 1), np.nan)
    expected[present, 0] = present**2
    np.testing.assert_array_equal(task.series.raw, expected)


def test_weekends_that_are_always_skipped_are_no_gaps(tmp_path):
    days = [k for k in range(140) if k % 7 < 5]

    task = task_of(tmp_path, "day,y", [f"{hours('%Y-%m-%d', 24)(k)},{k}" for k in days])

    assert task.series.raw[:, 0].tolist() == days


def test_the_hour_that_summer_time_repeats_counts_once(tmp_path):
    times = [*range(50), *range(49, 100)]

    task = task_of(tmp_path, "at,y", [f"{hours('%F %R')(k)},{row}" for row, k in enumerate(times)])

    assert task.series.raw[:, 0].tolist() == [*range(50), *range(51, 101)]


def test_predicting_from_python_also_counts_that_hour_once():
    times = [START + timedelta(hours=k) for k in range(200)]
    clean = pl.DataFrame({"at": times, "y": np.sin(np.arange(200) / 3)})
    network = skerry.evolve(clean, forecast=1, seed=1, evaluations=6, workers=0).network
    twice = pl.concat([clean[:100], clean[99].with_columns(y=50.0), clean[100:]])

    forecasts = network.predict(twice)

    np.testing.assert_array_equal(np.delete(forecasts, 100), network.predict(clean))
    assert forecasts[100] == forecasts[99]


def test_an_hour_that_comes_round_is_an_input_and_so_is_a_constant(tmp_path):
    task = task_of(tmp_path, "hour,one,y", [f"{k % 24},1,{k % 5}" for k in range(120)])

    assert [each.name for each in task.spec.interface.inputs] == ["hour", "one", "y"]


def test_an_empty_cell_in_a_single_column_is_a_gap(tmp_path):
    task = task_of(tmp_path, "y", ['""' if k == 9 else str(k) for k in range(60)])

    assert np.flatnonzero(np.isnan(task.series.raw)).tolist() == [9]


def test_a_season_is_found_under_a_trend_and_none_in_noise():
    rng, steps = np.random.default_rng(0), np.arange(900)
    seasonal = steps / 5 + rng.normal(size=17)[steps % 17] + rng.normal(0, 0.3, 900)

    assert find_seasons([seasonal], 0) == [17]
    assert find_seasons([rng.normal(size=900)], 0) == []
    assert find_seasons([rng.normal(size=900)], 1 / 24) == [24, 168]
