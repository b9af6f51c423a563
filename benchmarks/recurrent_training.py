"""Backpropagation through time on one thread, with Adam at batch size 64, beside PyTorch.

Each side trains a fully recurrent tanh layer and a linear output on the same sequences, with a loss
at every step. PyTorch's LSTM has a fused kernel, so one with no more weights is timed as well.

    python -m benchmarks.recurrent_training
"""

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.training import BATCH, Contender, microseconds_a_step
from skerry_common.building import layered
from skerry_common.functions import Function
from skerry_common.interface import Input, Interface, Output
from skerry_common.kernels.lanes import lane_array
from skerry_common.orders import Recipe, Train
from skerry_common.trials import alike
from skerry_worker.training.examples import Examples, Head, Split
from skerry_worker.training.task import TrainedTask

INPUTS, BATCHES = 4, 20
SHAPES = [(8, 48), (16, 48), (32, 12), (32, 48), (32, 200)]  # Neurons and steps.


def ours(neurons: int, data: np.ndarray) -> Contender:
    """`data` is (batches, steps, lanes, inputs and then the target)."""
    frames = data.reshape(-1, BATCH, INPUTS + 1).swapaxes(1, 2)
    inputs, targets, weights = (lane_array(len(frames), width) for width in (INPUTS, 1, 1))
    inputs[:], targets[:], weights[:] = frames[:, :-1], frames[:, -1:], 1
    start = np.arange(len(data) + 1) * data.shape[1]
    splits = np.array([Split.TRAIN] * BATCHES + [Split.VALIDATION])
    examples = Examples((Head("y", (0,)),), inputs, targets, weights, start, splits)
    interface = Interface((Input("x"),) * INPUTS, (Output("y"),))
    task = TrainedTask("speed", "", interface, examples, kind="sequence")
    genome = layered(np.random.default_rng(0), task.spec, [neurons], Function.TANH)
    genome.neurons["function"][INPUTS:-1] = Function.TANH
    order = Train(round(task.spec.examples.slice_steps(genome)), Recipe())
    return lambda: task.evaluate(alike(genome, 0, order)), order.steps


def pytorch(cell: torch.nn.RNNBase, data: np.ndarray) -> Contender:
    head = torch.nn.Linear(cell.hidden_size, 1)
    adam = torch.optim.Adam([*cell.parameters(), *head.parameters()], fused=True)
    batches = [(torch.tensor(b[..., :-1]), torch.tensor(b[..., -1:])) for b in data[:BATCHES]]

    def epoch() -> None:
        for inputs, targets in batches:
            adam.zero_grad()
            torch.nn.functional.mse_loss(head(cell(inputs)[0]), targets).backward()
            adam.step()

    return epoch, BATCHES


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    print("| Neurons | Steps | skerry | RNN | Ratio | LSTM | Ratio |\n" + "| --- " * 7 + "|")
    for neurons, steps in SHAPES:
        data = np.random.default_rng(0).normal(size=(BATCHES + 1, steps, BATCH, INPUTS + 1))
        data = data.astype(np.float32)
        cells = max(
            n for n in range(neurons) if 4 * n * (n + INPUTS) <= neurons * (neurons + INPUTS)
        )
        peers = torch.nn.RNN(INPUTS, neurons), torch.nn.LSTM(INPUTS, cells)
        own, *others = microseconds_a_step(
            [ours(neurons, data), *(pytorch(p, data) for p in peers)]
        )
        theirs = " | ".join(f"{time:,.0f} µs | {time / own:.1f}" for time in others)
        print(f"| {neurons} | {steps} | {own:.0f} µs | {theirs} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
