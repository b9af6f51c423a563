import ctypes
import json
import os
import runpy
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from clusters import finished
from support import network_of, random_genome
from test_tracker import plain_ant

import skerry
from skerry.exporting.stages import depths
from skerry_common.functions import Function
from skerry_common.genome.genomes import all_links, bare, single
from skerry_common.interface import Input, Interface, Output
from skerry_common.network.network import Network

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion", "-Wshadow"]
# Operators that onnx2c implements, by the list in its src/graph.cc.
EMBEDDED = {"Abs", "Add", "And", "Clip", "Concat", "Div", "Equal", "Gather", "Gemm", "Greater"}
EMBEDDED |= {"Identity", "Max", "Min", "Mul", "Not", "Or", "Relu", "Softmax", "Sub", "Where"}
HOSTILE = [
    'say "hi"',
    "</script>",
    "*/ int x; /*",
    "two\nlines",
    "=1+1",
    "back\\",
    "??/ $p é",
    "'''",
]


class Compiled:
    """Exported headers, built into one library without the C library."""

    def __init__(self, folder, networks, *flags):
        lines = []
        for k, network in enumerate(networks):
            skerry.export(network, folder / f"n{k}.h", prefix=f"n{k}")
            lines += [f'#define N{k}_SELF_TEST\n#include "n{k}.h"']
            lines += [f"void step{k}(n{k}_state *s, float *i, float *o) {{ n{k}_step(s, i, o); }}"]
            lines += [f"int test{k}(void) {{ return n{k}_self_test(); }}"]
            lines += [f"const char *name{k}(int i) {{ return n{k}_input_name(i); }}"]
            lines += [f"const char *label{k}(int i) {{ return n{k}_label(i); }}"]
            lines += [f"const char *category{k}(int i, int c) {{ return n{k}_category(i, c); }}"]
        (folder / "all.c").write_text("\n".join(lines) + "\n")
        command = ["cc", *STRICT, *flags, "-nostdlib", "-shared", "-fPIC", "-Wl,--no-undefined"]
        subprocess.run([*command, "all.c", "-o", "all.so"], cwd=folder, check=True)
        self.library, self.networks = ctypes.CDLL(str(folder / "all.so")), networks
        self.choose(0)

    def choose(self, k):
        self.k, genome = k, self.networks[k].genome
        self.state = np.zeros((depths(genome) + 1).sum(), np.float32)
        self.outputs = np.zeros(genome.outputs, np.float32)

    def reset(self):
        self.state[:] = 0

    def step(self, inputs):
        arrays = self.state, np.array(inputs, np.float32), self.outputs
        self.library[f"step{self.k}"](*(array.ctypes for array in arrays))
        return self.outputs.copy()

    def text(self, function, *arguments):
        call = self.library[f"{function}{self.k}"]
        call.restype = ctypes.c_char_p
        return call(*arguments)


def session_of(network, folder):
    skerry.export(network, folder / "net.onnx")
    onnx.checker.check_model(str(folder / "net.onnx"), full_check=True)
    assert {node.op_type for node in onnx.load(folder / "net.onnx").graph.node} <= EMBEDDED
    onnxruntime = pytest.importorskip("onnxruntime")  # The newest Python may have no build of it.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(folder / "net.onnx", options, ["CPUExecutionProvider"])


def module_of(network, folder):
    skerry.export(network, folder / "net.py")
    return runpy.run_path(str(folder / "net.py"))


def test_c_onnx_and_python_match_200_random_genomes_on_each_step(tmp_path):
    shapes = [(1 + k % 4, 1 + k % 3, k % 9, k % 11 * 7, (0, 1, 5)[k % 7 % 3]) for k in range(200)]
    networks = [network_of(random_genome(k, *shape)) for k, shape in enumerate(shapes)]
    compiled = Compiled(tmp_path, networks)
    for k, network in enumerate(networks):
        compiled.choose(k)
        session, module = session_of(network, tmp_path), module_of(network, tmp_path)
        # The C state is each neuron's value and earlier ones; the others keep all but the oldest.
        oldest = np.cumsum(depths(network.genome) + 1) - 1
        for row in np.random.default_rng(k).normal(size=(12, 1, shapes[k][0])).astype(np.float32):
            state = module["state"][:] = np.delete(compiled.state, oldest)[None]
            from_onnx = session.run(
                None, {"inputs": row} | ({"state": state} if state.size else {})
            )
            expected = network.step(row[0])
            results = compiled.step(row[0]), from_onnx[0][0], module["step"](row[0])
            np.testing.assert_allclose(results, [expected] * 3, rtol=1e-4, atol=2e-6)
            for after in [*from_onnx[1:], module["state"]]:
                np.testing.assert_allclose(after[0], np.delete(compiled.state, oldest), 1e-4, 2e-6)
        assert compiled.library[f"test{k}"]() == 0


