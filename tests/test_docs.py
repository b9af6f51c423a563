"""Every block of commands or code in the manual runs, page by page and in order, on small files.

To save time a search is cut short and stays in this process. DOCS=verbatim leaves it as written,
but for a time limit of 100 s or more.
"""

import gc
import os
import re
import shlex
import signal
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np
import polars as pl
import pytest
import typer

import skerry
from skerry.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
VERBATIM = os.environ.get("DOCS") == "verbatim"
SECONDS = 0.2

# Commands, or whole Python blocks, that are not run. Those of skerry are still parsed.
NOT_RUN = {
    r"^make |^pip |\bactivate$|\bpytest ": "It installs, or runs these tests.",
    r"^skerry (server|worker|status) ": "It needs other hosts; see test_cluster.py.",
    r"(?i)^skerry .*hopper": "It needs MuJoCo, and a minute; see test_playing.py.",
    r"^skerry watch ": "It serves until Ctrl-C; see test_live_page.py.",
    r"--dask |executor=": "It needs a cluster; see test_executors.py.",
    r"\bdocker compose |^sbatch |^ssh ": "It needs Docker, Slurm or another machine.",
}

WALKER = """
import skerry

@skerry.task(inputs=1, outputs=1)
def walk(net):
    return -abs(net.step([1])[0] - 0.5)

fitness = walk
"""


@skerry.task(inputs=1, outputs=1, minimize=True, best=0.01)
def parity(net):
    return sum((net.step([bit])[0] - bit / 2) ** 2 for bit in (1, -1))


def table(labels, rows=120, **others):
    """Two measurements that tell the labels apart. The last column is named by `target`."""
    rng, (target, names) = np.random.default_rng(0), *labels.items()
    picked = np.resize(names, rows)
    centres = np.array([[ord(name[0]), ord(name[0]) % 3] for name in picked])
    columns = dict(zip(("width", "height"), rng.normal(centres, 0.2).T, strict=True))
    return pl.DataFrame(columns | others | {target: picked})


def demand():
    wave = np.sin(np.arange(300) / 2)
    return pl.DataFrame({"Demand": 5 + wave, "Temperature": 20 + np.roll(wave, 3)})


def write(frame, *names):
    for name in names:
        frame.write_csv(name)
    return frame


def for_README():
    write(table({"species": ["a", "b"]}), "data.csv")
    write(demand().rename({"Demand": "units"}), "sales.csv")
    for_sequences()


def for_tables():
    frame = table({"species": ["Adelie", "Gentoo"]}, island=np.resize(["Dream", "Biscoe"], 120))
    frame = frame.rename({"width": "bill_length_mm"}).drop("height")
    write(frame, "penguins.csv", "new.csv", "labelled.csv")
    numbers = table({"y": ["a", "b"]})
    X = numbers.drop("y").to_numpy()
    return {"frame": frame, "X": X, "y": numbers["y"].to_numpy(), "rows": X}


