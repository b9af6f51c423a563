"""A Pareto front.

Each objective is measured by the front's own range. Parents are the best by random weights, in
Tchebycheff's sense, so every stretch of the front gets attention however few members it has.
"""

import math

import numpy as np
from msgspec import field

from skerry_common.arrays import Doubles, Indices
from skerry_common.kernels.algebra import total
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.random import normals
from skerry_server.algorithms.collecting.search import WORTHWHILE, Collecting, Judged, Variation
from skerry_server.algorithms.collecting.variation import blended
from skerry_server.archives.niches import Tradeoffs

_IDEAL, _SUM = 1.1, 0.1  # Where the weights are measured from; and how much their sum counts.
_REACH = 0.06
_DIRECTIONS = 64


@inline
def _scalarised(places: Doubles, row: int, weights: Doubles, aim: int) -> float:
    worst, whole = math.inf, 0.0
    for k in range(places.shape[1]):
        part = (places[row, k] - _IDEAL) * weights[aim, k]
        worst = min(worst, part)
        whole += part
    return worst + _SUM * whole


@kernel
def _best_by(places: Doubles, weights: Doubles, best: Indices, values: Doubles) -> None:
    for aim in range(len(weights)):
        values[aim] = -math.inf
        for row in range(len(places)):
            value = _scalarised(places, row, weights, aim)
            if value > values[aim]:
                best[aim], values[aim] = row, value


@kernel
def _leads(places: Doubles, front: Doubles, leads: Doubles) -> None:
    """How far each could fall in all objectives before a member would cover it."""
    for row in range(len(places)):
        least = math.inf
        for member in range(len(front)):
            lead = -math.inf
            for k in range(places.shape[1]):
                lead = max(lead, places[row, k] - front[member, k])
            least = min(least, lead)
        leads[row] = least


def best_by(places: Doubles, weights: Doubles) -> tuple[Indices, Doubles]:
    best, values = np.zeros(len(weights), np.int64), np.empty(len(weights))
    _best_by(places, weights, best, values)
    return best, values


class Pareto(Collecting, kw_only=True):
    steps = 1.0, 0.5
    low: Doubles = field(default_factory=lambda: np.zeros(0))  # By objective, times its sign.
    span: Doubles = field(default_factory=lambda: np.zeros(0))
    marked: Doubles | None = None  # The front's values at its last gain.

    @staticmethod
    def variations() -> list[Variation]:
        lines = [Variation(sigma, line=0.3) for sigma in (0.01, 0.05, 0.25)]
        sparse = [Variation(sigma, few=2) for sigma in (0.3, 1.5)]
        return [*lines, *sparse, Variation(0.02, aimed=True), Variation(1.0)]

    def parents(self, count: int, seed: int) -> Indices:
        return best_by(self._places(self.points), self._weights(seed, count))[0]

    def aimed(self, parents: Indices, seed: int) -> Doubles:
        places = self._places(self.points)
        targets = places[parents] + _REACH * normals(seed, 4, len(parents), places.shape[1])
        return blended(self.numbers, places, np.zeros(len(places)), parents, targets)

    def start(self, seed: int) -> tuple[Doubles, int | None]:
        """Each objective has the first emitters to itself, so that the front is wide."""
        count = len(self.spec.objectives)
        aim = np.eye(count)[self.starts - 1] + 0.05 if self.starts <= count else np.zeros(0)
        return aim, int(self.parents(1, seed)[0]) if len(self.numbers) else None

    def judge(self, points: Doubles, fitness: Doubles) -> Judged:
        values = self._front.signed(points[~np.isnan(fitness)])
        front = self._front.signed(self.points) if len(self.points) else values
        self.low, width, spread = front.min(axis=0), np.ptp(front, axis=0), np.ptp(values, axis=0)
        self.span = np.where(width > 0, width, np.where(spread > 0, spread, 1))
        places, leads = self._places(points), np.empty(len(points))
        _leads(places, (front - self.low) / self.span, leads)
        merits = leads.copy()
        for k, emitter in enumerate(self.emitters):
            if len(emitter.aim):
                rows = slice(k * self.each, (k + 1) * self.each)
                merits[rows] = total(places[rows] * emitter.aim)
        return Judged(merits, leads.clip(0, 1))

    def worth(self) -> float:
        """The front's mean advance by fixed weights, compounded. Its scale is ever changing."""
        places, weights = self._places(self.points), self._weights(0, _DIRECTIONS)
        rise = 1.0
        if self.marked is not None and self.mark:
            now, then = (best_by(one, weights)[1] for one in (places, self._places(self.marked)))
            rise = min(1.0, float(total(now - then) / -total(then)))
        if rise > WORTHWHILE:
            self.marked = self.points
        return max(self.mark, 1.0) * (1 + rise)

    @property
    def _front(self) -> Tradeoffs:
        assert isinstance(self.archive.niches, Tradeoffs)
        return self.archive.niches

    def _places(self, points: Doubles) -> Doubles:
        places: Doubles = ((self._front.signed(points) - self.low) / self.span).clip(-1e9, 1e9)
        return places

    def _weights(self, seed: int, count: int) -> Doubles:
        return np.abs(normals(seed, 3, count, len(self.spec.objectives)))
