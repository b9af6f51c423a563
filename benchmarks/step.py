"""`net.step` beside neat-python's `activate`, on networks with the very same links and weights.

usage: python -m benchmarks.step
"""

import timeit
from collections.abc import Callable

import numpy as np
from neat.activations import tanh_activation
from neat.nn import FeedForwardNetwork

from benchmarks.layers import dense
from skerry.tasks.ends import interface_for
from skerry_common.functions import Function
from skerry_common.network.network import Network

SHAPES = (4, 1), (4, 2, 1), (8, 10, 2), (25, 4), (40, 20, 10)
NEAT_GAIN = 2.5  # neat-python's tanh is tanh(2.5 x).


def twins(shape: tuple[int, ...]) -> tuple[Network, FeedForwardNetwork]:
    genome = dense(shape, Function.TANH, Function.TANH)
    links, places = genome.links, [*range(len(genome.neurons))]
    links["weight"] = np.random.default_rng(0).normal(0, 0.3, len(links))
    rows = links[["source", "target", "weight"]].tolist()
    # The built-in sum is quicker than neat-python's own wrapper around it.
    nodes = [
        (n, tanh_activation, sum, 0.0, 1 / NEAT_GAIN, [(s, w) for s, t, w in rows if t == n])
        for n in places[shape[0] :]
    ]
    ours = Network(genome, interface_for(shape[0], shape[-1]))
    return ours, FeedForwardNetwork(places[: shape[0]], places[-shape[-1] :], nodes)


def microseconds(*calls: tuple[Callable[..., object], object]) -> np.ndarray:
    """Turn about, so that a disturbance cannot favour one."""
    timers = [timeit.Timer("f(x)", globals={"f": f, "x": x}) for f, x in calls]
    return np.median([[timer.timeit(1000) for timer in timers] for _ in range(31)], axis=0) * 1e3


def main() -> None:
    print("| Layers | Links | Array, µs | List, µs | neat-python, µs | Ratio |")
    print("| --- " * 6 + "|")
    for shape in SHAPES:
        ours, theirs = twins(shape)
        x = np.random.default_rng(1).normal(size=shape[0])
        np.testing.assert_allclose(ours.step(x), theirs.activate(x.tolist()), atol=1e-3)
        # neat-python gets a list, on which it is fastest.
        times = microseconds((ours.step, x), (ours.step, x.tolist()), (theirs.activate, x.tolist()))
        cells = "-".join(map(str, shape)), f"{ours.links:,}", *(f"{time:.2f}" for time in times)
        print(f"| {' | '.join(cells)} | {times[2] / times[0]:.1f} |")


if __name__ == "__main__":
    main()
