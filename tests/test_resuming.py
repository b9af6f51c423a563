import os
import resource
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from clusters import Commands, eventually, result_of

import skerry
from skerry_common.arrays import encode
from skerry_common.network.file import from_json
from skerry_common.trials import repeats
from skerry_server.evolution.brood import Brood
from skerry_server.store.checkpoints import write_checkpoint
from skerry_server.store.reader import RunFolder
from skerry_server.store.store import Store

# Too few steps to finish the trail, so that only a limit ends the run.
SHORT = {"seed": 3, "population": 40, "workers": 0, "set": {"task.steps": 60}}
SHORT_FLAGS = ["--seed", "3", "--population", "40", "--workers", "0", "--set", "task.steps=60"]


def course(result):
    """All that must not depend on where a run was cut."""
    history = [repr(row._replace(seconds=0)) for row in result.history]
    return result.digest, result.score, result.evaluations, result.generations, history


def execute(folder, query, *values):
    with closing(sqlite3.connect(folder / "run.sqlite")) as database, database:
        return database.execute(query, values).fetchall()


@pytest.fixture
def commands(tmp_path):
    with closing(Commands(tmp_path)) as started:
        yield started


@pytest.fixture
def folder(tmp_path):
    skerry.evolve("tracker", generations=5, out=tmp_path / "run", **SHORT)
    return tmp_path / "run"


@pytest.mark.parametrize("algorithm", ["auto", "gnarl", "gannag"])
@pytest.mark.parametrize("parallel", [None, 20])
def test_a_run_cut_by_any_limit_resumes_to_the_undisturbed_result(tmp_path, algorithm, parallel):
    options = SHORT | {"algorithm": algorithm, "parallel": parallel}
    whole = skerry.evolve("tracker", evaluations=3001, **options)

    skerry.evolve("tracker", generations=3, out=tmp_path, **options)
    cut = skerry.resume(tmp_path, evaluations=777)
    skerry.resume(tmp_path, time=cut.seconds + 1e-3, evaluations=1500)
    skerry.resume(tmp_path, evaluations=2000, callback=lambda generation: True)

    assert course(cut) == course(skerry.evolve("tracker", evaluations=777, **options))
    assert course(skerry.resume(tmp_path, evaluations=3001)) == course(whole)


@skerry.task(inputs=1, outputs=1, minimize=True)
def noisy(net, rng):
    x = rng.uniform(-1, 1)
    return (net.step([x])[0] - x * x) ** 2


def test_a_python_task_is_given_again_and_noise_is_no_bar(tmp_path):
    options = {"seed": 1, "workers": 0}
    skerry.evolve(noisy, evaluations=300, out=tmp_path, resume=True, **options)

    with pytest.raises(skerry.UserError, match="Give it again"):
        skerry.resume(tmp_path, evaluations=500)
    skerry.resume(tmp_path, noisy, evaluations=500, workers=0)
    again = skerry.evolve(noisy, evaluations=900, out=tmp_path, resume=True, workers=0)

    assert course(again) == course(skerry.evolve(noisy, evaluations=900, **options))


def test_a_finished_run_gives_its_result_again_without_any_work(tmp_path):
    first = skerry.evolve(noisy, evaluations=300, out=tmp_path, workers=0)
    stored = (tmp_path / "run.sqlite").read_bytes()

    assert skerry.resume(tmp_path).summary() == first.summary()
    assert skerry.resume(tmp_path, noisy).report == first.report
    assert (tmp_path / "run.sqlite").read_bytes() == stored


