"""The exports on emulated chips, beside emlearn's MLP and random forest at equal accuracy.

usage: python -m benchmarks.chips [NAME ...]        (emulators.py names the packages)

A peer is its cheapest setting that comes within half a point of skerry on the test examples, or
else its most accurate. It gets a recording as one row, and its input scaling is not counted. Where
skerry is not twice as cheap as the MLP, its smallest network at the lower accuracy is found too.
"""

import sys
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

import emlearn
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import skerry
from benchmarks.cache import CACHE
from benchmarks.emulators import run_on
from benchmarks.suites.recordings import divided
from skerry.exporting.c_source import listed
from skerry.exporting.columns import columns_of
from skerry.exporting.integer.header import scales_of
from skerry.scoring import score_episodes

np.seterr(all="warn", under="ignore")  # Importing emlearn makes every one raise.
Labelled = tuple[Any, Any]  # Rows or recordings, and their classes.
COUNTED = 5  # Test examples that are run on the chips.
LAYERS = (2,), (4,), (8,), (16,), (32,), (64,), (128,), (64, 64), (128, 128), (256, 256)
LINKS = 30, 60, 120, 250, 500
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


def work_on(kind: str, examples: list[np.ndarray]) -> str:
    values = listed(np.concatenate([each.ravel() for each in examples]).tolist())
    steps, width = listed(map(len, examples)), examples[0].shape[1]
    return WORK.format(kind=kind, values=values, steps=steps, width=width)


def counted(
    source: str, kind: str, examples: list[np.ndarray], answers: list[int], folder: Path
) -> list[int]:
    """The last four fields of a `Row`. The chips must give the answers that were scored."""
    flags = f"-I{emlearn.includedir}", "-lm", "-lc", "-lnosys", "-lgcc"
    source += work_on(kind, examples)
    m0, m4 = (run_on(chip, source, folder, *flags) for chip in ("M0", "M4F"))
    assert m0.numbers[1::2] == m4.numbers[1::2] == [*answers]
    idle = run_on("M0", "static void work(void) { start(), report(elapsed()); }", folder)
    given = sum(each.size for each in examples) * (2 if kind == "int16_t" else 4)
    counts = (round(np.mean(ran.numbers[::2])) for ran in (m0, m4))
    return [*counts, m0.flash - idle.flash - given, m0.ram - idle.ram]


class Exported(NamedTuple):
    setting: str
    accuracy: float
    source: str
    kind: str
    examples: list[np.ndarray]
    answers: list[int]


def exported(
    network: skerry.Network, train: Labelled | None, test: Labelled, folder: Path
) -> Exported:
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
    answers = [*map(network.labels.index, guesses[:COUNTED])]
    return Exported(setting, np.mean(guesses == test[1]), source, kind, examples, answers)


def ours(network: skerry.Network, train: Labelled | None, test: Labelled, folder: Path) -> Row:
    setting, accuracy, *program = exported(network, train, test, folder)
    return Row(setting, accuracy, *counted(*program, folder))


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
    examples = [*later[:COUNTED, :, None]]
    answers = model.classes_.searchsorted(model.predict(later[:COUNTED]))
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

    if name not in TABLES:
        return divided(name)
    frames, target = map(pd.read_csv, TABLES[name].files()), TABLES[name].target
    return tuple(
        (each.drop(columns=target).to_numpy(float), each[target].to_numpy(str)) for each in frames
    )


def evolved(name: str, task: Any, **options: Any) -> skerry.Network:
    if not (saved := CACHE / "chips" / f"{name}.json").exists():
        saved.parent.mkdir(parents=True, exist_ok=True)
        skerry.evolve(task, seed=1, workers=0, **options).network.save(saved)
    return skerry.load(saved)


def classifier(name: str, folder: Path) -> None:
    train, test = problem(name)
    rows = compared(evolved(name, train, time=60), train, test, folder)
    full, peer = rows["integers"], rows["MLP"]
    goal = min(full.accuracy, peer.accuracy) - 0.005
    for links in LINKS if full.m0 > peer.m0 / 2 else ():
        network = evolved(f"{name}-{links}", train, time=20, max_links=links)
        if (row := ours(network, train, test, folder)).accuracy >= goal:
            rows[f"integers, {network.links} links"] = row
            break
    for kind, row in rows.items():
        costs = " | ".join(f"{each:,}" for each in row[2:])
        print(f"| {name} | {kind}, {row.setting} | {row.accuracy:.4f} | {costs} |", flush=True)


def controller(name: str, folder: Path) -> None:
    """On other episodes than those that the export chose by."""
    network = evolved(name.replace(":", "-"), name, time=60)
    integer = skerry.export(network, folder / "net.h", integer=True, task=name)
    floats, own = (score_episodes(each, name, {}, 1) for each in (network, integer))
    scores = f"{floats.score:,.1f} ± {floats.standard_error:.1f} | {own.score:,.1f}"
    print(f"| {name} | {network.links:,} | {integer.program.bits} | {scores} |", flush=True)


def uno(_: str, folder: Path) -> None:
    train, test = problem("letter")
    network = evolved("letter-small", train, time=30, max_links=560)
    for ranges_from in None, train:
        setting, accuracy, source, kind, examples, answers = exported(
            network, ranges_from, test, folder
        )
        ran = run_on("Uno", source + work_on(kind, examples), folder)
        assert ran.numbers[1::2] == answers
        ram = ran.ram - 4 * np.size(examples)
        cycles = np.mean(ran.numbers[::2])
        print(
            f"Uno, {setting}: {accuracy:.4f}, {cycles:,.0f} cycles, {ran.flash:,} and {ram} bytes"
        )


PARTS = {
    **dict.fromkeys(["letter", "cells", "GunPoint", "JapaneseVowels", "BasicMotions"], classifier),
    **dict.fromkeys(
        ["tracker", "double-pole", "gym:LunarLander-v3", "gym:Pendulum-v1"], controller
    ),
    "uno": uno,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS.get(part, controller if ":" in part else classifier)(part, Path(scratch))
