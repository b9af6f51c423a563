"""Runs a command or a function in a fresh process, and prints what it cost."""

import json
import multiprocessing
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from benchmarks.cluster import free_address

# A child's peak memory starts from its parent's, so a tiny process stands between.
LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - began, usage.ru_maxrss / 1024, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # The peak of the largest process.
    result: Any = None

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.megabytes:,.0f} MB"


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 0.1 else ("ms", 1e-3) if seconds >= 1e-4 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.2g}'):g} {unit}"


def python(*arguments: object) -> Cost:
    """The result is what it printed."""
    line = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    with open("printed", "w+b") as printed:
        done = subprocess.run(line, stdout=printed, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise RuntimeError(f"{arguments}: {done.stderr}")
        printed.seek(0)
        return Cost(*map(float, done.stderr.split()[-2:]), printed.read(2**24))


def command(*arguments: object, **flags: object) -> Cost:
    spelled = [part for name, value in flags.items() for part in _flag(name, value)]
    return python("-m", "skerry", *arguments, *spelled)


def search(*arguments: object, **flags: object) -> Cost:
    """A command that evolves. The result is its summary."""
    cost = command(*arguments, "--json", **flags)
    return cost._replace(result=json.loads(cost.result))


def served(task: object, **flags: object) -> Cost:
    """A server and a host of two workers, over loopback. The memory is the server's."""
    address = free_address()
    line = [sys.executable, "-m", "skerry", "worker", address, "--processes", "2"]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as worker:
        try:
            return search("server", task, listen=address, **flags)
        finally:
            worker.terminate()


def _flag(name: str, value: object) -> tuple[str, object]:
    return "--" + name.strip("_").replace("_", "-"), value


def call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Cost:
    """The time leaves out starting Python and importing the function's module."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(_called, function, arguments, options).result()


def _called(function: Callable[..., Any], arguments: tuple[Any], options: dict[str, Any]) -> Cost:
    began = perf_counter()
    result = function(*arguments, **options)
    seconds = perf_counter() - began
    status = Path("/proc/self/status").read_text()
    return Cost(seconds, int(status.partition("VmHWM:")[2].split()[0]) / 1024, result)


def quickest(function: Callable[[], object]) -> float:
    """Seconds for one call: the best of three rounds, after one that warms up."""
    function()
    once = timeit.timeit(function, number=1)
    if once > 1:
        return once
    number = max(1, int(0.02 / once))
    return min(timeit.repeat(function, number=number, repeat=3)) / number


def beside(ours: float, theirs: float) -> str:
    return f"{duration(ours)} ({float(f'{theirs / ours:.2g}'):g}×)"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: object) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def sweep(name: str, sizes: Iterable[int], measure: Callable[[int], Mapping[str, object]]) -> None:
    """A column for each size. The smallest runs once more, first, so that nothing compiles."""
    sizes = list(sizes)
    _, *columns = (measure(size) for size in [sizes[0], *sizes])
    header(name, *(f"{size:,}" for size in sizes))
    for feature in max(columns, key=len):
        row(feature, *(column.get(feature, "") for column in columns))
    print()