def test_a_kill_leaves_a_usable_folder_and_the_same_command_goes_on(tmp_path, commands):
    command = "run", "tracker", *SHORT_FLAGS, "--out", tmp_path, "--resume"
    process = commands.start(*command, "--time", 1000)
    eventually((tmp_path / "best.json").exists)
    assert RunFolder(tmp_path).running
    with pytest.raises(skerry.UserError, match="Another process is running"):
        skerry.resume(tmp_path)
    process.kill()
    process.wait()

    stored = RunFolder(tmp_path)
    assert not stored.running and "result" not in stored.facts()
    assert stored.front()[-1].score == stored.facts()["progress"]["score"]
    assert len(from_json(stored.front()[0].network)[0].links) == stored.front()[0].links
    assert skerry.load(tmp_path).links

    total = stored.facts()["progress"]["evaluations"] + 1000
    whole = skerry.evolve("tracker", evaluations=total, **SHORT)
    assert (
        result_of(commands.start(*command, "--evaluations", total, "--json"))["digest"]
        == whole.digest
    )
    assert [row[:3] for row in stored.history()] == [row[:3] for row in whole.history]


STUCK = """
import ctypes, pathlib, skerry

@skerry.task(inputs=1, outputs=1)
def stuck(net):
    with open("calls", "a") as calls:
        calls.write(".")
    while pathlib.Path("calls").stat().st_size > 3:
        # Never returns, even for a signal: a thread that waits for a mutex that it holds.
        mutex = ctypes.create_string_buffer(64)
        ctypes.CDLL(None).pthread_mutex_lock(mutex)
        ctypes.CDLL(None).pthread_mutex_lock(mutex)
    return net.step([1])[0]
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_exits_even_from_a_trial_that_never_returns(tmp_path, commands, number):
    (tmp_path / "stuck.py").write_text(STUCK)
    calls = tmp_path / "calls"
    process = commands.start("run", "stuck.py:stuck", "--workers", 0, "--out", "run")
    eventually(lambda: calls.exists() and calls.stat().st_size > 3)
    process.send_signal(number)

    assert process.wait(60) == 130
    with closing(Store(tmp_path / "run")) as store:
        state = store.load()
    assert state.totals.evaluations + state.islands[0].broods[0].back > 0


def test_sigterm_saves_and_then_ends_the_program_that_called_evolve(tmp_path):
    script = f"""
import signal, skerry
stop = lambda row: row.generation == 3 and signal.raise_signal(signal.SIGTERM)
skerry.evolve("tracker", out={str(tmp_path)!r}, callback=stop, **{SHORT})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGTERM
    assert RunFolder(tmp_path).facts()["progress"]["generations"] == 3


def test_a_copy_resumes_from_another_directory_but_not_with_changed_data(tmp_path, monkeypatch):
    trail = tmp_path / "trail.txt"
    trail.write_text(".###....\n...#....\n...#.##.\n........\n.#....#.\n")
    options = SHORT | {"set": {"task.trail": "trail.txt", "task.steps": 9}}
    monkeypatch.chdir(tmp_path)
    whole = skerry.evolve("tracker", generations=8, **options)
    skerry.evolve("tracker", generations=4, out="tracker", **options)
    monkeypatch.chdir(shutil.copytree("tracker", tmp_path / "far" / "away"))

    assert course(skerry.resume(".", generations=8)) == course(whole)
    trail.write_text(trail.read_text().replace(".##.", "..#."))
    with pytest.raises(skerry.UserError, match="has changed"):
        skerry.resume(".", generations=9)
    assert RunFolder(".").facts()["result"]["generations"] == 8


def test_the_stored_command_repeats_a_run_that_the_clock_ended(tmp_path, commands):
    options = SHORT | {"algorithm": "gnarl", "gnarl": {"noise": 0.5}}
    first = skerry.evolve("tracker", time=0.05, out=tmp_path / "run", **options)

    _, *words = shlex.split(RunFolder(first.folder).facts()["command"])

    assert result_of(commands.start(*words, "--json"))["digest"] == first.digest


def test_settings_that_decide_the_course_cannot_change(folder):
    with pytest.raises(skerry.UserError, match="began with seed 3, which cannot become 4"):
        skerry.resume(folder, seed=4)
    with pytest.raises(skerry.UserError, match="already holds a run"):
        skerry.evolve("tracker", out=folder)


