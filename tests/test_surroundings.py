"""Whatever else happens on the machine, a run loses nothing and spoils nothing."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from clusters import Commands, eventually, finished, result_of

import skerry
from skerry_server.store.reader import RunFolder

# Too few steps to finish the trail, so that only a limit ends the run.
SHORT = {"seed": 3, "population": 40, "workers": 0, "set": {"task.steps": 60}}
FLAGS = ["--seed", "3", "--population", "40", "--workers", "0", "--set", "task.steps=60"]


@pytest.fixture
def commands(tmp_path):
    with closing(Commands(tmp_path)) as started:
        yield started


@pytest.fixture
def endless(tmp_path, commands):
    def start(**variables):
        flags = *FLAGS, "--out", "run", "--resume", "--time", 1000, "--json"
        process = commands.start("run", "tracker", *flags, **variables)
        eventually((tmp_path / "run" / "best.json").exists)
        return process

    return start


def evaluations(folder):
    return RunFolder(folder).facts()["progress"]["evaluations"]


def python(program, **options):
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_is_saved_while_a_reader_holds_a_cursor(tmp_path, endless, ending):
    process, folder = endless(), tmp_path / "run"
    with closing(sqlite3.connect(folder / "run.sqlite", timeout=30)) as reader:
        cursor = reader.execute("SELECT * FROM facts")
        cursor.fetchone()
        before = evaluations(folder)
        eventually(lambda: evaluations(folder) > before)
        process.send_signal(ending)
        assert process.wait() == {signal.SIGTERM: 130, signal.SIGKILL: -9}[ending]
        total = evaluations(folder) + 100
        assert skerry.resume(folder, evaluations=total, workers=0).evaluations == total
    with closing(sqlite3.connect(folder / "run.sqlite")) as reader:
        ((result,),) = reader.execute("SELECT json FROM facts WHERE name = 'result'")
    assert json.loads(result)["evaluations"] == total


def test_other_clients_see_the_run_again_once_the_cursor_is_closed(tmp_path, endless):
    endless()
    with closing(sqlite3.connect(tmp_path / "run" / "run.sqlite", timeout=30)) as reader:
        cursor = reader.execute("SELECT * FROM facts")
        cursor.fetchone()
        eventually((tmp_path / "run" / "run.sqlite.spare").exists)
        cursor.close()
        query, seen = "SELECT max(evaluations) FROM history", evaluations(tmp_path / "run")
        eventually(lambda: reader.execute(query).fetchall()[0][0] > seen)


def test_a_moved_run_stops_and_spares_the_next_run_at_its_path(tmp_path, endless):
    process = endless()
    process.send_signal(signal.SIGSTOP)
    (tmp_path / "run").rename(tmp_path / "moved")
    later = skerry.evolve("xor", evaluations=50, workers=0, out=tmp_path / "run")
    process.send_signal(signal.SIGCONT)

    assert process.wait() == 1 and "was moved or removed" in process.log.read_text()
    assert RunFolder(tmp_path / "run").facts()["result"]["digest"] == later.digest
    assert skerry.load(tmp_path / "run").digest == later.digest
    assert skerry.resume(tmp_path / "moved", time=0.01, workers=0).evaluations


def test_a_run_that_is_refused_after_losing_its_folder_removes_nothing(tmp_path):
    def usurped(net):
        if not (tmp_path / "first").exists():
            (tmp_path / "run").rename(tmp_path / "first")
            finished("run", "xor", "--evaluations", 50, "--out", tmp_path / "run")

    with pytest.raises((skerry.UserError, skerry.RunError)):
        skerry.evolve(skerry.task(inputs=1, outputs=1)(usurped), workers=0, out=tmp_path / "run")
    assert evaluations(tmp_path / "run")


def test_files_that_skerry_did_not_write_are_left_alone(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    first = skerry.evolve("tracker", generations=2, out=tmp_path, **SHORT)
    assert skerry.resume(tmp_path, generations=3).report == first.report
    assert "tracker" in first.report.read_text()
    assert finished("report", tmp_path, "--out", tmp_path / "notes.txt").returncode == 2
    flags = "--listen", "127.0.0.1:0", "--address-file", "notes.txt"
    environment = os.environ | {"SKERRY_TOKEN": "a token for this test"}
    assert finished("server", "xor", *flags, cwd=tmp_path, env=environment).returncode == 2
    assert (tmp_path / "report.html").read_text() == (tmp_path / "notes.txt").read_text() == "mine"


POOLS = """
import multiprocessing, skerry

