"""The best network of each behaviour.

Emitters are those of CMA-MAE (Fontaine and Nikolaidis, 2023): they climb above a threshold in each
cell, which rises as the cell is visited. Variation starts from good cells that are seldom reached.
"""

import math

import numpy as np
from msgspec import field

from skerry_common.arrays import Doubles, Indices
from skerry_common.kernels.algebra import total
from skerry_common.kernels.random import normals, uniforms
from skerry_server.algorithms.collecting.search import Collecting, Judged, Variation
from skerry_server.algorithms.collecting.variation import blended
from skerry_server.archives.niches import Cells

_RATE = 0.5  # At which a threshold moves to a fitness above it.
_RIVALS = 12  # For each place as a parent.
_TARGETS, _REACH = 6, 0.05  # Cells to choose a target from, and how far off, as a share of a range.
_TRIED = 0.02  # What each try counts against a target, as a share of the range of scores.
_NEW = 0.05  # The same for what a new cell is worth at the least.


class Repertoire(Collecting, kw_only=True):
    steps = 0.5, 0.1
    floor: float = math.inf  # The least fitness in a new cell so far, which an empty one counts as.
    # By cell. Its threshold is `left` times the floor, plus `risen`.
    left: Doubles = field(default_factory=lambda: np.zeros(0))
    risen: Doubles = field(default_factory=lambda: np.zeros(0))
    tries: Doubles = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        if not len(self.left):
            self._clear()

    @staticmethod
    def variations() -> list[Variation]:
        lines = [Variation(sigma, line=0.3) for sigma in (0.01, 0.05, 0.25)]
        aimed = [Variation(sigma, aimed=True) for sigma in (0.003, 0.02, 0.1)]
        return [*lines, *aimed, Variation(1.0, few=2), Variation(1.0)]

    def parents(self, count: int, seed: int) -> Indices:
        cells = self._cells
        rivals = (uniforms(seed, 3, count, _RIVALS) * len(cells.taken)).astype(np.int64)
        taken = cells.taken[rivals]
        promise = (cells.bar[taken] - self._base) / (1 + self.tries[taken])
        chosen: Indices = rivals[np.arange(count), promise.argmax(axis=1)]
        return chosen

    def aimed(self, parents: Indices, seed: int) -> Doubles:
        cells, count = self._cells, len(parents)
        low, high, sizes = np.array([(one.low, one.high, one.cells) for one in cells.traits]).T
        places = (self.points.clip(low, high) - low) / (high - low)
        reach = np.maximum(_REACH, 0.7 / sizes)
        near = places[parents, None] + reach * normals(seed, 4, count, _TARGETS, len(low))
        near = (np.floor(near * sizes).clip(0, sizes - 1) + 0.5) / sizes
        options = cells.cells(low + (high - low) * near.reshape(-1, len(low))).reshape(count, -1)
        levels = np.maximum(cells.bar[options], self._base)
        lowest = (levels + _TRIED * self._range * self.tries[options]).argmin(axis=1)
        chosen = np.arange(count), lowest
        self.tries[options[chosen]] += 1
        return blended(self.numbers, places, cells.bar[cells.taken], parents, near[chosen])

    def start(self, seed: int) -> tuple[Doubles, int | None]:
        return np.zeros(0), int(self.parents(1, seed)[0]) if len(self.numbers) else None

    def judge(self, points: Doubles, fitness: Doubles) -> Judged:
        bar, cells = self._cells.bar, self._cells.cells(points)
        fresh = ~np.isnan(fitness) & (bar[cells] == -np.inf)
        self.floor = float(fitness[fresh].min(initial=self.floor))
        base = self._base
        merits = fitness - (self.left[cells] * base + self.risen[cells])
        above = cells[merits > 0]
        self.left[above] *= 1 - _RATE
        self.risen[above] += _RATE * (fitness[merits > 0] - self.risen[above])
        np.add.at(self.tries, cells, 1)
        return Judged(merits, np.maximum(0, fitness - np.maximum(bar[cells], base)))

    def worth(self) -> float:
        cells = self._cells
        return float(total(cells.bar[cells.taken] - self._base)) / self._range

    def forget(self) -> None:
        super().forget()
        self._clear()

    @property
    def _cells(self) -> Cells:
        assert isinstance(self.archive.niches, Cells)
        return self.archive.niches

    @property
    def _range(self) -> float:
        return max(float(self._cells.bar.max()) - self.floor, 0.0) or abs(self.floor) or 1.0

    @property
    def _base(self) -> float:
        return self.floor - _NEW * self._range

    def _clear(self) -> None:
        count, self.floor = len(self._cells.bar), math.inf
        self.left, self.risen, self.tries = np.ones(count), np.zeros(count), np.zeros(count)