def test_onnx_holds_only_what_a_plain_network_needs(tmp_path):
    genome = random_genome(0, longest_delay=0, hidden=0)
    genome.neurons["function"][genome.inputs :] = Function.RELU
    skerry.export(network_of(genome), tmp_path / "net.onnx")
    operators = [node.op_type for node in onnx.load(tmp_path / "net.onnx").graph.node]
    assert operators == ["Equal", "Where", "Clip", "Gemm", "Relu"]  # The first three are for gaps.


@pytest.fixture(scope="module")
def ant(tmp_path_factory):
    return skerry.evolve("tracker", seed=1, workers=0, out=tmp_path_factory.mktemp("ant") / "run")


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-march=native"]])
def test_the_c_ant_eats_89(ant, tmp_path, flags):
    assert plain_ant(Compiled(tmp_path, [ant.network], *flags)) == 89


def test_the_self_test_notices_a_broken_port(ant, tmp_path):
    assert Compiled(tmp_path, [ant.network], "-DN0_FMA(a,b,c)=((a)*(b)-(c))").library.test0() > 0


def test_scaling_categories_gaps_and_hostile_names_go_along(tmp_path):
    size, colour, day, *classes = HOSTILE
    inputs = (
        Input(size, 100.0, 0.1, 0.2),
        Input(size, 0.1, kind="missing"),
        Input(colour, kind="category", category="red"),
        Input(colour, kind="category", category=HOSTILE[3]),
        Input(day, 19_000.3, 0.5, kind="date"),
    )
    outputs = [Output("kind", label=label) for label in classes]
    outputs.insert(2, Output("price", 50.0, 7.0))
    columns = ("id", size, "same", colour, day, "kind", "price")
    interface = Interface(inputs, tuple(outputs), columns=columns, constant=("same",))
    network = Network(random_genome(8, 5, 6, links=90, longest_delay=0), interface)
    rows = {
        size: [95.0, None, 130.0],
        "same": [1, 1, 1],
        colour: ["RED", HOSTILE[3], "green"],
        day: ["2022-01-08", "2022-01-11", None],
    }
    numbers = np.float32([[95, 1, 0, 19_000], [np.nan, 1, 1, 19_003], [130, 1, -1, np.nan]])
    labels, prices = network.predict(rows).T
    expected = np.insert(network.probabilities(rows), 2, prices, axis=1)

    module, session = module_of(network, tmp_path), session_of(network, tmp_path)
    assert module["predict"](rows)[:, 0].tolist() == labels.tolist()
    np.testing.assert_allclose(
        module["probabilities"]([*zip(*rows.values(), strict=True)]), expected, 1e-4
    )
    np.testing.assert_allclose(session.run(None, {"inputs": numbers})[0], expected, 1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["columns"]) == [*rows]

    compiled = Compiled(tmp_path, [network])
    np.testing.assert_allclose(
        [compiled.step(row)[2] for row in numbers], prices.astype(float), 1e-4
    )
    assert [compiled.text("name", k).decode() for k in range(4)] == [*rows]
    assert [compiled.text("label", k).decode() for k in (0, 1, 3, 4, 5)] == classes
    assert [compiled.text("category", 2, k) for k in range(3)] == [b"red", b"two\nlines", None]
    assert compiled.library.test0() == 0

    skerry.export(network, tmp_path / "net.svg")
    assert "</script>" in "".join(ElementTree.parse(tmp_path / "net.svg").getroot().itertext())
    skerry.export(network, tmp_path / "net.dot")
    assert r'label="say \"hi\""' in (tmp_path / "net.dot").read_text()


def test_the_python_file_needs_only_numpy(ant, tmp_path):
    skerry.export(ant.folder, tmp_path / "ant.py")
    code = "import sys, ant; ant.step([1, 0]); print({'skerry', 'numba'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert done.stdout == b"set()\n"


