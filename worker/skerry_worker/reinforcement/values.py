"""Q-learning (Watkins, 1989), for a genome that links each flag of its input to each option.

A slice is replayed backwards, so that a rare reward travels along its whole episode at once. The
step sizes are those of Jin et al. (2018).
"""

import numpy as np

from skerry_common.arrays import Doubles, Indices
from skerry_common.attachments import Learning
from skerry_common.genome.genomes import Genomes
from skerry_common.genome.weights import with_numbers
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.orders import Learn
from skerry_worker.reinforcement.experience import STEP, TERMINAL, Experience


def updated(
    genome: Genomes, experience: Experience, order: Learn, moments: Doubles
) -> tuple[Genomes, Learning]:
    values = genome.links["weight"].astype(np.float64).reshape(genome.outputs, genome.inputs)
    visits = (
        order.state.squares.reshape(values.shape).copy() if order.state else np.zeros_like(values)
    )
    _replay(experience, values, visits, np.zeros(genome.inputs, np.int64), order.recipe.horizon)
    state = Learning(np.zeros(0), visits.ravel(), np.zeros(0), np.zeros(2), moments)
    return with_numbers(genome, values.ravel()), state


@inline
def _value(values: Doubles, option: int, flags: Indices, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += values[option, flags[k]]
    return total


@kernel
def _replay(
    experience: Experience, values: Doubles, visits: Doubles, flags: Indices, horizon: float
) -> None:
    later = 0.0
    for row in range(len(experience.kinds) - 1, -1, -1):
        count = 0
        for k in range(len(flags)):
            if experience.seen[row, k]:
                flags[count], count = k, count + 1
        for option in range(len(values) if experience.kinds[row] == STEP else 0):
            if experience.notes[row, option]:
                target = experience.rewards[row] + (1 - 1 / horizon) * later
                miss = (target - _value(values, option, flags, count)) / count
                for k in range(count):
                    visits[option, flags[k]] += 1
                    values[option, flags[k]] += (
                        miss * (horizon + 1) / (horizon + visits[option, flags[k]])
                    )
        later = -np.inf
        for option in range(len(values)):
            later = max(later, _value(values, option, flags, count))
        later = 0.0 if experience.kinds[row] == TERMINAL else later