def test_a_target_that_was_reached_gives_way_to_a_new_limit(tmp_path):
    assert skerry.evolve("tracker", target_score=3, out=tmp_path, **SHORT).ending == "target"
    assert skerry.resume(tmp_path).ending == "target"
    assert skerry.resume(tmp_path, generations=30).generations == 30


def test_a_damaged_checkpoint_gives_way_to_the_one_before(folder):
    whole = skerry.resume(folder, generations=9)
    spoil = "UPDATE checkpoints SET bytes = zeroblob(99) WHERE part = 0"
    execute(folder, f"{spoil} AND id = (SELECT max(id) FROM checkpoints)")

    assert course(skerry.resume(folder, generations=9)) == course(whole)
    execute(folder, spoil)
    with pytest.raises(skerry.UserError, match="no checkpoint matches its checksum"):
        skerry.resume(folder)


def test_a_checkpoint_is_written_without_a_copy_of_its_brood(folder):
    with closing(Store(folder)) as store:
        state = store.load()
    trials = repeats(state.totals.champion.genome, 0, 50_000)
    links = trials.genomes.links
    links["weight"] = np.random.default_rng(0).normal(size=len(links))
    state.islands[0].broods = [Brood(5, trials, len(trials), 0)]

    with closing(sqlite3.connect(folder / "run.sqlite")) as database, database:
        tracemalloc.start()
        write_checkpoint(database, state)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()

    with closing(Store(folder)) as store:
        assert encode(store.load()) == (whole := encode(state))
    assert peak < len(whole) / 2


def test_a_genome_that_would_lead_a_kernel_astray_is_refused_despite_its_checksum(folder):
    with closing(Store(folder)) as store:
        state = store.load()
    state.totals.champion.genome.links["source"][0] = 10**6
    with closing(sqlite3.connect(folder / "run.sqlite")) as database, database:
        write_checkpoint(database, state)

    with pytest.raises(skerry.UserError, match="a link starts at no neuron"):
        skerry.resume(folder)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + bytes(len(data) - 4096),
        lambda data: b"some other file",
    ],
)
def test_a_damaged_file_gets_one_line_and_is_left_alone(folder, spoil):
    file = folder / "run.sqlite"
    file.write_bytes(spoilt := spoil(file.read_bytes()))

    with pytest.raises(skerry.UserError, match="is damaged"):
        skerry.resume(folder)
    assert file.read_bytes() == spoilt


def test_a_later_format_asks_for_an_upgrade(folder):
    execute(folder, "PRAGMA user_version = 3")
    with pytest.raises(skerry.UserError, match="Upgrade skerry"):
        RunFolder(folder)


def test_a_disk_that_takes_no_more_spares_the_last_checkpoint(folder):
    size = (folder / "run.sqlite").stat().st_size

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    command = [sys.executable, "-m", "skerry", "resume", folder, "--generations", "600"]
    full = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)

    assert full.returncode == 1 and "checkpoint is intact" in full.stderr
    assert "Traceback" not in full.stderr
    whole = skerry.evolve("tracker", generations=20, **SHORT)
    assert course(skerry.resume(folder, generations=20)) == course(whole)


@skerry.task(inputs=1, outputs=1)
def broken(net):
    raise KeyError("oops")


def test_a_run_that_comes_to_nothing_leaves_no_folder(tmp_path):
    with pytest.raises(skerry.RunError, match="oops"):
        skerry.evolve(broken, workers=0, out=tmp_path / "a" / "b")
    with pytest.raises(skerry.UserError):
        skerry.evolve("tracker", listen="nowhere", out=tmp_path / "c")
    with pytest.raises(skerry.UserError, match="holds no run"):
        skerry.resume(tmp_path)

    assert not os.listdir(tmp_path)
