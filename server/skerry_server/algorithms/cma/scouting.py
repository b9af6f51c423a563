"""The two broods that open a search: each input alone, then the best of them with each other.

Many controllers need only an input or two, and random weights on all inputs at once bury them.
The Gaussian starts from zero all the same, since elsewhere the best pair is a false lead.
"""

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles
from skerry_server.algorithms.cma.shapes import Shape

MOST_INPUTS = 16


class Scout(Struct):
    rows: Doubles  # The weights to try next.
    paired: bool = False

    def next(self, fitness: Doubles) -> "Scout | None":
        """What to try after these scores, if anything."""
        if self.paired or fitness.min() == fitness.max():
            return None
        best = int(fitness.argmax())
        # Rows 2k and 2k + 1 are one input's two signs.
        others = [k + int(fitness[k + 1] > fitness[k]) for k in range(0, len(fitness), 2)]
        others.remove(best)
        return Scout(self.rows[best] + self.rows[others], paired=True)


def scout(shape: Shape, length: float) -> Scout | None:
    """An input drives the only output, or else sets the first outputs against the last."""
    genome, links = shape.genome, shape.genome.links
    if not 1 < genome.inputs <= MOST_INPUTS or len(links) < genome.inputs * genome.outputs:
        return None
    lean = np.linspace(1, -1, genome.outputs)[links["target"] - genome.inputs]
    rows = np.repeat(length * lean * (links["source"] == np.arange(genome.inputs)[:, None]), 2, 0)
    rows[1::2] *= -1
    return Scout(rows)
