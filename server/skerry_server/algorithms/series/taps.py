"""Which past values a forecaster reads, and the edits that change that, on opened genomes."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from skerry_common.arrays import LINK, Flags, Records
from skerry_common.building import layered, rebuilt
from skerry_common.filters import SPANS, Bank
from skerry_common.functions import Function
from skerry_common.genome.genomes import MAX_DELAY, Genomes
from skerry_common.genome.stripping import keeping
from skerry_common.interface import Timeline
from skerry_common.task import TaskSpec
from skerry_server.algorithms.lamarckian.plans import between

Tap = tuple[int, int]  # An input or a filter, and a delay.
_MOST_OTHER_COLUMNS = 24


class TapChooser:
    """Draws blocks of taps that belong together."""

    def __init__(self, seed: int, spec: TaskSpec, bank: Bank, output: int) -> None:
        """With one seed, each step of a range gets the same kinds of taps."""
        name, self._ahead = spec.interface.forecasts()[output]
        self._own = [each.name for each in spec.interface.inputs].index(name)
        self._rng = rng = np.random.default_rng([seed, self._own])
        self._spec, self._bank = spec, bank
        self._reach = int(min(spec.examples.history.reach, MAX_DELAY))
        self._lavish = rng.random() < 0.35  # With enough rows, ridge regression bears any taps.

    def blocks(self) -> list[list[Tap]]:
        own, rng, bank, inputs = self._own, self._rng, self._bank, self._spec.interface.inputs
        timeline = self._spec.interface.timeline or Timeline()
        known = [*timeline.known, *timeline.calendar_columns]
        blocks = [*self._own_past(own), *self._seasons(own)]
        share = rng.choice([0, 0.5, 1, 1])
        others = [k for k in rng.permutation(bank.inputs).tolist() if inputs[k].name not in known]
        for column in [k for k in others if k != own][:_MOST_OTHER_COLUMNS]:
            if inputs[column].scale and rng.random() < share:
                blocks += self._other(column)
        blocks += [[(bank.sizes[own], 0)]] if bank.sizes else []
        blocks = [[tap for tap in block if 0 <= tap[1] <= self._reach] for block in blocks]
        for name in known:
            blocks += self._known([k for k, each in enumerate(inputs) if each.name == name])
        return [block for block in blocks if block] or [[(own, 0)]]

    def _known(self, columns: list[int]) -> Iterator[list[Tap]]:
        """At the step to be forecast, and at those that the other taps tell of."""
        now = self._spec.interface.forecast
        then, sources = now - self._ahead, [self._bank.scaled.get(k, k) for k in columns]
        if not self._takes(0.85):
            return
        yield [(source, delay) for delay in (then, now) for source in sources]
        delays = [then + 1, now + 1, now + 2, *([then - 1] * (then > 0))]
        for season in self._bank.seasons:
            delays += [now + -self._ahead % season, now + season]
        if len(sources) <= 2 and self._takes(0.5):
            yield [(source, delay) for delay in delays for source in sources if delay <= MAX_DELAY]

    def _count(self, most: float) -> int:
        return int(between(self._rng, most / 3 if self._lavish else 1, most + 1))

    def _takes(self, chance: float) -> bool:
        return self._lavish or self._rng.random() < chance

    def _own_past(self, own: int) -> Iterator[list[Tap]]:
        """Each recent value, or deviations that grow coarser as they reach further back."""
        rng, seasons = self._rng, self._bank.seasons
        lags = self._takes(0.5)
        if lags:
            whole = seasons and rng.random() < 0.6  # Seasons, that is.
            count = rng.choice(seasons) * self._count(3) if whole else self._count(60)
            source = self._bank.deviations[own][0] if self._bank.sizes else own
            yield [(source, delay) for delay in range(min(count, self._reach) + 3)]
        for span, source in zip(SPANS, self._bank.deviations[own], strict=True):
            if rng.random() < (0.3 if lags else 0.8):
                yield [(source, span * k) for k in range(self._count(16))]

    def _seasons(self, own: int) -> Iterator[list[Tap]]:
        """The steps around now, and around the one to be forecast, in earlier seasons."""
        rng, ahead = self._rng, self._ahead
        level = self._bank.deviations[own][2] if self._bank.sizes else own
        for season in self._bank.seasons:
            if not self._takes(0.75) or (own, season) not in self._bank.seasonal:
                continue
            width = min(self._count(5), season // 2 + 1) - 1
            near = [at + k for at in (-ahead % season, season) for k in range(-width, width + 1)]
            if self._takes(0.6):
                yield [(level, k * season + at) for k in range(self._count(6)) for at in near]
            for source in self._bank.seasonal[own, season]:
                if rng.random() < 0.5:
                    yield [(source, at) for at in (0, *near)]

    def _other(self, column: int) -> Iterator[list[Tap]]:
        rng, ahead = self._rng, self._ahead
        deviations = self._bank.deviations.get(column, [])
        column = self._bank.scaled.get(column, column)
        yield [(column, 0), *((source, 0) for source in deviations if rng.random() < 0.5)]
        if self._takes(0.3):
            stride = self._count(6)
            yield [(column, stride * k) for k in range(1 + self._count(12))]
        for season in self._bank.seasons:
            if self._takes(0.3):
                yield [(column, -ahead % season), (column, season)]


def is_linear(genome: Genomes) -> Flags:
    links = genome.links
    return (links["source"] < genome.inputs) & (links["target"] >= _first_output(genome))


def linear_part(genome: Genomes) -> Genomes:
    places = np.arange(len(genome.neurons))
    ends = (places < genome.inputs) | (places >= _first_output(genome))
    return keeping(genome, ends, genome.links[is_linear(genome)])


def taps_of(links: Records) -> list[Tap]:
    return sorted({*zip(links["source"].tolist(), links["delay"].tolist(), strict=True)})


def with_taps(genome: Genomes, taps: list[list[Tap]]) -> Genomes:
    """With silent links to each output from its taps."""
    first = _first_output(genome)
    added = [(s, first + output, 0, d, 0) for output, own in enumerate(taps) for s, d in own]
    return rebuilt(genome, genome.neurons, genome.links, np.array(added, LINK))


def with_layers(
    rng: Generator,
    spec: TaskSpec,
    genome: Genomes,
    taps: list[Tap],
    widths: list[int],
    function: Function,
) -> Genomes:
    """With new layers that read those taps and are silent so far. They recur if `spec.memory`."""
    interface = replace(spec.interface, inputs=spec.interface.inputs[:1] * len(taps))
    added = layered(rng, replace(spec, interface=interface), widths, function)
    hidden, links, (sources, delays) = sum(widths), added.links.copy(), np.array(taps).T
    outputs = _first_output(genome) + np.arange(genome.outputs)
    place = np.concatenate([sources, len(genome.neurons) + np.arange(hidden), outputs])
    tapped = links["source"] < len(taps)
    links["delay"][tapped] = delays[links["source"][tapped]]
    links["weight"][links["target"] >= len(taps) + hidden] = 0
    links["source"], links["target"] = place[links["source"]], place[links["target"]]
    neurons = np.concatenate([genome.neurons, added.neurons[len(taps) :][:hidden]])
    return rebuilt(genome, neurons, genome.links, links)


def _first_output(genome: Genomes) -> int:
    return len(genome.neurons) - genome.outputs
