import json
import math
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from support import network_of, quick, random_genome, seeds

from skerry import UserError, load
from skerry.tables.applying import read_for
from skerry.tables.reading.options import ReadOptions
from skerry.tables.scoring import score_table
from skerry_common.arrays import LINK
from skerry_common.functions import Function
from skerry_common.genome.genomes import bare, single
from skerry_common.genome.stripping import stripped
from skerry_common.interface import Input, Interface, Output
from skerry_common.network.network import Network


def wired(inputs, outputs, weights, columns=()):
    """Each output is a weighted sum of the inputs."""
    neurons = bare(len(inputs), len(outputs), Function.IDENTITY).neurons
    links = [(i, len(inputs) + o, w, 0, 0) for (o, i), w in np.ndenumerate(weights)]
    genome = single(len(inputs), len(outputs), neurons, np.array(links, LINK))
    return Network(genome, Interface(inputs, outputs, columns=columns))


@pytest.fixture
def shop():
    """price = 100 + 10 (size - 2) / 4, plus 1000 if red and 5000 if the size is missing."""
    inputs = (
        Input("Size", 2, 0.25),
        Input("Size", kind="missing"),
        Input("colour", kind="category", category="red"),
        Input("colour", kind="category", category="7"),
    )
    return wired(
        inputs, (Output("price", 100, 10),), [[1, 500, 100, -1]], ("id", "Size", "price", "colour")
    )


@pytest.fixture
def sign():
    outputs = Output("sign", label="=low"), Output("sign", label='high, "very"')
    return wired((Input("x"),), outputs, [[0], [1]])


def skerry(*words):
    return subprocess.run(
        [sys.executable, "-m", "skerry", *map(str, words)], capture_output=True, text=True
    )


@quick
@given(seeds)
def test_each_row_gets_exactly_what_a_first_step_gives(seed):
    inputs = seed % 20 + 1
    net = network_of(random_genome(seed, inputs, 5, hidden=20, links=seed % 1500, longest_delay=0))
    rows = np.random.default_rng(seed).normal(size=(seed % 200 + 1, inputs))
    stepped = [(net.reset(), net.step(row))[1] for row in rows]
    assert (net.predict(rows) == stepped).all()


@pytest.mark.parametrize("layout", ["<f4", "<f8"])
@pytest.mark.parametrize("order", "CF")
def test_a_dense_layer_gives_the_matrix_product(layout, order):
    # Whole numbers, so that no order of summing rounds. Seven outputs are a block and three more.
    rng = np.random.default_rng(0)
    weights, rows = rng.integers(-9, 9, (7, 19)), rng.integers(-9, 9, (150, 19))
    inputs, outputs = [Input(f"x{k}") for k in range(19)], [Output(f"y{k}") for k in range(7)]
    whole = wired(tuple(inputs), tuple(outputs), weights)
    pruned = Network(stripped(whole.genome), whole.interface)
    assert pruned.links < whole.links
    for net in whole, pruned:
        assert (net.predict(rows.astype(layout, order)) == rows @ weights.T).all()
        assert (net.step(rows[0]) == weights @ rows[0]).all()


def test_rows_come_in_any_container_with_gaps_and_unknown_categories(shop):
    columns = {"COLOUR": [" Red", "blue", None, "7.0"], "other": [0] * 4, "size": [6, 2, None, 10]}
    ordered = [[size, colour] for colour, _, size in zip(*columns.values(), strict=True)]
    frame = pl.DataFrame(columns)
    untargeted, whole = [[0, a, b] for a, b in ordered], [[0, a, 9, b] for a, b in ordered]
    for rows in columns, frame, pd.DataFrame(columns), frame.to_dicts(), ordered, untargeted, whole:
        assert shop.predict(rows).tolist() == [1110, 100, 5100, 110]
    for row in [6, "red"], {"size": 6, "colour": "red"}, pd.DataFrame(columns).iloc[0]:
        assert shop.predict(row).tolist() == [1110]
    assert shop.predict([]).shape == (0,)


