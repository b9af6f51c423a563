"""What a breeder and a trainer agree on: the orders, the cost of training, and a genome's recipe.

Orders of a trained task, each 0 unless given:

| Order          | Meaning                                                                       |
| -------------- | ----------------------------------------------------------------------------- |
| `train`        | How many slices of training. Fractions count; 0 only scores.                  |
| `plain`        | 1 for gradient descent with each neuron's own rates and momentum, 0 for Adam. |
| `stop_error`   | Stop after the first pass over the rows with a training loss this low.        |
| `begin`, `end` | Which part of a longer course this is. Adam's steps fall to 0 at 1.           |
| `keep`         | Prune gradually, to this many links by `PRUNED_BY` of the course.             |
| `ceiling`      | A network with more links than this is `given_up`: a parent, never a result.  |
| `refit`        | 1 to train and score on all rows. Only for a run that has ended.              |

Its measures are `loss` (on validation rows: the Brier score of classes, the squared error of
scaled numbers), `training_loss`, `epochs`, `course` (the steps of the whole course) and `work`.
The plain rule adds `learning_speed`: the fall in the logarithm of the loss for each epoch.
"""

from typing import NamedTuple

import numpy as np

from skerry_common.genome.genomes import Genomes
from skerry_common.task import TaskSpec

PRUNED_BY = 0.6
# A unit of work is one link trained on one frame of 64 rows: about two nanoseconds.
SLICE_WORK = 1e8
_NEURON_WORK, _FRAME_WORK = 10, 60
_SLICE_EPOCHS, _SLICE_STEPS = 20, 500


def step_work(spec: TaskSpec, genome: Genomes) -> float:
    """The work of one step of training, on a tile of average length."""
    frame = len(genome.links) + _NEURON_WORK * len(genome.neurons) + _FRAME_WORK
    return frame * spec.facts["frames"] / spec.facts["tiles"]


def slice_steps(spec: TaskSpec, genome: Genomes) -> float:
    """The steps that `train` = 1 stands for: enough to learn from, unless that takes too long."""
    enough = max(_SLICE_EPOCHS * spec.facts["tiles"], _SLICE_STEPS)
    return max(1.0, min(enough, SLICE_WORK / step_work(spec, genome)))


class Recipe(NamedTuple):
    """How Adam trains a genome. It is kept in the genome, so it migrates and is saved with it.

    Adam has its own momentum and an input neuron has nothing to learn, so those fields are free
    to hold the regularisation.
    """

    rate: float  # The `rate` and `bias_rate` of the other neurons.
    noise: float  # The spread of what is added to the inputs; an input's `rate`.
    decay: float  # The pull of weights to 0, as a share of each step; an input's `bias_rate`.
    sparsity: float  # How much of that pull ignores the weight's size; an input's `momentum`.
    jitter: float = 0.0  # The spread of what is added to a hidden sum; 1 - its `momentum`.


def recipe_of(genome: Genomes) -> Recipe:
    first, last = genome.neurons[0], genome.neurons[-1]
    fields = (
        last["rate"],
        first["rate"],
        first["bias_rate"],
        first["momentum"],
        1 - last["momentum"],
    )
    return Recipe(*map(float, fields))


def with_recipe(genome: Genomes, recipe: Recipe) -> Genomes:
    neurons = genome.neurons.copy()
    inputs, others = np.split(neurons, [genome.inputs])
    others["rate"] = others["bias_rate"] = recipe.rate
    inputs["rate"], inputs["bias_rate"], inputs["momentum"] = recipe[1:4]
    others["momentum"] = 1 - recipe.jitter
    return genome._replace(neurons=neurons)
