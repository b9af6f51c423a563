"""Users' code reaches workers from wherever it was written."""

import json
import os
import shutil
import subprocess
import sys

import cloudpickle
import pytest
from support import random_genome

import skerry
from skerry.tasks.catalog import resolve_task
from skerry_common.folders import cache_folder
from skerry_common.trials import alike
from skerry_worker.tasks.mirrors import remove_unused_mirrors

PROJECT = {
    "job.py": """
import dataclasses, functools, importlib, os
from pathlib import Path
from random import random

import skerry
import near

print("loading")
near.GAIN = 3
AT_IMPORT = float(Path(__file__).with_name("unlisted.txt").read_text())

@dataclasses.dataclass
class Goal:
    value: float

@functools.cache
def beside():
    return float((Path(__file__).parent / "data" / "a.txt").read_text())

def load():
    global FROM_SETUP
    FROM_SETUP = float(open("data/b.txt").read())

@skerry.task(inputs=1, outputs=[(0, 100)], minimize=True, setup=load, files="data")
def miss(net):
    from parts.lazy import LAZY
    assert importlib.import_module("by_name").HERE
    print("scoring"), os.write(1, b"from C\\n")
    goal = Goal(near.amplified(LAZY) + AT_IMPORT + beside() + FROM_SETUP)
    assert goal.value == 3 * 2 + 10 + 20 + 40
    return abs(net.step([1])[0] - goal.value) + random() / 1000
""",
    "near.py": "GAIN = 1\ndef amplified(x):\n    return GAIN * x\n",
    "parts/lazy.py": "from .deeper import LAZY\n",
    "parts/deeper.py": "LAZY = 2\n",
    "by_name.py": "HERE = True\n",
    "unlisted.txt": "10",
    "data/a.txt": "20",
    "data/b.txt": "40",
}


@pytest.fixture
def project(tmp_path):
    for name, text in PROJECT.items():
        (tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "project" / name).write_text(text)
    (tmp_path / "elsewhere").mkdir()
    return tmp_path / "project"


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_worker_that_has_none_of_the_files_gives_the_same_result_and_json_stays_clean(project):
    options = "job.py:miss", "--seed", "1", "--evaluations", "40", "--json"
    here = json.loads(python("-m", "skerry", "run", *options, "--workers", "0", cwd=project))
    environment = os.environ | {"SKERRY_TOKEN": "a token for this test"}
    copies = cache_folder("tasks")
    command = [sys.executable, "-m", "skerry", "server", *options, "--listen", "127.0.0.1:0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=project, env=environment, **pipes) as server:
        try:
            address = next(line for line in server.stderr if "Listening" in line).split()[-1]
            for name in PROJECT:
                (project / name).unlink()
            shutil.rmtree(project / "parts")
            worker = "-m", "skerry", "worker", address, "--processes", "1"
            python(*worker, cwd=project.with_name("elsewhere"), env=environment)
            there = json.loads(server.communicate()[0])
        finally:
            server.kill()
    assert here["failures"] == there["failures"] == 0
    assert (here["digest"], here["score"]) == (there["digest"], there["score"])
    assert not [*copies.glob(f"*{project}")]


def test_copies_of_files_last_only_while_a_process_uses_them(tmp_path, monkeypatch):
    monkeypatch.setenv("SKERRY_CACHE", str(tmp_path))
    code = "from skerry_worker.tasks.mirrors import mirror_of\n"
    code += f"print(mirror_of({{'{tmp_path}/absent': memoryview(b'7')}}), flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as user:
        user.stdout.readline()
        remove_unused_mirrors()
        assert [copy.read_text() for copy in tmp_path.rglob("absent")] == ["7"]
        user.kill()
    remove_unused_mirrors()
    assert not [*tmp_path.rglob("absent")]


OVERLOADING = """
import numba.extending, numpy as np, skerry

@numba.extending.overload(np.einsum)
def stand_in(x):
    return lambda x: REWARD

def reset(state):
    return (0.0,)

def step(state, action):
    return (0.0,), np.einsum(1.0), True

task = skerry.simulation(reset, step, state={}, inputs=1, outputs=1, steps=1)
"""


def test_an_overload_reaches_workers_and_an_edit_to_it_is_compiled(tmp_path):
    run = "-B", "-m", "skerry", "run", "own.py", "--evaluations", "2", "--workers", "1", "--json"
    for reward in 3, 4:
        (tmp_path / "own.py").write_text(OVERLOADING.replace("REWARD", str(reward)))
        assert json.loads(python(*run, cwd=tmp_path))["score"] == reward


NO_GUARD = """
import numba, skerry
print("once")

@numba.njit
def double(x):
    return 2 * x

def aiming_at(goal):
    return skerry.task(inputs=1, outputs=1)(lambda net: -abs(double(net.step([1])[0]) - goal))

runs = [skerry.evolve(aiming_at(0.5), seed=1, evaluations=40, workers=n) for n in (0, 1)]
print(len({run.digest for run in runs}), runs[1].failures)
"""


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(NO_GUARD)
    assert python("script.py", cwd=tmp_path).split() == ["once", "1", "0"]


def test_code_that_has_no_file_reaches_workers_as_from_a_notebook(capsys):
    exec(compile(NO_GUARD, "<cell 1>", "exec"), {"__name__": "__main__"})
    assert capsys.readouterr().out.split() == ["once", "1", "0"]


def test_a_task_file_with_a_lock_is_imported_on_the_worker_instead(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "locked.py").write_text(
        "import skerry, threading\n"
        "LOCK = threading.Lock()\n"
        "@skerry.task(inputs=1, outputs=1)\n"
        "def guarded(net):\n"
        "    with LOCK:\n"
        "        return 7\n"
    )
    assert skerry.evolve(tmp_path / "locked.py", evaluations=3, workers=1).score == 7


def test_a_traceback_from_code_that_travelled_keeps_its_file_and_line():
    task = resolve_task(skerry.task(inputs=3, outputs=2)(lambda net: {}["absent"]), {})
    error = cloudpickle.loads(cloudpickle.dumps(task)).evaluate(alike(random_genome(0), 0)).error
    assert "test_shipping.py" in error and '{}["absent"]' in error


def test_what_cannot_be_sent_is_named_with_the_remedy():
    with open(__file__, "rb") as file:
        task = resolve_task(skerry.task(inputs=1, outputs=1)(lambda net: file.tell()), {})
        with pytest.raises(skerry.UserError, match=r"BufferedReader.*setup"):
            cloudpickle.dumps(task)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("x = 1\n1 / 0", "f", r"ZeroDivisionError.*broken\.py, line 2"),
        ("def f(:", "f", r"SyntaxError.*broken\.py, line 1"),
        ("def fitness(net): pass", "fitnes", "Did you mean fitness"),
        ("def fitness(net): pass", "fitness", r"@skerry\.task"),
    ],
)
def test_a_faulty_task_file_gets_one_line(tmp_path, monkeypatch, text, name, message):
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "broken.py").write_text(text)
    with pytest.raises(skerry.UserError, match=message) as caught:
        skerry.evolve(f"{tmp_path / 'broken.py'}:{name}")
    assert "\n" not in str(caught.value)
