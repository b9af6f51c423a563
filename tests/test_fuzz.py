"""Damaged tables, network files and messages give a clear error or a sound result, and no more.

Each case follows from its number alone. FUZZ_SCALE multiplies how many are tried, and FUZZ_FROM
is the first, so `FUZZ_FROM=N` repeats a failure. `make fuzz` tries many.
"""

import gzip
import io
import json
import os
import random
import re
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest
from support import network_of, plain_interface, random_genome

import skerry
from skerry.scoring import score_on
from skerry.series.applying import predict_series
from skerry.tables.applying import predict_table, read_for, write_csv
from skerry.tables.reading import text
from skerry.tables.reading.options import ReadOptions
from skerry.tasks.catalog import resolve_task
from skerry_common.arrays import encode
from skerry_common.genome.checking import MalformedError
from skerry_common.genome.genomes import join
from skerry_common.measures import Measures
from skerry_common.network.network import Network
from skerry_common.task import TaskSpec
from skerry_common.trials import Outcome
from skerry_common.wire import messages as m
from skerry_common.wire.outcomes import read_genomes, read_outcome

HERE = Path(__file__).parent
SCALE, FIRST = float(os.environ.get("FUZZ_SCALE", 1)), int(os.environ.get("FUZZ_FROM", 0))
pytestmark = [
    pytest.mark.timeout(240 + 30 * SCALE),
    # An action of 1e308 may become infinite.
    pytest.mark.filterwarnings("error", "ignore:overflow encountered in cast"),
]

TABLES = {
    "cases/codes.csv": {"target": "code"},
    "cases/dashes.txt": {"target": "y"},
    "cases/flagged.csv": {"target": "flow"},
    "cases/headerless-id.data": {"target": 3},
    "cases/row-names.txt": {"target": "y"},
    "cases/region-na.csv": {"target": "region", "missing": "?,-1"},
    "cases/sales.csv": {"target": "units"},
    "stored/version-1/trees.csv": {"target": "tree"},
    "cases/dotted-time.csv": {"target": "v", "forecast": 1},
    "cases/missing-code.csv": {"target": "co", "forecast": 2},
    "cases/two-keys.csv": {"target": "sales", "forecast": 1, "sequence": "store,item"},
    "./cases/two-keys.csv": {"target": "sales", "sequence": "date,store", "group": "date"},
}
CELLS = [
    *("", " ", "NA", "-", "---", "none", "inf", "nan", "0", "-999", "007", "1e308", "-1e308"),
    *("1e-320", "9" * 30, "1,234", "1.234,5", "5 kg", "$5", "5%", "2.5*", "<1", "(5)", "٣", "²"),
    *("2024-01-31", "31/01/24", "03/04/2024", "9999-12-31", "0001-01-01", "2024 Q9", "2024-W01"),
    *("12:30", "25:61", "9" * 30 + ":00", "1.30.00", "45292", "20240131", "True", "Total", "x"),
    *('"', '""', "'", "\0", "\r", "\n", "\t", ";", "|", "#", "*", "^a$", "=1+1", "é", "\ufeff"),
]
VALUES = [
    *(None, True, 0, 1, -1, 2, 7, 1000, 100_000, 2**31, 2**63, 2**64 - 1, -(2**63), 0.5, 1e30),
    *(1e308, -1e308, 1e-320, "", "x", "\0", "NA", "date", "category", "missing", "memory"),
    *("box", "choices", "text", "bool", "float64", "link", [], [0], [-1, 2], [[0]], ["x"], {}),
]
BYTES = b"\xff", b"\x00", b"\xdd\x7f\xff\xff\xff", b"\xcf", b"\xc0", b"\x91", b"\n", b'"', b"9"


def fuzz(check, count):
    """`check` gives None for a refusal. Both ends must be met, or the cases test little."""
    accepted = []
    for number in range(FIRST, FIRST + round(count * SCALE)):
        try:
            accepted.append(check(random.Random(number)) is not None)
        except BaseException as error:
            error.add_note(f"FUZZ_FROM={number} repeats this.")
            raise
    assert any(accepted) and not all(accepted)


