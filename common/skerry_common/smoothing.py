"""Exponential smoothing as a network that fits itself to each series that it reads.

A short series cannot choose between models, and one network may serve many unlike series. So a
dozen experts run side by side: three rates of smoothing, with and without a damped drift, with and
without a season. The forecast is their mean, weighted by how little each has erred so far. A
product of two signals is the exponential of the sum of their logarithms.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from skerry_common.functions import Function

MOST_SEASON = 400
_RATES = 0.15, 0.45, 1.0
# What a season takes: from a drift; from a logarithm's, which compounds; from an expert's errors.
_DAMPING, _LOG_DAMPING, _FORGETTING = 0.02, 0.2, 0.1
_SEASONS_KEPT, _DRIFTS_KEPT = 5, 20  # Means run over all seasons so far, up to about this many.
_SHARPNESS = 18  # An expert's weight is its error to minus this power, or less for short seasons.
_FLOOR, _FLOOR_RETENTION = 0.02, 0.9  # This share of the level is added before a logarithm.
_SHUT = 1e3

Terms = list[tuple[int, float, int]]  # Each is a source, a weight and a delay.


class Circuit:
    """Neurons in the order in which they are computed, numbered from `first`."""

    def __init__(self, first: int) -> None:
        self.next = first
        self.neurons: list[tuple[Function, float]] = []
        self.links: list[tuple[int, int, float, int, int]] = []

    def add(self, terms: Terms, function: Function = Function.IDENTITY, bias: float = 0.0) -> int:
        self.neurons.append((function, bias))
        self.feed(self.next, terms)
        self.next += 1
        return self.next - 1

    def feed(self, target: int, terms: Terms) -> None:
        self.links += [(s, target, weight, delay, 0) for s, weight, delay in terms if weight]

    def running(
        self, terms: Terms, retention: float = 1.0, delay: int = 1, bias: float = 0.0
    ) -> int:
        """A neuron that also keeps that share of its own earlier value."""
        return self.add([*terms, (self.next, retention, delay)], bias=bias)

    def times(self, signal: int, log_factor: Terms) -> Terms:
        """The signal's positive and its negative part, each multiplied."""
        logs = [self.add([(signal, sign, 0)], Function.LOG) for sign in (1, -1)]
        parts = [self.add([(each, 1, 0), *log_factor], Function.EXP) for each in logs]
        return [(parts[0], 1, 0), (parts[1], -1, 0)]


class _Expert(NamedTuple):
    rate: float
    drifts: bool
    seasonal: bool


