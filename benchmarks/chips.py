"""The exports on emulated chips, beside emlearn's MLP and random forest at equal accuracy.

usage: python -m benchmarks.chips [NAME ...]        (emulators.py names the packages)

A peer is its cheapest setting that comes within half a point of skerry on the test examples, or
else its most accurate. It gets a recording as one row, and its input scaling is not counted.
"""

import sys
import tempfile
import warnings
from collections.abc import Iterable
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

import emlearn
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import skerry
from benchmarks.emulators import run_on
from skerry.exporting.c_source import listed
from skerry.exporting.columns import columns_of
from skerry.exporting.integer.header import scales_of

Labelled = tuple[Any, Any]  # Rows or recordings, and their classes.
COUNTED = 5  # Test examples that are run on the chips.
LAYERS = (2,), (4,), (8,), (16,), (32,), (64,), (128,), (64, 64), (128, 128), (256, 256)
TREES = 1, 3, 10, 30, 100
WORK = """
static const {kind} given[] = {{{values}}};
static const int steps[] = {{{steps}}};
static void work(void) {{
    const {kind} *row = given;
    for (unsigned k = 0; k < sizeof steps / sizeof *steps; row += steps[k++] * {width}) {{
        start();
        const int answer = classify(row, steps[k]);
        report(elapsed()), report(answer);
    }}
}}
"""
OURS = """#include "net.h"
static skerry_state state;
static int classify(const {kind} *row, int steps) {{
    {kind} outputs[SKERRY_OUTPUTS];
    if (steps > 1) skerry_reset(&state);
    for (; steps > 1; steps--, row += SKERRY_INPUTS) skerry_step(&state, row, {early});
    skerry_step(&state, row, outputs);
    return skerry_best(outputs, SKERRY_OUTPUTS);
}}
"""
THEIRS = """#include "peer.h"
static int classify(const {kind} *row, int width) {{ return peer_predict(row, width); }}
"""


class Row(NamedTuple):
    setting: str
    accuracy: float
    m0: int  # Instructions for one example.
    m4: int
    flash: int  # On the M0, as the RAM is.
    ram: int


def counted(
    source: str, kind: str, examples: list[np.ndarray], answers: Iterable[int], folder: Path
) -> list[int]:
    """The last four fields of a `Row`. The chips must give the answers that were scored."""
    values = np.concatenate([each.ravel() for each in examples])
    work = WORK.format(
        kind=kind,
        values=listed(values.tolist()),
        steps=listed(map(len, examples)),
        width=examples[0].shape[1],
    )
    flags = f"-I{emlearn.includedir}", "-lm", "-lc", "-lnosys", "-lgcc"
    m0, m4 = (run_on(chip, source + work, folder, *flags) for chip in ("M0", "M4F"))
    assert m0.numbers[1::2] == m4.numbers[1::2] == [*answers]
    idle = run_on("M0", "static void work(void) { start(), report(elapsed()); }", folder)
    flash = m0.flash - idle.flash - values.size * (2 if kind == "int16_t" else 4)
    return [*(round(np.mean(ran.numbers[::2])) for ran in (m0, m4)), flash, m0.ram - idle.ram]


def ours(network: skerry.Network, train: Labelled | None, test: Labelled, folder: Path) -> Row:
    """In integers, if there are training examples to take the ranges from."""
    network = skerry.export(network, folder / "net.h", integer=bool(train), task=train)
    columns, guesses = columns_of(network.interface), network.predict(test[0])
    places = [network.interface.columns.index(name) for name in columns.names]
    examples = [np.atleast_2d(each)[:, places] for each in test[0][:COUNTED]]
    kind, setting = "float", f"{network.links:,} links"
    if train:
        decimals, offsets = np.array(scales_of(network, columns)).T
        examples = [np.rint(each * 10.0**decimals - offsets).astype(int) for each in examples]
        kind, setting = "int32_t", f"{network.program.bits} bits"
    source = OURS.format(kind=kind, early=0 if train else "outputs")
    answers = map(network.labels.index, guesses[:COUNTED])
    costs = counted(source, kind, examples, answers, folder)
    return Row(setting, np.mean(guesses == test[1]), *costs)


