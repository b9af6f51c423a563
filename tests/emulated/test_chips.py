"""The exports on emulated chips: `make chips`. benchmarks/emulators.py names the packages."""

import re
import subprocess

import numpy as np
import pytest
from msgspec.structs import replace
from support import network_of, plain_interface, random_genome

import skerry
from benchmarks.chips import compared, ours
from benchmarks.emulators import CHIPS, STRICT, run_on
from benchmarks.suites.recordings import divided
from skerry_common.interface import Timeline
from skerry_common.network.network import Network

SELF_TEST = """
#define SKERRY_SELF_TEST
#include "net.h"
static void work(void) { report(skerry_self_test()); }
"""
STEP = """
#include "net.h"
skerry_state state;
void *volatile given;
static void work(void) { if (given) skerry_reset(&state), skerry_step(&state, given, given); }
"""
FORECASTER = replace(plain_interface(3, 2), timeline=Timeline(forecast=1))
NETWORKS = {
    "table": network_of(random_genome(1, 16, 4, hidden=30, links=1300, longest_delay=0)),
    "recurrent": network_of(random_genome(2, 8, 3, hidden=24, links=1200, longest_delay=1)),
    "forecaster": Network(random_genome(3, links=60, longest_delay=20), FORECASTER),
}
FORMS = {"float": {}, "8": {"integer": True, "bits": 8}, "16": {"integer": True, "bits": 16}}


@pytest.mark.parametrize("chip", ["M0", "M4F"])
def test_instructions_are_counted(chip, tmp_path):
    loop = '".syntax unified; ldr r2, =100000; 1: subs r2, #1; bne 1b" ::: "r2", "cc"'
    source = f"static void work(void) {{ start(); __asm__ volatile({loop}); report(elapsed()); }}"
    assert run_on(chip, source, tmp_path).numbers == [pytest.approx(200_000, abs=100)]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NETWORKS)
def test_the_self_test_passes_on_each_chip_and_the_stated_sizes_hold(name, form, tmp_path):
    assert NETWORKS["table"].links >= 500 <= NETWORKS["recurrent"].links
    skerry.export(NETWORKS[name], tmp_path / "net.h", **FORMS[form])
    for chip in CHIPS:
        helpers = ["-lgcc"] * (form == "float" and chip == "M0")  # For the floats themselves.
        for level in "-Os", "-O2":
            assert run_on(chip, SELF_TEST, tmp_path, level, *STRICT, *helpers).numbers == [0]

    words = " ".join((tmp_path / "net.h").read_text().replace("*", "").split())
    stated = re.search(r"about (\S+) bytes of flash, (\S+) bytes of RAM", words).groups()
    flash, ram = (int(each.replace(",", "")) for each in stated)
    bare, ran = (run_on("M4F", each, tmp_path) for each in ("static void work(void) {}", STEP))
    assert ran.flash - bare.flash == pytest.approx(flash, rel=0.15)
    assert ran.ram - bare.ram == pytest.approx(ram, abs=8)
    assert run_on("Uno", STEP, tmp_path).ram <= ram + 4  # No table lands in RAM.


@pytest.mark.parametrize("form", FORMS)
def test_a_header_compiles_as_an_arduino_sketch_does(form, tmp_path):
    skerry.export(NETWORKS["forecaster"], tmp_path / "net.h", **FORMS[form])
    (tmp_path / "sketch.cpp").write_text(SELF_TEST.replace("static void work(void)", "int main()"))
    command = "avr-g++ -std=gnu++11 -mmcu=atmega328p -Os -Dreport=return sketch.cpp"
    subprocess.run([*command.split(), *STRICT], cwd=tmp_path, check=True)


def test_integers_take_a_tenth_of_the_floats_and_half_of_an_mlp_of_equal_accuracy(tmp_path):
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    X, y = (each[np.random.default_rng(0).permutation(len(y))] for each in (X, y))
    network = skerry.evolve((X[:1200], y[:1200]), seed=1, workers=0, generations=12).network
    rows = compared(network, (X[:1200], y[:1200]), (X[1200:], y[1200:]), tmp_path)

    assert rows["integers"].accuracy > rows["floats"].accuracy - 0.005
    assert rows["integers"].m0 <= min(rows["floats"].m0 / 10, rows["MLP"].m0 / 2)
    assert rows["forest"].accuracy > 0.9


def test_a_recordings_network_streams_in_a_tenth_of_the_floats_instructions(tmp_path):
    train, test = divided("cylinders")
    network = skerry.evolve(train, seed=1, workers=0, generations=12, max_links=120).network
    floats, integers = (ours(network, each, test, tmp_path) for each in (None, train))

    assert integers.accuracy > floats.accuracy - 0.005 > 0.8
    assert integers.m0 <= floats.m0 / 10
