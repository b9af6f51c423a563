import ctypes

import numpy as np
import pytest
from msgspec.structs import replace
from support import plain_interface, plain_outputs, random_genome
from test_export import Compiled, module_of, session_of

import skerry
from skerry_common.genome.genomes import all_links, bare
from skerry_common.interface import Input, Output, Timeline
from skerry_common.network.network import Network


def forecaster(genome, **timeline):
    interface = plain_interface(genome.inputs, genome.outputs)
    return Network(genome, replace(interface, timeline=Timeline(forecast=1, **timeline)))


def test_a_forecaster_repeats_in_a_gap_and_starts_with_its_first_value_as_its_past(tmp_path):
    links = all_links([0], [1], delay=2)
    links["weight"] = 1
    genome = bare(1, 1, 0)._replace(links=links, link_start=np.array([0, 1]))
    forecaster(genome).save(tmp_path / "net.json")
    network, values = skerry.load(tmp_path / "net.json"), [5, 6, np.nan, 8, np.inf, 1, 2]

    for _ in range(2):
        assert [network.step([value])[0] for value in values] == [5, 5, 5, 6, 6, 8, 8]
        network.reset()
    assert network.predict(values).tolist() == [5, 5, 5, 6, 6, 8, 8]


def test_step_predict_and_every_export_agree_on_a_series_with_gaps(tmp_path):
    shapes = [(1 + k % 3, 1 + k % 2, k % 6, 8 + 2 * k, (0, 1, 7, 20)[k % 4]) for k in range(16)]
    networks = [forecaster(random_genome(k, *shape)) for k, shape in enumerate(shapes)]
    compiled = Compiled(tmp_path, networks)
    for k, network in enumerate(networks):
        rng = np.random.default_rng(k)
        rows = rng.normal(size=(25, shapes[k][0])).astype(np.float32)
        rows[rng.random(rows.shape) < 0.2] = np.nan
        expected = np.array([network.step(row) for row in rows])
        session, module = session_of(network, tmp_path), module_of(network, tmp_path)
        state, from_onnx = np.zeros((1, session.get_inputs()[1].shape[1]), np.float32), []
        for row in rows:
            outputs, state = session.run(None, {"inputs": row[None], "state": state})
            from_onnx.append(outputs[0])
        compiled.choose(k)
        compiled.state = np.zeros(1000, ctypes.c_float)
        from_c = [compiled.step(row) for row in rows]
        from_python = module["predict"](rows).reshape(expected.shape)

        assert (network.predict(rows).reshape(expected.shape) == expected).all()
        for result in from_c, from_onnx, from_python, [module["step"](row) for row in rows]:
            np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-4)
        assert compiled.library[f"test{k}"]() == 0


def test_rows_with_an_id_column_are_as_many_series(tmp_path):
    network = forecaster(random_genome(3, inputs=1, outputs=1), id="shop")
    values = np.random.default_rng(0).normal(size=12)
    rows = {"shop": ["a", "b"] * 6, "in0": values}

    for predict in network.predict, module_of(network, tmp_path)["predict"]:
        for first in 0, 1:
            assert predict(rows)[first::2] == pytest.approx(predict(values[first::2]))
            assert predict(values)[first::2] != pytest.approx(predict(values[first::2]))


def test_a_classifier_answers_at_the_end_of_each_sequence(tmp_path):
    genome = random_genome(5, inputs=2, outputs=2, links=40)
    interface = replace(
        plain_interface(2, 2),
        inputs=tuple(Input("symbol", kind="category", category=symbol) for symbol in "ab"),
        outputs=tuple(Output("class", label=label) for label in ("no", "yes")),
        timeline=Timeline(),
    )
    network, words = Network(genome, interface), ["", "a", "abba", "bbb", "ba", "aaaaab"]
    steps = [[[s == "a", s == "b"] for s in word] or [[0, 0]] for word in words]
    odds = np.exp([plain_outputs(genome, each)[-1] for each in steps])

    module = module_of(network, tmp_path)
    for shares in network.probabilities(words), module["probabilities"](words):
        np.testing.assert_allclose(shares, odds / odds.sum(axis=1, keepdims=True), atol=1e-3)
    assert network.predict(words).tolist() == [("no", "yes")[k] for k in odds.argmax(axis=1)]
