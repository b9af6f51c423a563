"""A user's own ask-and-tell class, which searches the weights of one fixed network.

The object lives only for a call. In between, its attributes are kept as plain data, so that a
checkpoint holds them without a pickle and a resumed run takes the same course.
"""

from typing import Any

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.errors import UserError
from skerry_common.plain import packed, unpacked
from skerry_common.trials import Outcome, Trials, alike
from skerry_server.algorithms.base import Event, Search
from skerry_server.algorithms.cma.gaussian import usual_brood
from skerry_server.algorithms.shapes import Shape, extended

CLASSES: dict[str, Any] = {}  # Those that this process has been given, by name.
_HIDDEN = 8


class Custom(Search, kw_only=True):
    name: str
    shape: Shape | None = None
    attributes: bytes = b""
    rows: Doubles | None = None  # Those that are out.

    @property
    def portable(self) -> bool:
        return False

    def ask(self, seed: int) -> Trials:
        kind = CLASSES[self.name]
        if not self.shape:
            bare, hidden = self.spec.bare_genome(), getattr(kind, "hidden", _HIDDEN)
            self.shape = Shape(extended(bare, hidden, self.spec.memory, self.max_links, seed), True)
            size = len(self.shape.numbers())
            population = self.population or max(self.parallel or 0, usual_brood(size))
            self._call("__init__", size, population)
        rows, size = self._call("ask", np.random.default_rng(seed)), len(self.shape.numbers())
        try:
            self.rows = np.array(rows, np.float64)
            if self.rows.shape[1:] != (size,) or not self.rows.size or np.isnan(self.rows).any():
                raise ValueError
        except TypeError, ValueError:
            raise UserError(
                f"{self.name}.ask returned {' '.join(f'{rows!r:.60}'.split())}. "
                f"Return a row of {size} numbers for each network, and no NaN."
            ) from None
        return alike(self.shape.filled(self.rows, 1), seed)

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        self._call("tell", self.rows, np.where(np.isnan(outcome.fitness), -np.inf, outcome.fitness))
        return []

    def _call(self, method: str, *arguments: object) -> Any:
        own = object.__new__(CLASSES[self.name])
        if self.attributes:
            vars(own).update(unpacked(self.attributes))
        try:
            result = getattr(own, method)(*arguments)
        except Exception as error:
            raise UserError(f"{self.name}.{method} raised {error!r}.") from error
        try:
            self.attributes = packed(vars(own))
        except TypeError:
            raise UserError(
                f"{self.name} has an attribute that a checkpoint cannot hold. Keep only numbers, "
                "text, arrays, lists and dicts, and draw from the rng that ask is given."
            ) from None
        return result
