"""Encoded examples, laid out so that a batch is one contiguous read.

A tile is up to 64 sequences side by side, one in each lane, and has a frame for each step. The
rows of a table are sequences of one step.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from skerry_common.arrays import Floats, Indices
from skerry_common.genome.genomes import offsets
from skerry_common.kernels.lanes import WIDTH, lane_array


class Split(IntEnum):
    TRAIN = 0
    VALIDATION = 1
    TEST = 2


@dataclass(frozen=True)
class Head:
    """One target: a softmax over several output neurons, or a number from one.

    A class is given by its place in `outputs`. A number is given as the neuron should put it
    out; that output's center and scale in the `Interface` turn it into the user's unit.
    """

    name: str
    outputs: tuple[int, ...]  # Places among the output neurons, which need not be adjacent.
    labels: tuple[str, ...] = ()  # A class for each output; none for a number.

    @property
    def classifies(self) -> bool:
        return bool(self.labels)


@dataclass(frozen=True)
class Examples:
    heads: tuple[Head, ...]
    inputs: Floats  # (frames, input neurons, WIDTH), scaled as the neurons hold them.
    targets: Floats  # (frames, heads, WIDTH)
    weights: Floats  # Like the targets: how much each counts, and 0 where there is none.
    start: Indices  # Tile t has frames start[t] to start[t + 1] - 1.
    splits: Indices  # The `Split` of each tile.

    @property
    def classifies(self) -> bool:
        """Whether the score is an accuracy: targets that are numbers then have no part in it."""
        return any(head.classifies for head in self.heads)

    @property
    def last_split(self) -> Split:
        """The one that gives the closing score."""
        return Split(int(self.splits.max()))

    def tiles(self, *splits: Split) -> Indices:
        return np.flatnonzero(np.isin(self.splits, splits))

    def frames(self, tiles: Indices) -> Indices:
        """Those of some tiles, which must be in rising order."""
        owner = np.repeat(np.arange(len(self.splits)), np.diff(self.start))
        return np.flatnonzero(np.isin(owner, tiles))

    def put_input(self, places: Indices, neuron: int, values: ArrayLike) -> None:
        """Fill one input for the steps at `places`, each of which is frame * WIDTH + lane."""
        self.inputs[places // WIDTH, neuron, places % WIDTH] = values

    def put_target(self, places: Indices, head: int, values: ArrayLike) -> None:
        """Fill one target likewise. NaN stands for a target that is missing."""
        at = places // WIDTH, head, places % WIDTH
        self.targets[at], self.weights[at] = np.nan_to_num(values), ~np.isnan(values)


def blank_table(splits: Indices, inputs: int, heads: tuple[Head, ...]) -> tuple[Examples, Indices]:
    """Room for rows with these splits, and each row's place, to be filled column by column.

    Without validation rows, training rows select. Without test rows, the score is labelled as
    one of the rows that did.
    """
    places = np.zeros(len(splits), np.int64)
    tile_splits: list[int] = []
    for split in Split:
        rows = np.random.default_rng(split).permutation(np.flatnonzero(splits == split))
        tiles = -(-len(rows) // WIDTH)
        lanes, tile = np.divmod(np.arange(len(rows)), max(tiles, 1))  # Equally full tiles.
        places[rows] = (len(tile_splits) + tile) * WIDTH + lanes
        tile_splits += [split] * tiles
    frames = len(tile_splits)
    examples = Examples(
        heads,
        lane_array(frames, inputs),
        lane_array(frames, len(heads)),
        lane_array(frames, len(heads)),
        offsets(np.ones(frames, np.int64)),
        np.array(tile_splits, np.int64),
    )
    return examples, places
