"""The record of how fast networks learned, in which the paper's "genius" networks show up."""

from typing import Any

import numpy as np
from msgspec import Struct

from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes
from skerry_common.trials import Outcome
from skerry_server.algorithms.base import Event, ranking

_SHOWN = 12  # Networks in an event.
_NEURONS_SHOWN = 48
_PARAMETERS = "rate", "bias_rate", "momentum"
_EVENTS_BITS = 4  # The first 16 generations have an event each, and then 8 in each doubling.


class Learners(Struct):
    """docs/algorithms.md lists the fields of its events."""

    generation: int = 0
    fastest: dict[str, Any] | None = None  # Since the last event.

    def note(self, genomes: Genomes, outcome: Outcome) -> list[Event]:
        self.generation += 1
        if (speeds := outcome.measures.learning_speed) is None:
            return []
        order = ranking(speeds)
        order = order[np.isfinite(speeds[order]) & np.isfinite(outcome.scores[order])]
        if not len(order):
            return []
        if self.fastest is None or speeds[order[0]] > self.fastest["speed"]:
            self.fastest = self._profile(genomes, outcome, order[0])
            self.fastest["each_neuron"] = _each_neuron(genomes.take([order[0]]))
        if self.generation % (1 << max(0, self.generation.bit_length() - _EVENTS_BITS)):
            return []
        ranks = np.linspace(0, len(order) - 1, min(_SHOWN, len(order))).round().astype(np.int64)
        details = {
            "fastest": self.fastest,
            "median_speed": _short(np.median(speeds[order])),
            "networks": [self._profile(genomes, outcome, k) for k in order[ranks]],
        }
        self.fastest = None
        return [Event("learners", details)]

    def _profile(self, genomes: Genomes, outcome: Outcome, index: int) -> dict[str, Any]:
        genome, measures = genomes.part(index, index + 1), outcome.measures
        assert measures.learning_speed is not None and measures.epochs is not None
        learning = genome.neurons[genome.inputs :]
        functions = np.bincount(learning["function"][: -genome.outputs])
        return {
            "generation": self.generation,
            "speed": _short(measures.learning_speed[index]),
            "epochs": _short(measures.epochs[index]),
            "score": _short(outcome.scores[index]),
            "neurons": int(functions.sum()),
            "links": len(genome.links),
            "functions": {Function(k).name.lower(): int(n) for k, n in enumerate(functions) if n},
            **{name: _short(learning[name].mean()) for name in _PARAMETERS},
        }


def _each_neuron(genome: Genomes) -> dict[str, list[float]]:
    learning = genome.neurons[genome.inputs :]
    shown = learning[:: (len(learning) - 1) // _NEURONS_SHOWN + 1]
    return {name: [_short(value) for value in shown[name]] for name in _PARAMETERS}


def _short(number: float) -> float:
    return float(f"{number:.5g}")
