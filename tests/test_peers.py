"""With CHAOS=long and root, three servers also meet across network namespaces."""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from clusters import TOKEN, Commands, eventually, free_address, result_of
from support import network_of

import skerry
from skerry_common.arrays import encode
from skerry_common.genome.genomes import all_links, bare, single
from skerry_common.wire.addresses import parse_address
from skerry_common.wire.connection import dial
from skerry_common.wire.messages import Refused, Visit
from skerry_server.store.database import holds_run
from skerry_server.store.reader import RunFolder

# No search finds the answer, which is the network of `planted`.
LOCK = """
import time, skerry

@skerry.task(inputs=1, outputs=1, best=1)
def lock(net):
    time.sleep(0.002)
    return 1 if net.links == 1 and net.genome.links["weight"][0] == 777 else net.step([1])[0] / 2
"""


def planted():
    links = all_links([0], [1])
    links["weight"] = 777
    return single(1, 1, bare(1, 1).neurons, links)


@pytest.fixture
def commands(tmp_path):
    (tmp_path / "lock.py").write_text(LOCK)
    network_of(planted()).save(tmp_path / "key.json")
    with closing(Commands(tmp_path)) as started:
        yield started


def serve(commands, name, address, *extra, workers=1, **options):
    flags = "--listen", address, "--out", name, "--workers", workers, "--seed", 1, "--time", 600
    return commands.start("server", "lock.py:lock", *flags, "--json", *extra, **options)


def progress(commands, name, total):
    folder = commands.folder / name
    return RunFolder(folder).facts()["progress"][total] if holds_run(folder) else 0


def grows(commands, name, total):
    before = progress(commands, name, total)
    return eventually(lambda: progress(commands, name, total) > before)


def three_servers_in_a_chain(commands, addresses, prefixes):
    """Only b names peers, and it starts first. The key is planted on a, and must reach c."""
    at, inside = dict(zip("abc", addresses, strict=True)), dict(zip("abc", prefixes, strict=True))
    b = serve(commands, "b", at["b"], "--peer", at["a"], "--peer", at["c"], prefix=inside["b"])
    a, c = (serve(commands, name, at[name], prefix=inside[name]) for name in "ac")
    for name in "abc":
        eventually(lambda name=name: progress(commands, name, "immigrants"))
    seeds = {
        event.details["seed"]
        for name in "abc"
        for event in eventually(RunFolder(commands.folder / name).events)
        if event.kind == "reseeded"
    }
    assert len(seeds) == 3

    for server in a, b:
        server.kill()
        server.wait()
    grows(commands, "c", "evaluations")
    b = commands.start(
        "resume", "b", "--listen", at["b"], "--workers", 1, "--json", prefix=inside["b"]
    )
    grows(commands, "b", "immigrants")
    a = serve(commands, "a2", at["a"], "--from", "key.json", prefix=inside["a"])

    for result in map(result_of, (a, b, c)):
        assert result["solved"] and result["links"] == 1
    arrivals = [e for e in RunFolder(commands.folder / "c").events() if e.kind == "immigrants"]
    assert {event.details["peer"] for event in arrivals} == {at["b"]}
    assert sum(event.details["count"] for event in arrivals) == result["immigrants"]


@pytest.mark.long
def test_peers_start_in_any_order_die_return_and_share_a_solution(commands):
    three_servers_in_a_chain(commands, [free_address() for _ in "abc"], [()] * 3)


@pytest.mark.skipif(os.environ.get("CHAOS") != "long", reason="needs CHAOS=long, and root")
def test_so_do_peers_in_separate_network_namespaces(commands):
    def ip(command):
        subprocess.run(["ip", *command.split()], check=True)

    hub, *hosts = (f"skerry-{os.getpid()}-{name}" for name in ("hub", "a", "b", "c"))
    with ExitStack() as stack:
        for name in hub, *hosts:
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
        ip(f"-n {hub} link add switch up type bridge")
        for k, host in enumerate(hosts, 1):
            ip(f"-n {hub} link add to{k} up master switch type veth peer name eth0 netns {host}")
            ip(f"-n {host} address add 10.8.0.{k}/24 dev eth0")
            ip(f"-n {host} link set eth0 up")
        prefixes = [("ip", "netns", "exec", host) for host in hosts]
        three_servers_in_a_chain(commands, [f"10.8.0.{k}:5577" for k in (1, 2, 3)], prefixes)


def test_a_peer_with_another_task_or_a_malformed_migrant_is_told_why(commands, monkeypatch):
    monkeypatch.setenv("SKERRY_TOKEN", TOKEN)
    worker = commands.start("worker", "@address", "--processes", 1)
    server = serve(commands, "a", "127.0.0.1:0", "--address-file", "address", workers=0)
    other = commands.start("server", "xor", "--listen", "127.0.0.1:0", "--peer", "@address")
    for process in server, other:
        eventually(lambda process=process: "The tasks differ" in process.log.read_text())

    eventually(lambda: holds_run(commands.folder / "a"))
    identity = RunFolder(commands.folder / "a").facts()["brief"]["identity"]
    address = parse_address((commands.folder / "address").read_text().strip())
    with closing(dial(address)) as connection:
        spoilt = planted()
        spoilt.links["target"] = 99
        connection.send(Visit(1, "here", "lock", identity, encode(spoilt)))
        (answer,) = eventually(connection.receive)
        assert isinstance(answer, Refused) and "no valid target" in answer.reason
        connection.send(Visit(1, "here", "lock", identity, encode(planted())))
        assert result_of(server)["immigrants"] == 1

    assert worker.wait() == 0 and not (commands.folder / "address").exists()


@pytest.mark.parametrize(
    "aim", [{"behaviour": {"x": (0, 2, 4)}}, {"objectives": {"score": "max", "x": "max"}}]
)
def test_a_peer_gets_a_member_of_the_archive_that_is_no_champion(aim, tmp_path, monkeypatch):
    monkeypatch.setenv("SKERRY_TOKEN", TOKEN)

    @skerry.task(inputs=1, outputs=1, **aim)
    def lock(net):
        if 777 in net.genome.links["weight"]:
            return {"score": -5, "x": 2}
        return {"score": net.step([1])[0], "x": abs(net.step([-1])[0])}

    def evolve(**options):
        often = {"migration": {"interval": 2, "peer_seconds": 0.1}}
        with ThreadPoolExecutor(1) as scorer:
            return skerry.evolve(lock, executor=scorer, time=100, set=often, **options)

    def has_arrived(_):
        return any(entry.score == -5 for entry in RunFolder(tmp_path).archive())

    address, ended = free_address(), threading.Event()
    with ThreadPoolExecutor(1) as beside:
        key = network_of(planted())
        first = beside.submit(evolve, listen=address, from_=key, callback=lambda _: ended.is_set())
        try:
            second = evolve(listen="127.0.0.1:0", peer=address, out=tmp_path, callback=has_arrived)
        finally:
            ended.set()

    for result in first.result(), second:
        assert result.ending == "stopped" and result.score > 0
        assert {"score": -5, "x": 2} in [entry.measures for entry in result.archive]
