"""`net.step` beside neat-python's `activate`, on networks with the very same links and weights.

usage: python -m benchmarks.step
"""

import timeit
from collections.abc import Callable

import numpy as np
from neat.activations import tanh_activation
from neat.nn import FeedForwardNetwork

from skerry_common.genome.genomes import Function, all_links, layer, single
from skerry_common.network.network import Network
from skerry_worker.tasks.ends import interface_for

SHAPES = (4, 1), (4, 2, 1), (8, 10, 2), (25, 4), (40, 20, 10)
NEAT_GAIN = 2.5  # neat-python's tanh is tanh(2.5 x).


def twins(shape: tuple[int, ...]) -> tuple[Network, FeedForwardNetwork]:
    depth, ends = len(shape) - 1, np.cumsum([0, *shape]).tolist()
    layers = [layer(count, k / depth, Function.TANH) for k, count in enumerate(shape)]
    places = [range(ends[k], ends[k + 1]) for k in range(len(shape))]
    links = np.concatenate([all_links(places[k], places[k + 1]) for k in range(depth)])
    links["weight"] = np.random.default_rng(0).normal(0, 0.3, len(links))
    genome = single(shape[0], shape[-1], np.concatenate(layers), links)
    rows = links[["source", "target", "weight"]].tolist()
    # The built-in sum is quicker than neat-python's own wrapper around it.
    nodes = [
        (n, tanh_activation, sum, 0.0, 1 / NEAT_GAIN, [(s, w) for s, t, w in rows if t == n])
        for n in range(shape[0], ends[-1])
    ]
    ours = Network(genome, interface_for(shape[0], shape[-1]))
    return ours, FeedForwardNetwork([*places[0]], [*places[-1]], nodes)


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
