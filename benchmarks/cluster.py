"""How well a server keeps its workers busy, and what that costs it.

python -m benchmarks.cluster [even | uneven | connections | dask | table | memory]...
"""

import heapq
import multiprocessing
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import psutil
import zmq

import skerry
from skerry_common.arrays import encode
from skerry_common.trials import Outcome
from skerry_common.wire.addresses import parse_address
from skerry_common.wire.connection import dial, new_dealer
from skerry_common.wire.jobs import read_trials
from skerry_common.wire.keys import find_keys
from skerry_common.wire.messages import BUILD, Done, Hello, Job, Ready, pack, unpack
from skerry_common.wire.sockets import waiting_frames
from skerry_common.wire.system import prepare_for_traffic

WINDOW_SECONDS = 25
WIDTHS = 512, 2048


class Window(NamedTuple):
    per_second: float
    cores: float  # The server's, with breeding, the store and ZeroMQ's thread.


def sleeper(shortest: float, longest: float) -> Any:
    @skerry.task(inputs=2, outputs=1)
    def fitness(net: skerry.Network) -> float:
        output = float(net.step([0.3, 0.7])[0])
        share = np.random.default_rng(abs(hash(output))).random() if longest > shortest else 0
        time.sleep(float(os.environ["PACE"]) * (shortest + share * (longest - shortest)))
        return -abs(output - 0.123)

    return fitness


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return f"127.0.0.1:{holder.getsockname()[1]}"


@contextmanager
def cluster(*hosts: tuple[int, float]) -> Iterator[str]:
    """The address at which hosts, each given as (processes, pace), wait for a server."""
    address = free_address()
    with ExitStack() as stack:
        for processes, pace in hosts:
            command = ["-m", "skerry", "worker", address, "--processes", str(processes)]
            worker = subprocess.Popen(
                [sys.executable, *command],
                env=os.environ | {"PACE": str(pace)},
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(worker)
            stack.callback(worker.terminate)
        yield address


def steady(task: Any, address: str, warm_up: float, **options: Any) -> Window:
    """Evaluations that were folded in, so duplicated work counts for nothing."""
    marks: list[tuple[float, int, float]] = []

    def mark(generation: Any) -> bool:
        if generation.seconds > warm_up:
            marks.append((time.monotonic(), generation.evaluations, time.process_time()))
        return bool(marks) and marks[-1][0] > marks[0][0] + WINDOW_SECONDS

    with tempfile.TemporaryDirectory() as folder:
        options |= {"seed": 1, "time": 1e6, "out": f"{folder}/run"}
        skerry.evolve(task, listen=address, callback=mark, **options)
    seconds, evaluations, cpu = np.subtract(marks[-1], marks[0])
    return Window(evaluations / seconds, cpu / seconds)


def show(name: str, window: Window, ideal: float) -> None:
    print(
        f"{name}: {window.per_second:.1f} a second, {window.per_second / ideal:.1%} of ideal, "
        f"server {window.cores:.2f} cores"
    )


def even() -> None:
    for width in WIDTHS:
        with cluster((32, 1)) as address:
            window = steady(sleeper(0.05, 0.05), address, 15, parallel=width)
        show(f"32 workers, 50 ms, width {width}", window, 32 / 0.05)


def uneven() -> None:
    for width in WIDTHS:
        with cluster((24, 1), (8, 5)) as address:
            window = steady(sleeper(0.009, 0.09), address, 15, parallel=width)
        name = f"32 workers, 9 to 90 ms, 8 five times slower, width {width}"
        show(name, window, (24 + 8 / 5) / 0.0495)


def impersonate(address: str, count: int) -> None:
    """Hosts of one worker each, which answer after a second for each trial."""
    prepare_for_traffic()
    while True:
        try:
            dial(parse_address(address)).close()
            break
        except OSError:
            time.sleep(0.1)
    context, poller, rng = zmq.Context(), zmq.Poller(), np.random.default_rng(0)
    context.max_sockets = 2 * count
    free_at, due = {}, []  # type: ignore[var-annotated]
    for number in range(count):
        dealer = new_dealer(context, find_keys())
        dealer.connect(f"tcp://{address}")
        dealer.send(pack(Hello(BUILD, f"host{number}", number)))
        dealer.send(pack(Ready(0, f"{number}/0", f"host{number}")))
        poller.register(dealer, zmq.POLLIN)
        free_at[dealer] = 0.0
    while True:
        for dealer, _ in poller.poll(0):
            for (frame,) in waiting_frames(dealer):
                if isinstance(job := unpack(frame), Job):
                    scores = rng.random(len(read_trials(job.trials)))
                    answer = Done(0, job.job, len(scores), encode(Outcome(scores, scores)))
                    free_at[dealer] = max(free_at[dealer], time.monotonic()) + len(scores)
                    heapq.heappush(due, (free_at[dealer], job.job, dealer, pack(answer)))
        while due and due[0][0] <= time.monotonic():
            *_, dealer, data = heapq.heappop(due)
            dealer.send(data)
        time.sleep(0.005)


def connections() -> None:
    address = free_address()
    hosts = multiprocessing.get_context("spawn").Process(target=impersonate, args=(address, 1000))
    hosts.start()
    try:
        show("1,000 connections, 1 s", steady(sleeper(1, 1), address, 10, parallel=4000), 1000)
    finally:
        hosts.kill()


def nap(weights: np.ndarray) -> float:
    time.sleep(0.001)
    return float(weights.sum())


def dask() -> None:
    from distributed import Client, SubprocessCluster

    with cluster((2, 1)) as address:
        window = steady(sleeper(0.001, 0.001), address, 2, parallel=512)
    ours = 1e6 * window.cores / window.per_second
    print(f"skerry, 1 ms: {ours:.0f} µs of server CPU each, {window.per_second:.0f} a second")

    def cpu() -> float:
        return time.process_time()

    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        SubprocessCluster("127.0.0.1", silence_logs=50, **settings) as peer,
        Client(peer) as client,
    ):
        for _ in range(2):  # The first warms up.
            before = client.run_on_scheduler(cpu), cpu()
            for _ in range(10):
                client.gather(client.map(nap, list(np.ones((512, 8))), pure=False))
            scheduler, sender = np.subtract((client.run_on_scheduler(cpu), cpu()), before) / 5120e-6
    print(f"Dask, 1 ms: {scheduler:.0f} µs in its scheduler and {sender:.0f} µs in its client")
    print(f"skerry's server takes {ours / scheduler:.3f} of the scheduler's CPU")