def damaged(rng, data):
    changed = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(changed) + 1)
        new = rng.choice([rng.randbytes(1), rng.choice(BYTES), data[at // 2 :][:9]])
        changed[at : at + rng.choice([len(new), len(new), 0, 1, 20, len(data)])] = new
    return bytes(changed)


def altered(rng, tree):
    """A decoded document with one value changed, removed, repeated or borrowed from another."""
    if not isinstance(tree, dict | list) or not tree or rng.random() < 0.05:
        return damaged(rng, tree) if isinstance(tree, bytes) else rng.choice(VALUES)
    keys, tree = [*tree] if isinstance(tree, dict) else range(len(tree)), tree.copy()
    key, choice = rng.choice(keys), rng.random()
    if choice < 0.05:
        del tree[key]
    else:
        tree[key] = tree[rng.choice(keys)] if choice < 0.1 else altered(rng, tree[key])
    return tree


def retyped(rng, content):
    """The file with other cells in a place, a row or a column, or with rows lost or repeated."""
    separator = re.search("[;, ]", content)[0]
    rows = [line.split(separator) for line in content.splitlines()[:100]]
    for _ in range(rng.randint(1, 3)):
        row, at = rng.choice([rows[0], rows[-1], rng.choice(rows)]), rng.randrange(9)
        cells, first = rng.sample(CELLS, rng.randint(1, 3)), rng.randrange(len(rows))
        match rng.randrange(6):
            case 0 | 1:
                row[at % len(row)] = cells[0]
            case 2:
                row[:] = rng.choices(cells, k=len(row))
            case 3 | 4:
                glued = rng.random() < 0.3
                for each in rows[rng.choice([1, first]) :: rng.choice([1, 1, 2, 9])]:
                    each[at % len(each)] = each[at % len(each)] * glued + rng.choice(cells)
            case 5:
                rows[first + 1 :] = [[*each] for each in rows[1 : rng.choice([1, 3, 99])]]
    return "\n".join(map(separator.join, rows)).encode()


def saved(rng, path, content):
    """Mostly as text, and else in a form that a library reads."""
    form = rng.choice(["text"] * 12 + ["bytes", "bytes", "gz", "parquet", "xlsx"])
    if form in ("parquet", "xlsx"):
        lines, file = content.decode().splitlines(), io.BytesIO()
        frame = pl.DataFrame({"all": lines})["all"].str.split_exact(",", 3).struct.unnest()
        frame.write_parquet(file) if form == "parquet" else frame.write_excel(
            file, include_header=False
        )
        content = file.getvalue()
    content = gzip.compress(content, mtime=0) if form == "gz" else content
    harm = form == "bytes" or (form != "text" and rng.random() < 0.7)
    path.with_suffix(f".{form}").write_bytes(damaged(rng, content) if harm else content)
    return path.with_suffix(f".{form}")


def apply(network, path):
    table = read_for(network, path, ReadOptions())
    series = network.interface.timeline is not None
    with suppress(skerry.UserError):
        score_on(network, path, {}, 0)
    columns = (predict_series if series else predict_table)(network, table, False)
    write_csv(columns, io.BytesIO())
    return columns


def test_a_damaged_table_is_refused_or_trained_on_and_predicted(tmp_path, monkeypatch):
    def untrained(path, settings):
        interface = resolve_task(path, settings).spec.interface
        ends = len(interface.inputs), len(interface.outputs)
        return Network(random_genome(0, *ends, hidden=1, links=5, longest_delay=0), interface)

    sound = {name: untrained(HERE / name, settings) for name, settings in TABLES.items()}
    monkeypatch.setattr(text, "SAMPLE_ROWS", 20)

    def check(rng):
        name = rng.choice([*TABLES])
        path = saved(rng, tmp_path / "t", retyped(rng, (HERE / name).read_text()))
        for size in "HEAD_SIZE", "BLOCK_SIZE":  # Later blocks take another way in.
            monkeypatch.setattr(text, size, rng.choice([300, 10**6]))
        with suppress(skerry.UserError):
            apply(sound[name], path)
        with suppress(skerry.UserError):
            return apply(untrained(path, TABLES[name]), path)

    fuzz(check, 70)


def test_a_damaged_network_file_is_refused_or_safe_to_use(tmp_path):
    files = [path.read_bytes() for path in sorted(HERE.glob("stored/version-1/*/best.json"))]
    data = HERE / "stored/version-1"
    extras = {"missing": ["?"], "codes": [["height", -9]]}

    def check(rng):
        content = rng.choice(files)
        tree = json.loads(content)
        tree["interface"] |= extras
        part = rng.choice(["interface", "interface", "neurons", "links"])
        tree[part] = altered(rng, tree[part])
        content = damaged(rng, content) if rng.random() < 0.2 else json.dumps(tree).encode()
        (tmp_path / "net.json").write_bytes(content)
        try:
            network = skerry.load(tmp_path / "net.json")
        except skerry.UserError:
            return None
        inputs = network.genome.inputs
        assert len(network.step([0.5] * inputs)) == network.genome.outputs
        for use in (
            lambda: network.predict(np.ones((2, len(network.interface.input_columns())))),
            lambda: network.act(np.ones(inputs)),
            lambda: apply(
                network, data / ("tide.csv" if network.interface.timeline else "trees.csv")
            ),
            lambda: skerry.export(
                network, tmp_path / rng.choice(["n.h", "n.py", "n.dot", "n.svg", "n.onnx"])
            ),
        ):
            with suppress(skerry.UserError):
                use()
        return network

    fuzz(check, 200)


def garbled(rng, data):
    if rng.random() < 0.5:
        return damaged(rng, data)
    return msgspec.msgpack.encode(altered(rng, msgspec.msgpack.decode(data)))


def test_a_damaged_message_is_another_message_or_nothing():
    messages = [
        *(m.Hello(m.BUILD, "host", 1), m.Done(0, 9, 0.1, b"abc"), m.Died(1, 2, "crash", "é")),
        *(m.Visit(1, "a", "b", "c", b"d"), m.Welcome("d", 1, 2.0), m.Job(1, 2, b"abc"), m.Ping()),
    ]
    assert [m.unpack(m.pack(message)) for message in messages] == messages

    def check(rng):
        message = m.unpack(garbled(rng, m.pack(rng.choice(messages))))
        assert message is None or m.unpack(m.pack(message)) == message
        return message

    fuzz(check, 10_000)


def test_damaged_outcomes_and_migrants_are_refused_or_safe_to_run():
    spec = TaskSpec(name="t", kind="function", identity="", interface=plain_interface(3, 2))
    genomes = join([random_genome(seed, hidden=1, links=4) for seed in range(2)])
    outcome = encode(Outcome(np.ones(2), np.ones(2), Measures(work=np.ones(2)), genomes))

    def check(rng):
        with suppress(MalformedError):
            if rng.random() < 0.5:
                taken = read_genomes(garbled(rng, encode(genomes)), spec)
            else:
                taken = read_outcome(garbled(rng, outcome), 2, spec).genomes or genomes
            assert np.isfinite(network_of(taken.take([1])).step([1, 2, 3])).all()
            return taken

    fuzz(check, 4_000)
