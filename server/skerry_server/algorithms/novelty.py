"""Dominated novelty search (Bahlous-Boldi et al., 2025), for scores that lead into a dead end.

A network's behaviour is its last input, which in a closed loop is where it got to.
Those survive that are far from any fitter one, so the population spreads out past what misleads.
"""

import math

import numpy as np
from msgspec import field

from skerry_common.arrays import Doubles
from skerry_common.attachments import Steps
from skerry_common.genome.weights import scaling_of
from skerry_common.kernels.algebra import total
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.random import derive, normals
from skerry_common.orders import LastInput
from skerry_common.trials import Outcome, Trials, alike
from skerry_server.algorithms.base import Event, Search, ranking
from skerry_server.algorithms.shapes import Shape, extended

MOST_INPUTS = 32
_POPULATION = 48
_HIDDEN = 6
_NEIGHBOURS = 3


class Novelty(Search, kw_only=True):
    shape: Shape | None = None
    out: Doubles = field(default_factory=lambda: np.zeros(0))  # The numbers of the brood.
    members: Doubles | None = None  # A row for each: its fitness, its behaviour and its numbers.

    def ask(self, seed: int) -> Trials:
        # Of a wide round it leaves most to the others, which gain by rounds.
        spec, count = self.spec, self.population or max(_POPULATION // 2, (self.parallel or 0) // 4)
        if not self.shape:
            self.shape = Shape(
                extended(spec.bare_genome(), _HIDDEN, spec.memory, self.max_links, seed), True
            )
        spread = self.shape.spread()
        self.out = spread * normals(seed, 3, count, len(spread))
        if self.members is not None:
            parents = np.argsort(normals(derive(seed), 0, len(self.members)), kind="stable")
            self.out *= np.resize([0.03, 0.1, 0.3, 0.5], (count, 1))
            self.out += self.members[np.resize(parents, count), 1 + spec.inputs :]
        return alike(self.shape.filled(self.out, 1), seed, LastInput())

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        seen = {
            k: steps.rows[-1]
            for k, steps in outcome.attachments.items()
            if isinstance(steps, Steps) and len(steps.rows) and not math.isnan(outcome.fitness[k])
        }
        if seen:
            pool = np.column_stack([outcome.fitness[[*seen]], [*seen.values()], self.out[[*seen]]])
            pool = pool[ranking(pool[:, 0])[: 8 * _POPULATION]]
            pool = pool if self.members is None else np.vstack([pool, self.members])
            pool = pool[ranking(pool[:, 0])]
            self.members = pool[ranking(_novelty(pool[:, 1 : 1 + self.spec.inputs]))[:_POPULATION]]
        return []


def _novelty(behaviours: Doubles) -> Doubles:
    """They stand fittest first. For each, the distances to the nearest before it, summed."""
    nearest = np.full((len(behaviours), _NEIGHBOURS), np.inf)
    _find_nearest(behaviours * scaling_of(behaviours).scale, nearest)
    return total(np.sqrt(nearest))


@kernel
def _find_nearest(places: Doubles, nearest: Doubles) -> None:
    for row in range(len(places)):
        for other in range(row):
            square = 0.0
            for k in range(places.shape[1]):
                square += (places[row, k] - places[other, k]) * (places[row, k] - places[other, k])
            for k in range(_NEIGHBOURS):  # Keep the least, in order.
                nearest[row, k], square = min(square, nearest[row, k]), max(square, nearest[row, k])
