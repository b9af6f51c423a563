"""The server's side of the network: it greets hosts, sends them the task, and relays reports."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from time import monotonic

from skerry_common.wire.bundle import TaskBundle
from skerry_common.wire.listener import Listener
from skerry_common.wire.messages import (
    BUILD,
    CHUNK_BYTES,
    MAX_PROCESSES,
    AskStatus,
    Chunk,
    Compiling,
    Died,
    Done,
    Fatal,
    Fetch,
    Finish,
    Hello,
    Message,
    Order,
    Ping,
    Ready,
    Refused,
    Report,
    Skipped,
    Status,
    Unfit,
    Visit,
    Welcome,
    as_text,
)

_PING_SECONDS = 1.0

log = logging.getLogger("skerry")


@dataclass
class _Host:
    peer: bytes
    name: str
    base: int  # Its workers are numbered from here.
    workers: set[int] = field(default_factory=set)
    sent: int = 0  # Bytes of the bundle.


class Gateway:
    """Presents the workers of every host as one pool."""

    def __init__(
        self,
        listener: Listener,
        bundle: TaskBundle,
        timeout: float,
        status: Callable[[], bytes],
        visited: Callable[[bytes, Visit], None],
    ) -> None:
        """`status` answers `skerry status`, and `visited` hears what a peer server says."""
        self._status, self._visited = status, visited
        self.sources = [listener.socket]
        self._listener, self._bundle = listener, bundle
        self._welcome = Welcome(bundle.digest, bundle.size, timeout)
        self._by_peer: dict[bytes, _Host] = {}
        self._by_base: dict[int, _Host] = {}
        self._bases = count(0, MAX_PROCESSES)
        self._reports: list[Report] = []
        self._pinged = monotonic()

    def send(self, order: Order) -> None:
        if host := self._host_of(order.worker):
            order.worker -= host.base
            self._tell(host, order)

    def receive(self) -> list[Report]:
        for peer, message in self._listener.receive():
            if host := self._by_peer.get(peer):
                self._hear(host, message)
            elif isinstance(message, Hello):
                self._greet(peer, message)
            elif isinstance(message, Visit):
                self._visited(peer, message)
            elif isinstance(message, AskStatus):
                self._listener.send(peer, Status(self._status()))
        if monotonic() > self._pinged + _PING_SECONDS:
            self._pinged = monotonic()
            for host in list(self._by_peer.values()):
                self._tell(host, Ping())
        reports, self._reports = self._reports, []
        return reports

    def expel(self, worker: int, reason: str) -> None:
        if host := self._host_of(worker):
            self._refuse(host, reason)

    def close(self, finished: bool) -> None:
        if finished:
            latecomers = [peer for peer, message in self._listener.receive() if message]
            for peer in {*self._by_peer, *latecomers}:
                self._listener.send(peer, Finish())
        self._listener.close()

    def _host_of(self, worker: int) -> _Host | None:
        return self._by_base.get(worker - worker % MAX_PROCESSES)

    def _greet(self, peer: bytes, hello: Hello) -> None:
        host = _Host(peer, hello.host, next(self._bases))
        self._by_peer[peer] = self._by_base[host.base] = host
        if hello.build == BUILD:
            self._tell(host, self._welcome)
        else:
            remedy = f"Give the worker the server's version: {BUILD}."
            self._refuse(host, f"It runs {hello.build}. {remedy}")

    def _hear(self, host: _Host, message: Message | None) -> None:
        match message:
            case Done() | Skipped() | Ready() | Compiling() | Died() | Fatal() if (
                message.worker < MAX_PROCESSES
            ):
                message.worker += host.base
                host.workers.add(message.worker)
                self._reports.append(message)
            case Fetch():
                if data := self._bundle.read(host.sent, CHUNK_BYTES):
                    host.sent += len(data)
                    self._tell(host, Chunk(data))
            case Unfit(reason):
                log.warning("A worker on %s cannot run the task. %s", host.name, as_text(reason))
                self._forget(host)
            case _:  # It may have been an answer, which must not be waited for.
                self._refuse(host, "It sent a malformed message.")

    def _tell(self, host: _Host, message: Message) -> None:
        if not self._listener.send(host.peer, message):
            self._forget(host)

    def _refuse(self, host: _Host, reason: str) -> None:
        log.warning("Refused a worker on %s. %s", host.name, reason)
        self._listener.send(host.peer, Refused(as_text(reason)))
        self._forget(host)

    def _forget(self, host: _Host) -> None:
        del self._by_peer[host.peer], self._by_base[host.base]
        self._reports += [Died(worker, replaced=False) for worker in host.workers]
