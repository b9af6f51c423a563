"""Whether a fitness function could be cheated by a network that counts its steps."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import Interface
from skerry_common.measures import StepOrder
from skerry_common.network.network import Network
from skerry_common.task import TaskSpec

_MOST_STEPS = 10_000
_REPETITIVE = 4  # With this many steps for each distinct one, the steps are a sequence.


class _Traced(Network):
    def __init__(self, genome: Genomes, interface: Interface) -> None:
        super().__init__(genome, interface)
        self.steps: list[tuple[float, ...]] = []
        self.starts = {0}  # The steps before which its memory was clear.
        self.predicted = False

    def reset(self) -> None:
        self.starts.add(len(self.steps))
        super().reset()

    def step(self, observation: ArrayLike) -> Doubles:
        outputs = super().step(observation)
        if len(self.steps) < _MOST_STEPS:
            self.steps.append(tuple(np.asarray(observation, float).tolist()))
        return outputs

    def predict(self, rows: Any) -> Any:
        self.predicted = True
        return super().predict(rows)


def step_order(fitness: Callable[[Network, int], float], spec: TaskSpec, seed: int) -> StepOrder:
    """From what two networks with unlike outputs are shown, in two episodes."""
    traces = []
    for episode, sign in enumerate((1, -1)):
        genome = spec.bare_genome()
        genome.neurons["bias"][spec.inputs :] = sign * np.linspace(0.7, -0.4, spec.outputs)
        traces.append(_Traced(genome, spec.interface))
        with suppress(Exception):  # The steps up to a failure tell as much.
            fitness(traces[-1], seed + episode)
    short, trace = sorted(traces, key=lambda each: len(each.steps))
    steps, episodes = trace.steps, len(trace.starts - {len(trace.steps)})
    if trace.predicted or episodes == len(steps) > 1:
        return StepOrder.CASES
    distinct = {*steps}
    if steps[: len(short.steps)] != short.steps or episodes != 1 or len(steps) == 1:
        return StepOrder.FREE
    if len(steps) > _REPETITIVE * len(distinct):
        return StepOrder.FREE
    levels = [len({*column}) for column in zip(*distinct, strict=True)]
    is_grid = math.prod(levels) == len(steps) and (
        max(levels) < len(steps) or sorted(steps) == steps
    )
    is_table = is_grid or max(levels) == 2
    return StepOrder.CASES if is_table and len(distinct) == len(steps) else StepOrder.FIXED
