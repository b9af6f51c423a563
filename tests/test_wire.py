"""Messages, keys, sockets and the packed task."""

import os
import socket
import stat
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
import zmq
from clusters import TOKEN, eventually, scores_from
from support import plain_interface, random_genome

import skerry
from skerry_common.arrays import encode
from skerry_common.errors import UserError
from skerry_common.genome.checking import MalformedError
from skerry_common.genome.genomes import join
from skerry_common.measures import Measures
from skerry_common.task import TaskSpec
from skerry_common.trials import Outcome, alike, failed
from skerry_common.wire import messages as m
from skerry_common.wire.addresses import Address, parse_address
from skerry_common.wire.bundle import pack_task, unpack_task
from skerry_common.wire.connection import Connection, dial
from skerry_common.wire.jobs import read_trials
from skerry_common.wire.keys import Keys, derive_keys, find_keys, token_file
from skerry_common.wire.listener import Listener
from skerry_common.wire.outcomes import read_outcome
from skerry_server.backends.dispatching import DispatchBackend
from skerry_server.backends.gateway import Gateway

BRIEF = TaskSpec(name="t", kind="function", identity="", interface=plain_interface(3, 2))


def sound_outcome():
    genomes = join([random_genome(seed, hidden=1, links=4) for seed in range(2)])
    return Outcome(np.ones(2), np.ones(2), Measures(work=np.ones(2)), genomes)


@pytest.mark.parametrize("bomb", [b"\x91" * 10**6, b"\xdd\x00\x0f\x42\x40" + b"\x90" * 10**6])
@pytest.mark.parametrize("field", ["fitness", "other"])
def test_decoding_never_builds_much_more_than_it_was_given(bomb, field):
    data = msgspec.msgpack.encode({"type": "ping", field: msgspec.Raw(bomb)})
    tracemalloc.start()
    m.unpack(data)
    with pytest.raises(MalformedError):
        read_outcome(data, 2, BRIEF)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < len(data)


@pytest.mark.parametrize(
    "fault",
    [
        {"fitness": np.ones(3)},
        {"fitness": np.array([1, np.inf])},
        {"scores": np.array([1, np.nan])},
        {"scores": np.ones(2, np.float32)},
        {"measures": Measures(work=np.ones((2, 1)))},
        {"errors": {2: "beyond the job"}},
        {"errors": {1: "out of", 0: "order"}},
        {"genomes": random_genome(0)},
        {"genomes": join([random_genome(0, inputs=4)] * 2)},
    ],
)
def test_an_outcome_that_does_not_fit_its_job_is_refused(fault):
    with pytest.raises(MalformedError):
        read_outcome(encode(msgspec.structs.replace(sound_outcome(), **fault)), 2, BRIEF)


@pytest.mark.parametrize("text", ["head-1.example.org:80", "10.0.0.1:65535", "[::1]:5577"])
def test_an_address_reads_back_as_written(text):
    assert str(parse_address(text)) == text


@pytest.mark.parametrize("text", ["", "head", ":80", "a:0", "a:65536", "a..b:1", "tcp://a:1"])
def test_a_wrong_address_is_named(text):
    with pytest.raises(UserError, match="is not an address"):
        parse_address(text)