def square(x):
    return x * x

def squares():
    with multiprocessing.Pool(2) as pool:
        return sum(pool.map(square, [1, 2]))

@skerry.task(inputs=1, outputs=1, memory=False)
def pooled(net):
    return squares()
"""


def test_a_process_pool_works_in_a_callback_and_in_a_fitness(tmp_path):
    program = POOLS + (
        "import time\n"
        "multiprocessing.set_start_method('fork')\n"  # Only a fork could find `square` here.
        "pause = lambda row: bool(squares() and time.sleep(1))\n"
        "result = skerry.evolve(pooled, generations=1, population=2, workers=1, callback=pause)\n"
        "print(result.ending, result.score, result.failures)"
    )
    assert python(program).split() == ["generations", "5.0", "0"]
    (tmp_path / "pools.py").write_text(POOLS)
    done = finished("run", "pools.py", "--evaluations", 2, "--workers", 1, "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["score"] == 5


WRITER = """
import os, skerry

@skerry.task(inputs=1, outputs=1, memory=False, files=["data"])
def writer(net):
    with open("data/log.txt", "a") as log:
        log.write(".")
    if os.path.getsize("data/log.txt") == 5:
        os._exit(1)
    return 0.0
"""


def test_what_a_task_writes_stays_in_the_users_folder_when_its_worker_is_replaced(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "log.txt").touch()
    (tmp_path / "writer.py").write_text(WRITER)
    assert not finished(
        "run", "writer.py", "--evaluations", 40, "--workers", 1, cwd=tmp_path
    ).returncode
    assert (tmp_path / "data" / "log.txt").stat().st_size >= 40


def test_what_a_task_writes_on_another_host_outlasts_the_copies(tmp_path, monkeypatch):
    monkeypatch.setenv("SKERRY_CACHE", str(tmp_path))
    program = "from skerry_worker.tasks.mirrors import *\n"
    python(f"{program}(mirror_of({{'/absent/a': memoryview(b'7')}})[1] / 'out').write_text('8')")
    python(f"{program}remove_unused_mirrors()")
    assert [file.read_text() for file in tmp_path.glob("tasks/*/**/*")] == ["8"]


def test_a_damaged_kernel_is_compiled_again(tmp_path):
    program = "from skerry_worker.training.noise import _draws; print(_draws().std().round(3))"
    environment = os.environ | {"SKERRY_CACHE": str(tmp_path)}
    assert python(program, env=environment) == "1.0\n"
    (entry,) = tmp_path.glob("kernels/*.kernel")
    content = entry.read_bytes()
    code = content.index(b"\x7fELF") + 64
    entry.write_bytes(content[:code] + b"\xcc" * 1000 + content[code + 1000 :])
    assert python(program, env=environment) == "1.0\n"


def test_a_hang_up_saves_the_run(tmp_path, endless):
    process = endless()
    process.send_signal(signal.SIGHUP)
    assert process.wait() == 130
    assert RunFolder(tmp_path / "run").facts()["result"]["ending"] == "interrupted"


@pytest.mark.parametrize("redirection", ["2>&1 | head -c 1", "2>&- >&-"])
def test_a_run_outlasts_the_reader_of_its_output(tmp_path, redirection):
    (tmp_path / "loud.py").write_text(
        "import skerry, time\n"
        "f = skerry.task(inputs=1, outputs=1)(lambda net: print('.') or time.sleep(0.01) or 0)"
    )
    command = (
        f"{sys.executable} -m skerry run loud.py --time 1.5 --workers 1 --out run {redirection}"
    )
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], cwd=tmp_path, capture_output=True
    )
    result = RunFolder(tmp_path / "run").facts()["result"]
    assert (done.returncode, result["ending"], result["failures"]) == (0, "time", 0)


def test_ctrl_c_during_the_imports_shows_no_traceback(tmp_path):
    (tmp_path / "typer.py").write_text("import os, time\nos.kill(os.getpid(), 2)\ntime.sleep(9)")
    done = finished("run", "xor", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")


def test_a_user_without_a_home_can_run_and_is_told_of_the_token(tmp_path):
    homeless = (
        "import pwd, sys\npwd.getpwuid = {}.__getitem__\nfrom skerry.__main__ import main\n"
        "from skerry_common.folders import cache_folder\nprint(cache_folder('kernels'))\n"
        "sys.argv[1:] = 'server', 'xor', '--listen', '127.0.0.1:0'\nmain()"
    )
    done = subprocess.run(
        [sys.executable, "-c", homeless], env={}, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and "Set SKERRY_TOKEN" in done.stderr
    assert done.stdout.startswith("/") and not [*tmp_path.iterdir()]


def test_a_fitness_may_change_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    wandering = skerry.task(inputs=1, outputs=1)(lambda net: os.chdir(tmp_path / "elsewhere") or 0)
    result = skerry.evolve(wandering, evaluations=20, workers=0, out="run")
    assert skerry.load(result.folder).digest == result.digest and result.report.exists()


def test_an_empty_database_is_called_empty(tmp_path):
    (tmp_path / "run.sqlite").touch()
    with pytest.raises(skerry.UserError, match=r"run\.sqlite is empty"):
        skerry.resume(tmp_path)


NO_LOCKS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
int flock(int fd, int operation) { errno = FAULT; return -1; }
static int refusing(int fd, int command, long argument) {
    if (command == F_SETLK || command == F_SETLKW || command == F_GETLK) return flock(fd, 0);
    return ((int (*)(int, int, long))dlsym(RTLD_NEXT, "fcntl64"))(fd, command, argument);
}
int wrapped(int fd, int command, long argument) __asm__("fcntl64");
int wrapped(int fd, int command, long argument) { return refusing(fd, command, argument); }
int plain(int fd, int command, long argument) __asm__("fcntl");
int plain(int fd, int command, long argument) { return refusing(fd, command, argument); }
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize("fault", ["ENOLCK", "ENOSYS"])
def test_a_file_system_without_locks_runs_refuses_a_second_writer_and_resumes(
    tmp_path, commands, endless, fault
):
    shim = tmp_path / "shim.so"
    compiler = "cc", "-shared", "-fPIC", f"-DFAULT={fault}", "-x", "c", "-", "-o", shim
    subprocess.run(compiler, input=NO_LOCKS, text=True, check=True)
    first = endless(LD_PRELOAD=str(shim))
    second = commands.start("resume", "run", LD_PRELOAD=str(shim))
    assert second.wait() == 2 and "Another process" in second.log.read_text()
    assert commands.start("report", "run", LD_PRELOAD=str(shim)).wait() == 0
    first.kill()
    first.wait()
    resumed = commands.start("resume", "run", "--time", 0.1, "--json", LD_PRELOAD=str(shim))
    assert result_of(resumed)["evaluations"]


def test_numba_without_its_compiler_is_named():
    done = finished("run", "xor", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert done.returncode == 2 and "Unset it" in done.stderr and "Traceback" not in done.stderr


def test_a_result_can_be_started_from_and_resumed(tmp_path):
    first = skerry.evolve("tracker", generations=3, out=tmp_path, **SHORT)
    assert skerry.evolve("tracker", from_=first, generations=1, **SHORT).score >= first.score
    assert skerry.resume(first, generations=4).generations == 4
