"""Tables that could be read wrongly without a word, and what is right for each."""

import gzip
import logging
import runpy
from datetime import date, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from clusters import finished

import skerry
from skerry.tables.applying import predict_table, read_for
from skerry.tables.reading import text
from skerry.tables.reading.options import ReadOptions
from skerry.tables.reading.sources import read_table
from skerry.tables.scoring import score_table
from skerry.tasks.catalog import resolve_task

CASES = Path(__file__).parent / "cases"
BRIEFLY = {"generations": 2, "seed": 1, "workers": 0}
X = np.random.default_rng(0).normal(size=120).round(3)


@pytest.fixture(autouse=True)
def notes(caplog):
    caplog.set_level(logging.INFO, "skerry")


@pytest.fixture
def csv(tmp_path):
    def write(name="t.csv", **columns):
        cells = {key: np.resize(values, len(X)) for key, values in ({"x": X} | columns).items()}
        pl.DataFrame(cells).write_csv(tmp_path / name)
        return tmp_path / name

    return write


def interface(source, target="y", **settings):
    return resolve_task(source, {"target": target, **settings}).spec.interface


def predicted(network, source):
    return predict_table(network, read_for(network, source, ReadOptions()))


def test_a_stray_word_among_a_few_counts_is_refused_and_once_mended_they_extrapolate(tmp_path):
    with pytest.raises(skerry.UserError, match="row 42, column 'rooms': 'three' is not a number"):
        interface(CASES / "stray-word.csv", "price")
    (tmp_path / "t.csv").write_text((CASES / "stray-word.csv").read_text().replace("three", "3"))

    network = skerry.evolve(tmp_path / "t.csv", target="price", **BRIEFLY).network

    assert network.predict({"rooms": 7, "area": 80})[0] == pytest.approx(220, abs=10)


@pytest.mark.parametrize(
    ("cells", "complaint"),
    [
        ([*"123456" * 19, *"12345", "l"], "'l' is not a number"),
        (["1", "2", "3", "4", "two"], "'two' is not a number"),
        ([f"<{x}" if x < 0 else f"{x}" for x in X], "is not a number"),
        ([f"{x}E" if x < 0 else f"{x}" for x in X], "is not a number"),
        (["trace" if x < 0.5 else f"{x}" for x in X], "'trace' is not a number"),
        ([f"{k} {'kg' if k % 2 else 'g'}" for k in range(30)], "several units"),
        ([f"{'$€'[k % 2]}{k}" for k in range(30)], "several units"),
    ],
)
def test_words_flags_and_mixed_units_never_make_categories_of_numbers(csv, cells, complaint):
    with pytest.raises(skerry.UserError, match=rf"row \d+, column 'a': .*{complaint}"):
        interface(csv(a=cells, y=X))


def test_a_unit_that_changes_far_down_a_file_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "HEAD_SIZE", 8)
    rows = [f"{k},{k} {'kg' if k < 201 else 'g'}\n" for k in range(400)]
    (tmp_path / "t.csv").write_text("".join(["n,mass\n", *rows]))
    with pytest.raises(skerry.UserError, match="several units"):
        read_table(tmp_path / "t.csv").column("mass")


@pytest.mark.parametrize(
    ("cells", "settings"),
    [([*"123" * 39, "1", "2", "4+"], {}), ([*"123K"], {}), ([*"123" * 39, *"12X"], {"keep": "a"})],
)
def test_numbered_categories_stay_categories_and_the_run_says_so(csv, caplog, cells, settings):
    assert interface(csv(a=cells, y=X), **settings).input_columns()["a"] == "category"
    assert f"'a' has {cells[-1]!r} among its numbers" in caplog.text


def test_flagged_numbers_are_numbers_with_a_note(caplog):
    assert skerry.evolve(CASES / "flagged.csv", target="flow", **BRIEFLY).score < 0.4
    assert "Marks in 'rain' are passed over, as in '2.5*'." in caplog.text


def test_any_run_of_dashes_is_a_gap_among_numbers_and_dates_but_stars_alone_are_a_rating(csv):
    kinds = [(each.name, each.kind) for each in interface(CASES / "dashes.txt").inputs]
    assert kinds == [("x", "number"), ("frost", "number"), ("frost", "missing")]
    table = read_table(csv(day=["2024-01-31", "---", "unknown"], stars=["*", "**"]))
    assert table.column("day").dt.day().to_list()[:3] == [31, None, None]
    assert table.column("stars").to_list()[:2] == ["*", "**"]


