"""The steps of a slice, as rows of arrays. An episode has one more row, for its last sight."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.genome.checking import has_memory
from skerry_common.genome.genomes import Genomes

STEP, CUT, TERMINAL = range(3)  # More reward would have followed a cut, and none a terminal row.
# The columns of the notes, after a pair for each output.
ADVANTAGE, RETURN, AGE, LEFT, _MORE = range(5)
_MOST_CELLS = 2**23  # Which bounds a slice's memory.


class Experience(NamedTuple):
    seen: Floats  # The inputs. With memory, the values of all neurons.
    # For each output, the action: its noisy sum, or 1 if it was chosen. Then for each, how likely
    # that was: the noise in standard deviations, or the chance. AGE and LEFT count the episode's
    # steps before this row and from it on.
    notes: Floats
    rewards: Doubles
    kinds: NDArray[np.uint8]

    def first(self, rows: int) -> Experience:
        return Experience(
            self.seen[:rows], self.notes[:rows], self.rewards[:rows], self.kinds[:rows]
        )

    def then(self, later: Experience) -> Experience:
        pairs: list[Any] = [*zip(self, later, strict=True)]
        return Experience(*map(np.concatenate, pairs))

    def column(self, note: int) -> Floats:
        return self.notes[:, note - _MORE]

    def starts(self, frames: int) -> Indices:
        """Of stretches of that many steps, which cover every step once."""
        return np.flatnonzero((self.kinds == STEP) & (self.column(AGE) % frames == 0))


class Played(NamedTuple):
    experience: Experience
    scores: list[float]  # Of the whole episodes, or if there was none, of the others.
    steps: int


def columns_for(genome: Genomes) -> int:
    return len(genome.neurons) if has_memory(genome) else genome.inputs


def blank(genome: Genomes, rows: int) -> Experience:
    """With fewer rows, if they are very long."""
    columns, notes = columns_for(genome), 2 * genome.outputs + _MORE
    rows = min(rows, max(128, _MOST_CELLS // (columns + notes)))
    tables = np.zeros((rows, columns), np.float32), np.zeros((rows, notes), np.float32)
    return Experience(*tables, np.zeros(rows), np.zeros(rows, np.uint8))


def finished(experience: Experience) -> Experience:
    """With its steps counted. A step whose reward is not finite is cut out."""
    unsound = ~np.isfinite(experience.rewards)
    experience.kinds[unsound], experience.rewards[unsound] = CUT, 0
    rows, ends = np.arange(len(unsound)), np.flatnonzero(experience.kinds)
    episode = ends.searchsorted(rows)
    experience.column(AGE)[:] = rows - np.append(0, ends + 1)[episode]
    experience.column(LEFT)[:] = ends[episode] - rows
    return experience
