"""The command as a newcomer meets it."""

import json
import os
import pty
import re
import subprocess
import sys

import pytest
from clusters import finished
from test_recordings import hums

import skerry


def test_a_run_draws_the_path_and_says_where_the_result_is(tmp_path):
    done = finished("run", "tracker", "--seed", 1, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    grid = done.stdout.splitlines()[:32]
    assert "".join(grid).count("o") == 88  # The ant stands on the 89th.
    assert "runs/tracker-1/best.json" in done.stdout
    assert skerry.load(tmp_path / "runs/tracker-1").links > 0


def test_the_summary_offers_smaller_networks_and_score_wants_fresh_rows(tmp_path):
    recordings, labels = hums(3, 0)
    rows = (
        f"r{k},{labels[k]},{x},{y}\n" for k, steps in enumerate(recordings) for x, y in steps[:60]
    )
    (tmp_path / "hums.csv").write_text("".join(["take,pitch,x,y\n", *rows]))
    words = "--target pitch --sequence take --evaluations 8 --seed 1 --workers 0 --out run"
    summary = finished("run", "hums.csv", *words.split(), cwd=tmp_path).stdout
    score, links = re.search(r"smaller ones scored (\S+) with ([\d,]+) links", summary).groups()
    picked = "--max-links", links.replace(",", "")
    assert (
        f"was {score}," in finished("export", "run", *picked, "--out", "a.h", cwd=tmp_path).stderr
    )
    assert "has learned the rows" in finished("score", "run", cwd=tmp_path).stderr


def test_flags_win_over_set_and_set_over_the_file(tmp_path):
    (tmp_path / "ant.toml").write_text("seed = 1\nevaluations = 10\n[task]\nsteps = 2\n")
    words = ["--config", "ant.toml", "--set", "seed=2", "--set", "evaluations=500", "--seed", "3"]
    (tmp_path / "line.txt").write_text(".####.\n")
    done = finished(
        "run", "tracker", *words, "--set", "task.trail=line.txt", "--json", cwd=tmp_path
    )
    result = json.loads(done.stdout)
    assert (result["seed"], result["evaluations"], result["score"]) == (3, 500, 2)


def test_a_terminal_gets_a_live_panel(tmp_path):
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "skerry",
        "run",
        "tracker",
        "--set",
        "task.steps=90",
        "--time",
        "1.5",
        "--json",
    ]
    options = {"cwd": tmp_path, "env": os.environ | {"TERM": "xterm", "COLUMNS": "120"}}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, **options):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):  # Linux's way to end a terminal's output.
            while chunk := os.read(ours, 4096):
                shown += chunk
    assert b"\x1b[2K" in shown  # It redraws in place.
    assert re.search(rb"best.*median.*links.*evaluations/s.*workers.*left", shown)


def test_a_file_that_a_task_leaves_open_is_complete_after_the_run(tmp_path):
    (tmp_path / "own.py").write_text(
        "import skerry\n"
        "LOG = open('log', 'w')\n"
        "task = skerry.task(inputs=1, outputs=1)(lambda net: LOG.write('x'))\n"
    )
    finished("run", "own.py", "--evaluations", 3, "--workers", 0, cwd=tmp_path)
    assert (tmp_path / "log").read_text().startswith("xxx")


def test_help_imports_nothing_heavy():
    code = "import sys, skerry.cli.main; print({'numba', 'numpy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("run", "Missing argument 'TASK'. See skerry run --help."),
        ("rn tracker", "Did you mean 'run'?"),
        ("run tracker --time 5s", "'--time'"),
        ("run tracker --time", "'--time' requires an argument"),
        ("run tracker --generation 5", "--generations"),
        ("run crane", "Did you mean crane.py?"),
        ("run loan book.xlsx", "in quotes"),
        ("status .", "skerry watch"),
        ("run traker", "Did you mean tracker?"),
        ("run tracker --set task.step=4", "Did you mean task.steps?"),
        ("run tracker --set task.steps=many", "task.steps cannot be 'many'"),
        ("run tracker --algorithm neat", "Choose from: auto, cma, ga, gnarl, gannag"),
        ("run tracker --set gnarl.add_links.least=9", "must not be above most"),
        ("run tracker --set task.trail=none.txt", "Cannot read the trail none.txt"),
        ("server tracker --listen nowhere", "HOST:PORT"),
        ("worker 127.0.0.1:99999", "HOST:PORT"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(tmp_path, words, remedy):
    (tmp_path / "crane.py").touch()
    (tmp_path / "crane.h").touch()
    done = finished(*words.split(), cwd=tmp_path, env=os.environ | {"SKERRY_TOKEN": "t" * 16})
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    assert remedy in done.stderr
    assert not (tmp_path / "runs").exists()
