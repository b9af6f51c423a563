"""What a trial may send back besides numbers and its genome."""

from functools import cache

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.genome.checking import require
from skerry_common.genome.genomes import Genomes
from skerry_common.genome.weights import numbers_of
from skerry_common.interface import Input, Interface, Output
from skerry_common.network.stepping import stream

MAX_STEP_VALUES = 2**20


class _Attachment(Struct, frozen=True, tag=str.lower):
    def check(self, inputs: int, genome: Genomes | None) -> None:
        """Raises MalformedError unless it fits the task, and any genome that it came with."""
        raise NotImplementedError


class Steps(_Attachment, frozen=True):
    """What a network's input neurons held, step by step."""

    rows: Doubles
    start: Indices  # Episode e has rows start[e] to start[e + 1] - 1.
    whole: bool  # False if there were more than MAX_STEP_VALUES values.

    def values(self, genome: Genomes, watched: Indices) -> Floats:
        """A row for each of those neurons of one genome, and a column for each step."""
        return stream(genome, _plain(genome.inputs, genome.outputs), self.rows, self.start, watched)

    def outputs(self, genome: Genomes) -> Doubles:
        """The bare values of one genome's outputs at each step, end to end."""
        watched = np.arange(len(genome.neurons))[-genome.outputs :]
        return self.values(genome, watched).T.astype(np.float64).ravel()

    def check(self, inputs: int, genome: Genomes | None) -> None:
        check_array(self.rows, -1, inputs)
        start = self.start
        require(start.dtype == np.int64 and start.ndim == 1 and len(start), "bad episodes")
        require(start[0] == 0 and start[-1] == len(self.rows), "bad episodes")
        require((start[1:] > start[:-1]).all(), "bad episodes")


class Directions(_Attachment, frozen=True):
    """Random changes to a genome's numbers. Each moves its outputs by about the distance that
    was ordered, in a direction drawn evenly from those that they can readily take."""

    rows: Doubles

    def check(self, inputs: int, genome: Genomes | None) -> None:
        check_array(self.rows, -1, len(numbers_of(genome)) if genome else 0)


class Learning(_Attachment, frozen=True):
    """What learning from reward keeps beside a genome. None of it ships."""

    critic: Doubles  # Its numbers.
    # For each number of the genome and then of the critic: Adam's second moment. For action
    # values, how often it was updated.
    squares: Doubles
    spread: Doubles  # Of each action's noise, as a logarithm; then Adam's second moments of those.
    returns: Doubles  # Their mean square, and the slices behind it.
    moments: Doubles  # Of the last slice's inputs, as trained on: their mean and mean square.

    def check(self, inputs: int, genome: Genomes | None) -> None:
        for array in self.critic, self.squares, self.spread:
            check_array(array, -1)
        check_array(self.returns, 2)
        check_array(self.moments, 2, inputs)
        require(genome is not None, "training returned no genome")


class Gains(_Attachment, frozen=True):
    """What it won in each game of a `Play`. A game that failed counts as its worst."""

    games: Doubles

    def check(self, inputs: int, genome: Genomes | None) -> None:
        check_array(self.games, -1)


Attachment = Steps | Directions | Learning | Gains


@cache
def _plain(inputs: int, outputs: int) -> Interface:
    return Interface((Input(""),) * inputs, (Output(""),) * outputs)


def check_array(array: Doubles, *shape: int) -> None:
    """A length of -1 allows any."""
    fits = array.ndim == len(shape) and all(
        n in (m, -1) for m, n in zip(array.shape, shape, strict=False)
    )
    require(fits and array.dtype == np.float64, "an attached array has the wrong shape or type")
    require(np.isfinite(array).all(), "an attached array is not finite")