@pytest.mark.parametrize(
    ("file", "options", "labels"),
    [
        ("versions.csv", {"set": {"task.kind": "classify"}}, ["1.1", "1.10", "1.2"]),
        ("codes.csv", {}, ["007", "010", "120"]),
        ("region-na.csv", {}, ["APAC", "EU", "NA"]),
    ],
)
def test_labels_come_back_as_typed(tmp_path, file, options, labels):
    frame = pl.read_csv(CASES / file, infer_schema=False)
    truth = frame.to_series(1).to_numpy()
    result = skerry.evolve(CASES / file, target=2, out=tmp_path, **options, **BRIEFLY)
    skerry.export(result.network, tmp_path / "net.py")

    printed = np.array(finished("predict", tmp_path, CASES / file).stdout.split()[1:])

    assert (
        result.network.labels
        == labels
        == interface(frame, 2, kind="classify").labels(frame.columns[1])
    )
    assert (printed == truth).mean() > 0.9
    assert runpy.run_path(tmp_path / "net.py")["predict"](frame).tolist() == printed.tolist()
    score = score_table(result.network, read_for(result.network, CASES / file, ReadOptions()))
    assert (score.rows, score.score) == (90, (printed == truth).mean())


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["10", "2", "2.0"], [2, 10]),
        (["0.000000000000000000e+00", "1.000000000000000000e+00"], [0, 1]),
        (["007", "7"], ["007", "7"]),
        (["10 mg", "5 mg"], ["5 mg", "10 mg"]),
        (["9007199254740992", "9007199254740993"], ["9007199254740992", "9007199254740993"]),
        (["IN", "OUT", "NA"], ["IN", "OUT"]),
    ],
)
def test_labels_are_numbers_only_where_that_loses_nothing(csv, cells, labels):
    assert interface(csv(y=cells)).labels("y") == labels


def test_labels_keep_their_spelling_far_down_a_file_with_gaps(csv, monkeypatch):
    monkeypatch.setattr(text, "HEAD_SIZE", 8)
    monkeypatch.setattr(text, "SAMPLE_ROWS", 20)
    path = csv(a=["1.5", "NA", "2.5"], y=["EU"] * 50 + ["NA"] * 35 + ["US"] * 35)
    assert interface(path).labels("y") == ["EU", "NA", "US"]


def test_labels_from_python_keep_their_type():
    rows = [[x, "ab"[k % 2], k % 3] for k, x in enumerate(X)]
    assert interface(rows, 3).labels("3") == [0, 1, 2]
    assert interface((X[:, None], np.resize(["1", "02"], 120)), "y").labels("y") == ["1", "02"]


def test_categories_that_differ_in_their_zeros_stay_apart(csv):
    assert interface(csv(a=["1.1", "1.10", "beta"], y=X)).categories()["a"] == [
        "1.1",
        "1.10",
        "beta",
    ]


def test_growth_reads_new_classes_as_typed(csv):
    old = csv("old.csv", y=np.where(X > 0, "EU", "007"))
    network = skerry.evolve(old, target="y", **BRIEFLY).network
    grown = skerry.grow(network, csv(x=X + 9, y=["NA", "010"]), old=old, **BRIEFLY).network
    assert grown.labels == ["007", "EU", "010", "NA"]


def test_a_label_that_is_dropped_is_named_and_task_missing_settles_it(csv, caplog):
    path = csv(y=["Asia", "Europe", "NA", "?"])

    assert interface(path).labels("y") == ["Asia", "Europe"]
    assert "no target: 60, from row 4. There 'y' has 'NA', '?'; task.missing" in caplog.text
    assert interface(path, missing="?").labels("y") == ["Asia", "Europe", "NA"]
    assert interface(path, missing="").labels("y") == ["?", "Asia", "Europe", "NA"]
    assert interface(CASES / "region-na.csv", "region", missing="NA").labels("region") == [
        "APAC",
        "EU",
    ]
    assert interface(csv(y=["1", "2", "none"]), missing="").labels("y") == ["1", "2", "none"]


