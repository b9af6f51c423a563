"""What a user's function gives back: a score, or a dict of measures."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from skerry_common.aims import SCORE_KEY, VIOLATION
from skerry_common.arrays import Doubles
from skerry_common.measures import MAX_NAMED, Measures, stacked
from skerry_common.task import TaskSpec
from skerry_common.trials import Scored
from skerry_worker.tasks.calling import as_number
from skerry_worker.tasks.python import MisuseError

_LONGEST_NAME = 100


class Returns:
    """Reads the values of the function of this name. Raises MisuseError for a wrong one."""

    def __init__(self, name: str, spec: TaskSpec) -> None:
        self._name, self._sign, self._game = name, spec.sign, spec.game
        self._score = spec.objectives[0].name if spec.objectives else SCORE_KEY
        self._aimed = spec.aimed
        self._needed = [*dict.fromkeys([self._score, *self._aimed])]
        self._vital = [*self._aimed, VIOLATION]

    def one(self, value: Any) -> Scored:
        if not self._aimed and (isinstance(value, float) or not isinstance(value, Mapping)):
            score = self.number(value)
            return Scored(self._sign * score, score)
        score, named = self._split(value, self.number)
        for name in self._vital:
            if not math.isfinite(named.get(name, 0)):
                return Scored(math.nan, math.nan, error=self._unsound(name, named[name]))
        return Scored(self._sign * score, score, Measures(named=named or None))

    def many(self, value: Any, count: int) -> tuple[Doubles, Measures[Doubles], str]:
        """Of a batch: the scores, the measures, and why any network has failed."""
        listed = isinstance(value, list | tuple) and len(value) == count
        if listed and all(isinstance(each, Mapping) for each in value):
            rows = [*map(self.one, value)]
            measures = stacked([row.measures for row in rows], [1] * count)
            error = next((row.error for row in rows if row.error), "")
            return np.array([row.score for row in rows]), measures, error
        if not (self._aimed or isinstance(value, Mapping)):
            return self._column(value, count), Measures(), ""
        scores, named = self._split(value, lambda each, key: self._column(each, count, key))
        error = ""
        for name in [name for name in self._vital if name in named]:
            if not (sound := np.isfinite(named[name])).all():
                scores = np.where(sound, scores, np.nan)
                error = self._unsound(name, named[name][~sound][0])
        return scores, Measures(named=named or None), error

    def number(self, value: Any, key: str = "") -> float:
        number = float(value) if isinstance(value, float) else as_number(value)
        if number is None:
            remedy = "Add a return statement." if value is None else "Return a single number."
            remedy = "Give each key a single number." if key else remedy
            raise self._wrong(value, key, f"which is not a number. {remedy}")
        return number

    def _column(self, value: Any, count: int, key: str = "") -> Doubles:
        try:
            # A tensor may be on another device.
            array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        except TypeError, ValueError:
            array = np.array(None)
        remedy = f"Return {count:,}, one for each of the networks that it was given."
        if array.dtype.kind not in "biuf":
            raise self._wrong(value, key, f"which is not an array of numbers. {remedy}")
        if array.shape not in ((count,), (count, 1)):
            shape = f"an array of shape {array.shape}" if array.ndim else "a single number"
            shape = f"{len(array):,} numbers" if array.ndim == 1 else shape
            raise MisuseError(f"{self._name} returned {shape}{_under(key)}. {remedy}")
        return array.astype(np.float64).ravel()

    def _split[T](self, value: Any, read: Callable[[Any, str], T]) -> tuple[T, dict[str, T]]:
        if not isinstance(value, dict | Mapping):
            keys = ", ".join(map(repr, self._needed))
            raise self._wrong(value, "", f"which is not a dict. Return one with the keys {keys}.")
        for key in self._needed:
            if key not in value:
                raise MisuseError(
                    f"{self._name} returned a dict without {key!r}. Add that key; it has "
                    f"{', '.join(map(repr, value))[:200] or 'none'}."
                )
        if len(value) > MAX_NAMED:
            raise MisuseError(f"{self._name} returned {len(value):,} keys. Keep to {MAX_NAMED}.")
        if self._game and VIOLATION in value:
            raise MisuseError(
                f"{self._name} returned a violation, which does not say whose it is. "
                "Let the player who breaks a rule lose the game."
            )
        named = {}
        for key, each in value.items():
            if not (isinstance(key, str) and 0 < len(key) <= _LONGEST_NAME and key.isprintable()):
                raise MisuseError(
                    f"{self._name} returned the key {key!r:.60}. Name each measure with 1 to "
                    f"{_LONGEST_NAME} printable characters."
                )
            named[str(key)] = read(each, key)
        score = named[self._score]
        if SCORE_KEY not in self._aimed and self._score == SCORE_KEY:
            del named[SCORE_KEY]
        return score, named

    def _wrong(self, value: Any, key: str, why: str) -> MisuseError:
        shown = " ".join(f"{value!r:.80}".split())
        return MisuseError(f"{self._name} returned {shown}{_under(key)}, {why}")

    def _unsound(self, key: str, value: float) -> str:
        return f"{self._name} returned {value}{_under(key)}."


def _under(key: str) -> str:
    return f" for {key!r}" if key else ""
