"""What a run folder keeps of its training rows, so that the network can grow without them.

It is a mixture of Gaussians over the input neurons. Each stands for many distinct rows of one
class and has far fewer axes than rows. A class with too few rows for that is only counted.
"""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from skerry_common.arrays import Flags, Floats, decode
from skerry_common.errors import UserError
from skerry_common.genome.checking import MalformedError, require
from skerry_common.interface import Interface
from skerry_common.network.file import MAX_BYTES
from skerry_worker.training.examples import Examples

FILE = "rehearsal.msgpack"
VERSION = 1
FEWEST_ROWS = 10  # Distinct ones, in a class that is summarised.
_CLUSTER_ROWS = 40  # No split leaves fewer.
_ROWS_PER_AXIS, _MOST_AXES = 4, 16
_MOST_ROWS, _MOST_VALUES = 20_000, 2_000_000  # Read from the table, unless its classes need more.


class Cluster(Struct, forbid_unknown_fields=True):
    """Rows like mean + normal numbers times the axes + other normal numbers times the spread.

    It covers the inputs that the network had when it was made; growth only appends to them.
    """

    rows: float
    mean: Floats
    axes: Floats
    spread: Floats


class Summary(Struct, forbid_unknown_fields=True):
    version: int
    interface: Interface
    counts: list[float]  # By output: the rows that had its class, or a value for its number.
    clusters: list[Cluster]
    left_out: float  # Rows of classes that were too small.
    bounds: Floats  # Low and high by input, each reached by `FEWEST_ROWS` rows.
    binary: Flags  # By input: whether it takes no other values than those.
    score: float | None = None  # The run's accuracy or RMSE, if it came from test rows.

    def inherit(self, old: Summary) -> None:
        """Take in the summary of the network that this one grew from."""
        inputs = len(old.binary)
        bounds, binary = self.bounds[:, :inputs], self.binary[:inputs]
        if not self.clusters:
            bounds[:], binary[:] = old.bounds, old.binary
        elif old.clusters:
            bounds[:] = np.minimum(bounds, old.bounds)[0], np.maximum(bounds, old.bounds)[1]
            binary &= old.binary
        for output, count in enumerate(old.counts):
            self.counts[output] += count
        self.clusters += old.clusters
        self.left_out += old.left_out