def test_columns_numbered_from_zero_are_matched_by_position():
    first = wired((Input("1"), Input("2")), (Output("3"),), [[1, 0]], ("1", "2", "3"))
    assert first.predict({"0": [5], "1": [6], "2": [7]}).tolist() == [5]


def test_rows_that_do_not_fit_are_refused(shop):
    with pytest.raises(UserError, match="no column 'colour'"):
        shop.predict({"size": [1]})
    with pytest.raises(UserError, match="has 5 columns, but the network reads 2"):
        shop.predict(np.zeros((3, 5)))
    with pytest.raises(UserError, match="'Size', row 2: 'big' is not a number"):
        shop.predict([[1, "red"], ["big", "red"]])
    with pytest.raises(UserError, match="no probabilities"):
        shop.probabilities([[1, "red"]])


def test_dates_count_in_days_and_squash_draws_in_a_tail():
    days = wired((Input("day", kind="date"),), (Output("y"),), [[1]])
    assert days.predict([date(1970, 1, 11), "1970-01-02T14:00+02:00", None]).tolist() == [
        10,
        1.5,
        0,
    ]
    squashed = wired((Input("x", squash=0.5),), (Output("y"),), [[1]])
    assert squashed.predict(np.array([[2], [-6], [np.inf]])).tolist() == [1, -1.5, 0]


def test_classes_come_as_labels_and_softmax_probabilities(sign, tmp_path):
    sign.save(tmp_path / "net.json")
    net = load(tmp_path / "net.json")
    assert net.predict([-1, 0, 2]).tolist() == ["=low", "=low", 'high, "very"']
    assert net.probabilities([0, math.log(3), 1e9]) == pytest.approx(
        np.array([[0.5, 0.5], [0.25, 0.75], [0, 1]])
    )


def test_the_predict_command_writes_csv_that_is_safe_in_a_spreadsheet(sign, tmp_path):
    sign.save(tmp_path / "net.json")
    (tmp_path / "new.csv").write_text("note;X\na;-1e9\n;\n\nc;1e9\n")
    assert skerry(
        "predict", tmp_path / "net.json", tmp_path / "new.csv", "--probabilities"
    ).stdout == (
        'sign,p(sign==low),"p(sign=high, ""very"")"\n'
        "'=low,1.0,0.0\n'=low,0.5,0.5\n"
        '"high, ""very""",0.0,1.0\n'
    )


def test_the_score_command_gives_rmse_beside_the_baseline(shop, tmp_path):
    shop.save(tmp_path / "net.json")
    (tmp_path / "sold.csv").write_text("price,colour,size\n103,blue,2\n106,blue,6\n,red,1\n")
    result = json.loads(
        skerry("score", tmp_path / "net.json", tmp_path / "sold.csv", "--json").stdout
    )
    assert (result["score"], result["baseline"], result["rows"]) == (math.sqrt(12.5), 1.5, 2)

    refusal = skerry("score", tmp_path / "net.json", "tracker")
    assert refusal.returncode == 2
    assert "does not fit" in refusal.stderr


def test_an_array_stands_in_the_order_of_the_table_and_not_of_the_neurons():
    grown = wired((Input("b"), Input("a")), (Output("y"),), [[1, 10]], ("a", "b", "y"))
    assert grown.predict(np.array([[1.0, 2.0]])).tolist() == [12]


def test_categories_and_classes_are_known_in_a_file_where_all_look_like_numbers(tmp_path):
    doses = tuple(Input("dose", kind="category", category=c) for c in ("5 mg", "10 mg", "placebo"))
    risks = tuple(Output("risk", label=label) for label in ("1%", "5%", "high"))
    network, path = wired(doses, risks, np.eye(3)), tmp_path / "doses.csv"
    path.write_text("Dose,risk\n10 mg,5%\n5 mg,1%\n10 mg,5%\n")
    assert score_table(network, read_for(network, path, ReadOptions())).score == 1
