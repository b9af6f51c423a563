import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from clusters import finished
from hypothesis import given
from support import quick, random_genome, seeds

import skerry
from skerry.tasks.catalog import resolve_task
from skerry_common.errors import UserError
from skerry_common.filters import Bank, repeating
from skerry_common.genome.checking import check_genomes
from skerry_common.network.network import Network
from skerry_common.orders import Recipe, Train
from skerry_common.trials import alike
from skerry_server.algorithms.lamarckian.plans import Budget, Member
from skerry_server.algorithms.series.committees import committee
from skerry_server.algorithms.series.planning import ForecastPlanner
from skerry_server.algorithms.series.taps import is_linear, with_taps
from skerry_worker.series.unrolling import Unrolled

QUICK = {"seed": 1, "workers": 0, "evaluations": 70}


def shop(rows=600, seed=0):
    """A trend, a week, yesterday's promotion, and noise of spread 1."""
    rng, day = np.random.default_rng(seed), np.arange(rows)
    promotion = rng.normal(size=rows)
    sales = 500 + day / 2 + np.array([0, 3, 9, 4, 20, 35, -8])[day % 7] + 6 * np.roll(promotion, 1)
    dates = np.datetime64("2021-01-01") + day
    return pl.DataFrame(
        {"date": dates, "sales": sales + rng.normal(size=rows), "promotion": promotion}
    )


