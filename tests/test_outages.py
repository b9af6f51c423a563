"""A fitness that depends on something outside, which fails now and then or for good."""

import os
import secrets
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from clusters import Commands, eventually, finished, free_address, result_of
from support import random_genome

import skerry
from skerry_common.trials import repeats
from skerry_server.backends.health import Audit
from skerry_server.store.reader import RunFolder

XOR = [([0, 0], 0), ([0, 1], 1), ([1, 0], 1), ([1, 1], 0)]


def error(net):
    return sum((net.step(inputs)[0] - wanted) ** 2 for inputs, wanted in XOR)


def task(function, **options):
    return skerry.task(inputs=2, outputs=1, minimize=True, memory=False, **options)(function)


def licensed(switch, noisy, fault):
    def fitness(net, rng=None):
        if os.path.exists(switch):
            if fault == "crash":
                os._exit(3)
            if fault == "nan":
                return np.nan
            raise ConnectionError("the licence server is down")
        return error(net) + (rng.normal(0, 0.01) if noisy else 0)

    return task(fitness if noisy else lambda net: fitness(net))


@pytest.mark.parametrize(
    ("noisy", "workers", "fault"),
    [
        (False, 1, "crash"),
        pytest.param(False, 0, "raise", marks=pytest.mark.long),
        pytest.param(True, 0, "nan", marks=pytest.mark.long),
        pytest.param(True, 2, "raise", marks=pytest.mark.long),
    ],
)
def test_an_outage_stops_the_run_and_resuming_gives_the_undisturbed_result(
    tmp_path, noisy, workers, fault
):
    switch, options = tmp_path / "down", {"seed": 1, "evaluations": 6000}
    fitness = licensed(str(switch), noisy, fault)

    def go_down(row):
        if row.generation == 10:
            switch.touch()

    with pytest.raises(skerry.RunError, match=r"fails even on a network that it scored before"):
        skerry.evolve(fitness, out=tmp_path / "run", workers=workers, callback=go_down, **options)
    stopped = RunFolder(tmp_path / "run").facts()["progress"]
    assert stopped["evaluations"] < 6000 and stopped["failures"] == 0
    assert error(skerry.load(tmp_path / "run")) < 1.5

    switch.unlink()
    resumed = skerry.resume(tmp_path / "run", fitness, workers=0)
    whole = skerry.evolve(fitness, workers=0, **options)
    assert (resumed.digest, resumed.score) == (whole.digest, whole.score)


@pytest.mark.long
def test_a_worker_that_has_gone_bad_is_replaced():
    def leaking(net):
        os.environ["LEAKED"] = os.environ.get("LEAKED", "") + "."
        if len(os.environ["LEAKED"]) > 400:
            raise OSError(24, "Too many open files")
        return error(net)

    leaky = skerry.evolve(task(leaking), seed=1, evaluations=1000, workers=1)
    sound = skerry.evolve(task(error), seed=1, evaluations=1000, workers=0)
    assert (leaky.digest, leaky.failures) == (sound.digest, 0)


@pytest.mark.parametrize("noisy", [False, True])
def test_passing_exceptions_are_counted_and_change_nothing(noisy):
    def steady(net, rng):
        return error(net) + rng.normal(0, 0.01)

    def flaky(net, rng=None):
        if secrets.randbelow(100) < 3:
            raise ConnectionError
        return steady(net, rng) if noisy else error(net)

    options = {"seed": 1, "evaluations": 2000, "workers": 0}
    without = skerry.evolve(task(steady if noisy else error), **options)
    result = skerry.evolve(task(flaky if noisy else lambda net: flaky(net)), **options)
    assert result.score == pytest.approx(without.score, abs=0.05)
    assert (result.standard_error is None) == (not noisy)
    assert 25 < result.failures < 110


def test_a_passing_nan_on_a_repeat_is_not_taken_for_noise():
    seen = set()

    def fitness(net):
        repeat = net.digest in seen
        seen.add(net.digest)
        return np.nan if repeat and secrets.randbelow(4) == 0 and len(seen) < 500 else error(net)

    result = skerry.evolve(task(fitness), seed=1, evaluations=2000, workers=0)
    assert result.standard_error is None and result.score == error(result.network)


