"""Training speed on one thread, with Adam at batch size 64, beside scikit-learn and PyTorch.

Every side trains the same dense ReLU network on the same float32 rows, and the fastest of a few
rounds counts. skerry's time is a whole trial, with laying the genome out and scoring it.

    python -m benchmarks.training
"""

import warnings
from collections.abc import Callable
from itertools import pairwise
from time import process_time

import numpy as np
import torch
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from skerry_common.building import layered
from skerry_common.functions import Function
from skerry_common.interface import Input, Interface, Output
from skerry_common.orders import Recipe, Train
from skerry_common.trials import alike
from skerry_worker.training.examples import Head, Split, blank_table
from skerry_worker.training.task import TrainedTask

SHAPES = [8, 8, 3], [64, 32, 10], [16, 48, 48, 26], [70, 62, 10], [784, 64, 10]
BATCH, BATCHES, ROUNDS = 64, 100, 5
Contender = tuple[Callable[[], object], int]  # A round, and its steps.


def ours(shape: list[int], rows: np.ndarray, labels: np.ndarray) -> Contender:
    head = Head("y", tuple(range(shape[-1])), tuple(map(str, range(shape[-1]))))
    splits = np.where(np.arange(len(rows)) < BATCH * BATCHES, Split.TRAIN, Split.VALIDATION)
    examples, places = blank_table(splits, shape[0], (head,))
    for k, column in enumerate(rows.T):
        examples.put_input(places, k, column)
    examples.put_target(places, 0, labels)
    interface = Interface((Input("x"),) * shape[0], (Output("y"),) * shape[-1])
    task = TrainedTask("speed", "", interface, examples)
    genome = layered(np.random.default_rng(0), task.spec, shape[1:-1], Function.RELU)
    order = Train(round(task.spec.examples.slice_steps(genome)), Recipe())
    return lambda: task.evaluate(alike(genome, 0, order)), order.steps


def scikit_learn(shape: list[int], rows: np.ndarray, labels: np.ndarray) -> Contender:
    model = MLPClassifier(shape[1:-1], batch_size=BATCH, max_iter=5, shuffle=False, alpha=0)
    return lambda: model.fit(rows[: BATCH * BATCHES], labels[: BATCH * BATCHES]), 5 * BATCHES


def pytorch(shape: list[int], rows: np.ndarray, labels: np.ndarray) -> Contender:
    layers = [m for ends in pairwise(shape) for m in (torch.nn.Linear(*ends), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers[:-1])
    adam = torch.optim.Adam(model.parameters(), fused=True)
    batches = [torch.from_numpy(array).split(BATCH)[:BATCHES] for array in (rows, labels)]

    def epochs() -> None:
        for inputs, targets in 3 * [*zip(*batches, strict=True)]:
            adam.zero_grad()
            torch.nn.functional.cross_entropy(model(inputs), targets).backward()
            adam.step()

    return epochs, 3 * BATCHES


def microseconds_a_step(contenders: list[Contender]) -> np.ndarray:
    times = np.zeros((ROUNDS, len(contenders)))
    for row in times:
        for k, (run, steps) in enumerate(contenders):
            began = process_time()
            run()
            row[k] = (process_time() - began) / steps * 1e6
    return times.min(axis=0)


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    print("| Network | Links | skerry | scikit-learn | PyTorch | Ratio |\n" + "| --- " * 6 + "|")
    for shape in SHAPES:
        rng = np.random.default_rng(0)
        rows = rng.normal(size=(BATCH * (BATCHES + 15), shape[0])).astype(np.float32)
        labels = (rows @ rng.normal(size=(shape[0], shape[-1]))).argmax(axis=1)
        times = microseconds_a_step([f(shape, rows, labels) for f in (ours, scikit_learn, pytorch)])
        links = sum(a * b for a, b in pairwise(shape))
        cells = "-".join(map(str, shape)), f"{links:,}", *(f"{time:.1f} µs" for time in times)
        print("|", " | ".join(cells), f"| {times[1:].min() / times[0]:.1f} |")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
