"""Inputs that a bare float would give wrongly: long numbers, and codes for no value."""

import ctypes
import json
import re
from pathlib import Path

import numpy as np
import pytest
from clusters import finished
from msgspec.structs import replace
from support import plain_interface, random_genome
from test_export import Compiled, module_of, session_of

import skerry
from skerry_common.interface import Input, Output, Timeline
from skerry_common.network.network import Network

CASES = Path(__file__).parent / "cases"


def test_a_time_stamp_is_passed_less_the_offset_that_the_export_names(tmp_path):
    options = {"generations": 2, "seed": 1, "workers": 0, "out": tmp_path / "run"}
    network = skerry.evolve(CASES / "epoch-seconds.csv", target="y", **options).network
    said = finished("export", tmp_path / "run", "--out", tmp_path / "net.h").stderr
    offset = float(re.search(r"cannot carry the input 'stamp'.* Subtract (\d+)", said)[1])
    compiled, session = Compiled(tmp_path, [network]), session_of(network, tmp_path)

    assert json.loads(session.get_modelmeta().custom_metadata_map["offsets"]) == [offset]
    # The file has y = seconds / 10. A stamp that a float holds may also be passed whole.
    for seconds, less in (300, offset), (320, offset), (340, offset), (256, 0):
        given = np.float32([1_700_000_000 + seconds - less])
        answers = compiled.step(given), session.run(None, {"inputs": given[None]})[0][0]
        assert np.ravel(answers) == pytest.approx([seconds / 10] * 2, abs=0.2)
    assert compiled.library.test0() == 0


def test_an_output_that_a_float_blurs_is_named_and_one_that_it_cannot_hold_refused(
    tmp_path, caplog
):
    def export(center):
        interface = replace(plain_interface(3, 1), outputs=(Output("meter", center),))
        skerry.export(Network(random_genome(0, 3, 1), interface), tmp_path / "net.onnx")

    export(5.0)
    assert not caplog.text
    export(1e9)
    assert "the output 'meter' only in steps of 64" in caplog.text
    with pytest.raises(skerry.UserError, match=r"'meter' needs 1e\+50"):
        export(1e50)


@pytest.mark.parametrize("timeline", [None, Timeline(forecast=1)])
def test_every_export_takes_a_code_for_a_gap(tmp_path, timeline):
    inputs = Input("a"), Input("b"), Input("c") if timeline else Input("b", kind="missing")
    codes = ("a", -200.0), ("b", -99.9), ("b", 999.0)
    interface = replace(plain_interface(3, 1), inputs=inputs, timeline=timeline, codes=codes)
    network = Network(random_genome(1, 3, 1, longest_delay=2 if timeline else 0), interface)
    rows = np.array([[1, 2, 1], [-200, 1, 2], [0.5, -99.9, 1], [2, 999, 0]])[
        :, : 2 + bool(timeline)
    ]
    expected = network.predict(np.where(abs(rows) > 50, np.nan, rows))
    compiled, session = Compiled(tmp_path, [network]), session_of(network, tmp_path)
    compiled.state = np.zeros(1000, ctypes.c_float)
    given = {each.name: np.zeros((1, each.shape[1]), np.float32) for each in session.get_inputs()}
    from_onnx = []
    for row in np.float32(rows):
        outputs, *state = session.run(None, given | {"inputs": row[None]})
        given |= zip(["state"], state, strict=False)
        from_onnx.append(outputs)

    from_python = module_of(network, tmp_path)["predict"](rows)
    for answers in [*map(compiled.step, rows)], from_onnx, from_python:
        assert np.ravel(answers) == pytest.approx(expected, abs=1e-4)