def summarise(interface: Interface, examples: Examples, chosen: Flags | bool = True) -> Summary:
    """`chosen` has a flag for each lane of each frame."""
    frames, lanes = np.nonzero(chosen & examples.weights.any(axis=1))
    classes = np.zeros(len(frames), np.int64)
    if examples.heads[0].classifies:
        known = examples.weights[frames, 0, lanes] > 0
        classes[:] = np.where(known, examples.targets[frames, 0, lanes], -1)
    order = np.argsort(classes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(classes[order])) + 1)
    most = max(
        4 * FEWEST_ROWS, min(_MOST_ROWS, _MOST_VALUES // len(interface.inputs)) // len(groups)
    )
    clusters, kept, left_out = [], [np.zeros((0, len(interface.inputs)), np.float32)], 0
    for group in groups:
        sample = group[:: max(1, -(-len(group) // most))]
        rows = examples.inputs[frames[sample], :, lanes[sample]]
        if _distinct(rows) < FEWEST_ROWS:
            left_out += len(group)
            continue
        kept.append(rows)
        clusters += [_fit(part, len(group) / len(rows)) for part in _parts(rows)]
    counts = _count_rows(examples, chosen)
    return Summary(VERSION, interface, counts, clusters, left_out, *_extent(np.concatenate(kept)))


def _count_rows(examples: Examples, chosen: Flags | bool) -> list[float]:
    counts = np.zeros(sum(len(head.outputs) for head in examples.heads))
    for k, head in enumerate(examples.heads):
        values = examples.targets[:, k][chosen & (examples.weights[:, k] > 0)]
        places = values.astype(np.int64) if head.classifies else np.zeros(len(values), np.int64)
        counts[list(head.outputs)] = np.bincount(places, minlength=len(head.outputs))
    return [*map(float, counts)]


def _distinct(rows: Floats) -> int:
    return len({row.tobytes() for row in rows})


def _parts(rows: Floats) -> Iterator[Floats]:
    """Halve by two-means, from a cut across the longest axis, while both sides are large."""
    if len(rows) < 2 * _CLUSTER_ROWS:
        yield rows
        return
    centred = rows - rows.mean(axis=0)
    axis = centred[np.square(centred).sum(axis=1).argmax()]
    for _ in range(6):
        axis = (centred @ axis) @ centred
        axis /= np.abs(axis).max() + 1e-30
    for _ in range(6):
        along = centred @ axis
        order = np.argsort(along, kind="stable")
        # The best cut leaves the most variance between the two sides.
        sizes = np.arange(_CLUSTER_ROWS, len(rows) - _CLUSTER_ROWS + 1)
        between = np.square(np.cumsum(along[order])[sizes - 1]) / (sizes * (len(rows) - sizes))
        low, high = np.split(order, [sizes[between.argmax()]])
        axis = centred[high].mean(axis=0) - centred[low].mean(axis=0)
    if min(_distinct(rows[low]), _distinct(rows[high])) < FEWEST_ROWS:
        yield rows
    else:
        yield from _parts(rows[low])
        yield from _parts(rows[high])


def _fit(rows: Floats, weight: float) -> Cluster:
    mean = rows.mean(axis=0)
    centred = (rows - mean) / np.float32(np.sqrt(len(rows) - 1))
    _, lengths, directions = np.linalg.svd(centred, full_matrices=False)
    axes = (lengths[:, None] * directions)[: min(_distinct(rows) // _ROWS_PER_AXIS, _MOST_AXES)]
    rest = np.square(centred).sum(axis=0) - np.square(axes).sum(axis=0)
    return Cluster(len(rows) * weight, mean, axes, np.sqrt(rest.clip(0)))


def _extent(rows: Floats) -> tuple[Floats, Flags]:
    if not len(rows):
        return np.zeros((2, rows.shape[1]), np.float32), np.zeros(rows.shape[1], np.bool_)
    rank = min(FEWEST_ROWS, len(rows) // 2) - 1
    bounds = np.sort(rows, axis=0)[[rank, -1 - rank]]
    between = ((rows > bounds[0]) & (rows < bounds[1])).any(axis=0)
    return bounds, ~between


def read_summary(path: Path, interface: Interface) -> Summary | None:
    """That of a run folder, or of the folder that holds a network file, if it is this network's."""
    file = (path if path.is_dir() else path.parent) / FILE
    if not file.is_file():
        return None
    try:
        with file.open("rb") as stream:
            summary = decode(stream.read(MAX_BYTES), Summary)
        _check(summary)
    except (OSError, msgspec.DecodeError, MalformedError) as error:
        raise UserError(
            f"{file} cannot be used: {error}. Remove it, and give the old rows with --old."
        ) from None
    return summary if summary.interface == interface else None


def _check(summary: Summary) -> None:
    inputs = len(summary.interface.inputs)
    require(summary.version == VERSION, "it is from another version of skerry")
    require(len(summary.counts) == len(summary.interface.outputs), "its counts are damaged")
    require(summary.bounds.shape == (2, inputs), "its bounds are damaged")
    require(summary.binary.shape == (inputs,) and summary.binary.dtype == bool, "it is damaged")
    for cluster in summary.clusters:
        arrays = cluster.mean, cluster.axes, cluster.spread
        require(
            cluster.rows > 0
            and cluster.mean.shape == cluster.axes.shape[1:] == cluster.spread.shape
            and cluster.axes.ndim == 2
            and len(cluster.mean) <= inputs
            and all(a.dtype == np.float32 and np.isfinite(a).all() for a in arrays),
            "a cluster is damaged",
        )