def test_the_python_file_of_a_network_with_memory_steps_but_does_not_predict(ant, tmp_path):
    module = module_of(ant.network, tmp_path)
    for name in "predict", "probabilities":
        with pytest.raises(ValueError, match=r"has memory.* step"):
            module[name]([[1, 0], [0, 1]])


def test_max_links_picks_a_smaller_network_of_the_run(ant, tmp_path):
    limit = ant.links - 1
    done = finished("export", ant.folder, "--out", tmp_path / "small.json", "--max-links", limit)
    assert done.returncode == 0, done.stderr
    small = skerry.load(tmp_path / "small.json")
    assert small.links <= limit
    assert (eaten := plain_ant(small)) >= 42
    assert f"its score was {eaten}, and the best of any size was 89." in done.stderr
    assert skerry.load(ant.folder, max_links=limit).digest == small.digest
    assert finished("score", ant.folder, "--max-links", limit).stdout.startswith(f"Score {eaten} ")


def test_a_result_is_exported_and_so_is_a_run_whose_database_is_damaged(ant, tmp_path):
    assert skerry.export(ant, tmp_path / "best.json").digest == ant.digest
    (tmp_path / "run.sqlite").write_text("rubbish")
    assert skerry.export(tmp_path, tmp_path / "net.h").digest == ant.digest


def test_usual_names_can_be_read_in_a_header(tmp_path):
    interface = Interface((Input("speed[0] (m/s)"),), (Output("load: %"),))
    skerry.export(skerry.Network(random_genome(0, 1, 1), interface), tmp_path / "net.h")
    assert all(
        f'"{name}"' in (tmp_path / "net.h").read_text() for name in ("speed[0] (m/s)", "load: %")
    )


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("net.bin", {}, "--format"),
        ("net.h", {"format": "rust"}, "no format 'rust'"),
        ("net.h", {"prefix": "x; y"}, "not a C name"),
        ("nowhere/net.h", {}, "Cannot write"),
        ("net.json", {}, "being exported"),
        ("net.h", {"max_links": 1}, "run folder"),
    ],
)
def test_mistakes_are_named(tmp_path, name, options, reason):
    network_of(random_genome(0)).save(tmp_path / "net.json")
    with pytest.raises(skerry.UserError, match=reason):
        skerry.export(tmp_path / "net.json", tmp_path / name, **options)


@pytest.mark.parametrize("suffix", ["py", "h", "json", "onnx", "dot", "svg"])
def test_an_export_replaces_an_earlier_one_but_no_other_file(tmp_path, suffix):
    path, network = tmp_path / f"crane.{suffix}", network_of(random_genome(0))
    skerry.export(network_of(random_genome(1)), path)
    earlier = path.read_bytes()
    skerry.export(network, path)
    assert path.read_bytes() != earlier

    path.write_text("import skerry\n")
    with pytest.raises(skerry.UserError, match="no earlier export"):
        skerry.export(network, path)
    assert path.read_text() == "import skerry\n"


def test_an_export_replaces_no_pipe_folder_or_link(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = network_of(random_genome(0))
    os.mkfifo("pipe")
    for out in "pipe", ".":
        with pytest.raises(skerry.UserError, match="a folder, a pipe or a device"):
            skerry.export(network, out, format="c")
    (tmp_path / "link.h").symlink_to("net.h")
    skerry.export(network, "link.h")
    assert (tmp_path / "link.h").is_symlink()
    assert "skerry_step" in (tmp_path / "net.h").read_text()


def test_a_wide_sparse_network_exports_in_proportion_to_its_links(tmp_path):
    # As one matrix, its 1,500 inputs and 1,500 outputs would take 9 MB.
    rng, count = np.random.default_rng(0), 1500
    links = all_links([0], count + np.arange(count))
    links["source"], links["weight"] = rng.permutation(count), rng.normal(size=count)
    network = network_of(single(count, count, bare(count, count).neurons, links))
    row = rng.normal(size=(1, count)).astype(np.float32)

    from_python = module_of(network, tmp_path)["step"](row[0])
    from_onnx = session_of(network, tmp_path).run(None, {"inputs": row})[0][0]

    np.testing.assert_allclose([from_python, from_onnx], [network.step(row[0])] * 2, 1e-4, 2e-6)
    assert max(file.stat().st_size for file in tmp_path.glob("net.*")) < 1e6
