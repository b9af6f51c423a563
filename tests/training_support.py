"""Small trained tasks, and a loop that drives a search on one."""

from collections import deque

import numpy as np
from support import plain_interface

from skerry_common.genome.genomes import offsets
from skerry_common.kernels.lanes import WIDTH
from skerry_worker.training.examples import Examples, Head, blank_table
from skerry_worker.training.task import TrainedTask


def table_task(inputs, targets, splits, classes=0, **settings):
    """One target: of that many classes, or a number."""
    head = Head("y", tuple(range(classes or 1)), tuple(map(str, range(classes))))
    examples, places = blank_table(splits, inputs.shape[1], (head,))
    for k, column in enumerate(inputs.T):
        examples.put_input(places, k, column)
    examples.put_target(places, 0, targets)
    interface = plain_interface(inputs.shape[1], classes or 1)
    return TrainedTask("table", "table", interface, examples, **settings)


def rings(rows=900, **settings):
    """Three classes by distance from the origin, and a third input that means nothing."""
    inputs = np.random.default_rng(0).normal(size=(rows, 3))
    classes = np.digitize(np.hypot(inputs[:, 0], inputs[:, 1]), [0.9, 1.5])
    return table_task(inputs, classes, np.array([0, 0, 0, 1, 2] * (rows // 5)), 3, **settings)


def sequence_task(inputs, targets, weights, heads, lengths):
    """Arrays of shape (frames, columns, WIDTH), cut into training tiles of these lengths."""
    assert inputs.shape[2] == WIDTH
    arrays = (array.astype(np.float32) for array in (inputs, targets, weights))
    examples = Examples(heads, *arrays, offsets(np.array(lengths)), np.zeros(len(lengths), int))
    interface = plain_interface(inputs.shape[1], sum(len(head.outputs) for head in heads))
    return TrainedTask("sequences", "sequences", interface, examples, kind="sequence")


def broods(search, task, count, seed=0):
    """Yield the outcome of each brood, with as many out at once as the search allows."""
    out = deque()
    for generation in range(count):
        while len(out) <= search.overlap:
            out.append(search.ask(seed * 10**6 + generation + len(out)))
        trials = out.popleft()
        outcome = task.evaluate(trials)
        search.tell(trials, outcome)
        yield outcome


def concluded(task, champion):
    steps = task.conclude(champion, [], 0)
    try:
        trials = next(steps)
        while True:
            trials = steps.send(task.evaluate(trials))
    except StopIteration as stop:
        return stop.value
