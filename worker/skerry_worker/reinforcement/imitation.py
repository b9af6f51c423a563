"""A small network that acts like a large one: gradual pruning under distillation.

After the first round the student plays, so that it also learns to recover from its own mistakes
(DAgger; Ross et al., 2011).
"""

from collections.abc import Callable

import numpy as np

from skerry_common.arrays import Floats, Indices
from skerry_common.building import credited
from skerry_common.functions import Function
from skerry_common.genome.checking import has_memory
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.genome.weights import Scaling, numbers_of, scaling_of, with_numbers
from skerry_common.orders import Imitate
from skerry_worker.reinforcement.epochs import IMITATION
from skerry_worker.reinforcement.experience import Experience
from skerry_worker.reinforcement.student import Student
from skerry_worker.training.parameters import links_to_spare

_RATE = 6e-3
_ROUNDS = 3
_PASSES = 200, 60  # Over what it has seen: in the first round, and in each later one.

Explore = Callable[[Genomes, Scaling | None, int], Experience]


def imitated(
    genome: Genomes, order: Imitate, heads: Indices, explore: Explore, seed: int
) -> Genomes:
    """`explore` plays a genome for so many steps."""
    remembers = has_memory(genome)
    # Only the teacher knows what it would have remembered, so with memory it plays throughout.
    rounds, rng = 1 if remembers else _ROUNDS, np.array([seed], np.uint64)
    experience = explore(genome, None, order.steps // rounds)
    inputs = experience.seen[:, : genome.inputs]
    found = scaling_of(inputs.astype(float))
    scaling = Scaling(found.center * (not remembers), np.minimum(found.scale, 10))
    inputs[:] = (inputs - scaling.center) * scaling.scale
    genome = with_numbers(genome, scaling.unfolded(genome, numbers_of(genome)))
    teacher, student = Student(genome, _RATE, IMITATION, heads), genome
    for turn in range(rounds):
        if turn:
            experience = experience.then(explore(student, scaling, order.steps // rounds))
        outputs = (
            experience.seen[:, -genome.outputs :]
            if remembers
            else _values(genome, teacher.sums(experience))
        )
        experience.notes[:, : genome.outputs] = _actions(outputs, heads)
        student = _trained(student, experience, heads, order.keep, _PASSES[turn > 0], rng)
    student = with_numbers(student, scaling.folded(student, numbers_of(student)))
    return credited(student, Operator.PRUNE)


def _trained(
    genome: Genomes, experience: Experience, heads: Indices, keep: int, passes: int, rng: np.ndarray
) -> Genomes:
    student, excess = Student(genome, _RATE, IMITATION, heads), len(genome.links) - keep
    starts = experience.starts(student.frames)
    for done in range(passes):
        student.train(experience, starts, rng, 1 - done / passes)
        if excess > 0:
            # Adam's second moments stand for the curvature, as in optimal brain damage.
            curvature = student.squares()[: len(genome.links)]
            student.prune(keep + links_to_spare(excess, (done + 1) / passes), curvature)
    return stripped(student.genome())


def _values(genome: Genomes, sums: Floats) -> Floats:
    functions = genome.neurons["function"][-genome.outputs :].tolist()
    return np.column_stack([Function(each).of(sums[:, k]) for k, each in enumerate(functions)])


def _actions(outputs: Floats, heads: Indices) -> Floats:
    """For a choice, 1 at the greatest and 0 elsewhere."""
    if len(heads) == 1:
        return outputs
    parts = np.split(outputs, heads[1:-1], axis=1)
    return np.hstack(
        [np.arange(part.shape[1]) == part.argmax(axis=1)[:, None] for part in parts],
        dtype=np.float32,
    )
