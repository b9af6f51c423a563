"""Whatever happens to its processes, a run takes the course of an undisturbed one.

With CHAOS=long there are more cases and more upsets, and each case also runs across network
namespaces. That needs root, `ip` and `nft`.
"""

import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import aims
import numpy as np
import psutil
import pytest
from clusters import Commands, eventually, free_address, gone, result_of

from skerry.cli.main import app
from skerry_common.errors import UserError
from skerry_server.store.reader import RunFolder
from skerry_server.store.store import Store

LONG = os.environ.get("CHAOS") == "long"
SLOW = {"PAUSE": "0.005"} if LONG else {}  # Or the calm run would take minutes to catch up.

# None of these can be solved, so only its limit ends a run.
TASKS = {
    "simulation": "tracker --set task.steps=90",
    "function": "aims.py:fit",
    "gymnasium": "gym:Pendulum-v1",
    "table": "noise.csv --target y",
    "sequence": "noise.csv --target y --forecast 1",
}
CASES = {
    "auto-gymnasium-following": "gym:Pendulum-v1 --parallel auto",
    "following": "aims.py:fit --parallel auto --population 2",
    "islands-following": "aims.py:fit --parallel auto --islands 3 --set migration.interval=5",
    "waking-following": "tracker --set task.steps=90 --parallel auto --set opening=20000",
    "gannag-following": "aims.py:fit --parallel auto --algorithm gannag",
    "objectives": "aims.py:front",
    "behaviour": "aims.py:repertoire --islands 2",
    "together": "aims.py:herd --parallel auto",
    "players": "aims.py:duel",
    "context": "aims.py:chase",
    "recordings": "takes.csv --target kind --sequence take",
} | {
    f"{algorithm}-{kind}": f"{task} --algorithm {algorithm}"
    for algorithm in ("auto", "gnarl", "gannag")
    for kind, task in TASKS.items()
}
SHORT = ["gnarl-simulation", "gannag-function"]
SHORT += [pytest.param(case, marks=pytest.mark.long) for case in ("auto-table", "auto-gymnasium")]


class Chaos:
    """One run, whose server and workers are upset in a seeded order."""

    def __init__(self, commands, arguments, hosts, address, server_prefix=()):
        self.commands, self.arguments, self.address = commands, arguments, address
        self.prefix, self.rng = server_prefix, random.Random(" ".join(arguments))
        self.hosts = [self.start_worker(prefix) for prefix in hosts]
        self.start_server(10**12)

    def start_worker(self, prefix):
        worker = self.commands.start(
            "worker", self.address, "--processes", 2, prefix=prefix, **SLOW
        )
        worker.prefix = prefix
        return worker

    def start_server(self, evaluations):
        self.server = self.commands.start(
            *("server", *self.arguments, "--listen", self.address, "--out", "upset", "--resume"),
            *("--evaluations", evaluations, "--json"),
            prefix=self.prefix,
        )

    def saved_evaluations(self):
        with suppress(UserError):  # There is no run yet.
            return RunFolder(self.commands.folder / "upset").facts()["progress"]["evaluations"]
        return 0

    def await_progress(self):
        before = self.saved_evaluations()
        eventually(lambda: self.server.poll() is not None or self.saved_evaluations() > before, 200)
        assert self.server.poll() is None, self.server.log.read_text()

    def signal_a_process(self, number):
        def processes():
            return [p for host in self.hosts for p in psutil.Process(host.pid).children()]

        with suppress(psutil.NoSuchProcess):
            self.rng.choice(eventually(processes)).send_signal(number)

    def kill_process(self):
        self.signal_a_process(signal.SIGKILL)

    def freeze_process(self):
        self.signal_a_process(signal.SIGSTOP)

    def kill_host(self):
        host = self.hosts.pop(self.rng.randrange(len(self.hosts)))
        orphans = psutil.Process(host.pid).children()
        host.kill()
        if sys.platform == "linux":
            eventually(lambda: all(gone(orphan.pid) for orphan in orphans))
        self.hosts.append(self.start_worker(host.prefix))

    def freeze_host(self):
        host = self.rng.choice(self.hosts)
        host.send_signal(signal.SIGSTOP)
        self.await_progress()
        host.send_signal(signal.SIGCONT)

    def kill_server(self):
        self.server.kill()
        self.server.wait()
        self.start_server(10**12)

    def upset(self, upsets):
        for upset in self.rng.sample(upsets, len(upsets)):
            self.await_progress()
            time.sleep(self.rng.random())
            upset()

    def finish(self):
        eventually(self.saved_evaluations, 200)
        self.server.kill()
        self.server.wait()
        self.start_server(int(1.1 * self.saved_evaluations()) + 50)
        result_of(self.server)


