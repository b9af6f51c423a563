"""Encoded examples, laid out so that a batch is one contiguous read.

A tile is up to 64 sequences side by side, one in each lane, and has a frame for each step. The
rows of a table are sequences of one step.
"""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from skerry_common.arrays import Doubles, Flags, Floats, Indices
from skerry_common.genome.genomes import offsets, owners_of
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
    absolute: bool = False  # Whether a number is trained on its absolute error, and not its square.

    @property
    def classifies(self) -> bool:
        return bool(self.labels)


@dataclass(frozen=True)
class Folds:
    """Parts of the training and validation rows, of which the first `count` are held out in turn.

    Fold 0 is the validation rows, if there are any.
    """

    of: Indices  # By row, or in `Examples` by tile and lane. It is -1 for test rows.
    count: int
    ordered: bool = False  # Whether each is later than the next, and learns only from earlier ones.

    def learned(self, fold: int) -> Flags:
        return self.of > fold if self.ordered else (self.of != fold) & (self.of >= 0)


@dataclass(frozen=True)
class Examples:
    heads: tuple[Head, ...]
    inputs: Floats  # (frames, input neurons, WIDTH), scaled as the neurons hold them.
    targets: Floats  # (frames, heads, WIDTH)
    weights: Floats  # Like the targets: how much each counts, and 0 where there is none.
    start: Indices  # Tile t has frames start[t] to start[t + 1] - 1.
    splits: Indices  # The `Split` of each tile.
    folds: Folds | None = None  # Only where the validation rows are too few to choose by.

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
        return np.flatnonzero(np.isin(self.owners, tiles))

    @property
    def owners(self) -> Indices:
        """The tile of each frame."""
        return owners_of(self.start)

    def lengths(self) -> Indices:
        """By tile and lane: the steps up to the last target, or 0 if there is none."""
        steps = np.arange(1, len(self.weights) + 1) - self.start[self.owners]
        return np.maximum.reduceat(self.weights.any(axis=1) * steps[:, None], self.start[:-1])

    def only(self, rows: Flags) -> Examples:
        """With targets in only those rows, which are given by tile and lane."""
        return replace(self, weights=self.weights * rows[self.owners, None])

    def usual(self, head: int) -> Doubles:
        """In the training rows: the share of each of a head's classes, or its mean."""
        frames = self.frames(self.tiles(Split.TRAIN))
        targets, weights = (each[frames, head].ravel() for each in (self.targets, self.weights))
        total = max(float(weights.sum(dtype=np.float64)), 1e-9)
        if classes := len(self.heads[head].labels):
            return np.bincount(targets.astype(np.int64), weights, classes) / total
        return np.array([(targets * weights).sum(dtype=np.float64) / total])

    def log_shares(self, head: int) -> Floats:
        """Single precision hides the last bit, where maths libraries differ."""
        return np.log(self.usual(head) + 1e-3 / len(self.heads[head].labels)).astype(np.float32)

    def weigh(self, places: Indices, weights: Doubles) -> None:
        """Multiply the weights of all targets at those places."""
        self.weights[places // WIDTH, :, places % WIDTH] *= weights[:, None].astype(np.float32)

    def with_folds(self, places: Indices, folds: Folds | None) -> Examples:
        """`folds` has one for each of `places`."""
        if folds is None:
            return self
        of = np.full((len(self.splits), WIDTH), -1)
        of[self.owners[places // WIDTH], places % WIDTH] = folds.of
        return replace(self, folds=replace(folds, of=of))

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
