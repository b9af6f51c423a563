"""Recording the steps that a fitness function takes a network through."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skerry_common.arrays import Doubles
from skerry_common.attachments import MAX_STEP_VALUES, Steps
from skerry_common.functions import MAX_VALUE
from skerry_common.network.network import Network
from skerry_common.network.stepping import stream


class _Traced(Network):
    def __init__(self, network: Network) -> None:
        super().__init__(network.genome, network.interface)
        self.rows: list[Doubles] = []
        self.starts = {0}  # The steps before which its memory was clear.
        self.room = MAX_STEP_VALUES // self.genome.inputs

    def reset(self) -> None:
        self.starts.add(len(self.rows))
        super().reset()

    def step(self, observation: ArrayLike) -> Doubles:
        outputs = super().step(observation)
        if len(self.rows) < self.room:
            self.rows.append(np.array(observation, float))
        return outputs

    def predict(self, rows: Any) -> Any:
        answers = super().predict(rows)
        for row in np.vstack([*self.predictor.raw_chunks(rows)])[: self.room - len(self.rows)]:
            self.starts.add(len(self.rows))
            self.rows.append(row)
        return answers


def traced(fitness: Callable[[Network], object], network: Network) -> Steps:
    trace, genome = _Traced(network), network.genome
    with suppress(Exception):  # The steps up to a failure tell as much.
        fitness(trace)
    raw = np.reshape(trace.rows, (-1, genome.inputs))
    start = np.array(sorted({*trace.starts, len(raw)}))
    held = stream(genome, network.interface, raw, start, np.arange(genome.inputs))
    return Steps(np.ascontiguousarray(held.T, np.float64), start, len(raw) < trace.room)


def last_input(network: Network) -> Steps:
    # On so few numbers, NumPy's own clipping would take several times as long.
    row = [min(max(x, -MAX_VALUE), MAX_VALUE) if x == x else 0.0 for x in network._raw.tolist()]
    return Steps(np.array([row]), np.arange(2), whole=False)
