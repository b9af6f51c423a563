"""`skerry server`, `worker` and `status`, and `workers=`, as a user meets them."""

import json
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from clusters import TOKEN, Commands, eventually, free_address, gone, result_of

import skerry
from skerry.cli.main import app


@pytest.fixture
def commands(tmp_path):
    with closing(Commands(tmp_path)) as commands:
        yield commands


def test_one_seed_gives_one_digest_however_many_workers():
    before = {*psutil.Process().children()}  # Such as multiprocessing's resource tracker.
    results = [skerry.evolve("tracker", seed=3, generations=12, workers=n) for n in (0, 1, 3)]

    assert len({(result.digest, result.evaluations) for result in results}) == 1
    assert {*psutil.Process().children()} <= before


def test_workers_do_not_run_the_users_script_again(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, skerry\n"
        "print('script')\n"
        "pid = skerry.task(inputs=1, outputs=1)(lambda net: print('noise') or os.getpid())\n"
        "print(skerry.evolve(pid, evaluations=5, workers=1).score == os.getpid())\n"
    )

    assert (
        subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path) == b"script\nFalse\n"
    )


NEEDY = """
import os, time, skerry

@skerry.task(inputs=1, outputs=1)
def fit(net):
    __import__("only_" + "there")
    while os.path.exists("hold"):
        time.sleep(0.01)
    return net.step([1])[0]
"""


def test_a_cluster_from_start_to_finish(commands, tmp_path, monkeypatch, capsys):
    (tmp_path / "needy.py").write_text(NEEDY)
    (tmp_path / "hold").touch()
    (tmp_path / "equipped").mkdir()
    (tmp_path / "equipped" / "only_there.py").touch()
    address = free_address()
    lacking = commands.start("worker", address, "--processes", 1)
    server = commands.start(
        "server", "needy.py:fit", "--listen", address, "--evaluations", 60, "--json"
    )

    assert lacking.wait() == 2
    assert "No module named 'only_there'" in lacking.log.read_text()
    stranger = commands.start("worker", address, SKERRY_TOKEN="not the right token")
    assert stranger.wait() == 2
    assert "refused the token" in stranger.log.read_text()

    def status(*flags):
        app(["status", address, *flags], standalone_mode=False)
        return capsys.readouterr().out

    monkeypatch.setenv("SKERRY_TOKEN", TOKEN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "equipped"), prepend=":")
    doomed = commands.start("worker", address, "--processes", 1)
    eventually(lambda: f"{doomed.pid}/0" in status())
    (process,) = psutil.Process(doomed.pid).children()
    assert TOKEN not in str([process.cmdline(), process.environ()])
    assert json.loads(status("--json"))["evaluations"] == 0
    doomed.kill()
    if sys.platform == "linux":
        eventually(lambda: gone(process.pid))

    (tmp_path / "hold").unlink()
    worker = commands.start("worker", address, "--processes", 1)
    result = result_of(server)

    assert (result["evaluations"], result["failures"]) == (60, 0)
    assert worker.wait() == 0
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize("command", [["status"], ["worker", "--wait", "0"]])
def test_an_address_without_a_server_is_named(commands, command):
    process = commands.start(*command, address := free_address())

    assert process.wait() == 2
    (line,) = process.log.read_text().splitlines()
    assert address in line and "refused" in line
