"""The scoring processes of one host. It relays their messages and replaces those that die."""

import os
import selectors
import socket
from time import monotonic, sleep

from skerry_common.errors import RunError, UserError
from skerry_common.wire.messages import (
    Died,
    Done,
    Fatal,
    Job,
    Order,
    Ready,
    Report,
    Skipped,
    Unfit,
    as_name,
)
from skerry_common.wire.parcel import Parcel
from skerry_common.wire.sockets import allow_many_files
from skerry_worker.processes.child import Child

TICK_SECONDS = 0.05  # Call `receive` at least this often.
_LONGEST_TICK = 1.0  # More means that this machine slept, which is no evaluation's fault.
_FALSE_STARTS = {"crash": 3, "kill": 20}  # For each process, before giving up.


class Pool:
    """Raises UserError from `receive` if the task cannot run on this host."""

    def __init__(self, parcel: Parcel, processes: int, timeout: float) -> None:
        allow_many_files()
        self._parcel, self._timeout = parcel, timeout
        self._selector = selectors.DefaultSelector()
        self.source: int = self._selector.fileno()
        self._inspected = monotonic()
        self._false_starts = 0.0
        self._children: dict[int, Child] = {}
        try:
            for number in range(processes):
                self._start(number)
        except BaseException:
            self.close()
            raise

    def send(self, order: Order) -> None:
        child = self._children.get(order.worker)
        if child and child.ready and (isinstance(order, Job) or order.job in child.jobs):
            child.jobs[order.job] = not isinstance(order, Job)
            child.pipe.send(order)
            if child.pipe.unsent:
                self._watch(child)

    def receive(self) -> list[Report]:
        reports: list[Report] = []
        for key, events in self._selector.select(0):
            child: Child = key.data
            if events & selectors.EVENT_WRITE:
                child.pipe.flush()
                self._watch(child)
            reports += self._read(child)
            if child.pipe.ended:
                reports.append(self._replace(child, child.bury()))
        if (elapsed := monotonic() - self._inspected) >= TICK_SECONDS:
            self._inspected += elapsed
            for child in list(self._children.values()):
                if child.has_exited():
                    reports += [*self._read(child), self._replace(child, child.bury())]
                elif death := child.inspect(min(elapsed, _LONGEST_TICK), self._timeout):
                    reports.append(self._replace(child, death))
        return reports

    def expel(self, worker: int, reason: str) -> None:
        raise RunError(reason)

    def close(self, finished: bool = False) -> None:
        idle = [child for child in self._children.values() if child.ready and not child.jobs]
        for child in idle:
            child.dismiss()
        deadline = monotonic() + 0.5
        while monotonic() < deadline and not all(child.has_exited() for child in idle):
            sleep(0.002)
        while self._children:
            self._children.popitem()[1].end()
        self._selector.close()

    def _start(self, number: int) -> None:
        try:
            child = self._children[number] = Child(number, self._parcel)
        except OSError as error:
            raise RunError(f"Cannot start a worker process: {error.strerror}.") from None
        self._selector.register(child.pipe.stream, selectors.EVENT_READ, child)

    def _watch(self, child: Child) -> None:
        events = selectors.EVENT_READ | (selectors.EVENT_WRITE if child.pipe.unsent else 0)
        self._selector.modify(child.pipe.stream, events, child)

    def _read(self, child: Child) -> list[Report]:
        reports: list[Report] = []
        for message in child.pipe.receive():
            match message:
                case Done() | Skipped():
                    child.jobs.pop(message.job, None)
                    reports.append(message)
                case Ready():
                    child.became_ready()
                    self._false_starts = 0.0
                    name = f"{os.getpid()}/{child.number}"
                    reports.append(Ready(child.number, name, as_name(socket.gethostname())))
                case Fatal():
                    reports.append(message)
                case Unfit(reason):
                    raise UserError(reason)
        return reports

    def _replace(self, child: Child, death: Died) -> Died:
        self._selector.unregister(child.pipe.stream)
        count = len(self._children)
        del self._children[child.number]
        if not child.ready and death.cause in _FALSE_STARTS:
            self._false_starts += 1 / _FALSE_STARTS[death.cause]
            if self._false_starts >= count:
                raise RunError(f"Worker processes keep dying as they load the task. {death.reason}")
        self._start(child.number)
        return death
