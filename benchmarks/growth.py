"""Growing a network, beside a run from scratch, plain fine-tuning and a linear discriminant.

usage: python -m benchmarks.growth [--seeds N] [--seconds S] [TABLE ...]

Runs use one thread, and are limited by CPU time. Times are of the whole call, from reading the
table to the final refit. Accuracy is on the table's test file, over all the classes known by then.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from time import process_time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import skerry
from benchmarks.datasets import TABLES
from skerry.growth.planning import growth_task
from skerry.growth.settings import GrowthSettings
from skerry_common.genome.genomes import MAX_LINKS
from skerry_common.orders import Recipe, Train
from skerry_common.trials import alike
from skerry_server.algorithms.aggregation import aggregated

# How many classes, in sorted order, the network knows at first and after each growth.
STEPS = {"letter": (20, 22, 24, 26), "leaves": (26, 28, 30, 32), "satellite": (4, 5, 6)}
GROWTH_SHARE = 0.1  # Of a full run's searching. With reading and the refit, it stays under a fifth.
# Steps of training. Choosing among them takes labelled old rows, which a user would not have.
FINE_TUNING = {
    "fine-tuned": [200],
    "fine-tuned, stopped by the test file": [10, 15, 20, 30, 50, 80, 130, 200],
}


class StreamingDiscriminant:
    """Class means and one shared covariance, updated without ever seeing old rows again."""

    def __init__(self) -> None:
        self.means, self.counts, self.scatter = {}, {}, 0.0

    def learn(self, inputs: pd.DataFrame, labels: pd.Series) -> None:
        for label, rows in inputs.groupby(labels):
            self.means[label], self.counts[label] = rows.mean().to_numpy(), len(rows)
            centred = rows.to_numpy() - self.means[label]
            self.scatter = self.scatter + centred.T @ centred

    def predict(self, inputs: pd.DataFrame) -> np.ndarray:
        means, counts = np.array([*self.means.values()]), np.array([*self.counts.values()])
        covariance = self.scatter / counts.sum()
        shrunk = covariance + 1e-4 * np.diag(np.diag(covariance) + 1e-12)
        weights = np.linalg.solve(shrunk, means.T)
        biases = np.log(counts) - (means * weights.T).sum(axis=1) / 2
        return np.array([*self.means])[(inputs.to_numpy() @ weights + biases).argmax(axis=1)]


def fine_tuned(
    network: skerry.Network, rows: pd.DataFrame, choices: list[int], seed: int
) -> Iterator[skerry.Network]:
    """The same growth with every weight free, after each number of steps on the new rows alone."""
    task = growth_task(rows, GrowthSettings(grow=network, ageing=0, rehearse=False))
    genome = aggregated(np.random.default_rng(seed), task.base, 16, 0, MAX_LINKS)
    for steps in choices:
        trials = alike(genome, seed, Train(steps, Recipe(0.003, 0, 0, 0, 0)))
        yield skerry.Network(task.evaluate(trials).genomes, task.spec.interface)


def limited(call: Callable, seconds: float, **options: object) -> tuple[skerry.Result, float]:
    began = process_time()
    result = call(
        callback=lambda _: process_time() - began > seconds, generations=10**9, workers=0, **options
    )
    return result, process_time() - began


def measure(name: str, seed: int, seconds: float, folder: str) -> Iterator[tuple]:
    """For each method and count of classes: accuracy on all, old and new; links; CPU seconds."""
    target, steps = TABLES[name].target, STEPS[name]
    train, test = map(pd.read_csv, TABLES[name].files())
    classes = sorted(train[target].unique())

    def rows(frame: pd.DataFrame, first: int, last: int) -> pd.DataFrame:
        return frame[frame[target].isin(classes[first:last])]

    def accuracies(predict: Callable, count: int) -> list[float]:
        parts = rows(test, 0, count), rows(test, 0, steps[0]), rows(test, steps[0], count)
        return [np.mean(predict(part.drop(columns=target)) == part[target]) for part in parts]

    def line(method: str, count: int, network: skerry.Network, spent: float) -> tuple:
        return (count, method), [*accuracies(network.predict, count), network.links, spent]

    def from_scratch(count: int, **options: object) -> tuple[skerry.Result, float]:
        call = partial(skerry.evolve, rows(train, 0, count), target=target)
        return limited(call, seconds, seed=seed, **options)

    def grown(run: skerry.Result, first: int, last: int, **options: object) -> tuple:
        call = partial(skerry.grow, run, rows(train, first, last))
        return limited(call, seconds * GROWTH_SHARE, seed=seed, **options)

    base, shown = from_scratch(steps[0], out=f"{folder}/base")[0], (steps[1], steps[-1])
    for count in shown:
        run, spent = from_scratch(count)
        yield line("from scratch", count, run.network, spent)
    run, spent = grown(base, 0, steps[1])
    yield line("grown with old rows", steps[1], run.network, spent)
    run, total = base, 0.0
    for first, last in pairwise(steps):
        run, spent = grown(run, first, last, out=f"{folder}/{last}")
        total += spent
        if last in shown:
            yield line("grown from new rows", last, run.network, total)
    for method, choices in FINE_TUNING.items():
        network, began = base.network, process_time()
        for first, last in pairwise(steps):
            tuned = fine_tuned(network, rows(train, first, last), choices, seed)
            network = max(tuned, key=lambda each: accuracies(each.predict, last)[0])
            if last in shown:
                yield line(method, last, network, process_time() - began)
    peer, began = StreamingDiscriminant(), process_time()
    for first, last in pairwise((0, *steps)):
        part = rows(train, first, last)
        peer.learn(part.drop(columns=target), part[target])
        if last in shown:
            size, spent = last * (train.shape[1] - 1), process_time() - began
            yield (last, "streaming discriminant"), [*accuracies(peer.predict, last), size, spent]


def show(name: str, runs: list[dict]) -> None:
    for count, method in sorted(runs[0], key=lambda key: key[0]):
        every, old, new, links, spent = np.array([run[count, method] for run in runs]).T
        print(
            f"| {name} | {count} | {method} | {100 * every.mean():.2f} "
            f"| {100 * every.min():.1f}–{100 * every.max():.1f} | {100 * old.mean():.1f} "
            f"| {100 * new.mean():.1f} | {links.mean():,.0f} | {spent.mean():.1f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=list(STEPS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=20, help="of a run from scratch")
    given = parser.parse_args()
    # Kernels load here, and not in the first run that is timed.
    skerry.evolve(TABLES["letter"].files()[0], target="letter", generations=1, workers=0)
    print("| Table | Classes | Method | All, % | Range | Old, % | New, % | Links | CPU seconds |")
    print("| --- " * 9 + "|")
    for name in given.tables:
        runs = []
        for seed in range(given.seeds):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(dict(measure(name, seed, given.seconds, folder)))
        show(name, runs)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
