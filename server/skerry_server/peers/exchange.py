"""Send this run's best to peer servers, and take in theirs.

Both ends of a link send the same message, a `Visit`, whenever they have something new. The end
that dialled speaks first.
"""

import logging
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from time import monotonic, sleep

from skerry_common.arrays import encode
from skerry_common.genome.checking import MalformedError
from skerry_common.genome.genomes import Genomes, join
from skerry_common.task import Candidate
from skerry_common.wire.addresses import Place
from skerry_common.wire.listener import Listener
from skerry_common.wire.messages import (
    MAX_MESSAGE_BYTES,
    Message,
    Refused,
    Visit,
    as_name,
    as_text,
)
from skerry_common.wire.outcomes import read_genomes
from skerry_server.algorithms.base import Event
from skerry_server.evolution.report import Report
from skerry_server.evolution.state import RunState
from skerry_server.peers.calling import Caller
from skerry_server.running.loop import Finish, Run, Watcher

log = logging.getLogger("skerry")
_LOOK_SECONDS = 0.02
_REFUSED_SECONDS = 10.0  # Before calling again: the peer may come back with the right task.
_FAREWELL_SECONDS = 2.0  # How long a solved run waits for named peers that have not answered.


@dataclass
class _Link:
    send: Callable[[Message], object]  # False if the other end is gone.
    name: str = ""
    server: int | None = None  # None until it is admitted.
    champion: Candidate | None = None  # The last that was sent, as the next is.
    emigrants: Genomes | None = None
    arrivals: dict[str, Genomes] = field(default_factory=dict)  # The latest of each kind.


class Exchange(Watcher):
    def __init__(self, state: RunState, listener: Listener, peers: Sequence[Place]) -> None:
        self._state, self._listener = state, listener
        self._server = secrets.randbits(62)
        self.address = as_name(str(listener.address.from_outside()))
        self._callers = [Caller(place) for place in peers]
        self._links: dict[Caller | bytes, _Link] = {}
        self._emigrants: Genomes | None = None
        self._said: set[str] = set()
        self._reseeded = False
        self._look_at = self._send_at = 0.0

    def visited(self, route: bytes, visit: Visit) -> None:
        """By a peer that dialled this server."""
        link = self._links.setdefault(route, _Link(partial(self._listener.send, route)))
        greeted = link.server is not None
        if reason := self._hear(link, visit):
            self._say_once(f"Refused the peer {visit.name}. {reason}")
            link.send(Refused(as_text(reason)))
            del self._links[route]
        elif not greeted:
            self._visit(link, self._state.totals.champion)

    def folded(self, run: Run, report: Report) -> None:
        self._emigrants = report.emigrants or self._emigrants

    def tick(self, run: Run) -> None:
        if (now := monotonic()) < self._look_at:
            return
        self._look_at = now + _LOOK_SECONDS
        self._answer_calls()
        self._land()
        if now >= self._send_at:
            self._send_at = now + self._state.settings.migration.peer_seconds
            self._visit_all(self._state.totals.champion)

    def ended(self, run: Run, finish: Finish) -> None:
        """A run may be solved by its first brood, before its peers have picked up."""
        deadline = monotonic() + _FAREWELL_SECONDS * (finish.ending == "solved")
        self._answer_calls()
        while monotonic() < deadline and not all(map(self._is_admitted, self._callers)):
            sleep(_LOOK_SECONDS)
            self._answer_calls()
        self._visit_all(finish.totals.champion)

    def close(self) -> None:
        for caller in self._callers:
            caller.close()

    def _is_admitted(self, caller: Caller) -> bool:
        return caller in self._links and self._links[caller].server is not None

    def _answer_calls(self) -> None:
        for caller in self._callers:
            if connection := caller.newly_connected():
                self._links[caller] = _Link(connection.send)
                connection.send(self._blank_visit())
            if not caller.connection:
                continue
            link, reason = self._links[caller], ""
            for message in caller.connection.receive():
                if isinstance(message, Visit):
                    reason = reason or self._hear(link, message)
                elif isinstance(message, Refused):
                    reason = as_text(message.reason)
            if reason:
                self._say_once(f"No exchange with the peer {caller.place}. {reason}")
            if reason or (caller.connection.lost and not link.arrivals):
                del self._links[caller]
                caller.call_again(_REFUSED_SECONDS if reason else 0.1)

    def _hear(self, link: _Link, visit: Visit) -> str:
        """The reason to refuse it, if there is one."""
        spec = self._state.totals.spec
        if visit.identity != spec.identity:
            tasks = f"{visit.name} runs {visit.task}, and {self.address} runs {as_name(spec.name)}"
            return f"The tasks differ in code, settings or data: {tasks}."
        if link.server is None:
            link.name, link.server, self._send_at = visit.name, visit.server, 0.0
            if visit.server != self._server:
                log.info("Exchanging migrants with %s.", visit.name)
                self._reseed()
        for kind, data in ("champion", visit.champion), ("emigrants", visit.emigrants):
            try:
                if data and visit.server != self._server:
                    link.arrivals[kind] = read_genomes(data, spec)
            except MalformedError as error:
                return f"A migrant from {visit.name} is malformed: {error}."
        return ""

    def _land(self) -> None:
        """A brood takes the latest from each peer, however much faster the peer is."""
        island = self._state.next_island
        if any(island.migrants for island in self._state.islands):
            return
        for link in self._links.values():
            if link.arrivals and (count := island.welcome(join([*link.arrivals.values()]))):
                self._state.totals.immigrants += count
                island.news.append(Event("immigrants", {"peer": link.name, "count": count}))
            link.arrivals.clear()

    def _reseed(self) -> None:
        """Or servers that were given one seed would all do the same work."""
        if not self._reseeded:
            self._reseeded = True
            self._state.next_island.news.append(Event("reseeded", {"seed": self._server}))
            for island in self._state.islands:
                island.seed = self._server

    def _visit_all(self, champion: Candidate | None) -> None:
        served = {None, self._server}  # Two servers that name each other have two links.
        for key, link in list(self._links.items()):
            if link.server in served:
                continue
            if self._visit(link, champion):
                served.add(link.server)
            elif isinstance(key, bytes) and not link.arrivals:
                del self._links[key]

    def _visit(self, link: _Link, champion: Candidate | None) -> bool:
        """With nothing new it is empty, and only shows whether the peer is still there."""
        visit = self._blank_visit()
        if self._state.settings.migration.migrants:
            if champion and champion is not link.champion:
                visit.champion = encode(champion.genome)
            if self._emigrants and self._emigrants is not link.emigrants:
                visit.emigrants = encode(self._emigrants)
            if len(visit.champion) + len(visit.emigrants) > MAX_MESSAGE_BYTES // 2:
                visit.emigrants = b""
        link.champion, link.emigrants = champion, self._emigrants
        return link.send(visit) is not False

    def _blank_visit(self) -> Visit:
        spec = self._state.totals.spec
        return Visit(self._server, self.address, as_name(spec.name), spec.identity)

    def _say_once(self, text: str) -> None:
        if text not in self._said and len(self._said) < 1000:
            self._said.add(text)
            log.warning("%s", text)
