import math
import multiprocessing
import os
import re
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import aims
import pytest
from distributed import Client, LocalCluster

import skerry
from skerry.backends.executors import ExecutorChannel
from skerry_server.store.reader import RunFolder

SWING = "gym:Pendulum-v1"

# Too few steps to finish the trail, so that only a limit ends the run.
FOUR = {"seed": 5, "islands": 4, "population": 30, "task.steps": 60, "migration.interval": 4}
FOUR |= {"generations": 20}


def course(**options):
    result = skerry.evolve("tracker", set=FOUR, **options)
    return result.digest, [repr(row._replace(seconds=0)) for row in result.history]


@pytest.fixture(scope="module")
def alone():
    return course(workers=0)


@pytest.fixture
def bundles(monkeypatch):
    """For each job, whether the task went with it."""
    sent, submit = [], ExecutorChannel._submit

    def counted(channel, job, content):
        sent.append(content is not None)
        submit(channel, job, content)

    monkeypatch.setattr(ExecutorChannel, "_submit", counted)
    return sent


def test_two_local_workers_give_the_result_of_one_process(alone, monkeypatch):
    monkeypatch.setattr("skerry.backends.choosing.IslandPool", lambda *_: None)
    assert course(workers=2) == alone


def test_threads_give_it_too_and_the_executor_stays_open(alone, bundles):
    with ThreadPoolExecutor(3) as executor:
        assert course(executor=executor) == alone
        assert executor.submit(abs, -1).result() == 1
    assert sum(bundles) <= 6 < len(bundles) / 10


def test_a_process_pool_that_breaks_ends_the_run_with_a_checkpoint(alone, tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        pid = executor.submit(os.getpid).result()

        def kill_in_generation_5(row):
            if (row.generation, row.island) == (5, 0):
                os.kill(pid, signal.SIGKILL)

        with pytest.raises(skerry.RunError, match="takes no more work"):
            course(executor=executor, callback=kill_in_generation_5, out=tmp_path)

    assert skerry.resume(tmp_path, workers=0).digest == alone[0]


@pytest.fixture(scope="module")
def cluster():
    sizes = {"n_workers": 2, "threads_per_worker": 1}
    private = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    private["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with LocalCluster(**sizes, **private) as cluster:
        yield cluster


@pytest.mark.parametrize(
    ("task", "evaluations"),
    [(aims.front, 300), (aims.herd, 600), (aims.duel, 100), (aims.chase, 400), (SWING, 150)],
    ids=["objectives", "together", "players", "context", "reward"],
)
def test_every_kind_of_aim_follows_dask_and_threads_and_is_repeated_alone(
    cluster, tmp_path, task, evaluations
):
    def outcome(**options):
        summary = skerry.evolve(task, seed=2, evaluations=evaluations, **options).summary()
        return summary | {"seconds": 0, "run": None}

    with ThreadPoolExecutor(2) as threads:
        for name, backend in ("dask", cluster.scheduler_address), ("executor", threads):
            followed = outcome(parallel="auto", out=tmp_path / name, **{name: backend})
            command = RunFolder(tmp_path / name).facts()["command"]
            widths = re.search(r"parallel\W+([\d:,]+:2)", command)[1]
            assert followed == outcome(parallel=widths, workers=0)


def test_a_job_in_which_thousands_fail_is_no_bar():
    @skerry.task(inputs=1, outputs=1)
    def picky(net):
        (output,) = net.step([1])
        return output if output > 0 else math.nan

    with ThreadPoolExecutor(1) as executor:
        result = skerry.evolve(picky, executor=executor, seed=1, population=8000, evaluations=8000)
    assert result.failures > 2000 and result.score > 0


@pytest.mark.long
def test_a_dask_cluster_that_loses_a_worker_gives_it_too(cluster, alone, bundles):
    with Client(cluster) as client:
        doomed = [*client.run(os.getpid).values()][:1]

        def kill_in_generation_8(row):
            if row.generation == 8 and doomed:
                os.kill(doomed.pop(), signal.SIGKILL)

        assert course(dask=cluster.scheduler_address, callback=kill_in_generation_8) == alone
        assert not doomed and not any(bundles)
        assert not [name for name in cluster.scheduler.worker_plugins if "skerry" in name]


def test_a_timeout_is_refused_since_an_executor_cannot_keep_it():
    with ThreadPoolExecutor(1) as executor, pytest.raises(skerry.UserError, match="--timeout"):
        course(executor=executor, timeout=5)


def test_something_that_is_no_executor_is_named():
    with pytest.raises(skerry.UserError, match="executor is 4"):
        course(executor=4)