@pytest.fixture
def commands(tmp_path, monkeypatch):
    shutil.copy(aims.__file__, tmp_path)
    rows = np.random.default_rng(0).normal(size=(300, 4))
    rows[:, -1] += rows[:, 0] * rows[:, 1]
    np.savetxt(tmp_path / "noise.csv", rows, "%.3f", ",", header="a,b,c,y", comments="")
    takes = np.arange(1200) // 20
    rows = np.column_stack([rows.reshape(-1), takes, takes % 3])
    np.savetxt(tmp_path / "takes.csv", rows, "%.4g", ",", header="x,take,kind", comments="")
    monkeypatch.chdir(tmp_path)
    with closing(Commands(tmp_path)) as commands:
        yield commands


def arguments_for(case):
    return f"{CASES[case]} --seed 5".split()


def course(folder):
    run = RunFolder(folder)
    result = run.facts()["result"]
    rows = {(row.generation, row.island): row._replace(seconds=0) for row in run.history()}
    names = "digest", "score", "evaluations", "failures", "measures", "archive", "context"
    return [result[name] for name in names], rows


def slices_learnt():
    with closing(Store(Path("upset"))) as store:
        (island,) = store.load().islands
    return sum(lineage.slices for lineage in island.search.members[-1].search.lineages)


def assert_undisturbed(case):
    """The command that the run recorded repeats it in one process."""
    command = RunFolder("upset").facts()["command"]
    print(command)
    if "--parallel auto" in CASES[case]:
        assert re.search(r"--parallel \S+:[1-9]", command), "It never followed the workers."
    if LONG and "auto-gymnasium" in case:
        assert slices_learnt() > 10
    handler = signal.getsignal(signal.SIGINT)
    app([*shlex.split(command)[1:], "--workers", "0", "--out", "calm"], standalone_mode=False)
    signal.signal(signal.SIGINT, handler)

    (calm_result, calm_rows), (result, rows) = course("calm"), course("upset")
    assert result == calm_result
    # A long history is thinned, and a resumed one may keep a few more rows.
    assert calm_rows and calm_rows.items() <= rows.items()


@pytest.mark.timeout(900)
@pytest.mark.parametrize("case", CASES if LONG else SHORT)
def test_kills_and_freezes_change_nothing(commands, case):
    arguments = arguments_for(case)
    chaos = Chaos(commands, arguments, [()] * (2 if LONG else 1), free_address())

    if LONG:
        each = chaos.kill_process, chaos.freeze_process, chaos.kill_server
        chaos.upset([*each, *each, chaos.kill_host, chaos.freeze_host])
    else:
        eventually(lambda: "Working" in chaos.hosts[0].log.read_text())
        chaos.freeze_process()
        eventually(lambda: "generation" in chaos.server.log.read_text())
        chaos.kill_process()
    chaos.finish()

    assert_undisturbed(case)


class Network:
    """A server's namespace, joined by a veth pair to that of each of two hosts."""

    def __init__(self, stack):
        names = [f"skerry-{os.getpid()}-{role}" for role in ("server", "a", "b")]
        self.server, *self.hosts = [("ip", "netns", "exec", name) for name in names]
        for name in names:
            self.run((), f"ip netns add {name}")
            stack.callback(self.run, (), f"ip netns delete {name}")
        for k, (host, name) in enumerate(zip(self.hosts, names[1:], strict=True)):
            self.run(self.server, f"ip link add to{k} type veth peer name eth0 netns {name}")
            self.run(self.server, f"ip address add 10.9.{k}.1/24 dev to{k}")
            self.run(self.server, f"ip link set to{k} up")
            self.run(host, f"ip address add 10.9.{k}.2/24 dev eth0")
            self.run(host, "ip link set eth0 up")
            self.run(host, f"ip route add default via 10.9.{k}.1")

    def run(self, prefix, command):
        subprocess.run([*prefix, *command.split()], check=True)

    def drop(self, host, percent):
        """That share of the packets to and from a host."""
        rule = f"numgen random mod 100 <= {percent - 1} drop"
        chains = (
            f"chain {hook} {{ type filter hook {hook} priority 0; {rule}; }};"
            for hook in ("input", "output")
        )
        rules = f"flush ruleset; table inet weather {{ {' '.join(chains)} }}"
        subprocess.run([*self.hosts[host], "nft", rules], check=True)


@pytest.mark.skipif(not LONG, reason="needs CHAOS=long, and root")
@pytest.mark.timeout(900)
@pytest.mark.parametrize("case", CASES)
def test_a_partition_and_packet_loss_change_nothing(commands, case):
    arguments = arguments_for(case)
    with ExitStack() as stack:
        network = Network(stack)
        for host in 0, 1:
            network.drop(host, 5)
        chaos = Chaos(commands, arguments, network.hosts, "10.9.0.1:5577", network.server)
        cut_off = chaos.hosts[0].log
        eventually(lambda: "Working" in cut_off.read_text())
        chaos.await_progress()

        network.drop(0, 100)
        chaos.await_progress()
        eventually(lambda: "Lost the server" in cut_off.read_text())
        network.drop(0, 5)
        network.drop(1, 100)
        eventually(lambda: cut_off.read_text().count("Working") == 2)
        chaos.await_progress()
        chaos.finish()

    assert_undisturbed(case)
