import shutil

import numpy as np
import polars as pl
import pytest
from clusters import Commands, free_address, result_of

import skerry
from skerry.growth.summary import FILE, read_summary
from skerry.tasks.catalog import resolve_task
from skerry_common.arrays import encode
from skerry_common.orders import Train
from skerry_common.trials import alike
from skerry_server.algorithms.aggregation import aggregated

BRIEFLY = {"evaluations": 4, "seed": 1, "workers": 0}
PLACES = {
    "ash": (0, 0),
    "elm": (5, 0),
    "fir": (0, 5),
    "oak": (5, 5),
    "yew": (10, 0),
    "box": (10, 5),
}
OLD = ["ash", "elm", "fir", "oak"]


def trees(kinds, each=100, seed=0):
    """Each kind grows around its own place, five deviations from the next: 98% can be told."""
    rng, kind = np.random.default_rng(seed), np.repeat(kinds, each)
    x, y = (np.array([PLACES[name] for name in kind]) + rng.normal(size=(len(kind), 2))).T
    soil, wet = rng.choice(["clay", "loam", "sand"], len(kind)), rng.integers(2, size=len(kind))
    return pl.DataFrame({"x": x, "y": y, "soil": soil, "wet": wet, "tree": kind})


def accuracy(result, kinds):
    fresh = trees(kinds, 300, seed=9)
    return np.mean(result.network.predict(fresh) == fresh["tree"].to_numpy())


def old_weights(genome):
    return np.sort(genome.links["weight"][genome.links["age"] > 0])


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return skerry.evolve(trees(OLD), target="tree", out=tmp_path_factory.mktemp("run"), **BRIEFLY)


@pytest.mark.parametrize("algorithm", ["auto", "gannag"])
def test_new_rows_alone_teach_a_class_and_the_old_ones_stay(first, algorithm):
    files = {path: path.read_bytes() for path in first.folder.iterdir()}
    options = BRIEFLY | {"algorithm": algorithm, "evaluations": 8}

    grown = skerry.grow(first.folder, trees(["yew"]), **options)

    least = {"auto": 0.93, "gannag": 0.9}[algorithm]  # The paper's rule refits less well than Adam.
    assert accuracy(grown, OLD) > 0.95 and accuracy(grown, ["yew"]) > least
    assert grown.network.labels == [*OLD, "yew"]
    assert files == {path: path.read_bytes() for path in first.folder.iterdir()}
    before = np.sort(first.network.genome.links["weight"])
    assert old_weights(grown.network.genome) == pytest.approx(before, abs=0.01)
    assert grown.exhibit["growth"]["links_added"] == grown.links - first.links > 0
    old, new = grown.exhibit["growth"]["parts"]
    assert (old["before"], new["before"]) == (1, 0)
    # The old network labelled the made-up rows, so they count for no more than its own test did.
    estimates = first.score * old["after"], new["after"]
    assert grown.score == pytest.approx(np.average(estimates, weights=[old["rows"], new["rows"]]))


def test_plain_fine_tuning_forgets(first):
    plain = {"task.ageing": 0, "task.rehearse": False}

    assert accuracy(skerry.grow(first, trees(["yew"]), set=plain, **BRIEFLY), OLD) < 0.7


def test_growth_repeats_and_each_release_ages_every_link(first, tmp_path):
    second = skerry.grow(first, trees(["yew"]), out=tmp_path, **BRIEFLY)
    third = skerry.grow(second, trees(["box"]), **BRIEFLY)

    assert min(accuracy(third, [kind]) for kind in PLACES) > 0.9
    assert np.bincount(third.network.genome.links["age"]).tolist() == [
        third.links - second.links,
        second.links - first.links,
        first.links,
    ]


@pytest.mark.parametrize("ageing", [0, 0.5, 2])
def test_a_released_link_moves_less_by_the_stated_law(first, ageing):
    settings = {"grow": str(first.folder), "ageing": ageing}
    task = resolve_task(trees([*OLD, "yew"]), settings)
    aged = aggregated(np.random.default_rng(0), task.base, 4, ageing, 10**6)
    young = aged.take([0])
    young.links["age"] = 0

    def step(genome):
        trained = task.evaluate(alike(genome, 0, Train(1, None))).genomes
        return trained.links["weight"] - genome.links["weight"]

    assert np.abs(step(young)[aged.links["age"] == 1]).max() > 1e-4
    law = np.exp(-ageing * aged.links["age"].astype(float))
    assert step(aged) == pytest.approx(step(young) * law, rel=1e-3, abs=3e-7)