def test_an_exception_that_always_follows_some_networks_soon_costs_no_retries():
    calls = []

    def raising(net):
        calls.append(1)
        return error(net) * (1 // (int(net.digest, 16) % 3))

    result = skerry.evolve(task(raising), seed=1, evaluations=3000, workers=0)
    assert result.failures > 800 and len(calls) < 1.1 * 3000


SLOW = """
import os, time, skerry

@skerry.task(inputs=1, outputs=1, memory=False)
def slow(net):
    time.sleep(0.01)
    if os.environ.get("BROKEN") and os.path.exists("down"):
        raise ConnectionError("no licence here")
    return net.step([1])[0] + float(os.environ.get("OFFSET", 0))
"""


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    address = free_address()
    with closing(Commands(tmp_path)) as commands:

        def serve(*limits):
            flags = "--listen", address, "--out", "run", "--json", "--parallel", 8
            return commands.start("server", "slow.py", *flags, *limits)

        yield (
            serve,
            lambda **variables: commands.start("worker", address, "--processes", 1, **variables),
        )


def progress(tmp_path):
    return RunFolder(tmp_path / "run").facts()["progress"]


@pytest.mark.long
def test_the_clock_stands_still_while_there_is_no_worker(tmp_path, cluster):
    serve, work = cluster
    server, worker = serve("--time", 6), work()
    eventually((tmp_path / "run" / "best.json").exists)
    worker.terminate()
    with pytest.raises(Exception, match="timed out"):
        server.wait(8)
    assert progress(tmp_path)["seconds"] < 5
    work()
    assert result_of(server)["ending"] == "time"


def test_a_host_with_an_outage_of_its_own_is_sent_away(tmp_path, cluster):
    serve, work = cluster
    server, _, broken = serve("--time", 200), work(), work(BROKEN="1")
    eventually(
        lambda: "Working" in broken.log.read_text() and (tmp_path / "run/best.json").exists()
    )
    (tmp_path / "down").touch()
    assert broken.wait(60) == 2 and "no licence here" in broken.log.read_text()
    assert server.poll() is None and progress(tmp_path)["failures"] == 0


def test_a_host_whose_scores_differ_is_named(cluster):
    serve, work = cluster
    server, _, odd = serve("--time", 200, "--set", "verify=false"), work(), work(OFFSET="0.001")
    eventually(lambda: "Hosts disagree" in server.log.read_text(), 60)
    assert f"(worker {odd.pid})" in server.log.read_text()


def test_comparing_many_noisy_hosts_takes_a_small_share_of_their_time():
    audit, rng, asked = Audit(), np.random.default_rng(0), 0
    hosts = [(f"host{k}", "1") for k in range(300)]
    brood = repeats(random_genome(0, 1, 1), 0, len(hosts))
    brood.control = brood.part(0, 1)

    for _ in range(500):
        audit.note(brood)
        while audit.due:
            for host, job, _ in [*audit.jobs(hosts)]:
                asked += 1
                audit.hear(host, job, rng.normal())

    assert len(hosts) < asked < 0.05 * 500 * len(hosts)


def test_the_command_ends_with_status_1_and_keeps_the_folder(tmp_path):
    (tmp_path / "t.py").write_text(
        "import os, skerry\n"
        "@skerry.task(inputs=1, outputs=1)\n"
        "def f(net, rng):\n"
        "    with open('calls', 'a') as file: file.write('.')\n"
        "    assert os.path.getsize('calls') < 60, 'no licence'\n"
        "    return rng.random()\n"
    )
    done = finished("run", "t.py", "--out", "run", "--workers", 0, cwd=tmp_path)
    assert done.returncode == 1 and "no licence" in done.stderr
    assert skerry.load(tmp_path / "run") and Path(tmp_path, "run", "run.sqlite").exists()