def for_series():
    frame = write(demand(), "demand.csv", "later.csv")
    dates = np.datetime64("2024-01-01") + np.arange(300)
    sales = {"date": dates, "holiday": np.arange(300) % 9 // 8, "price": frame["Temperature"]}
    write(pl.DataFrame(sales | {"units": frame["Demand"]}), "sales.csv")
    stream = [SimpleNamespace(demand=5.0, temperature=20.0)]
    return {"values": frame["Demand"].to_list(), "rows": frame, "stream": stream}


def for_sequences():
    steps = table({"gesture": [*"aaaabbbb"]}, 240, recording=np.arange(240) // 4)
    write(steps, "gestures.csv", "new.csv")
    sequences = list(steps["width", "height"].to_numpy().reshape(60, 4, 2))
    return {"sequences": sequences, "more_sequences": sequences, "labels": ["a", "b"] * 30}


def for_growth():
    twenty = write(table({"letter": [*"ABC"]}), "a-to-t.csv")
    return {"twenty": twenty, "two_more": write(table({"letter": [*"UV"]}), "u-and-v.csv")}


def for_export(out="runs/tracker-1"):
    skerry.evolve("tracker", seed=1, generations=20, out=out)


SET_UP = {
    "README": for_README,
    "tables": for_tables,
    "series": for_series,
    "sequences": for_sequences,
    "growth": for_growth,
    "export": for_export,
    "reports": for_export,
    "formats": partial(for_export, "runs/ant"),
}


def blocks(page):
    for _, language, text in re.findall(
        r"^( *)```(\w*)\n(.*?)^\1```", page.read_text("utf-8"), re.S | re.M
    ):
        if language or not text.lstrip().startswith("skerry "):
            yield language, textwrap.dedent(text)
        else:
            yield "sh", text


def is_exempt(text):
    return any(re.search(pattern, text) for pattern in NOT_RUN)


def shortened(text):
    limit = r"\d{3,}" if VERBATIM else r"\d+"
    return re.sub(rf"(--time |\btime=){limit}", rf"\g<1>{SECONDS}", text)


def briefly(search, *arguments, **options):
    limited = {"time", "generations", "evaluations", "target_score"} & {*options}
    return search(*arguments, **{"workers": 0} | ({} if limited else {"time": SECONDS}) | options)


def run_command(line):
    words = shlex.split(line, comments=True)
    if is_exempt(line):
        if words[0] == "skerry":
            assert app([*words[1:], "--help"], standalone_mode=False) == 0
    elif VERBATIM or words[0] != "skerry" or {"|", ">"} & {*words}:
        ours = f'skerry() {{ {shlex.quote(sys.executable)} -m skerry "$@"; }}'
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", f"{ours}; {line}"], check=True)
    else:
        if words[1] in ("run", "resume", "grow"):
            limited = {"--time", "--generations", "--evaluations"} & {*words}
            words += ["--workers", "0", *([] if limited else ["--time", str(SECONDS)])]
        assert not app(words[1:], standalone_mode=False)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    for name in () if VERBATIM else ("evolve", "resume", "grow"):
        monkeypatch.setattr(skerry, name, partial(briefly, getattr(skerry, name)))
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    yield
    signal.signal(signal.SIGINT, on_ctrl_c)
    gc.unfreeze()


@pytest.mark.timeout(1200 if VERBATIM else 240)
@pytest.mark.parametrize("name", [name for name in PAGES if name != "benchmarks"])
def test_a_page_runs(name, empty_folder):
    Path("walker.py").write_text(WALKER)
    given = SET_UP.get(name, dict)() or {}
    scope = {"__name__": "__main__", "skerry": skerry, "parity": parity, **given}
    for language, text in blocks(PAGES[name]):
        print(text)
        if language == "sh":
            for line in shortened(text).replace("\\\n", "").splitlines():
                if shlex.split(line, comments=True):
                    run_command(line)
        elif language == "python":
            code = compile(shortened(text), f"<{name}>", "exec")
            if not is_exempt(text):
                exec(code, scope)
        elif language == "c":
            command = "cc -std=c99 -Wall -Werror -I. -c -x c - -o snippet.o"
            subprocess.run(command.split(), input=text, text=True, check=True)
        else:
            assert language in ("", "json"), (
                "Output has no language, and JSON is test_formats.py's."
            )


def test_the_page_of_commands_names_every_command_and_option_and_no_other():
    page, group = PAGES["commands"].read_text("utf-8"), typer.main.get_command(app)
    assert {*re.findall(r"`skerry (\w+)", page)} == {*group.commands}
    options = (option for each in (group, *group.commands.values()) for option in each.params)
    flags = {flag for option in options for flag in option.opts if flag.startswith("--")}
    assert {*re.findall(r"--[a-z][a-z-]*", page)} == flags | {"--help"}


def test_the_manual_names_every_setting():
    from skerry.growth.settings import GrowthSettings
    from skerry.series.settings import SeriesSettings
    from skerry.tasks.double_pole import DoublePoleSettings
    from skerry.tasks.gym.environment import GymSettings
    from skerry.tasks.tracker import TrackerSettings
    from skerry_server.settings import Settings

    kinds = (
        Settings,
        GrowthSettings,
        SeriesSettings,
        DoublePoleSettings,
        GymSettings,
        TrackerSettings,
    )
    trees = [msgspec.to_builtins(kind()) for kind in kinds]
    trees += [value for value in trees[0].values() if isinstance(value, dict)]
    manual = " ".join(page.read_text("utf-8") for page in PAGES.values()).replace("-", "_")
    quoted = {*re.findall(r"[a-z][a-z_]*", " ".join(re.findall(r"`([^`\n]+)`", manual)))}
    assert {name for tree in trees for name in tree} - quoted == set()


def test_every_link_leads_to_a_page_and_a_heading():
    for page in PAGES.values():
        links = r'(?:\]\(|src=")([\w./-]*)#?([\w-]*)[)"]'
        for name, heading in re.findall(links, page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                anchors = [
                    re.sub(r"[^\w -]", "", title).replace(" ", "-").lower() for title in titles
                ]
                assert heading in anchors, (page.name, name, heading)