def test_a_bare_network_grows_with_its_old_rows_and_refuses_without(first, tmp_path):
    first.network.save(tmp_path / "shared.json")
    token = pl.concat([trees(OLD, 2), trees(["yew"])])
    for network in first.network, tmp_path / "shared.json":
        for rows in trees(["yew"]), token:
            with pytest.raises(skerry.UserError, match=r"'ash', 'elm'.*--old"):
                skerry.grow(network, rows, **BRIEFLY)

    apart = skerry.grow(first.network, trees(["yew"]), old=trees(OLD), **BRIEFLY)
    together = skerry.grow(first.network, pl.concat([trees(["yew"]), trees(OLD)]), **BRIEFLY)

    assert apart.digest == together.digest
    assert apart.exhibit["rows"] == "training"  # Nothing says how the network did on fresh rows.
    assert accuracy(apart, [*OLD, "yew"]) > 0.95


def test_rows_that_a_regression_knows_by_heart_do_not_flatter_its_growth(tmp_path):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.normal(size=(120, 30))).with_columns(y=rng.normal(size=120))
    base = skerry.evolve(rows, target="y", out=tmp_path, generations=1, seed=1, workers=0)

    grown = skerry.grow(base, rows.with_columns(idle=rng.normal(size=120)), **BRIEFLY)

    assert grown.exhibit["growth"]["parts"][0]["after"] < 0.7
    assert grown.score == pytest.approx(base.score, rel=0.15)


def test_the_summary_of_another_network_is_not_used(first, tmp_path):
    skerry.evolve(trees(OLD, seed=1), target="tree", **BRIEFLY).network.save(tmp_path / "best.json")
    shutil.copy(first.folder / FILE, tmp_path)

    with pytest.raises(skerry.UserError, match="--old"):
        skerry.grow(tmp_path, trees(["yew"]), **BRIEFLY)
    (tmp_path / FILE).write_bytes((first.folder / FILE).read_bytes()[:-9])
    with pytest.raises(skerry.UserError, match=f"{FILE} cannot be used"):
        skerry.grow(tmp_path, trees(["yew"]), **BRIEFLY)


def test_a_new_target_is_learned_without_the_old_one_in_the_table(first):
    def heights(seed):
        return trees(OLD, seed=seed).with_columns(height=100 + pl.col("x") * pl.col("y"))

    grown = skerry.grow(first.network, heights(1).drop("tree"), target="height", **BRIEFLY)

    fresh = heights(2)
    kinds, guesses = grown.network.predict(fresh).T
    assert np.mean(kinds == first.network.predict(fresh)) > 0.995
    assert np.std(guesses.astype(float) - fresh["height"].to_numpy()) < fresh["height"].std() / 4


@pytest.mark.parametrize("rows", [100, 30])
def test_a_new_input_column_is_put_to_use(tmp_path, rows):
    half_blind = skerry.evolve(trees(OLD).drop("y"), target="tree", out=tmp_path, **BRIEFLY)

    grown = skerry.grow(half_blind, trees(OLD, rows, 1), **BRIEFLY | {"evaluations": 12})

    assert accuracy(half_blind, OLD) < 0.6
    assert accuracy(grown, OLD) > 0.9


def test_a_new_category_gets_a_neuron_and_survives_a_further_release(first, tmp_path):
    def on_chalk(seed):
        """There every tree is an oak, wherever it stands."""
        return trees(OLD, 50, seed).with_columns(soil=pl.lit("chalk"), tree=pl.lit("oak"))

    grown = skerry.grow(first, on_chalk(1), out=tmp_path, **BRIEFLY | {"evaluations": 8})
    again = skerry.grow(grown, trees(["yew"]), **BRIEFLY)

    assert grown.network.interface.categories() == {"soil": ["clay", "loam", "sand", "chalk"]}
    for result in grown, again:
        assert np.mean(result.network.predict(on_chalk(2)) == "oak") > 0.9
        assert accuracy(result, OLD) > 0.93


