"""A forecaster's filters: identity neurons, just behind the inputs, whose weights are not trained.

A deviation is a column less its running mean, or with no retention its change. A seasonal filter
is the running mean of a deviation over the same step of earlier seasons. All are 0 while a column
stands still, so they ignore its level and are at rest when a series begins.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import LINK, Records
from skerry_common.functions import Function
from skerry_common.genome.genomes import MAX_DELAY, Genomes, all_links, layer, link_keys, single
from skerry_common.genome.stripping import keeping
from skerry_common.interface import Interface
from skerry_common.task import TaskSpec
from skerry_common.training import History

FRONT = 9e-4  # Inputs and filters stand before this x, where no mutation puts a neuron.
SPANS = 1, 3, 12, 50  # The steps that the running means of the deviations cover.
_SEASONAL_RETENTIONS = 0.5, 0.75


class Filter(NamedTuple):
    column: int  # An input neuron.
    source: int  # That neuron, or a deviation of it.
    retention: float
    season: int = 0


def forecast_inputs(interface: Interface) -> list[int]:
    """For each output, the input that holds the same column, on the same scale."""
    names = [each.name for each in interface.inputs]
    return [names.index(each.name) for each in interface.outputs]


def repeating(spec: TaskSpec) -> Genomes:
    """The network that forecasts the last value."""
    links = all_links([0], spec.inputs + np.arange(spec.outputs))
    links["source"], links["weight"] = forecast_inputs(spec.interface), 1
    return single(spec.inputs, spec.outputs, spec.bare_genome().neurons, links)


class Bank:
    """Every filter that a task offers. In an *opened* genome they count as further inputs."""

    def __init__(self, interface: Interface, history: History) -> None:
        self.inputs = len(interface.inputs)
        self.seasons = history.seasons
        self.filters: list[Filter] = []
        self.deviations: dict[int, list[int]] = {}  # By input: a place for each of SPANS.
        self.seasonal: dict[tuple[int, int], list[int]] = {}  # By input and season.
        for k, each in enumerate(interface.inputs):
            if each.kind == "number" and each.scale:
                self.deviations[k] = self._add([Filter(k, k, 1 - 1 / span) for span in SPANS])
        for k in forecast_inputs(interface):
            for season in [each for each in self.seasons if each <= MAX_DELAY]:
                source = self.deviations[k][sum(span < season for span in SPANS[:-1])]
                filters = [Filter(k, source, r, season) for r in _SEASONAL_RETENTIONS]
                self.seasonal[k, season] = self._add(filters)
        count = len(self.filters)
        self.size = self.inputs + count
        self._x = (FRONT * np.arange(1, count + 1) / (count + 1)).astype(np.float32)
        self._gains = history.gains or (1.0,) * count

    def gains_for(self, spreads: Sequence[float]) -> tuple[float, ...]:
        """Those that give each filter a spread of 1, from their spreads at a gain of 1."""
        every = [1.0] * self.inputs + [max(spread, 1e-5) for spread in spreads]
        gains = [every[each.source] / every[self.inputs + k] for k, each in enumerate(self.filters)]
        return tuple(float(np.float32(gain)) for gain in gains)

    def opened(self, genome: Genomes) -> Genomes:
        neurons, front = genome.neurons, front_of(genome)
        known = self._x[:-1].searchsorted(neurons["x"][self.inputs : front])
        rest = np.arange(len(neurons) - front) + self.size
        place = np.concatenate([np.arange(self.inputs), self.inputs + known, rest])
        links = genome.links[genome.links["target"] >= front]
        links["source"], links["target"] = place[links["source"]], place[links["target"]]
        links = links[np.unique(link_keys(links), return_index=True)[1]]  # If from another bank.
        ends = np.concatenate([neurons[: self.inputs], neurons[[0] * len(self.filters)]])
        opened = single(self.size, genome.outputs, np.concatenate([ends, neurons[front:]]), links)
        return opened._replace(ancestry=genome.ancestry)

    def whole(self, opened: Genomes) -> Genomes:
        """An ordinary genome again, with every filter."""
        neurons = opened.neurons.copy()
        neurons[self.inputs : self.size] = layer(len(self.filters), 0, Function.IDENTITY)
        neurons["x"][self.inputs : self.size] = self._x
        links = np.concatenate([self._links(), opened.links])
        genome = single(self.inputs, opened.outputs, neurons, links)
        return genome._replace(ancestry=opened.ancestry)

    def closed(self, opened: Genomes) -> Genomes:
        """An ordinary genome again, with the filters that it reads."""
        genome = self.whole(opened)
        kept = np.ones(len(genome.neurons), np.bool_)
        kept[self.inputs : self.size] = False
        kept[opened.links["source"]] = True
        kept[[each.source for k, each in enumerate(self.filters) if kept[self.inputs + k]]] = True
        return keeping(genome, kept, genome.links)

    def _add(self, filters: list[Filter]) -> list[int]:
        first = self.inputs + len(self.filters)
        self.filters += filters
        return [*range(first, first + len(filters))]

    def _links(self) -> Records:
        rows = []
        for place, (each, gain) in enumerate(
            zip(self.filters, self._gains, strict=True), start=self.inputs
        ):
            rows.append((each.source, place, gain, 0, 0))
            if not each.season:
                rows.append((each.source, place, -gain, 1, 0))
            if each.retention:
                rows.append((place, place, each.retention, each.season or 1, 0))
        return np.array(rows, LINK)


def settling_rows(genome: Genomes) -> int:
    """About how many steps it takes until the start of a series no longer shows."""
    return int(genome.links["delay"].max(initial=0)) + 3 * SPANS[-1]


def front_of(genome: Genomes) -> int:
    """How many of one genome's neurons are inputs or filters."""
    return int(genome.neurons["x"].searchsorted(FRONT))
