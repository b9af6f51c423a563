"""The two broods that open a search in an environment: each input alone, and then in a pair.

Many controllers need only an input or two, and random weights on all inputs at once bury them.
"""

import numpy as np

from skerry_common.genome.genomes import Genomes
from skerry_common.genome.stripping import stripped
from skerry_common.genome.weights import with_numbers
from skerry_common.task import TaskSpec
from skerry_server.algorithms.shapes import extended

_MOST_INPUTS = 16
_WEIGHT = 3.0


def scouts(spec: TaskSpec, max_links: int, lead: int | None) -> list[Genomes]:
    """An input drives the only output, or else sets the first outputs against the last.

    `lead` is the best of the first brood, which the second adds each other input to.
    """
    if (
        not spec.rewards
        or spec.compiled
        or spec.inputs > _MOST_INPUTS
        or spec.inputs * spec.outputs > max_links
    ):
        return []
    direct = extended(spec.bare_genome(), 0, False, max_links, 0)
    lean = _WEIGHT * np.linspace(1, -1, spec.outputs)[direct.links["target"] - spec.inputs]
    rows = [
        sign * lean * (direct.links["source"] == k) for k in range(spec.inputs) for sign in (1, -1)
    ]
    if lead is not None:
        rows = [rows[lead] + row for k, row in enumerate(rows) if k // 2 != lead // 2]
    return [stripped(with_numbers(direct, row)) for row in rows]
