"""What the cma learns from inside an environment's episodes: how loud each input is."""

import math

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles
from skerry_common.trials import Outcome
from skerry_server.algorithms.base import ranking

_MOST_INPUTS = 128  # To survey, since each takes a measure.
_WATCHED = 8  # It learns from the best one in this many of a brood.
_FADING = 0.3  # The weight of the latest brood.
_QUIETEST = 0.1  # Added to each input's power, as a share of their mean.


class Lookout(Struct):
    power: Doubles  # Each input's mean square.

    def orders(self) -> dict[str, float]:
        return {"survey": len(self.power) <= _MOST_INPUTS}

    def learn(self, outcome: Outcome) -> None:
        best = ranking(outcome.fitness)[: math.ceil(len(outcome) / _WATCHED)]
        if np.isnan(outcome.fitness[best]).any():
            return
        if len(self.power) <= _MOST_INPUTS:
            sums = [math.fsum(outcome.measures[f"power {k}"][best]) for k in range(len(self.power))]
            self.power = self.power + _FADING * (np.array(sums) / len(best) - self.power)

    def gains(self) -> Doubles:
        """How far to vary each input's weights, for all inputs to sway the outputs alike.

        A good controller keeps some inputs near zero, and those need large weights.
        """
        squares = 1 / (self.power + _QUIETEST * math.fsum(self.power) / len(self.power) + 1e-12)
        return np.sqrt(squares * len(squares) / math.fsum(squares))