def test_a_network_remembers_what_task_missing_said(csv, tmp_path):
    region, depth = np.resize(["EU", "NA", "n.k."], 120), np.resize(["1", "n.k.", "3", "-1.0"], 120)
    path = csv(region=region, depth=depth, y=X + (region == "NA") + 2 * (depth == "3"))
    options = {"set": {"task.missing": "n.k.,-1"}, "out": tmp_path / "run"}
    skerry.evolve(path, target="y", **options, **BRIEFLY)
    network = skerry.load(tmp_path / "run")
    skerry.export(network, tmp_path / "net.py")
    frame = pl.read_csv(path)
    blanked = frame.with_columns(pl.col("region", "depth").replace(["n.k.", "-1.0"], None))

    assert network.interface.categories() == {"region": ["EU", "NA"]}
    exported = runpy.run_path(tmp_path / "net.py")["predict"](frame)
    for answers in network.predict(frame), predicted(network, path)["y"], exported:
        assert answers == pytest.approx(network.predict(blanked), abs=1e-3)
    assert network.predict(blanked) == pytest.approx(frame["y"].to_numpy(), abs=0.3)


def with_code(values, code, every=8):
    return np.where(np.arange(len(values)) % every == 3, code, values)


@pytest.mark.parametrize("code", [-200, -999, 9999, -99.9])
def test_a_code_for_no_value_trains_as_an_empty_cell_does(csv, caplog, code):
    def task(gap, **settings):
        path = csv(a=with_code(X**2, gap), y=with_code(3 * X, gap, 11))
        return resolve_task(path, {"target": "y", **settings}).spec.identity

    assert task(code) == task(code, missing=code) == task(np.nan) != task(code, missing="NA")
    assert f"{code} lies far from the other values of 'y', in 11 rows from row 5" in caplog.text


def test_a_code_that_shows_in_one_column_holds_where_it_is_less_far_off(csv):
    path = csv(a=with_code(X, -200), y=with_code(1000 + 300 * X, -200))
    assert interface(path).codes == (("a", -200), ("y", -200))


@pytest.mark.parametrize(
    "cells",
    [with_code(230 + X, 0), X.clip(max=1), np.exp(3 * X), [1, 10, 1000], [0.5, 99], [-1, 0.5, 1]],
)
def test_zeros_caps_tails_and_dials_are_measurements(csv, cells):
    assert interface(csv(a=cells, y=cells), kind="regress").codes == ()


def test_a_far_off_target_that_is_no_usual_code_is_asked_about(csv):
    with pytest.raises(skerry.UserError, match=r"500 lies far .* --set task\.missing=500"):
        interface(csv(y=with_code(X, 500)))


def test_rows_with_a_code_for_their_target_are_not_scored(csv):
    path = csv(y=with_code(3 * X, -999))
    network = skerry.evolve(path, target="y", **BRIEFLY).network
    score = score_table(network, read_for(network, path, ReadOptions()))
    assert score.rows == 105 and score.score < 0.1


def test_the_row_names_of_r_are_read_but_a_ragged_file_is_not(tmp_path):
    table = read_table(CASES / "row-names.txt", ["y"])
    assert table.frame.row(0, named=True) == {"row names": 1, "x": -1.266, "y": -1.532}
    assert [*interface(CASES / "row-names.txt").input_columns()] == ["x"]
    (tmp_path / "t.csv").write_text("kind,y\noak,1,5\noak,2,5\nfir,3,5\n")
    with pytest.raises(skerry.UserError, match="ragged"):
        read_table(tmp_path / "t.csv")


def test_a_header_of_years_is_no_row(tmp_path):
    (tmp_path / "t.csv").write_text("2021,2022,2023\n1,2,3\n4,5,6\n")
    assert read_table(tmp_path / "t.csv").frame["2022"].to_list() == [2, 5]


def test_a_year_of_two_digits_lies_between_1940_and_2039():
    days = read_table({"day": ["31/01/55", "31/01/99", "31/01/24"]}).column("day")
    assert days.dt.year().to_list() == [1955, 1999, 2024]


def test_gzip_is_read(tmp_path):
    packed = gzip.compress((CASES / "codes.csv").read_bytes())
    (tmp_path / "t.csv.gz").write_bytes(packed)
    assert read_table(tmp_path / "t.csv.gz").frame.equals(read_table(CASES / "codes.csv").frame)
    (tmp_path / "t.csv.gz").write_bytes(packed[:-20])
    with pytest.raises(skerry.UserError, match="damaged gzip"):
        read_table(tmp_path / "t.csv.gz")