def command(*words):
    done = finished(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    shop().write_csv(folder / "shop.csv")
    options = QUICK | {"out": folder / "run", "max_links": 150}
    return skerry.evolve(folder / "shop.csv", target="sales", forecast=1, **options)


@pytest.fixture(scope="module")
def task():
    return resolve_task(shop(), {"target": "sales", "forecast": 1})


def test_trend_season_and_a_second_column_leave_little_but_the_noise(result):
    sales, later = shop()["sales"].to_numpy(), shop(1200)

    assert result.score < 1.3 and result.links <= 150
    assert result.exhibit["season"] == 7
    for name, lag in ("baseline", 1), ("seasonal_baseline", 7):
        misses = sales[-60:] - sales[-60 - lag : -lag]
        assert result.exhibit[name] == pytest.approx(np.sqrt(np.mean(misses**2)))
    misses = result.network.predict(later)[:-1] - later["sales"].to_numpy()[1:]
    assert misses[600:].std() < 1.5 and abs(misses[600:].mean()) < 2  # Far above all it has seen.
    assert abs(misses[:30]).max() < 60  # While its memory fills. The last value misses by 43.


def test_the_exhibit_lines_forecasts_up_with_their_dates(result):
    (shown,) = result.exhibit["forecasts"]
    actual, predicted = (
        np.array(shown[key][shown["test_from"] :]) for key in ("actual", "predicted")
    )

    assert shown["at"][0] == "2021-01-02" and shown["actual"] == shop()["sales"][1:].to_list()
    assert np.sqrt(np.mean((actual - predicted) ** 2)) == pytest.approx(result.score)


def test_the_commands_agree_with_stepping_where_rows_are_skipped_blank_and_reversed(
    result, tmp_path
):
    rows = shop(80)
    rows = rows.with_columns(rows["sales"].scatter([5, 6], None))
    present = np.delete(np.arange(80), [20, 21, 50])
    rows[present].reverse().write_csv(tmp_path / "new.csv")
    steps = np.full((80, 2), np.nan)
    steps[present] = rows[present].select("sales", "promotion").to_numpy()
    network = skerry.load(result.folder)
    stepped = np.array([network.step(step)[0] for step in steps])

    written = pl.read_csv(io.StringIO(command("predict", result.folder, tmp_path / "new.csv")))
    scored = json.loads(command("score", result.folder, tmp_path / "new.csv", "--json"))

    assert written["sales"].to_list() == stepped[present][::-1].tolist()
    assert scored["score"] == pytest.approx(np.sqrt(np.nanmean((stepped[:-1] - steps[1:, 0]) ** 2)))


def test_changing_later_rows_changes_no_earlier_forecast(result):
    rows = shop().select("sales", "promotion").to_numpy()
    rows[298:303, 0] = np.nan
    changed = rows.copy()
    changed[301:] = 3 * changed[301:] + 100

    before, after = result.network.predict(rows), result.network.predict(changed)

    assert (before[:301] == after[:301]).all() and (before[303:] != after[303:]).all()


def test_test_rows_steer_neither_scaling_nor_seasons_nor_the_search():
    rows, runs = shop(), []
    other = rows.with_columns(rows["sales"].scatter(range(540, 600), 1e4 * (np.arange(60) % 5)))
    for table in rows, other:
        runs.append(skerry.evolve(table, target="sales", forecast=3, **QUICK))
    first, second = (run.exhibit["forecasts"][0]["predicted"] for run in runs)

    assert runs[0].network.interface == runs[1].network.interface
    assert first[:540] == second[:540] and first[540:] != second[540:]


def test_validation_rows_do_not_reach_the_training_targets():
    task = resolve_task(shop(), {"target": "sales", "forecast": 5})
    training, validation, test = map(np.flatnonzero, task.judge.counted)

    assert (training.max() + 5, validation.min() + 5, validation.max() + 5) == (419, 420, 539)
    assert test.min() + 5 == 540


@pytest.mark.parametrize("algorithm", ["auto", "gnarl", "gannag"])
def test_no_network_is_worse_than_repeating_the_last_value(algorithm):
    walk = np.random.default_rng(1).normal(size=200).cumsum()
    options = QUICK | {"evaluations": 8, "population": 4, "set": {"task.test": 0}}

    found = skerry.evolve(walk, forecast=1, algorithm=algorithm, **options)

    assert found.score <= np.sqrt(np.mean(np.diff(walk)[-40:] ** 2)) * (1 + 1e-6)


def test_hidden_neurons_learn_what_no_linear_model_can():
    values = [0.3]
    for _ in range(700):
        values.append(3.99 * values[-1] * (1 - values[-1]))

    found = skerry.evolve(values, forecast=1, **QUICK | {"evaluations": 100, "max_links": 100})

    assert found.score < 0.3 * np.std(values)  # Its lags are uncorrelated.


def test_files_or_an_id_column_give_several_series(tmp_path):
    shops = [shop(200 + 30 * k, k) for k in range(2)]
    for k, rows in enumerate(shops):
        rows.write_csv(tmp_path / f"{k}.csv")
    long = pl.concat(rows.with_columns(shop=pl.lit(k)) for k, rows in enumerate(shops)).sort(
        "date", maintain_order=True
    )
    files, options = [tmp_path / "0.csv", tmp_path / "1.csv"], {"target": "sales", "forecast": 1}
    flags = ["--target=sales", "--forecast=1", "--seed=1", "--workers=1", "--evaluations=70"]

    from_files = json.loads(command("run", *files, *flags, "--json", "--out", tmp_path / "run"))
    from_column = skerry.evolve(long, sequence="shop", **options, **QUICK)

    assert from_files["digest"] == from_column.digest and from_column.score < 1.5
    assert skerry.resume(tmp_path / "run", evaluations=80, workers=0).evaluations == 80


def test_a_straight_line_indexed_by_time_is_continued():
    line = pd.Series(np.arange(100.0), pd.date_range("2024-01-01", periods=100))

    found = skerry.evolve(line.drop(line.index[50]), forecast=3, **QUICK)

    assert found.network.predict(line)[-1] == pytest.approx(102, abs=0.5)


def test_the_linear_part_is_solved_for():
    rng, values = np.random.default_rng(0), [0.0, 0.0]
    for noise in rng.normal(size=20_000):
        values.append(1.2 * values[-1] - 0.5 * values[-2] + noise)
    task = resolve_task(values, {"forecast": 1})
    genome = with_taps(repeating(task.spec), [[(0, 1), (0, 2)]])

    solved = task.evaluate(alike(genome, 0, Train(1, Recipe()))).genomes

    assert solved.links["weight"] == pytest.approx([1.2, -0.5, 0], abs=0.03)


@quick
@given(seeds)
def test_unrolling_and_folding_give_the_same_genome(seed):
    genome = random_genome(seed, longest_delay=5)
    unrolled = Unrolled(genome, np.zeros(len(genome.links), bool), 0.25)

    check_genomes(unrolled.genome, len(unrolled.taps.sources), 2)
    assert unrolled.folded(unrolled.genome).links.tolist() == genome.links.tolist()


def test_every_plan_is_legal_and_a_committee_forecasts_the_mean(task):
    rng, spec = np.random.default_rng(0), task.spec
    planner, known = ForecastPlanner(rng, Budget(spec, 120, 2e6)), []
    for k in range(60):
        parent = known[rng.integers(k)] if k else None
        plan = (
            planner.offspring(parent, known[0])
            if k % 4
            else planner.linear(parent.genome if k else repeating(spec), parent)
        )
        check_genomes(plan.genome, spec.inputs, spec.outputs)
        genome = task.evaluate(
            alike(plan.genome, k, Train(25, Recipe(), keep=plan.order.keep))
        ).genomes
        check_genomes(genome, spec.inputs, spec.outputs)
        known.append(Member(genome, 0.0, Train(100, Recipe())))

    mean = committee(rng, spec, known[-5:], 10**6).genome

    each = [
        Network(g, spec.interface).predict(shop()) for g in [mean, *(k.genome for k in known[-5:])]
    ]
    assert each[0] == pytest.approx(np.mean(each[1:], axis=0), abs=0.01)
    bank = Bank(spec.interface, spec.examples.history)
    assert bank.closed(bank.opened(mean)).links.tolist() == mean.links.tolist()


def test_most_nonlinear_models_keep_the_linear_model_and_some_only_the_last_value(task):
    bank = Bank(task.spec.interface, task.spec.examples.history)
    lags = with_taps(bank.opened(repeating(task.spec)), [[(0, delay) for delay in range(30)]])
    base = Member(bank.closed(lags), 0.0, Train(1, Recipe()))
    planner = ForecastPlanner(np.random.default_rng(0), Budget(task.spec, 500, 2e6))

    sizes = [is_linear(bank.opened(planner.nonlinear(base).genome)).sum() for _ in range(60)]

    assert set(sizes) == {1, 30} and sizes.count(1) < 30


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (shop(12), {}, "too short"),
        (shop(), {"forecast": 0}, "task.forecast cannot be 0"),
        (shop(), {"forecast": 500}, "lower --forecast"),
        (shop(), {"target": "date"}, "is not a number"),
        (shop(), {"target": "sales,promotion", "max_links": 1}, "Raise --max-links"),
        (shop(), {"target": None}, "Say which column"),
        (pl.concat([shop(), shop()]), {}, "--sequence"),
        ([shop(), shop().drop("promotion")], {}, "no column 'promotion'"),
    ],
)
def test_mistakes_are_named(rows, options, words):
    with pytest.raises(UserError, match=words):
        skerry.evolve(rows, **{"target": "sales", "forecast": 1} | options | QUICK)
