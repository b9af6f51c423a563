"""Few rows, rare classes, weights, drift and unused columns."""

import json

import numpy as np
import polars as pl
import pytest
from clusters import finished
from sklearn import metrics
from test_export import session_of

import skerry
from skerry.tasks.catalog import resolve_task
from skerry_common.errors import UserError

QUICK = {"target": "y", "seed": 1, "workers": 0, "evaluations": 4}


def events(rows, seed=0, idle=3, bias=0.0):
    """Rows, and each one's true chance of "yes"."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2 + idle))
    chance = 1 / (1 + np.exp(x[:, 1] - 1.5 * x[:, 0] - bias))
    labels = np.where(rng.random(rows) < chance, "yes", "no")
    return pl.DataFrame({f"x{k}": each for k, each in enumerate(x.T)} | {"y": labels}), chance


def chances(network, rows):
    return network.probabilities(rows)[:, network.labels.index("yes")]


@pytest.fixture(scope="module")
def rare(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rare")
    return skerry.evolve(events(1500, bias=-4)[0], out=folder, **QUICK)


@pytest.mark.long
def test_a_wide_table_gets_about_the_loss_of_its_true_chances():
    later, truth = events(3000, 1, idle=100)

    found = skerry.evolve(events(500, idle=100)[0], **QUICK | {"evaluations": 14})

    yes = later["y"] == "yes"
    assert metrics.log_loss(yes, chances(found.network, later)) < 1.1 * metrics.log_loss(yes, truth)


def test_more_than_a_thousand_columns_are_read(tmp_path):
    rows = events(20, idle=1200)[0]
    rows.write_csv(tmp_path / "wide.csv")

    for source in rows, tmp_path / "wide.csv":
        assert resolve_task(source, {"target": "y"}).spec.inputs == 1202


def test_the_chances_of_a_rare_class_are_calibrated_and_its_figures_shown(rare):
    later, truth = events(20_000, 1, bias=-4)

    assert np.abs(chances(rare.network, later) - truth).mean() < 0.3 * truth.mean()
    assert any("'yes' is rare" in each and "average precision" in each for each in rare.remarks)


def test_every_metric_is_scikit_learns_with_weights(rare, tmp_path):
    rows = events(2000, 1, bias=-2)[0].with_columns(
        w=np.random.default_rng(0).integers(4, size=2000)
    )
    rows.write_csv(tmp_path / "rows.csv")
    yes, shares = rows["y"] == "yes", chances(rare.network, rows)

    done = finished("score", rare.folder, tmp_path / "rows.csv", "--set=task.weight=w", "--json")

    theirs = {
        "log_loss": (metrics.log_loss, shares),
        "auc": (metrics.roc_auc_score, shares),
        "average_precision": (metrics.average_precision_score, shares),
        "accuracy": (metrics.accuracy_score, shares > 0.5),
        "balanced_accuracy": (metrics.balanced_accuracy_score, shares > 0.5),
        "f1": (metrics.f1_score, shares > 0.5),
    }
    expected = {key: of(yes, made, sample_weight=rows["w"]) for key, (of, made) in theirs.items()}
    assert json.loads(done.stdout)["metrics"] == pytest.approx(expected, abs=1e-4)


def test_a_network_that_never_names_the_rare_class_says_so():
    rows = events(600, bias=-4)[0].drop("x0", "x1")

    assert any("never predicts 'yes'" in each for each in skerry.evolve(rows, **QUICK).remarks)


def test_balanced_accuracy_finds_the_rare_class(rare):
    found = skerry.evolve(
        events(1500, bias=-4)[0], set={"task.metric": "balanced_accuracy"}, **QUICK
    )
    later = events(5000, 1, bias=-4)[0]

    plain, tilted = (
        metrics.balanced_accuracy_score(later["y"], each.network.predict(later))
        for each in (rare, found)
    )

    assert plain < 0.7 < 0.75 < tilted


def test_mae_gives_the_median_and_weights_move_the_mean():
    rng = np.random.default_rng(0)
    high = rng.random(2000) < 0.25
    rows = pl.DataFrame({"x": rng.normal(size=2000), "y": 20 * high + rng.normal(0, 0.1, 2000)})
    weighted = rows.with_columns(w=np.where(high, 9, 1))

    median = skerry.evolve(rows, set={"task.metric": "mae"}, **QUICK).network
    mean = skerry.evolve(weighted, set={"task.weight": "w"}, **QUICK).network

    assert median.predict(rows).mean() == pytest.approx(0, abs=0.5)
    assert mean.predict(rows).mean() == pytest.approx(15, abs=1)


def test_class_weights_multiply_the_odds_as_sample_weights_do():
    rows, truth = events(2000)
    x, y = rows.drop("y").to_numpy(), rows["y"].to_numpy()
    options = {"evaluations": 4, "random_state": 0}

    by_class = skerry.Classifier(class_weight={"yes": 4, "no": 1}, **options).fit(x, y)
    by_row = skerry.Classifier(**options).fit(x, y, sample_weight=np.where(y == "yes", 4, 1))

    for model in by_class, by_row:
        assert np.abs(model.predict_proba(x)[:, 1] - 4 * truth / (1 + 3 * truth)).mean() < 0.04


def test_a_table_that_drifts_is_scored_on_its_latest_rows():
    rng, day = np.random.default_rng(0), np.arange(400)
    x, late = rng.normal(size=400), day >= 345
    y = x + day / 200 + 10 * late + rng.normal(0, 0.1, 400)
    rows = pl.DataFrame({"date": np.datetime64("2020-01-01") + day, "x": x, "y": y})
    rows = rows.sample(fraction=1, shuffle=True, seed=0)

    by_time = skerry.evolve(rows, **QUICK)
    by_lot = skerry.evolve(rows, set={"task.time": "none"}, **QUICK)

    assert by_time.score > 8 and by_lot.score < 3


def test_a_named_time_holds_out_the_latest_rows_and_needs_three_values():
    week = np.random.default_rng(0).permutation(200) // 2
    rows = events(200)[0].with_columns(week=week, y=pl.col("x0") + pl.Series(10.0 * (week >= 86)))

    assert skerry.evolve(rows, set={"task.time": "week"}, **QUICK).score > 8
    with pytest.raises(UserError, match="'week' has fewer than three different times"):
        resolve_task(rows.with_columns(week=week % 2), {"target": "y", "time": "week"})


def test_an_export_does_not_ask_for_an_idle_column(tmp_path):
    x = np.random.default_rng(0).normal(size=(120, 3))
    rows = pl.DataFrame({"idle": x[:, 0], "big": x[:, 1], "small": x[:, 2], "y": x @ [0, 3, 1]})

    found = skerry.evolve(rows, max_links=2, **QUICK)

    columns = found.exhibit["columns"]
    assert [name for name, _ in columns["importance"]] == ["big", "small"]
    assert columns["unused"] == ["idle"]
    assert session_of(found.network, tmp_path).get_inputs()[0].shape[1] == 2
    assert found.network.predict({"big": 1, "small": 1}) == pytest.approx(4, abs=0.5)


@pytest.mark.parametrize(("rows", "basis"), [(12, "training"), (30, "validation"), (90, "test")])
def test_json_says_which_rows_gave_the_score(rows, basis, tmp_path):
    events(rows)[0].write_csv(tmp_path / "rows.csv")
    flags = "--target=y", "--evaluations=2", "--workers=0", "--seed=0", "--json"

    done = finished("run", tmp_path / "rows.csv", *flags, "--out", tmp_path / "run")

    assert json.loads(done.stdout)["basis"] == basis


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"task.metric": "roc"}, "cannot be 'roc'.*auc"),
        ({"task.metric": "mae"}, "task.metric=mae is for"),
        ({"task.weight": "x2"}, "'x2'.*row"),
        ({"task.time": "when"}, "no column named 'when'"),
    ],
)
def test_mistakes_are_named(settings, words):
    with pytest.raises(UserError, match=words):
        skerry.evolve(events(100)[0], set=settings, **QUICK)
