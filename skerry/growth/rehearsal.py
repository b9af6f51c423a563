"""Made-up rows that stand in for old ones which are gone."""

from collections.abc import Iterator

import numpy as np

from skerry.growth.summary import Cluster, Summary
from skerry_common.arrays import Floats


def rehearsed(summary: Summary, count: int, rng: np.random.Generator) -> Iterator[Floats]:
    """That many rows of input neurons, a cluster at a time. An older cluster's are shorter."""
    shares = np.cumsum([0, *(cluster.rows for cluster in summary.clusters)])
    sizes = np.diff(np.round(shares / shares[-1] * count)).astype(np.int64)
    columns: dict[str, list[int]] = {}
    for place, each in enumerate(summary.interface.inputs):
        columns.setdefault(each.name, []).append(place)
    for cluster, size in zip(summary.clusters, sizes, strict=True):
        rows = _draw(cluster, size, rng)
        _make_plausible(rows, cluster, summary, [*columns.values()])
        yield rows


def _draw(cluster: Cluster, count: int, rng: np.random.Generator) -> Floats:
    along = rng.standard_normal((count, len(cluster.axes)), np.float32)
    across = rng.standard_normal((count, len(cluster.mean)), np.float32)
    rows = cluster.mean + cluster.spread * across
    for amounts, axis in zip(along.T, cluster.axes, strict=True):  # BLAS differs by machine.
        rows += amounts[:, None] * axis
    return rows


def _make_plausible(
    rows: Floats, cluster: Cluster, summary: Summary, columns: list[list[int]]
) -> None:
    """Or the network would learn that a row which looks real belongs to a new class."""
    width = rows.shape[1]
    low, high = summary.bounds[:, :width]
    binary = np.flatnonzero(summary.binary[:width] & (high > low))
    share = (cluster.mean - low)[binary] / (high - low)[binary]
    ranks = rows[:, binary].argsort(axis=0, kind="stable").argsort(axis=0)
    margins = np.full(rows.shape, -np.inf)
    margins[:, binary] = (ranks + 0.5) / max(len(rows), 1) - (1 - share)
    rows[:, binary] = np.where(margins[:, binary] > 0, high[binary], low[binary])
    np.clip(rows, low, high, out=rows)
    for column in columns:
        if len(places := [place for place in column if place < width]) < 2:
            continue
        if summary.interface.inputs[places[0]].kind != "category":
            number, is_missing = places[0], places[-1]
            rows[rows[:, is_missing] > 0, number] = 0
        elif cluster.mean[places].sum() > 0.5:
            rows[:, places] = margins[:, places].argmax(axis=1)[:, None] == np.arange(len(places))
