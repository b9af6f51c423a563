"""A forecaster's filters: neurons, just behind the inputs, whose weights are not trained.

A deviation is a column less its running mean, or with no retention its change. A seasonal filter
is the running mean of a deviation over the same step of earlier seasons. All are 0 while a column
stands still, so they ignore its level and are at rest when a series begins. Smoothers are
larger circuits that give whole forecasts.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import LINK, Flags
from skerry_common.building import rebuilt, summed
from skerry_common.functions import Function
from skerry_common.genome.genomes import MAX_DELAY, Genomes, all_links, layer, link_keys, single
from skerry_common.genome.stripping import keeping, reached
from skerry_common.interface import Interface, Timeline
from skerry_common.smoothing import Circuit, Smoother
from skerry_common.task import TaskSpec
from skerry_common.training import History

_FILTERS = 9e-4
FRONT = 9.9e-4  # Inputs and filters stand before this x, where no mutation puts a neuron.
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
    return [names.index(name) for name, _ in interface.forecasts()]


def repeating(spec: TaskSpec) -> Genomes:
    """The network that forecasts the last value."""
    links = all_links([0], spec.inputs + np.arange(spec.outputs))
    links["source"], links["weight"] = forecast_inputs(spec.interface), 1
    return single(spec.inputs, spec.outputs, spec.bare_genome().neurons, links)


class Bank:
    """Every filter that a task offers. In an *opened* genome they count as further inputs.

    Where series differ in scale, all of them grow in proportion to the targets, and then so does
    any network on them that has only ReLU neurons and no biases.
    """

    def __init__(self, interface: Interface, history: History) -> None:
        self.inputs, self._own = len(interface.inputs), forecast_inputs(interface)
        self.seasons, self._history = history.seasons, history
        targets, timeline = [*dict.fromkeys(self._own)], interface.timeline or Timeline()
        self.filters: list[Filter] = []
        self.deviations: dict[int, list[int]] = {}  # By input: a place for each of SPANS.
        self.seasonal: dict[tuple[int, int], list[int]] = {}  # By input and season.
        for k, each in enumerate(interface.inputs):
            plain = each.kind == "number" and each.scale and each.name not in timeline.known
            if plain and (k in targets or not history.unlike):
                self.deviations[k] = self._add([Filter(k, k, 1 - 1 / span) for span in SPANS])
        for k in targets:
            for season in [each for each in self.seasons if each <= MAX_DELAY]:
                source = self.deviations[k][sum(span < season for span in SPANS[:-1])]
                filters = [Filter(k, source, r, season) for r in _SEASONAL_RETENTIONS]
                self.seasonal[k, season] = self._add(filters)
        count = len(self.filters)
        self._gains = history.gains or (1.0,) * count

        # The place in a whole genome of each input of an opened one.
        self._offered = [*range(self.inputs + count)]
        self._circuit = Circuit(len(self._offered))
        self._smoothers: dict[tuple[int, int, bool], list[int]] = {}  # By input, season and log.
        for k, season, log in product(targets, history.smoothed, (False, True)):
            origin = -interface.inputs[k].center * interface.inputs[k].scale if log else None
            if k in history.positive or not log:
                smoother = Smoother(self._circuit, k, season, timeline.steps, origin)
                self._smoothers[k, season, log] = [*map(self._offer, smoother.changes)]
        self.sizes: dict[int, int] = {}  # By target's input: its usual change.
        self.scaled: dict[int, int] = {}  # By other input: it times the first of `sizes`.
        if history.unlike:
            self._add_sizes(targets)
        self.size = len(self._offered)
        more = len(self._circuit.neurons)
        x = _FILTERS * np.arange(1, count + 1) / (count + 1)
        x = np.append(x, _FILTERS + (FRONT - _FILTERS) * np.arange(1, more + 1) / (more + 1))
        self._neurons = layer(count + more, 0, Function.IDENTITY)
        self._neurons["x"] = x
        functions, biases = np.reshape(self._circuit.neurons, (-1, 2)).T
        self._neurons["function"][count:], self._neurons["bias"][count:] = functions, biases
        self._x = self._neurons["x"][np.array(self._offered[self.inputs :], int) - self.inputs]
        self._links = summed(np.array(self._filter_links() + self._circuit.links, LINK))

    def gains_for(self, spreads: Sequence[float]) -> tuple[float, ...]:
        """Those that give each filter a spread of 1, from their spreads at a gain of 1."""
        every = [1.0] * self.inputs + [max(spread, 1e-5) for spread in spreads]
        gains = [every[each.source] / every[self.inputs + k] for k, each in enumerate(self.filters)]
        return tuple(float(np.float32(gain)) for gain in gains)

    def smoothers(self, repeats: Genomes) -> Iterator[Genomes]:
        """The network that `repeats` the last value, with smoothers added. The likeliest is first:
        the mean of those on a target and on its logarithm."""
        opened, positive = self.opened(repeats), self._history.positive
        forms = [(False, True), (False,), (True,)] if positive else [(False,)]
        for season, logs in product(self._history.smoothed, forms):
            rows = []
            for output, own in enumerate(self._own):
                each = [self._smoothers[own, season, log and own in positive] for log in logs]
                target = self.size + output
                rows += [(s[output % len(s)], target, 1 / len(each), 0, 0) for s in each]
            links = summed(np.array(rows, LINK))
            yield self.closed(rebuilt(opened, opened.neurons, opened.links, links))

    def are_forecasts(self, genome: Genomes) -> Flags:
        """By neuron of a closed genome: whether it holds the change that a smoother expects."""
        places = [place - self.inputs for each in self._smoothers.values() for place in each]
        return np.isin(genome.neurons["x"], self._x[places])

    def opened(self, genome: Genomes) -> Genomes:
        neurons, front = genome.neurons, front_of(genome)
        known = self._x[:-1].searchsorted(neurons["x"][self.inputs : front])
        rest = np.arange(len(neurons) - front) + self.size
        place = np.concatenate([np.arange(self.inputs), self.inputs + known, rest])
        links = genome.links[genome.links["target"] >= front]
        links["source"], links["target"] = place[links["source"]], place[links["target"]]
        links = links[np.unique(link_keys(links), return_index=True)[1]]  # If from another bank.
        ends = np.concatenate([neurons[: self.inputs], neurons[[0] * (self.size - self.inputs)]])
        opened = single(self.size, genome.outputs, np.concatenate([ends, neurons[front:]]), links)
        return opened._replace(ancestry=genome.ancestry)

    def whole(self, opened: Genomes) -> Genomes:
        """An ordinary genome again, with every filter."""
        rest, links = opened.neurons[self.size :], opened.links.copy()
        neurons = np.concatenate([opened.neurons[: self.inputs], self._neurons, rest])
        place = np.append(self._offered, np.arange(len(neurons) - len(rest), len(neurons)))
        links["source"], links["target"] = place[links["source"]], place[links["target"]]
        genome = single(self.inputs, opened.outputs, neurons, np.concatenate([self._links, links]))
        return genome._replace(ancestry=opened.ancestry)

    def closed(self, opened: Genomes) -> Genomes:
        """An ordinary genome again, with the filters that it reads."""
        genome, sources = self.whole(opened), opened.links["source"]
        kept = np.ones(len(genome.neurons), np.bool_)
        kept[self.inputs : self.inputs + len(self._neurons)] = False
        kept[np.take(self._offered, sources[sources < self.size])] = True
        kept = reached(kept, self._links["target"], self._links["source"])
        return keeping(genome, kept, genome.links)

    def _add(self, filters: list[Filter]) -> list[int]:
        first = self.inputs + len(self.filters)
        self.filters += filters
        return [*range(first, first + len(filters))]

    def _offer(self, neuron: int) -> int:
        self._offered.append(neuron)
        return len(self._offered) - 1

    def _add_sizes(self, targets: list[int]) -> None:
        circuit, share = self._circuit, 1 / SPANS[2]
        for k in targets:
            moves = [circuit.add([(k, s, 0), (k, -s, 1)], Function.RELU) for s in (1, -1)]
            self.sizes[k] = self._offer(circuit.running([(m, share, 0) for m in moves], 1 - share))
        log_size = circuit.add([(self._offered[self.sizes[targets[0]]], 1, 0)], Function.LOG)
        for k in sorted({*range(self.inputs)} - {*targets}):
            self.scaled[k] = self._offer(circuit.add(circuit.times(k, [(log_size, 1, 0)])))

    def _filter_links(self) -> list[tuple[int, int, float, int, int]]:
        rows = []
        for place, (each, gain) in enumerate(
            zip(self.filters, self._gains, strict=True), start=self.inputs
        ):
            rows.append((each.source, place, gain, 0, 0))
            if not each.season:
                rows.append((each.source, place, -gain, 1, 0))
            if each.retention:
                rows.append((place, place, each.retention, each.season or 1, 0))
        return rows


@lru_cache(4)
def bank_of(interface: Interface, history: History) -> Bank:
    return Bank(interface, history)


def settling_rows(genome: Genomes) -> int:
    """About how many steps it takes until the start of a series no longer shows."""
    return int(genome.links["delay"].max(initial=0)) + 3 * SPANS[-1]


def front_of(genome: Genomes) -> int:
    """How many of one genome's neurons are inputs or filters."""
    return int(genome.neurons["x"].searchsorted(FRONT))