def test_arrays_grow_with_numbered_classes(tmp_path):
    def arrays(kinds):
        rows = trees(kinds)
        return rows["x", "y"].to_numpy(), np.array([*map(list(PLACES).index, rows["tree"])])

    base = skerry.evolve(arrays(OLD), out=tmp_path, **BRIEFLY)

    grown = skerry.grow(base, arrays(["yew"]), **BRIEFLY)

    assert grown.network.predict([[0, 0], [10, 0]]).tolist() == [0, 4]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (trees(OLD), {}, "nothing to grow"),
        (trees(OLD).with_columns(pl.col("tree").str.to_uppercase()), {}, "nothing to grow"),
        (trees(OLD).with_row_index("id"), {}, "nothing to grow"),
        (trees(["yew"]).rename({"y": "north"}), {}, "no column 'y'"),
        (trees(["yew"]).drop("tree"), {}, "no column 'tree'"),
        (trees(["yew"]).with_columns(tree="x"), {}, "100 new values in 100 rows"),
        (trees(["yew"]), {"target": "x"}, "reads 'x'"),
        (trees(["yew"]), {"max_links": 5}, "Raise --max-links"),
        (trees(["yew"]), {"algorithm": "gnarl"}, "auto or gannag"),
    ],
)
def test_what_cannot_grow_gets_a_clear_answer(first, tmp_path, rows, options, message):
    with pytest.raises(skerry.UserError, match=message):
        skerry.grow(first, rows, out=tmp_path / "run", **BRIEFLY, **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("algorithm", ["auto", "gannag"])
def test_a_limit_on_links_is_met_from_the_new_ones(first, algorithm):
    limit = first.links + 25

    grown = skerry.grow(first, trees(["yew"]), max_links=limit, algorithm=algorithm, **BRIEFLY)

    assert len(old_weights(grown.network.genome)) == first.links < grown.links <= limit
    assert accuracy(grown, ["yew"]) > 0.5


def test_a_small_class_leaves_no_trace_in_the_summary(first, tmp_path):
    """Wherever its rows lie, and however often they repeat."""
    summaries = []
    for place in "yew", "box":
        rare = trees([place], 9).with_columns(tree=pl.lit("rare"))
        rows = pl.concat([trees(OLD), rare, rare])
        grown = skerry.grow(first, rows, out=tmp_path / place, **BRIEFLY)
        summary = read_summary(grown.folder, grown.network.interface)
        summary.score = None
        summaries.append(encode(summary))

    assert summaries[0] == summaries[1]
    assert summary.left_out == 18
    assert min(cluster.rows for cluster in summary.clusters) >= 40


def test_patterns_too_few_to_summarise_need_their_rows(tmp_path):
    base = skerry.evolve(trees(OLD, 3), target="tree", out=tmp_path, **BRIEFLY)

    assert read_summary(tmp_path, base.network.interface).clusters == []
    with pytest.raises(skerry.UserError, match=r"fewer than 10 distinct rows.*--old"):
        skerry.grow(base, trees(["yew"], 3), **BRIEFLY)
    assert skerry.grow(base, trees(["yew"], 3), old=trees(OLD, 3), **BRIEFLY).score == 1


def test_the_command_gives_the_same_network_on_a_cluster_and_after_resuming(first, tmp_path):
    trees(["yew"]).write_csv(tmp_path / "yew.csv")
    whole = skerry.grow(first, tmp_path / "yew.csv", generations=3, seed=1, workers=0)
    commands, address = Commands(tmp_path), free_address()
    shutil.copytree(first.folder, tmp_path / "first")
    options = "--generations", 2, "--seed", 1, "--listen", address, "--out", "grown", "--json"
    try:
        server = commands.start("grow", "first", "yew.csv", *options)
        commands.start("worker", address, "--processes", 1)
        result_of(server)
    finally:
        commands.close()

    assert "Old classes of 'tree': accuracy 1 before" in server.log.read_text()
    assert skerry.resume(tmp_path / "grown", generations=3, workers=0).digest == whole.digest


def test_growth_is_named_after_its_data_and_scored_by_accuracy_whatever_the_old_metric(tmp_path):
    by_loss = {"target": "tree", "set": {"task.metric": "log_loss"}, "out": tmp_path / "first"}
    old = skerry.evolve(trees(OLD), **by_loss, **BRIEFLY)
    trees(["yew"]).write_csv(tmp_path / "yews.csv")

    grown = skerry.grow(old, tmp_path / "yews.csv", **BRIEFLY)

    assert grown.unit == "accuracy"
    assert grown.score == pytest.approx(accuracy(grown, [*OLD, "yew"]), abs=0.06)
    assert resolve_task(tmp_path / "yews.csv", {"grow": old.folder}).spec.name == "yews"