def table() -> None:
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20_000, 16))
    labels = np.tanh(rows @ rng.normal(size=(16, 30))) @ rng.normal(size=(30, 10))
    columns = {f"x{k}": column for k, column in enumerate(rows.T)}
    columns["y"] = np.array([f"class {k}" for k in labels.argmax(axis=1)])
    skerry.evolve(columns, target="y", seed=1, generations=1, workers=0)  # Compiles.
    seconds: dict[int, list[float]] = {1: [], 2: []}
    for seed in 1, 2, 3:
        for workers, times in seconds.items():
            run = skerry.evolve(columns, target="y", seed=seed, generations=60, workers=workers)
            times.append(run.seconds)
    ratios = np.divide(seconds[1], seconds[2])
    print(f"table: {median(seconds[1]):.1f} s on one worker; two are {ratios.round(2)} as fast")


def memory() -> None:
    total, marks = 10**8, {}

    def mark(generation: Any) -> None:
        if (tenth := 10 * generation.evaluations // total) not in marks:
            marks[tenth] = psutil.Process().memory_info().rss >> 20

    with cluster((1, 1)) as address, tempfile.TemporaryDirectory() as folder:
        options = {"seed": 1, "evaluations": total, "out": f"{folder}/run", "callback": mark}
        skerry.evolve("tracker", listen=address, set={"task.steps": 30}, **options)
        size = sum(path.stat().st_size for path in Path(folder).rglob("*"))
    print(
        f"server MB at each tenth of {total:,}: {[*marks.values()]}; folder {size / 2**20:.1f} MB"
    )


PARTS: dict[str, Callable[[], None]] = {
    part.__name__: part for part in (even, uneven, connections, dask, table, memory)
}

if __name__ == "__main__":
    os.environ["SKERRY_TOKEN"] = secrets.token_hex(16)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
