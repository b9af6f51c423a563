import ctypes
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from support import network_of, plain_interface, plain_outputs, random_genome
from test_export import HOSTILE, STRICT
from test_tracker import plain_ant

import skerry
from skerry.cli.main import app
from skerry_common.arrays import LINK
from skerry_common.functions import Function
from skerry_common.genome.genomes import layer, single
from skerry_common.interface import Input, Interface, Output, Timeline
from skerry_common.network.network import Network

MISSING = -(2**31)
# No floating-point register may be used, and any overflow stops the process.
FLAGS = ["-mgeneral-regs-only", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
WRAPPERS = """
#define N@_SELF_TEST
#include "n@.h"
static n@_state state@;
void reset@(void) { n@_reset(&state@); }
void step@(const int32_t *i, int32_t *o) { n@_step(&state@, i, o); }
int test@(void) { return n@_self_test(); }
long ram@(void) { return (long)sizeof state@; }
long decimals@(int o, int k) { return o ? n@_output_decimals(k) : n@_input_decimals(k); }
long offset@(int o, int k) { return o ? n@_output_offset(k) : n@_input_offset(k); }
"""


class Header:
    """An integer header, used as its own comment says."""

    def __init__(self, library, k, twin):
        self.call, self.twin = lambda name, *a: library[f"{name}{k}"](*a), twin
        self.outputs = np.zeros(twin.genome.outputs, np.int32)

    def scales(self, of_outputs, count):
        pairs = [
            [self.call(n, of_outputs, k) for n in ("decimals", "offset")] for k in range(count)
        ]
        return 10.0 ** np.array(pairs)[:, 0], np.array(pairs)[:, 1]

    def reset(self):
        self.call("reset")

    def step(self, row, answer=True):
        unit, offset = self.scales(0, len(row))
        given = (np.rint(np.multiply(row, unit)) - offset).clip(MISSING + 1, 2**31 - 1)
        given = np.nan_to_num(given, nan=MISSING).astype(np.int32)
        self.call("step", given.ctypes, self.outputs.ctypes if answer else None)
        unit, offset = self.scales(1, len(self.outputs))
        return (self.outputs + offset) / unit


class Library(ctypes.CDLL):
    _func_restype_ = ctypes.c_long

    def __getitem__(self, name):
        function = super().__getitem__(name)
        function.restype = ctypes.c_int if name.startswith("test") else ctypes.c_long
        return function


def compiled(folder, networks, *flags, **options):
    twins = [
        skerry.export(each, folder / f"n{k}.h", prefix=f"n{k}", integer=True, **options)
        for k, each in enumerate(networks)
    ]
    source = "".join(WRAPPERS.replace("@", str(k)) for k in range(len(networks)))
    (folder / "all.c").write_text(source)
    command = ["cc", *STRICT, *FLAGS, *flags, "-nostdlib", "-shared", "-fPIC", "-Wl,--no-undefined"]
    subprocess.run([*command, "all.c", "-o", "all.so"], cwd=folder, check=True)
    library = Library(str(folder / "all.so"))
    return [Header(library, k, twin) for k, twin in enumerate(twins)]


def genome_of(functions, links, inputs=1):
    """A chain of neurons, of which the last is the output."""
    xs = np.arange(1, len(functions) + 1) / len(functions)
    neurons = [
        layer(inputs, 0, Function.IDENTITY),
        *map(layer, [1] * len(xs), xs, functions, strict=True),
    ]
    return single(inputs, 1, np.concatenate(neurons), np.array([(*k, 0) for k in links], LINK))


@pytest.mark.parametrize(("bits", "tolerance"), [(8, 0.1), (16, 0.002)])
def test_random_genomes_follow_the_true_formulas_and_no_input_overflows(tmp_path, bits, tolerance):
    shapes = [(1 + k % 4, 1 + k % 3, k % 9, k % 11 * 7, (0, 1, 5)[k % 7 % 3]) for k in range(30)]
    networks = [network_of(random_genome(k, *shape)) for k, shape in enumerate(shapes)]
    misses = []
    for k, header in enumerate(compiled(tmp_path, networks, bits=bits)):
        rng = np.random.default_rng(k)
        rows = rng.normal(size=(60, shapes[k][0]))
        rows[8:] *= rng.choice([1, 1, 30, 1e12, np.nan], rows[8:].shape)
        answers = np.array([header.step(row) for row in rows])

        assert (answers == [header.twin.step(row) for row in rows]).all()
        assert header.call("test") == 0
        stated = re.search(
            r"([\d,]+)[\s*]+bytes[\s*]+of[\s*]+RAM", (tmp_path / f"n{k}.h").read_text()
        )
        assert int(stated[1]) == header.call("ram")
        misses.append(abs(answers[:8] - plain_outputs(networks[k].genome, rows[:8])).max())
    assert np.quantile(misses, 0.9) < tolerance
    assert max(misses) < 10 * tolerance


def test_the_integer_ant_eats_89_and_its_self_test_notices_a_changed_weight(tmp_path, caplog):
    caplog.set_level("INFO", "skerry")
    skerry.evolve("tracker", seed=1, workers=0, out=tmp_path / "run")
    (header,) = compiled(tmp_path, [tmp_path / "run" / "best.json"], "-O2")
    assert plain_ant(header) == 89
    assert re.search(r"Score 89 in \d+ bits, and 89 in floats", caplog.text)

    text = re.sub(r"(weights\[\].*\s+)-?\d+", r"\g<1>0", (tmp_path / "n0.h").read_text())
    (tmp_path / "n0.h").write_text(text)
    subprocess.run(["cc", "-shared", "-fPIC", "all.c", "-o", "bad.so"], cwd=tmp_path, check=True)
    assert ctypes.CDLL(str(tmp_path / "bad.so")).test0() > 0


def test_scaling_categories_gaps_codes_and_hostile_names_go_along(tmp_path):
    size, colour, stamp, *classes = HOSTILE
    inputs = (
        Input(size, 100.0, 0.1, 0.2),
        Input(size, 0.1, kind="missing"),
        Input(colour, kind="category", category="red"),
        Input(colour, kind="category", category="blue"),
        Input(stamp, 1.7e9, -0.01),
    )
    outputs = (Output("meter", 1e9, 7.0), *(Output("kind", label=label) for label in classes))
    interface = Interface(inputs, outputs, codes=((size, -999.0),))
    network = Network(random_genome(8, 5, 6, links=90, longest_delay=0), interface)
    rows = [[95, 0, 1.7e9 + 20.5], [np.nan, 1, 1.7e9], [-999, -1, 1.7e9 - 90], [160, 1, np.nan]]
    (header,) = compiled(tmp_path, [network])

    for value, code, time in rows:
        missing = not value > 0
        expected = network.step([value, missing, code == 0, code == 1, time])
        assert header.step([value, code, time]) == pytest.approx(expected, abs=0.01)
    assert header.call("test") == 0


def test_a_forecaster_repeats_in_a_gap_and_starts_with_its_first_value_as_its_past(tmp_path):
    interface = replace(plain_interface(1, 1), timeline=Timeline(forecast=1))
    network = Network(genome_of([Function.IDENTITY], [(0, 1, 1, 2)]), interface)
    values = [5, 6, np.nan, 8, np.nan, 1, 2]
    (header,) = compiled(tmp_path, [network], "-O2", task="none")

    for _ in range(2):
        answers = [header.step([value])[0] for value in values]
        assert answers == pytest.approx([5, 5, 5, 6, 6, 8, 8], abs=0.002)
        header.reset()


def test_a_sum_over_5000_steps_loses_nothing_and_needs_no_outputs_until_the_end(tmp_path):
    functions = Function.RELU, Function.IDENTITY, Function.IDENTITY
    links = [(0, 1, 1, 0), (0, 1, -1, 40), (1, 2, 1 / 5000, 0), (2, 2, 1, 1), (2, 3, 3, 0)]
    network = Network(
        genome_of(functions, links), replace(plain_interface(1, 1), timeline=Timeline())
    )
    recordings = np.random.default_rng(0).normal(size=(3, 5000)) * [[1], [2], [3]]
    truth = 3 * np.maximum(recordings - np.pad(recordings, ((0, 0), (40, 0)))[:, :-40], 0).mean(1)
    (header,) = compiled(tmp_path, [network], task=([*recordings], truth), bits=8)

    for value in recordings[0, :-1]:
        header.step([value], answer=False)
    assert header.step(recordings[0, -1:])[0] == pytest.approx(truth[0], rel=1e-3)


def test_an_automaton_stays_exact_at_any_length(tmp_path):
    skerry.evolve("tomita:5", seed=1, workers=0, out=tmp_path / "run")
    twin = skerry.export(tmp_path / "run", tmp_path / "net.h", integer=True)
    words = ["".join(np.random.default_rng(k).choice([*"01"], 3000)) for k in range(20)]
    assert twin.predict(words).tolist() == [
        w.count("0") % 2 == w.count("1") % 2 == 0 for w in words
    ]


@pytest.fixture(scope="module")
def rings(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("rings"), np.random.default_rng(0)
    for name in "rings.csv", "later.csv":
        x, y = rng.normal(size=(2, 600))
        ring = np.where(x * x + y * y > 1.4, "outer", "inner")
        pl.DataFrame({"x": 500 + 80 * x, "y": y / 1000, "ring": ring}).write_csv(folder / name)
    options = {"generations": 6, "seed": 1, "workers": 0, "out": folder / "run"}
    skerry.evolve(folder / "rings.csv", target="ring", **options)
    return folder


def exported(caplog, *words):
    caplog.clear()
    caplog.set_level("INFO", "skerry")
    assert not app(["export", *map(str, words)], standalone_mode=False)
    return caplog.text


def test_the_printed_accuracy_is_that_of_the_header_on_held_out_rows(rings, tmp_path, caplog):
    (header,) = compiled(tmp_path, [rings / "run"], task=rings / "later.csv")
    rows, labels = pl.read_csv(rings / "later.csv"), header.twin.labels
    guesses = [labels[header.step(row).argmax()] for row in rows.drop("ring").to_numpy()]
    accuracy = (rows["ring"].to_numpy() == guesses).mean()

    options = "--integer", "--out", tmp_path / "net.h", "--task", rings / "later.csv"
    said = exported(caplog, rings / "run", *options)
    own, floats = map(float, re.search(r"Accuracy (\S+) in \d+ bits, and (\S+) in", said).groups())
    assert own == pytest.approx(accuracy, abs=1e-5)
    assert own > floats - 0.005 > 0.9


def test_a_run_is_measured_on_its_own_task_and_a_lone_file_says_that_it_is_not(
    rings, tmp_path, caplog
):
    out = "--integer", "--out", tmp_path / "net.h"
    assert "600 examples of rings.csv" in exported(caplog, rings / "run", *out)
    said = exported(caplog, shutil.copy(rings / "run" / "best.json", tmp_path), *out)
    assert "the score is not measured" in said
    assert re.search("bytes of flash.* bytes of RAM.* multiply-adds", said)
    for name in "net.h", "net.onnx", "net.py":
        assert "bytes of flash" in exported(caplog, rings / "run", "--out", tmp_path / name)


def test_the_ranges_are_those_of_the_context_that_the_run_ended_in(tmp_path):
    @skerry.task(inputs=1, outputs=1, memory=False, context=lambda now: 50 * bool(now.evaluations))
    def far(net, context):
        seen.append(context)
        return net.step([context])[0]

    seen = []
    result = skerry.evolve(far, seed=1, generations=3, workers=0, out=tmp_path / "run")
    seen.clear()
    skerry.export(result.folder, tmp_path / "net.h", integer=True, task=far)
    assert {*seen} == {50}


def test_a_controller_is_measured_in_closed_loop_and_widened_or_refused(tmp_path):
    network = network_of(genome_of([Function.IDENTITY], [(0, 2, 1, 0), (1, 2, 0.004, 0)], 2))

    def task(needed):
        @skerry.task(inputs=2, outputs=1)
        def steady(net):
            net.step([1, 1])
            return 100.0 * (abs(net.step([0, 6 / 7])[0] - 0.024 / 7) < needed)

        return steady

    out = tmp_path / "net.h"
    for needed, bits in (0.01, 8), (2e-4, 16):
        assert skerry.export(network, out, integer=True, task=task(needed)).program.bits == bits
    out.unlink()
    with pytest.raises(skerry.UserError, match=r"is 0 in 16 bits, and 100 in floats.*--bits 16"):
        skerry.export(network, out, integer=True, task=task(1e-8))
    assert not out.exists()
    skerry.export(network, out, integer=True, task=task(1e-8), bits=16)
    assert "Score 0 in 16 bits" in out.read_text()


@pytest.mark.parametrize("task", ["double-pole", "gym:CartPole-v1"])
def test_the_float_score_is_that_of_skerry_score(task, tmp_path, caplog, capsys):
    skerry.evolve(task, seed=1, workers=0, generations=1, out=tmp_path / "run")
    app(["score", str(tmp_path / "run"), task, "--seed", "0"], standalone_mode=False)
    score = capsys.readouterr().out.split()[1]
    said = exported(caplog, tmp_path / "run", "--integer", "--bits", 16, "--out", tmp_path / "n.h")
    assert f"and {score} in floats" in said


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("net.onnx", {"integer": True}, "only C"),
        ("net.h", {"bits": 8}, "Add --integer"),
        ("net.h", {"integer": True, "bits": 12}, "8 or 16"),
        ("net.h", {"integer": True, "task": "xor"}, "does not fit"),
        ("net.h", {"integer": True, "task": "absent.csv"}, "Cannot read"),
    ],
)
def test_mistakes_are_named(tmp_path, name, options, reason):
    with pytest.raises(skerry.UserError, match=reason):
        skerry.export(network_of(random_genome(0)), tmp_path / name, **options)