def test_the_first_server_makes_a_private_token_that_others_find(tmp_path, monkeypatch):
    monkeypatch.delenv("SKERRY_TOKEN", raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(UserError, match="There is no token"):
        find_keys()

    keys = find_keys(create=True)

    assert stat.S_IMODE(token_file().stat().st_mode) == 0o600
    assert find_keys() == find_keys(create=True) == keys
    token_file().chmod(0o644)
    with pytest.raises(UserError, match="chmod 600"):
        find_keys()
    monkeypatch.setenv("SKERRY_TOKEN", token_file().read_text())
    assert find_keys() == keys
    monkeypatch.setenv("SKERRY_TOKEN", "short")
    with pytest.raises(UserError, match="too short"):
        find_keys()


def test_a_packed_task_has_no_name_and_each_reader_writes_only_to_its_own_arrays():
    task = SimpleNamespace(odd=np.arange(3, dtype=np.uint8), none=np.ones(0), big=np.ones((99, 99)))
    with closing(pack_task(task)) as bundle:
        first, second = unpack_task(bundle.fileno()), unpack_task(bundle.fileno())
        assert os.fstat(bundle.fileno()).st_nlink == 0

    first.big[:] = 0

    assert second.big.sum() == 99 * 99 and second.odd.tolist() == [0, 1, 2]
    assert second.big.ctypes.data % 64 == 0 and not second.big.flags.owndata


def test_the_arrays_that_a_fitness_function_uses_are_mapped_and_not_copied():
    data = np.arange(2e6).reshape(1000, -1).T
    task = skerry.task(inputs=1, outputs=1)(lambda net: data[7, 1]).build()
    task.prepare()

    with closing(pack_task(task)) as bundle:
        tracemalloc.start()
        arrived = unpack_task(bundle.fileno())
        arrived.prepare()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()

    assert peak < data.nbytes / 4
    assert arrived.evaluate(alike(arrived.spec.bare_genome(), 0)).scores == [2007]


class Server:
    """A backend on loopback, with hosts that the test plays itself."""

    def __init__(self, stack):
        self.stack, self.keys = stack, derive_keys(TOKEN.encode())
        self.listener = Listener(Address("127.0.0.1", 0), self.keys)
        self.address = self.listener.address
        self.bundle = stack.enter_context(closing(pack_task(np.arange(200_000))))
        self.gateway = Gateway(self.listener, self.bundle, 60, lambda: b"secret", print)
        self.backend = DispatchBackend(BRIEF, [self.gateway])
        stack.callback(self.backend.close, False)

    def connect(self, *messages, keys=None):
        connection = Connection(self.address, keys or self.keys)
        self.stack.callback(lambda: connection.sources[0].closed or connection.close())
        for message in messages:
            connection.send(message)
        return connection

    def host(self, name):
        connection = self.connect(m.Hello(m.BUILD, name, 1), m.Ready(0, "1/0", name))
        eventually(lambda: self.backend.collect(0.01) or name in self.hosts())
        return connection

    def hosts(self):
        return {worker.host for worker in self.backend.workers()}

    def heard(self, connection, kind):
        def listen():
            self.backend.collect(0.01)
            return [message for message in connection.receive() if isinstance(message, kind)]

        return eventually(listen)


@pytest.fixture
def server():
    with ExitStack() as stack:
        yield Server(stack)


def answer(connection, error=""):
    """Scores each trial with its seed, or fails them all."""
    for job in connection.receive():
        if isinstance(job, m.Job):
            seeds = read_trials(job.trials).seeds.astype(float)
            outcome = failed(len(seeds), error) if error else Outcome(seeds, seeds)
            connection.send(m.Done(0, job.job, 1.0, encode(outcome)))


def test_knowing_the_servers_public_key_gets_nobody_in(server):
    stranger = Keys(server.keys.server, derive_keys(b"another token").client)

    connection = server.connect(m.AskStatus(), m.Hello(m.BUILD, "a", 1), keys=stranger)

    eventually(lambda: server.backend.collect(0.01) or connection.receive() or connection.lost)
    assert connection.lost and not connection.admitted
    assert server.heard(server.connect(m.AskStatus()), m.Status) == [m.Status(b"secret")]


def test_a_wrong_token_is_told_apart_from_a_port_that_hangs_up(server, monkeypatch):
    monkeypatch.setenv("SKERRY_TOKEN", "another token, and long")
    with pytest.raises(UserError, match="refused the token"):
        dial(server.address)

    with socket.create_server(("127.0.0.1", 0)) as proxy, ThreadPoolExecutor() as threads:
        threads.submit(lambda: proxy.accept()[0].close())
        with pytest.raises(ConnectionError):
            dial(Address(*proxy.getsockname()))


def test_a_host_is_pinged_about_once_a_second_however_often_the_server_looks(server, monkeypatch):
    server.host("a")
    sent, later = [], time.monotonic() + 60
    monkeypatch.setattr(server.listener, "send", lambda _, message: sent.append(message) or True)

    for now in later + np.arange(0, 3.5, 0.15):
        monkeypatch.setattr("skerry_server.backends.gateway.monotonic", lambda now=now: now)
        server.gateway.receive()

    assert sent == [m.Ping()] * 4


def test_a_port_in_use_is_named(server):
    with pytest.raises(UserError, match=f"Cannot listen on {server.address}: Address already"):
        Listener(server.address, server.keys)


def test_the_task_arrives_in_chunks_and_only_once(server):
    connection = server.connect(m.Hello(m.BUILD, "a", 1), *[m.Fetch()] * 50)
    received = bytearray()

    while len(received) < server.bundle.size:
        received += b"".join(chunk.data for chunk in server.heard(connection, m.Chunk))

    assert received == server.bundle.read(0, 10**7) and len(received) > 3 * m.CHUNK_BYTES


def test_another_version_is_told_which_it_needs(server):
    connection = server.connect(m.Hello("skerry 0.0.1 on Python 3.9", "a", 1))

    assert f"Python 3.{sys.version_info.minor}" in server.heard(connection, m.Refused)[0].reason


def test_the_jobs_of_a_host_that_vanishes_go_to_another(server):
    server.host("a").close()
    other = server.host("b")

    assert scores_from(server.backend, 9, lambda: answer(other))[0].tolist() == list(range(9))
    eventually(lambda: server.backend.collect(0.01) or server.hosts() == {"b"})


def test_a_host_on_which_everything_fails_costs_no_genome_its_score(server, caplog):
    good, bad = server.host("good"), server.host("bad")

    while "bad" in server.hosts():
        scores, _ = scores_from(server.backend, 20, lambda: (answer(good), answer(bad, "No file")))
        assert scores.tolist() == list(range(20))

    assert "not elsewhere: No file" in caplog.text


@pytest.mark.parametrize(
    "frames",
    [
        lambda job: [b"\xc1 not msgpack"],
        lambda job: [m.pack(m.Ping()), b"a second frame"],
        lambda job: [bytes(m.MAX_MESSAGE_BYTES + 1)],
        lambda job: [m.pack(m.Ready(m.MAX_PROCESSES))],
        lambda job: [m.pack(m.Done(0, job, float("nan"), encode(failed(1, ""))))],
        lambda job: [m.pack(m.Done(0, job, 1, encode(failed(2, ""))))],
    ],
)
def test_a_host_that_sends_nonsense_is_dropped_without_harm(server, frames):
    rogue, good = server.host("rogue"), server.host("good")

    def both():
        for job in rogue.receive():
            if isinstance(job, m.Job):
                rogue.sources[0].send_multipart(frames(job.job), zmq.NOBLOCK)
        if "rogue" not in server.hosts():
            answer(good)

    assert scores_from(server.backend, 5, both)[0].tolist() == list(range(5))


def test_an_answer_to_a_job_that_was_never_given_is_ignored(server):
    host = server.host("a")
    for job in range(100):
        host.send(m.Done(0, job, 1, encode(failed(1, "stale"))))

    assert scores_from(server.backend, 3, lambda: answer(host))[0].tolist() == [0, 1, 2]
