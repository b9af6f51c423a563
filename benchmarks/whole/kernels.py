"""Each hot kernel's useful arithmetic, as a share of what this core can do at all.

Useful arithmetic is a multiplication and an addition for each link and row, and two or three of
those in training. Threshold functions, losses and Adam take time but do not count. The peak is a
loop of fused multiply-adds in registers. "AVX2 only" is the same core with code compiled for
Haswell. A pack has a weight of its own in each lane, so it must load as much as it computes, and
`net.step` uses one lane.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from timeit import timeit
from unittest.mock import patch

import numpy as np

import skerry
from benchmarks.layers import dense
from benchmarks.whole.measuring import call, header, row
from skerry.tasks.ends import interface_for
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, all_links, single
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.lanes import WIDTH, fma, lane_array, load, store
from skerry_common.network.network import Network
from skerry_common.orders import Recipe
from skerry_common.trials import alike
from skerry_worker.training.examples import Examples, Head
from skerry_worker.training.losses import data_of
from skerry_worker.training.trainer import Trainer

# Layers, and the share of their links that is kept.
TABLES = {
    "small": ((7, 9, 3), 1.0),
    "usual dense": ((37, 45, 29, 6), 1.0),
    "usual sparse": ((37, 90, 58, 6), 0.2),
    "large dense": ((410, 170, 90, 14), 1.0),
    "large sparse": ((410, 700, 300, 14), 0.1),
}
RECURRENT = {
    "small": ((3, 5, 2), 1.0),
    "usual dense": ((3, 27, 2), 1.0),
    "usual sparse": ((3, 54, 2), 0.2),
    "large dense": ((3, 110, 2), 1.0),
    "large sparse": ((3, 330, 2), 0.1),
}
SECONDS = 0.25  # For each row of the table.
FRAMES = 24  # Of a sequence.
STEPS = 100  # Of an episode.
Work = tuple[Callable[[], object], float]  # A call, and its useful operations.


@kernel
def _one_chain(rows: np.ndarray, rounds: int) -> None:
    a = load(rows, 0)
    for _ in range(rounds):
        a = fma(a, 0.5, 1.0)
    store(rows, 0, a)


@kernel
def _three_chains(rows: np.ndarray, rounds: int) -> None:
    a, b, c = load(rows, 0), load(rows, 1), load(rows, 2)
    for _ in range(rounds):
        a, b, c = fma(a, 0.5, 1.0), fma(b, 0.5, 1.0), fma(c, 0.5, 1.0)
    store(rows, 0, a + b + c)


def peaks() -> list[Work]:
    """AVX-512 needs three vectors to hide the latency, and AVX2 has registers for only one."""
    rounds = 100_000
    return [
        (partial(chains, lane_array(3), rounds), 2 * WIDTH * count * rounds)
        for chains, count in ((_one_chain, 1), (_three_chains, 3))
    ]


def genome_of(shape: tuple[int, ...], share: float, recurrent: bool) -> Genomes:
    functions = (Function.TANH,) * 2 if recurrent else (Function.RELU, Function.IDENTITY)
    layered, rng = dense(shape, *functions), np.random.default_rng(0)
    hidden = range(shape[0], shape[0] + shape[1] * recurrent)
    links = np.concatenate([layered.links, all_links(hidden, hidden, delay=1)])
    links = links[rng.random(len(links)) < share]
    fan_in = np.bincount(links["target"])[links["target"]]
    links["weight"] = rng.normal(size=len(links)) / np.sqrt(fan_in)
    layered.neurons["rate"] = layered.neurons["bias_rate"] = 0.001
    return single(shape[0], shape[-1], layered.neurons, links)


def predicting(genome: Genomes) -> Work:
    network = Network(genome, interface_for(genome.inputs, genome.outputs))
    count = WIDTH * min(500, 2_000_000 // len(genome.links))
    rows = np.random.default_rng(1).normal(size=(count, genome.inputs)).astype(np.float32)
    return partial(network.predictor.winners, rows), 2 * len(genome.links) * count


def training(genome: Genomes, frames: int = 1) -> Work:
    rng, tiles = np.random.default_rng(1), 16
    inputs, targets, weights = (lane_array(tiles * frames, n) for n in (genome.inputs, 1, 1))
    inputs[:], weights[:] = rng.normal(size=inputs.shape), 1
    targets[:] = rng.integers(genome.outputs, size=targets.shape)
    head = Head("y", tuple(range(genome.outputs)), tuple(map(str, range(genome.outputs))))
    start, splits = frames * np.arange(tiles + 1), np.zeros(tiles, np.int64)
    data = data_of(Examples((head,), inputs, targets, weights, start, splits))
    trainer = Trainer(genome, data, 1 / (WIDTH * frames), seed=0, ageing=0.0, recipe=Recipe())
    steps = np.arange(max(4, 1_000_000 // (len(genome.links) * frames))) % tiles
    products = 2 * len(genome.links) + (genome.links["source"] >= genome.inputs).sum()
    return partial(trainer.train, steps), 2 * products * WIDTH * frames * len(steps)


def _reset(state):
    return 1.0, 0.0, 0.5


def _step(state, action):
    return (action[0], action[1], 0.5), 1.0, False


def simulating(genome: Genomes) -> Work:
    """Relatives that differ in their weights, in a world that costs next to nothing."""
    task = skerry.simulation(_reset, _step, state={}, inputs=3, outputs=2, steps=STEPS)
    brood = genome.take(np.zeros(2 * WIDTH, np.int64))
    brood.links["weight"] *= np.random.default_rng(1).uniform(0.5, 1.5, len(brood.links))
    return partial(task.evaluate, alike(brood, 0)), 2 * len(brood.links) * STEPS


def stepping(genome: Genomes) -> Work:
    network = Network(genome, interface_for(genome.inputs, genome.outputs))
    observation = np.ones(genome.inputs)
    return lambda: [network.step(observation) for _ in range(100)], 200 * len(genome.links)


def gigaflops(work: Work) -> tuple[float, float]:
    """Of the work and of the peak, turn about, since a shared core's speed drifts."""
    works = [work, *peaks()]
    for run, _ in works:
        run()  # This one compiles.
    rates, end = [], perf_counter() + SECONDS
    while perf_counter() < end:
        rates.append([operations / timeit(run, number=1) / 1e9 for run, operations in works])
    own, *others = np.max(rates, axis=0).tolist()
    return own, max(others)