def test_a_format_that_is_not_read_is_named(tmp_path):
    np.save(tmp_path / "t.npy", np.eye(3))
    pl.DataFrame({"x": X}).write_json(tmp_path / "t.json")
    files = {CASES / "weka.arff": "ARFF", tmp_path / "t.npy": "NumPy", tmp_path / "t.json": "JSON"}
    for path, name in files.items():
        with pytest.raises(skerry.UserError, match=f"{name}.*, which skerry does not read"):
            interface(path)


def test_a_column_that_varies_only_in_held_out_rows_is_not_called_constant(caplog):
    interface(CASES / "rare-category.csv")
    assert "Left out as constant in the training rows: 'supply'." in caplog.text


def test_long_rising_numbers_without_a_name_are_identifiers(caplog):
    assert [*interface(CASES / "headerless-id.data", 3).input_columns()] == ["2"]
    assert "Left out as identifiers: '1'." in caplog.text


@pytest.mark.parametrize(
    "wrap", [np.array, pd.DataFrame, lambda a: pd.DataFrame(a, None, ["id", "b"])]
)
def test_an_estimator_keeps_every_feature(wrap):
    rows, y = wrap(np.c_[np.arange(60.0), X[:60]]), 2 * np.arange(60.0)
    assert skerry.Regressor(generations=2, random_state=0).fit(rows, y).score(rows, y) > 0.99


def test_an_array_keeps_every_feature():
    assert [*interface(np.c_[np.arange(120), X, X**2], 3).input_columns()] == ["1", "2"]


def test_an_estimator_predicts_whatever_it_could_fit():
    frame = pd.DataFrame(
        {"share": [f"{x}%" for x in X], "day": np.resize(["31.01.2024", "-"], 120)}
    )
    assert skerry.Regressor(generations=2, random_state=0).fit(frame, X).score(frame, X) > 0.99


def test_names_that_differ_only_in_case_or_space_are_different_columns(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=[" a", "A", "a"])
    y = frame.to_numpy() @ [1, 10, 100]
    model = skerry.Regressor(generations=2, random_state=0).fit(frame, y)
    network = model.network_
    frame.to_csv(tmp_path / "t.csv", index=False)
    skerry.export(network, tmp_path / "net.py")
    backwards = frame[frame.columns[::-1]]

    assert model.score(frame, y) > 0.99
    for answers in (
        network.predict(backwards),
        predicted(network, tmp_path / "t.csv")["target"],
        runpy.run_path(tmp_path / "net.py")["predict"](backwards),
    ):
        assert answers == pytest.approx(model.predict(frame), abs=0.01)
    with pytest.raises(skerry.UserError, match="no column ' a', 'A'"):
        network.predict(frame[["a"]])


@pytest.mark.parametrize("from_1904", [False, True])
@pytest.mark.parametrize(("layout", "step"), [("[h]:mm:ss", 100_001), ("hh:mm:ss", 1_001)])
def test_a_workbooks_durations_and_times_of_day_are_seconds(tmp_path, from_1904, layout, step):
    seconds = np.arange(80) * step
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"date_1904": from_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["took", "y"])
        sheet.write_column(1, 0, seconds / 86_400, book.add_format({"num_format": layout}))
        sheet.write_column(1, 1, X[:80])
    # The sixtieth day of 1900 never was, so no reader has a date for it.
    real = from_1904 | (seconds // 86_400 != 60)

    assert (read_table(tmp_path / "t.xlsx").column("took").to_numpy() == seconds)[real].all()
    assert interface(tmp_path / "t.xlsx").input_columns() == {"took": "number"}


def test_clock_times_are_seconds_in_a_file_and_from_python(csv):
    minutes = np.arange(120) * 11
    path = csv(at=[f"{m // 60}:{m % 60:02}" for m in minutes], y=minutes + 0.5)
    network = skerry.evolve(path, target="y", ignore="x", **BRIEFLY).network
    spellings = ["18:30", "6:30 PM", time(18, 30), timedelta(hours=18.5), 66_600]
    assert network.predict({"at": spellings}) == pytest.approx([1110.5] * 5, abs=10)


def test_dates_and_serial_numbers_stand_for_each_other_from_python():
    serials = {"day": np.arange(45292, 45392), "y": np.arange(100) / 10}
    dates = serials | {"day": pd.date_range(date(2024, 1, 1), periods=100, unit="ns")}
    for rows in serials, dates:
        network = skerry.evolve(rows, target="y", **BRIEFLY).network
        assert network.predict(serials) == pytest.approx(network.predict(dates), abs=1e-3)