class Smoother:
    """Of one input. `changes` has a neuron for each of the steps: its forecast less the input."""

    def __init__(
        self, circuit: Circuit, source: int, season: int, steps: Sequence[int], origin: float | None
    ) -> None:
        """With an `origin`, the input's value where the column is 0, it smooths the logarithm."""
        self._circuit, self._season, add = circuit, season, circuit.add
        self._one, self._damping = add([], bias=1), _DAMPING if origin is None else _LOG_DAMPING
        level, change = source, [(source, 1.0, 0), (source, -1.0, 1)]
        if origin is not None:
            kept = _FLOOR_RETENTION
            above = circuit.running([(source, kept, 0), (source, -kept, 1)], kept)
            level, before = (
                add(
                    [(source, 1 + _FLOOR, k), (above, -_FLOOR, k)],
                    Function.LOG,
                    -(1 + _FLOOR) * origin,
                )
                for k in (0, 1)
            )
            change = [(level, 1, 0), (before, -1, 0)]
        self.changes = [add(each) for each in self._forecasts(level, add(change), steps)]
        if origin is not None:
            back: Terms = [(source, -1 - _FLOOR, 0), (above, _FLOOR, 0)]
            grown = [add([(level, 1, 0), (each, 1, 0)], Function.EXP) for each in self.changes]
            self.changes = [
                add([(each, 1, 0), *back], bias=(1 + _FLOOR) * origin) for each in grown
            ]

    def _forecasts(self, level: int, change: int, steps: Sequence[int]) -> list[Terms]:
        circuit, season = self._circuit, self._season
        # From the last value to each rate's level.
        lags = {a: circuit.running([(change, a - 1, 0)], 1 - a) for a in _RATES if a < 1}
        drift = self._drift(level)
        ahead, behind = self._seasons(change, max(steps)) if season > 1 else ([], {})
        experts = [*map(_Expert._make, product(_RATES, (False, True), {False, season > 1}))]
        errors = []
        for rate, drifts, seasonal in experts:
            parts = [lags.get(rate), *([behind.get(rate), ahead[0]] if seasonal else [])]
            guess = [(each, -1.0, 1) for each in parts if each is not None]
            guess.append((drift, -drifts * (self._damped(1) + 1 / rate - 1), 1))
            errors.append(circuit.add([(change, 1, 0), *guess]))
        votes = self._votes(errors, [each.seasonal for each in experts])
        total = circuit.add([(each, 1, 0) for each in votes], Function.LOG)

        def share(*weights: float) -> Terms:
            """The logarithm of the experts' shares, summed with those weights."""
            terms: Terms = [(each, w, 0) for each, w in zip(votes, weights, strict=True)]
            return [(circuit.add(terms, Function.LOG), 1, 0), (total, -1, 0)]

        now = circuit.times(drift, share(*(e.drifts * (1 / e.rate - 1) for e in experts)))
        for rate, each in lags.items():
            now += circuit.times(each, share(*(e.rate == rate for e in experts)))
        for rate, each in behind.items():
            now += circuit.times(each, share(*(e.rate == rate and e.seasonal for e in experts)))
        base, trend = (
            circuit.add(now),
            circuit.add(circuit.times(drift, share(*(e.drifts for e in experts)))),
        )
        seasonal_share = share(*(e.seasonal for e in experts))
        phases = sorted({step % season for step in steps} - {0})
        swings = {phase: circuit.times(ahead[phase - 1], seasonal_share) for phase in phases}
        return [
            [(base, 1, 0), (trend, self._damped(k), 0), *swings.get(k % season, [])] for k in steps
        ]

    def _damped(self, steps: int) -> float:
        """How many steps of drift those steps are worth."""
        total, worth = 0.0, 1.0
        for _ in range(min(steps, 200 * self._season)):
            worth *= 1 - self._damping / self._season
            total += worth
        return total

    def _shut(self, steps: int) -> int:
        """A neuron that is very large for the first steps, and then exactly 0."""
        return self._circuit.add([(self._one, -_SHUT, steps)], bias=_SHUT)

    def _mean(self, signal: Terms, delay: int, count: int, most: int, gate: Terms) -> int:
        """The mean of every `delay`th value. `count` holds how many there have been."""
        circuit = self._circuit
        excess = circuit.add([(count, 1, 0)], Function.RELU, -most)
        log_count = circuit.add([(count, 1, 0), (excess, -1, 0)], Function.LOG)
        surprise = circuit.add(signal)
        mean = circuit.running(circuit.times(surprise, [(log_count, -1, 0), *gate]), delay=delay)
        circuit.feed(surprise, [(mean, -1, delay)])
        return mean

    def _drift(self, level: int) -> int:
        """The mean change in a step, from changes over whole seasons."""
        season = self._season
        count = self._circuit.running([(self._one, 1, season)])
        signal = [(level, 1 / season, 0), (level, -1 / season, season)]
        return self._mean(signal, 1, count, _DRIFTS_KEPT * season, [(self._shut(season), -1, 0)])

    def _seasons(self, change: int, steps: int) -> tuple[list[int], dict[float, int]]:
        """What the season adds over each count of steps ahead; and by rate, what it has added to
        the last value beyond what it has to the level."""
        circuit, season = self._circuit, self._season
        count = circuit.running([(self._one, 1, 1)], delay=season)
        usual = self._mean([(change, 1, 0)], season, count, _SEASONS_KEPT, [(self._shut(1), -1, 0)])
        mean = circuit.add([(usual, 1 / season, k) for k in range(season)])
        ahead: list[int] = []
        for step in range(1, min(steps, season - 1) + 1):
            so_far: Terms = [(each, 1, 0) for each in ahead[-1:]]
            ahead.append(circuit.add([*so_far, (usual, 1, season - step), (mean, -1, 0)]))
        behind = {}
        for rate in (each for each in _RATES if each < 1):
            fading = [1 - rate]
            while len(fading) < season and fading[-1] > 1e-3:
                fading.append(fading[-1] * (1 - rate))
            terms = [(usual, each / (1 - fading[-1]), k) for k, each in enumerate(fading)]
            behind[rate] = circuit.add([*terms, (mean, 1 - 1 / rate, 0)])
        return ahead, behind

    def _votes(self, errors: list[int], seasonal: list[bool]) -> list[int]:
        """Errors count once a whole season has been seen. Until then the season has no vote."""
        circuit, add, shut = self._circuit, self._circuit.add, self._shut(self._season + 1)
        logs = []
        for error in errors:
            sizes = [add([(error, sign, 0), (shut, -1e6, 0)], Function.RELU) for sign in (1, -1)]
            kept = 1 - _FORGETTING / self._season
            total = circuit.running([(each, 1, 0) for each in sizes], kept, bias=1e-9)
            logs.append(add([(total, 1, 0)], Function.LOG))
        # The harmonic sum is near the least error, which keeps the powers within a float's range.
        least = add([(add([(each, -1, 0)], Function.EXP), 1, 0) for each in logs], Function.LOG)
        power = min(10 + self._season, _SHARPNESS)
        return [
            add([(each, -power, 0), (least, -power, 0), (shut, -waits, 0)], Function.EXP, 20)
            for each, waits in zip(logs, seasonal, strict=True)
        ]