def cases() -> Iterator[tuple[str, Callable[[], Work]]]:
    for name, work, networks in (
        ("predict", predicting, TABLES),
        ("training step", training, TABLES),
        ("through time", partial(training, frames=FRAMES), RECURRENT),
        ("simulation pack", simulating, RECURRENT),
        ("net.step", stepping, RECURRENT),
    ):
        for size, (shape, share) in networks.items():
            genome = genome_of(shape, share, networks is RECURRENT)
            yield f"{name}, {size} ({len(genome.links):,} links)", partial(work, genome)


def measure() -> list[tuple[str, float, float]]:
    """Each kernel's name, useful GFLOP/s and share of the peak, which is the first row."""
    rates = {name: gigaflops(work()) for name, work in cases()}
    rows = [(name, own, own / peak) for name, (own, peak) in rates.items()]
    return [("peak", max(peak for _, peak in rates.values()), 1.0), *rows]


def main() -> None:
    native = call(measure).result
    # Without the second, Numba would keep all this processor's features.
    with patch.dict(os.environ, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=""):
        narrow = call(measure).result
    header("Kernel", "GFLOP/s", "Of peak", "AVX2 only", "Of its peak")
    for (name, rate, share), (_, narrow_rate, narrow_share) in zip(native, narrow, strict=True):
        row(name, f"{rate:.3g}", f"{share:.0%}", f"{narrow_rate:.3g}", f"{narrow_share:.0%}")