def theirs(
    models: dict[str, Any], train: Labelled, test: Labelled, goal: float, folder: Path
) -> Row:
    scaler, scores = StandardScaler().fit(train[0]), {}
    X, later = scaler.transform(train[0]), scaler.transform(test[0])
    kind = "float"
    if forest := isinstance(next(iter(models.values())), RandomForestClassifier):
        X, later = (np.rint(1000 * each.clip(-32, 32)).astype(int) for each in (X, later))
        kind = "int16_t"
    for setting, model in models.items():
        with warnings.catch_warnings(action="ignore"):
            scores[setting] = model.fit(X, train[1]).score(later, test[1])
        if scores[setting] >= goal:
            break
    model = models[setting := max(scores, key=scores.__getitem__)]
    with chdir(folder):  # It builds a program there.
        converted = emlearn.convert(model, method="inline" if forest else "loadable")
        converted.save(name="peer", file="peer.h")
        examples, answers = [*later[:COUNTED, :, None]], converted.predict(later[:COUNTED])
    return Row(
        setting,
        scores[setting],
        *counted(THEIRS.format(kind=kind), kind, examples, answers, folder),
    )


def as_rows(examples: Any, length: int) -> np.ndarray:
    """Recordings are stretched to one length."""
    if np.ndim(examples[0]) == 1:
        return examples
    at = (np.linspace(0, len(each) - 1, length).round().astype(int) for each in examples)
    return np.array([each[steps].ravel() for each, steps in zip(examples, at, strict=True)])


def compared(
    network: skerry.Network, train: Labelled, test: Labelled, folder: Path
) -> dict[str, Row]:
    rows = {
        "floats": ours(network, None, test, folder),
        "integers": ours(network, train, test, folder),
    }
    length = round(np.mean([*map(len, train[0])]))
    train, test = ((as_rows(X, length), y) for X, y in (train, test))
    peers = {
        "MLP": {
            f"{'-'.join(map(str, each))} hidden": MLPClassifier(each, max_iter=500, random_state=0)
            for each in LAYERS
        },
        "forest": {f"{n} trees": RandomForestClassifier(n, random_state=0) for n in TREES},
    }
    goal = rows["integers"].accuracy - 0.005
    return rows | {name: theirs(each, train, test, goal, folder) for name, each in peers.items()}


def problem(name: str) -> tuple[Labelled, Labelled]:
    import pandas as pd

    from benchmarks.datasets import TABLES
    from benchmarks.suites.recordings import divided

    if name not in TABLES:
        return divided(name)
    frames, target = map(pd.read_csv, TABLES[name].files()), TABLES[name].target
    return tuple(
        (each.drop(columns=target).to_numpy(float), each[target].to_numpy(str)) for each in frames
    )


def main() -> None:
    from benchmarks.cache import CACHE

    print("| Problem | Model | Accuracy | M0 | M4F | Flash | RAM |")
    for name in sys.argv[1:] or ["letter", "cells", "GunPoint", "JapaneseVowels", "BasicMotions"]:
        (train, test), saved = problem(name), CACHE / "chips" / f"{name}.json"
        if not saved.exists():
            saved.parent.mkdir(parents=True, exist_ok=True)
            skerry.evolve(train, seed=1, workers=0, time=30).network.save(saved)
        with tempfile.TemporaryDirectory() as folder:
            for kind, row in compared(skerry.load(saved), train, test, Path(folder)).items():
                costs = " | ".join(f"{each:,}" for each in row[2:])
                print(
                    f"| {name} | {kind}, {row.setting} | {row.accuracy:.4f} | {costs} |", flush=True
                )


if __name__ == "__main__":
    main()
