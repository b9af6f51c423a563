from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from support import quick, seeds

from skerry.tables.categories import count_categories
from skerry.tables.inputs import learn_scaling
from skerry.tables.reading.cells import TEXT
from skerry.tables.reading.sources import read_table
from skerry.tables.sampling import rows_that_fit
from skerry.tables.settings import TableSettings
from skerry.tables.splitting import split_rows
from skerry.tables.targets import Target
from skerry.tables.task import identity_of, prepare
from skerry_common.columns.encoding import scale_column
from skerry_common.errors import UserError
from skerry_common.interface import Input
from skerry_worker.training.examples import Split


def prepared(columns, **settings):
    return prepare(read_table(columns), TableSettings(**settings))


def patients(count=200):
    rng = np.random.default_rng(0)
    return {
        "PatientId": rng.permutation(10**6)[:count],
        "line": np.arange(count),
        "name": [f"N{k}" for k in range(count)],
        "remark": [
            f"came in on day {k // 2} again" if k % 9 else f"a remark of kind {k}"
            for k in range(count)
        ],
        "ward": ["east"] * count,
        "blank": [None] * count,
        "glycemic index": rng.integers(40, 100, count),
        "lipid": rng.integers(100, 300, count),
        "diet": rng.choice(["none", "vegan"], count),
        "ill": rng.choice(["yes", "no"], count, p=[0.2, 0.8]),
    }


def test_columns_that_could_only_be_learned_by_heart_are_left_out_and_named():
    result = prepared(patients(), target="ILL")

    assert list(result.interface.input_columns()) == ["glycemic index", "lipid", "diet"]
    assert "Left out as identifiers: 'PatientId', 'line', 'name'." in result.notes
    assert "Left out as constant: 'ward'." in result.notes
    assert any("'remark'" in note for note in result.notes)


def test_the_user_has_the_last_word_on_columns():
    result = prepared(patients(), target=10, ignore="lipid,Glycemic_Index", keep=["line"])
    assert list(result.interface.input_columns()) == ["line", "diet"]
    with pytest.raises(UserError, match=r"no column named 'lipd'\. Did you mean --target lipid\?"):
        prepared(patients(), target="lipd")


