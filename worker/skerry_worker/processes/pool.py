"""The scoring processes of one host. It relays their messages and replaces those that die."""

import os
import pickle
import selectors
import socket
from collections.abc import Callable
from itertools import count
from time import monotonic, sleep
from typing import TYPE_CHECKING

from skerry_common.errors import RunError, UserError
from skerry_common.wire.bundle import TaskBundle
from skerry_common.wire.messages import (
    Call,
    Cancel,
    Compiling,
    Died,
    Done,
    Fatal,
    Order,
    Ready,
    Report,
    Skipped,
    Unfit,
    as_name,
)
from skerry_common.wire.system import prepare_for_traffic
from skerry_worker.processes.child import Child

if TYPE_CHECKING:
    from skerry_common.task import Task

TICK_SECONDS = 0.05  # Call `receive` at least this often.
_COMPILE_TICK = 0.02
_LONGEST_TICK = 1.0  # More means that this machine slept, which is no evaluation's fault.
_FALSE_STARTS = {"crash": 3, "kill": 20}  # For each process, before giving up.
_FIRST_CALL = 3 * 2**61  # Above the number of any job.


class Pool:
    """A packed task goes to fresh interpreters, and a prepared one to forks.

    Raises UserError from `receive` if the task cannot run on this host.
    """

    def __init__(self, task: TaskBundle | Task, processes: int, timeout: float) -> None:
        prepare_for_traffic()
        self._task, self._timeout = task, timeout
        self._selector = selectors.DefaultSelector()
        self._inspected = monotonic()
        self._false_starts = 0.0
        self._children: dict[int, Child] = {}
        self._reports: list[Report] = []
        self._calls: dict[int, int] = {}  # Their job numbers, by process.
        self._call_numbers = count(_FIRST_CALL)
        self._answers: list[Done] = []
        self.seconds_compiling = 0.0  # Spent waiting for answers while a process compiled.
        try:
            for number in range(processes):
                self._start(number)
        except BaseException:
            self.close()
            raise

    @property
    def sources(self) -> list[int]:
        """One descriptor stands for all, except on Windows."""
        if hasattr(self._selector, "fileno"):
            return [self._selector.fileno()]
        return [key.fd for key in self._selector.get_map().values()]

    def send(self, order: Order) -> None:
        child = self._children.get(order.worker)
        if child and child.ready and (order.job in child.jobs or not isinstance(order, Cancel)):
            child.jobs[order.job] = isinstance(order, Cancel)
            child.pipe.send(order)
            if child.pipe.unsent:
                self._watch(child)

    def receive(self) -> list[Report]:
        self._look(0)
        reports, self._reports = self._reports, []
        return reports

    def has_idle(self) -> bool:
        return any(child.is_idle for child in self._children.values())

    def call(self, function: Callable[[Task], bytes]) -> None:
        """Have an idle process apply the function to its task."""
        number = next(number for number, child in self._children.items() if child.is_idle)
        self._calls[number] = next(self._call_numbers)
        self.send(Call(number, self._calls[number], pickle.dumps(function)))

    def answers(self, seconds: float) -> list[Done]:
        """To calls; one that failed has an empty answer. Other reports wait for `receive`."""
        began = monotonic()
        self._look(min(seconds, _COMPILE_TICK))
        if any(self._children[number].status.compiling for number in self._calls):
            self.seconds_compiling += monotonic() - began
        answers, self._answers = self._answers, []
        return answers

    def cancel_calls(self) -> None:
        for number, job in self._calls.items():
            self.send(Cancel(number, job))
        self._calls, self._answers = {}, []

    def expel(self, worker: int, reason: str) -> None:
        raise RunError(reason)

    def close(self, finished: bool = False) -> None:
        idle = [child for child in self._children.values() if child.is_idle]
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
            child = self._children[number] = Child(number, self._task)
        except OSError as error:
            raise RunError(f"Cannot start a worker process: {error.strerror}.") from None
        self._selector.register(child.pipe.stream, selectors.EVENT_READ, child)

    def _watch(self, child: Child) -> None:
        events = selectors.EVENT_READ | (selectors.EVENT_WRITE if child.pipe.unsent else 0)
        self._selector.modify(child.pipe.stream, events, child)

    def _look(self, seconds: float) -> None:
        for key, events in self._selector.select(seconds):
            child: Child = key.data
            if events & selectors.EVENT_WRITE:
                child.pipe.flush()
                self._watch(child)
            if outage := self._read(child):
                child.end()  # It may have gone bad, as by leaking its descriptors.
                self._replace(child, outage)
            elif child.pipe.ended:
                self._replace(child, child.cause_of_death())
        if (elapsed := monotonic() - self._inspected) >= TICK_SECONDS:
            self._inspected += elapsed
            for child in list(self._children.values()):
                if child.has_exited():
                    self._read(child)
                    self._replace(child, child.cause_of_death())
                elif death := child.inspect(min(elapsed, _LONGEST_TICK), self._timeout):
                    self._replace(child, death)
                elif child.awaits_kernel and child.number not in self._calls:
                    self._reports.append(Compiling(child.number))

    def _read(self, child: Child) -> Died | None:
        for message in child.pipe.receive():
            match message:
                case Done(job=job) if job == self._calls.get(child.number):
                    del child.jobs[job], self._calls[child.number]
                    self._answers.append(message)
                case Done(job=job) | Skipped(job=job):
                    child.jobs.pop(job, None)
                    if job < _FIRST_CALL:
                        self._reports.append(message)
                case Ready():
                    child.became_ready()
                    self._false_starts = 0.0
                    name = f"{os.getpid()}/{child.number}"
                    self._reports.append(Ready(child.number, name, as_name(socket.gethostname())))
                case Fatal():
                    self._reports.append(message)
                case Unfit(reason):
                    raise UserError(reason)
                case Died():
                    return message
        return None

    def _replace(self, child: Child, death: Died) -> None:
        self._selector.unregister(child.pipe.stream)
        processes = len(self._children)
        del self._children[child.number]
        if not child.ready and death.cause in _FALSE_STARTS:
            self._false_starts += 1 / _FALSE_STARTS[death.cause]
            if self._false_starts >= processes:
                raise RunError(f"Worker processes keep dying as they load the task. {death.reason}")
        self._start(child.number)
        self._reports.append(death)
        if job := self._calls.pop(child.number, None):
            self._answers.append(Done(child.number, job, 0.0, b""))
