"""skerry in a Windows Python under Wine, held against this system's own: `make windows`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from clusters import TOKEN, Commands, eventually, finished, free_address, gone, result_of

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".wine" / "python"
pytestmark = pytest.mark.timeout(900)  # The first run of each kind compiles.

WALKER = """
import skerry
from helper import TARGET

@skerry.task(inputs=1, outputs=1, minimize=True)
def walk(net):
    return sum((net.step([x])[0] - TARGET * x) ** 2 for x in (-1, 0.5, 1))
"""
TROUBLE = """
import ctypes, os, subprocess, sys, skerry
calls = []

@skerry.task(inputs=1, outputs=1)
def trouble(net):
    calls.append(net.digest)
    if len(calls) == 5 and os.path.exists("crash"):
        os.rename("crash", net.digest)
    if os.path.exists(net.digest):
        ctypes.PyDLL("kernel32").FatalExit(-1073741819)
    if os.path.exists("hang"):
        os.remove("hang")
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", os.getcwd()])
        ctypes.PyDLL("kernel32").Sleep(600_000)  # It holds the interpreter lock.
    return net.step([1])[0]
"""


def on_windows(path):
    return "Z:" + str(path).replace("/", "\\")


WINE = os.environ | {
    "WINEPREFIX": str(PYTHON.with_name("prefix")),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree=;mshtml=",
    "WINEPATH": ";".join(map(on_windows, (PYTHON, PYTHON / "Library" / "bin"))),
    "PYTHONPATH": ";".join(on_windows(ROOT / each) for each in ("", "common", "server", "worker")),
}


@pytest.fixture(scope="module", autouse=True)
def booted():
    """Once, and apart, or Wine's own services would hold the first test's pipes open."""
    os.makedirs(WINE["WINEPREFIX"], exist_ok=True)
    for command in ["wineserver", "--persistent"], ["wine", "wineboot"]:
        subprocess.run(command, env=WINE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    yield
    subprocess.run(["wineserver", "--kill"], env=WINE)


class Wine(Commands):
    def python(self, *arguments, exe=PYTHON / "python.exe", **variables):
        with (log := self.folder / f"{len(self.started)}.log").open("w") as stream:
            # Under Wine, Python cannot start with a file as its standard error.
            copier = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=stream, cwd="/")
        with copier.stdin:
            process = subprocess.Popen(
                ["wine", exe, *map(str, arguments)],
                cwd=self.folder,
                env=WINE | {"SKERRY_TOKEN": TOKEN} | variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=copier.stdin,
                text=True,
            )
        process.log = log
        self.started.append(process)
        return process

    def skerry(self, *arguments, **variables):
        return self.python("-m", "skerry", *arguments, **variables)

    def said(self, process):
        output = process.stdout.read()
        assert process.wait() == 0, process.log.read_text(errors="replace")
        return output

    def others(self):
        """The processes that work in this folder, but for those that were started here."""
        ours = {process.pid for process in self.started}
        return [
            each.pid
            for each in psutil.process_iter(["cwd", "name"])
            if each.info["cwd"] == str(self.folder) and each.info["name"] == "python.exe"
            if each.pid not in ours and not gone(each.pid)
        ]


@pytest.fixture
def wine(tmp_path):
    (folder := tmp_path / "a é").mkdir()
    commands = Wine(folder)
    yield commands
    commands.close()


def digest_here(wine, *words):
    done = finished("run", *words, "--workers", 0, "--out", "here", "--json", cwd=wine.folder)
    return json.loads(done.stdout)["digest"]


def test_the_readmes_example_gives_the_same_digest_on_two_workers_in_a_virtual_environment(wine):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]
    example = example.replace("seed=1,", "seed=1, workers=2,") + "print(result.digest)"
    assert "workers=2" in example
    (wine.folder / "example.py").write_text(example)
    here = subprocess.check_output([sys.executable, "example.py"], cwd=wine.folder, text=True)

    assert wine.said(wine.python("example.py")) == here
    make = "import _winapi, venv; del _winapi.CopyFile2"  # Wine 8 lacks it.
    wine.said(wine.python("-c", f"{make}; venv.create('env', system_site_packages=True)"))
    assert wine.said(wine.python("example.py", exe=wine.folder / "env/Scripts/python.exe")) == here


@pytest.mark.parametrize(
    "words",
    [
        ["tracker", "--islands", 2, "--generations", 30],
        ["gym:CartPole-v1", "--generations", 2, "--workers", 2],
        ["codes.csv", "--target", "code", "--generations", 2, "--workers", 2],
    ],
)
def test_each_kind_of_run_gives_the_same_digest_and_exports(wine, words):
    shutil.copy(ROOT / "tests" / "cases" / "codes.csv", wine.folder)
    ran = json.loads(wine.said(wine.skerry("run", *words, "--seed", 1, "--out", "run", "--json")))
    alone = words[: words.index("--workers")] if "--workers" in words else words

    assert ran["digest"] == digest_here(wine, *alone, "--seed", 1)
    assert (wine.folder / "run" / "report.html").exists()
    wine.said(wine.skerry("export", "run", "--integer", "--out", "there.h"))
    finished("export", "here", "--integer", "--out", "here.h", cwd=wine.folder)
    assert (wine.folder / "there.h").read_bytes() == (wine.folder / "here.h").read_bytes()


def test_a_killed_run_takes_its_workers_along_and_resumes_to_the_same_digest(wine):
    words = "tracker", "--seed", 2, "--set", "task.steps=100", "--generations", 4000
    first = wine.skerry("run", *words, "--workers", 2, "--out", "run")
    eventually((wine.folder / "run" / "best.json").exists, 600)
    second = wine.skerry("resume", "run")
    assert second.wait() == 2 and "Another process" in second.log.read_text(errors="replace")
    assert len(wine.others()) == 2

    first.kill()
    eventually(lambda: not wine.others())
    resumed = json.loads(wine.said(wine.skerry("resume", "run", "--json")))
    assert resumed["digest"] == digest_here(wine, *words)


def test_a_crash_fails_its_network_and_a_hang_is_stopped_with_all_it_started(wine):
    (wine.folder / "trouble.py").write_text(TROUBLE)
    (wine.folder / "hang").touch()
    task = on_windows(wine.folder / "trouble.py") + ":trouble"
    words = "--seed", 1, "--workers", 1, "--set", "verify=false", "--population", 8, "--json"
    wine.said(
        wine.skerry("run", task, *words, "--algorithm", "ga", "--timeout", 5, "--generations", 1)
    )
    assert not (wine.folder / "hang").exists()
    eventually(lambda: not wine.others())

    (wine.folder / "crash").touch()
    run = wine.skerry("run", task, *words, "--algorithm", "ga", "--generations", 2)
    assert json.loads(wine.said(run))["failures"]
    assert "exit status 0xc0000005" in run.log.read_text(errors="replace")


def test_a_busy_worker_ends_when_its_run_is_killed(wine):
    (wine.folder / "trouble.py").write_text(TROUBLE)
    (wine.folder / "hang").touch()
    run = wine.skerry("run", "trouble.py", "--workers", 1)
    eventually(lambda: len(wine.others()) == 2, 600)
    run.kill()
    eventually(lambda: not wine.others())


def test_ctrl_c_ends_a_run_in_good_order_even_in_a_long_trial(wine):
    program = """if True:
        import signal, threading, time, skerry
        calls = []
        @skerry.task(inputs=1, outputs=1)
        def slow(net):
            calls.append(1)
            if len(calls) == 3000:
                threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
                time.sleep(600)
            return net.step([1])[0]
        try:
            skerry.evolve(slow, workers=0, time=600, out="run")
        except KeyboardInterrupt:
            print(skerry.resume("run", slow, workers=0, time=0.1).ending)
    """
    (wine.folder / "slow.py").write_text(program)
    assert wine.said(wine.python("slow.py")) == "time\n"


@pytest.mark.parametrize("server", ["start", "skerry"], ids=["served from here", "from Windows"])
def test_a_worker_on_the_other_system_is_sent_the_tasks_modules(wine, server):
    (sources := wine.folder / "task").mkdir()
    (sources / "walker.py").write_text(WALKER)
    (sources / "helper.py").write_text("TARGET = 0.3")
    words, address = ("task/walker.py", "--seed", 1, "--generations", 5), free_address()
    expected = digest_here(wine, *words)
    serving = getattr(wine, server)("server", *words, "--listen", address, "--json")
    eventually(lambda: "Listening" in serving.log.read_text(errors="replace"), 600)
    shutil.rmtree(sources)
    worker = (wine.skerry if server == "start" else wine.start)("worker", address, "--processes", 2)

    assert result_of(serving)["digest"] == expected
    assert worker.wait() == 0


def test_a_server_makes_a_token_that_its_workers_find(wine):
    address = free_address()
    words = "xor", "--generations", 2, "--listen", address, "--json"
    serving = wine.skerry("server", *words, SKERRY_TOKEN="")
    worker = wine.skerry("worker", address, "--processes", 1, SKERRY_TOKEN="")
    assert result_of(serving)["evaluations"]
    assert worker.wait() == 0