@pytest.mark.parametrize(
    ("values", "kind", "labels"),
    [
        (["b", "a", "none"], None, ["a", "b", "none"]),
        ([True, False], None, [False, True]),
        ([10, 2, 0], None, [0, 2, 10]),
        ([10, 2, 0], "regress", []),
        ([0.5, 1.5], None, []),
        ([0.5, 1.5], "classify", [0.5, 1.5]),
        (list(range(60)), None, []),
    ],
)
def test_the_kind_of_a_target_is_inferred_or_set(values, kind, labels):
    columns = {"x": np.linspace(0, 1, 120), "y": values * (120 // len(values))}
    assert prepared(columns, target="y", kind=kind).interface.labels("y") == labels


def test_several_targets_may_differ_in_kind_and_have_gaps():
    columns = {"x": [0.1, 0.2, 0.3, 0.4], "a": ["p", "q", None, None], "b": [1.5, None, 3.5, None]}
    result = prepared(columns, target=["a", "b"])

    assert result.interface.targets() == {"a": [0, 1], "b": [2]}
    assert result.examples.weights.sum(axis=(0, 2)).tolist() == [2, 2]
    assert "Left out rows that have no target: 1, from row 4." in result.notes


def test_a_target_with_one_class_is_refused():
    with pytest.raises(UserError, match="only one class, 'a', in rows 1 to 3"):
        prepared({"x": [1, 2, 3], "y": ["a", "a", "a"]}, target="y")


def test_stray_spellings_are_one_category_but_letters_keep_their_case():
    assert count_categories(pl.Series(["Oak", "oak", "Oak", "OAK.", "fir"])) == {"fir": 1, "Oak": 4}
    assert count_categories(pl.Series(["a", "A"] * 5)) == {"A": 5, "a": 5}


def test_letter_case_changes_nothing_that_is_trained_on():
    frame = pl.DataFrame(patients())
    shouted = frame.with_columns(pl.col(pl.String).str.to_uppercase()).rename(str.upper)
    one, other = (prepared(each, target="ill").examples for each in (frame, shouted))
    assert identity_of(one) == identity_of(other)


def test_held_out_rows_do_not_shape_the_encoding():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=200), rng.choice(["a", "b"], 200)
    colour = rng.choice(["red", "green"], 200)
    target = Target("y", ["a", "b"], (y == "b").astype(float))
    held = split_rows([pl.Series(x)], [], target, TableSettings())[0] != Split.TRAIN
    changed = {"x": np.where(held, x * 1e6, x), "colour": np.where(held, "blue", colour), "y": y}

    assert held.sum() == pytest.approx(60, abs=2)
    assert (
        prepared(changed, target="y").interface
        == prepared({"x": x, "colour": colour, "y": y}, target="y").interface
    )


@quick
@given(seeds)
def test_twins_and_group_mates_stay_on_one_side(seed):
    rng = np.random.default_rng(seed)
    x, group = rng.integers(3000, size=300).astype(float), rng.integers(100, size=300).astype(float)
    target = Target("y", ["a", "b"], rng.integers(2, size=300).astype(float))
    splits, *_ = split_rows(
        [pl.Series(x)], [pl.Series(group)], target, TableSettings(split_seed=seed)
    )

    assert set(splits) == set(Split)
    for key in x, group:
        assert all(len(set(splits[key == value])) == 1 for value in set(key))


def test_each_class_is_split_in_proportion_and_a_lone_row_trains():
    classes = np.repeat([0.0, 1.0, 2.0], [200, 20, 1])
    splits, *_ = split_rows(
        [pl.Series(np.arange(221.0))], [], Target("y", [0, 1, 2], classes), TableSettings()
    )
    counts = [np.bincount(splits[classes == k], minlength=3).tolist() for k in range(3)]
    assert counts == [[140, 30, 30], [14, 3, 3], [1, 0, 0]]


@pytest.mark.parametrize("bits", [2, 7])
def test_a_truth_table_trains_on_all_its_rows(bits):
    rows = np.array([(*row, sum(row) % 2) for row in product([0, 1], repeat=bits)])
    assert set(prepared(rows, target=bits + 1).examples.splits) == {Split.TRAIN}


@pytest.mark.parametrize("shape", ["normal", "outlier", "skewed", "rare", "huge", "tiny"])
def test_scaling_keeps_the_order_and_the_detail_of_any_column(shape):
    normal = np.random.default_rng(0).normal(size=2000)
    column = {
        "normal": 1e9 + normal,
        "outlier": np.append(normal, 1e12),
        "skewed": np.exp(2 * normal),
        "rare": (normal > 3).astype(float),
        "huge": normal * 1e300,
        "tiny": normal * 1e-200,
    }[shape]
    held = scale_column(Input("x", *learn_scaling(column)), np.sort(column))

    assert (np.diff(held) >= 0).all()
    assert 1 < np.abs(held).max() <= 6.001
    assert shape == "rare" or np.quantile(held, 0.75) - np.quantile(held, 0.25) > 0.5


def test_a_table_too_large_for_its_categories_gives_up_rows_but_no_rare_class(monkeypatch):
    for module in "inputs", "sampling":
        monkeypatch.setattr(f"skerry.tables.{module}.CATEGORY_VALUES", 40_000)
    monkeypatch.setattr("skerry.tables.sampling.FEWEST_ROWS", 100)
    rng = np.random.default_rng(0)
    columns = {
        "town": rng.choice([f"town {k}" for k in range(40)], 10_000),
        "size": rng.normal(size=10_000),
        "kind": ["rare"] * 5 + ["usual"] * 9_995,
    }
    made = prepared(columns, target="kind")
    assert len(made.interface.categories()["town"]) == 40
    assert any(note.startswith("Drew 1,000 of the 10,000 rows") for note in made.notes)
    every = {"town": pl.Series(columns["town"]).cast(TEXT)}
    kinds = Target("kind", ["rare", "usual"], (np.arange(10_000) >= 5).astype(float))
    assert rows_that_fit(every, kinds, 0)[:5].all()
