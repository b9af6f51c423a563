"""How much each row counts."""

import numpy as np

from skerry.tables.reading.table import Table
from skerry.tables.settings import Names, listed
from skerry_common.arrays import Doubles
from skerry_common.errors import UserError


def weight_column(table: Table, given: Names) -> list[str]:
    """The one that `task.weight` names, or none."""
    if len(names := table.find_all(listed(given), "task.weight")) > 1:
        raise UserError(f"task.weight names {len(names)} columns. Give one.")
    return names


def read_weights(table: Table, names: list[str]) -> Doubles | None:
    if not names:
        return None
    weights: Doubles = table.numbers(names[0]).to_numpy()
    if (faulty := ~(np.isfinite(weights) & (weights >= 0))).any():
        value = weights[faulty.argmax()]
        raise UserError(
            f"{table.name}, row {table.rows[faulty.argmax()]}: the weight in {names[0]!r} is "
            f"{f'negative ({value:g})' if value < 0 else 'missing'}. "
            "Give each row a weight of 0 or more; 0 leaves it out."
        )
    if not weights.any():
        raise UserError(f"Every weight in {names[0]!r} is 0. Give some rows more.")
    return weights


def relative(weights: Doubles) -> Doubles:
    """Those above 0 get a mean of 1."""
    shares: Doubles = weights / weights.max()
    return shares / float(shares[shares > 0].mean())
