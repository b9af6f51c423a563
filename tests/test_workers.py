"""Real worker processes, under tasks that misbehave."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from itertools import count

import cloudpickle
import numba
import numpy as np
import psutil
import pytest
from clusters import eventually, gone, scores_from
from support import plain_interface

import skerry
from skerry_common.errors import RunError, UserError
from skerry_common.kernels.compiling import _DiskCache
from skerry_common.task import Task, TaskSpec
from skerry_common.wire.bundle import pack_task
from skerry_server.backends import dispatching
from skerry_server.backends.dispatching import DispatchBackend
from skerry_worker.processes.cores import usable_cores
from skerry_worker.processes.pool import Pool

cloudpickle.register_pickle_by_value(sys.modules[__name__])


class Scripted(Task):
    """Scores a trial with its seed, after whatever the script has for that seed."""

    spec = TaskSpec(name="scripted", kind="function", identity="", interface=plain_interface(1, 1))

    def __init__(self, script):
        self.script = script

    def prepare(self):
        self.script.get("prepare", int)()

    def evaluate(self, trials):
        for seed in trials.seeds.tolist():
            self.script.get(seed, int)()
        return self.outcome(trials.seeds.astype(float))


@contextmanager
def backend_for(script, processes=1, timeout=3600):
    with closing(pack_task(Scripted(script))) as bundle:
        backend = DispatchBackend(Scripted.spec, [Pool(bundle, processes, timeout)])
        try:
            yield backend
        finally:
            backend.close(True)


def failures(scores):
    assert all(score == seed or np.isnan(score) for seed, score in enumerate(scores))
    return np.flatnonzero(np.isnan(scores)).tolist()


def segfault():
    ctypes.string_at(0)


def once(path, action):
    def act():
        if not path.exists():
            path.touch()
            action()

    return act


def test_a_segfault_is_pinned_on_its_genome_but_a_crash_that_does_not_recur_is_not(tmp_path):
    with backend_for({150: segfault, 0: once(tmp_path / "a", lambda: os._exit(3))}) as backend:
        scores, errors = scores_from(backend, 200)

        assert failures(scores) == [150]
        assert "Segmentation fault" in errors[0] and "in segfault" in errors[0]
        assert backend.workers()[0].failures == 1


def test_a_hang_that_holds_the_gil_is_stopped_with_all_it_started(tmp_path):
    def hang():
        (tmp_path / "pid").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
        ctypes.PyDLL(None).sleep(600)

    with backend_for({3: hang}, timeout=1) as backend:
        scores, errors = scores_from(backend, 6)

        assert failures(scores) == [3]
        assert "--timeout of 1 s" in errors[0]
        eventually(lambda: gone(int((tmp_path / "pid").read_text())))


def test_compiling_does_not_count_towards_the_time_limit():
    def compile_slowly():
        with numba.core.compiler_lock.global_compiler_lock:
            time.sleep(1.5)

    with backend_for({0: compile_slowly}, timeout=0.7) as backend:
        assert failures(scores_from(backend, 1)[0]) == []


@pytest.mark.parametrize("ours", [True, False])
def test_the_clock_is_told_of_compiling_a_kernel_but_not_of_a_users_code(ours, tmp_path):
    def compile_slowly(_=None):
        with numba.core.compiler_lock.global_compiler_lock:
            (tmp_path / "begun").touch()
            eventually((tmp_path / "enough").exists)

    def as_a_kernel():
        _DiskCache("slow", "", "", compile_slowly).compile(None)

    turns = count()

    def between():
        if (tmp_path / "begun").exists() and (
            backend.seconds_compiling > 0.2 if ours else next(turns) > 30
        ):
            (tmp_path / "enough").touch()

    with backend_for({0: as_a_kernel if ours else compile_slowly}) as backend:
        assert failures(scores_from(backend, 1, between)[0]) == []
        assert bool(backend.seconds_compiling) == ours


def test_a_frozen_worker_is_replaced_and_costs_no_genome_its_score(tmp_path):
    freeze = once(tmp_path / "a", lambda: os.kill(os.getpid(), signal.SIGSTOP))

    with backend_for({0: freeze}, timeout=1) as backend:
        assert failures(scores_from(backend, 2)[0]) == []


def test_a_run_in_which_everything_crashes_stops_with_the_reason(monkeypatch):
    monkeypatch.setattr(dispatching, "_HOPELESS", 1)

    with (
        backend_for({0: lambda: os._exit(7)}) as backend,
        pytest.raises(RunError, match="status 7"),
    ):
        scores_from(backend, 1)


def test_a_fork_does_not_inherit_the_token(monkeypatch):
    monkeypatch.setenv("SKERRY_TOKEN", "made up for this test")
    task = Scripted({0: lambda: "SKERRY_TOKEN" in os.environ and os._exit(3)})

    with closing(Pool(task, 1, 3600)) as pool:
        assert failures(scores_from(DispatchBackend(task.spec, [pool]), 2)[0]) == []


def test_the_exam_of_a_simulation_runs_in_a_fresh_interpreter():
    task = skerry.simulation(
        lambda state: (0.0,),
        lambda state, action: ((0.0,), action[0], True),
        state={"unused": float},
        inputs=1,
        outputs=1,
        steps=1,
        exam=lambda net: "_pytest" not in sys.modules,
    )

    assert skerry.evolve(task, seed=1, generations=10, workers=1).solved


def complain():
    raise UserError("Return a number.")


@pytest.mark.parametrize(
    ("script", "words"),
    [({1: complain}, "Return a number"), ({"prepare": lambda: __import__("absent")}, "'absent'")],
)
def test_a_mistake_that_no_trial_escapes_ends_the_run(script, words):
    before = {*psutil.Process().children()}  # Such as multiprocessing's resource tracker.
    with backend_for(script) as backend, pytest.raises(UserError, match=words):
        scores_from(backend, 3)

    assert {*psutil.Process().children()} <= before


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "300000 100000"}, 3),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("3:cpu:/a", {"cpu/a/cpu.cfs_quota_us": "200000", "cpu/a/cpu.cfs_period_us": "100000"}, 2),
        ("3:cpu:/a", {"cpu/a/cpu.cfs_quota_us": "-1", "cpu/a/cpu.cfs_period_us": "100000"}, 8),
        ("3:cpuacct,cpu:/", {f"cpu,cpuacct/cpu.cfs_{n}_us": "1" for n in ("quota", "period")}, 1),
    ],
)
def test_usable_cores_respect_affinity_and_cgroups(tmp_path, monkeypatch, membership, files, cores):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")

    assert usable_cores(tmp_path) == cores
