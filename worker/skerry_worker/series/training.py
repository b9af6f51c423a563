"""Train a forecaster: solve for its linear part, and leave the rest to the trainer."""

import dataclasses
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from skerry_common.arrays import Doubles, Flags, Floats, Indices
from skerry_common.building import credited
from skerry_common.filters import bank_of, forecast_inputs, front_of, settling_rows
from skerry_common.functions import Function
from skerry_common.genome.ageing import AGEING
from skerry_common.genome.genomes import MAX_WEIGHT, Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.orders import Train
from skerry_common.task import TaskSpec
from skerry_worker.series.ridge import Ridge, moments_of
from skerry_worker.series.series import Series
from skerry_worker.series.taps import Taps
from skerry_worker.series.unrolling import Unrolled
from skerry_worker.training.examples import Split
from skerry_worker.training.slices import SliceTrainer, Trained

_MOST_TAPS = 1_000  # Of one output, for which a solution is quick.
_MOST_CELLS = 2**24
_FEW_OUTPUTS, _STEPS_ALIKE = 24, 12  # Of more outputs, this many steps share a search of penalties.
_HUBER, _SOLVING_WORK = 2.0, 1e6
_OPENING = 0.08  # The most of a series that is passed over while taps and filters fill.


class ForecastTrainer:
    """One trial's training. It learns from the `counted` forecasts; `choice` are those of the
    training and of the validation rows, which choose the penalty."""

    def __init__(
        self,
        spec: TaskSpec,
        series: Series,
        counted: Flags,
        choice: tuple[Flags, Flags],
        absolute: bool,
    ) -> None:
        self._spec, self._series, self._counted, self._choice = spec, series, counted, choice
        self._absolute, self._unlike, self.work = absolute, spec.examples.history.unlike, 0.0

    @cached_property
    def _targets(self) -> Doubles:
        center, scale = self._spec.interface.scaling()[self._spec.inputs :, :2].T[..., None]
        targets: Doubles = (self._series.truth - center) / scale
        return targets

    def fit(self, genome: Genomes, seed: int, order: Train) -> Trained:
        linear = _linear_links(genome) & bool(order.recipe)
        if linear.any() and (order.refit or not order.begin):
            genome = self._solved(genome, linear)
        if (~linear & (genome.links["target"] >= front_of(genome))).any():
            return self._trained(genome, linear, seed, order)
        return Trained(credited(genome, Operator.TRAIN))

    def _watch(self, genome: Genomes, links: Flags, sources: Indices) -> tuple[Floats, Floats]:
        """With only those links: the values of the sources, and of the outputs."""
        part = genome._replace(links=genome.links[links])
        self.work += self._series.work(part)
        values = self._series.values(
            part, np.append(sources, np.arange(len(genome.neurons))[-genome.outputs :])
        )
        return values[: len(sources)], values[len(sources) :]

    def _settled(self, genome: Genomes, counted: Flags) -> Indices:
        """The rows that make those forecasts, without the openings of their series."""
        rows = np.flatnonzero(counted)
        first, end = self._series.first[rows], self._series.end[rows]
        opening = np.minimum(settling_rows(genome), _OPENING * (end - first))
        if self._unlike:
            opening = np.maximum(opening, 1.5 * self._series.season + 2)
        later = rows[rows - first >= opening]
        return later if 2 * len(later) > len(rows) else rows

    def _solved(self, genome: Genomes, linear: Flags) -> Genomes:
        links, neurons, first = genome.links.copy(), genome.neurons.copy(), self._series.first
        sources = np.unique(links["source"][linear]).astype(np.int64)
        values, others = self._watch(genome, ~linear, sources)
        values = np.vstack([values, np.ones((2, len(first)), np.float32)])
        priors = np.add(*_plain_weights(self._spec, genome))
        ridge, steps = Ridge(not self._unlike), len(self._series.timeline.steps)
        for k in range(genome.outputs):
            output = len(neurons) - genome.outputs + k
            chosen = links[places := linear & (links["target"] == output)]
            taps = Taps(sources.searchsorted(chosen["source"]), chosen["delay"].astype(np.int64))
            # What the last value and the smoothers leave is small, and so keeps its precision.
            prior = priors[places]
            plain = (values[taps.sources[prior > 0]] * prior[prior > 0, None]).sum(axis=0)
            values[-1] = self._targets[k] - others[k] - plain
            sets = [self._settled(genome, self._choice[0][k]), np.flatnonzero(self._choice[1][k])]
            if self._counted is not self._choice[0]:
                sets.append(self._settled(genome, self._counted[k]))
            if self._absolute and len(sets[0]):  # Without outliers the mean is near the median.
                reach = _HUBER * np.abs(values[-1, sets[0]]).mean(dtype=np.float64)
                values[-1] = values[-1].clip(-reach, reach)
            most = _MOST_CELLS // min(genome.outputs, 8)
            sets = [rows[:: len(rows) * len(prior) // most + 1] for rows in sets]
            moments = [moments_of(values, taps, rows, first) for rows in sets]
            like_last = genome.outputs > _FEW_OUTPUTS and k % steps % _STEPS_ALIKE > 0
            weights = ridge.weights(taps, moments, -prior, like_last)
            links["weight"][places] = (weights[:-1] + prior).clip(-MAX_WEIGHT, MAX_WEIGHT)
            bias = neurons["bias"][output] + weights[-1]
            neurons["bias"][output] = np.clip(bias, -MAX_WEIGHT, MAX_WEIGHT)
            count = len(prior)
            self.work += sum(map(len, sets)) * count * (1 + count / 100) + count**3 + _SOLVING_WORK
        return genome._replace(neurons=neurons, links=links)

    def _trained(self, genome: Genomes, linear: Flags, seed: int, order: Train) -> Trained:
        rows, front = self._settled(genome, np.max(self._counted, axis=0)), front_of(genome)
        fixed = linear | (genome.links["target"] < front)
        sources = np.unique(np.append(genome.links["source"][~fixed], 0)).astype(np.int64)
        values, plain = self._watch(genome, fixed, sources := sources[sources < front])
        targets, unit = np.where(self._counted, self._targets, np.nan), 1.0
        if linear.any():
            targets = targets - plain
            misses = np.abs(targets[:, rows])
            size = np.nanmean(misses) if self._absolute else np.sqrt(np.nanmean(misses * misses))
            unit = float(np.float32(max(size, 1e-4)))
        unrolled = Unrolled(genome, linear, unit, self._unlike)
        rng = np.random.default_rng(seed)
        examples = unrolled.examples(rng, values, sources, targets, rows, self._series.first)
        heads = tuple(dataclasses.replace(h, absolute=self._absolute) for h in examples.heads)
        examples, window = dataclasses.replace(examples, heads=heads), int(examples.start[1])
        keep = order.keep and max(1, order.keep - len(unrolled.fixed_links))
        slicer = SliceTrainer(examples, examples.tiles(Split.TRAIN), AGEING)
        trained = slicer.train(
            unrolled.genome, seed, replace(order, steps=order.steps / window, keep=keep)
        )
        self.work += trained.steps * window * self._spec.examples.step_work(unrolled.genome)
        self.work += examples.inputs.size + 5 * targets.size
        whole = unrolled.folded(trained.genome)
        pruned = len(whole.links) < len(genome.links)
        return trained._replace(genome=stripped(whole) if pruned else whole)


def hedged(spec: TaskSpec, genome: Genomes, share: float) -> Genomes:
    """With that share of the correction that each output makes to its smoothers, if it has any."""
    links, neurons = genome.links.copy(), genome.neurons.copy()
    last, smoothed = _plain_weights(spec, genome)
    outputs = np.unique(links["target"][smoothed > 0])
    mixed = np.isin(links["target"], outputs)
    links["weight"][mixed] = (share * links["weight"] + (1 - share) * (last + smoothed))[mixed]
    neurons["bias"][outputs] *= share
    return genome._replace(neurons=neurons, links=links)


def _plain_weights(spec: TaskSpec, genome: Genomes) -> tuple[Doubles, Doubles]:
    """By link: the weights that repeat the last value, and those that add the smoothers' mean."""
    links = genome.links
    output = links["target"].astype(np.int64) - (len(genome.neurons) - genome.outputs)
    direct, output = (output >= 0) & (links["delay"] == 0), output.clip(0)
    last = direct & (links["source"] == np.take(forecast_inputs(spec.interface), output))
    bank = bank_of(spec.interface, spec.examples.history)
    smooths = direct & bank.are_forecasts(genome)[links["source"]]
    return last * 1.0, smooths / np.bincount(output, smooths)[output].clip(1)


def _linear_links(genome: Genomes) -> Flags:
    """Those from an input or a filter straight to an output, if outputs are plain sums of them."""
    links, first_output = genome.links, len(genome.neurons) - genome.outputs
    linear: Flags = (links["source"] < front_of(genome)) & (links["target"] >= first_output)
    solvable = (
        (links["source"] < first_output).all()
        and (genome.neurons["function"][first_output:] == Function.IDENTITY).all()
        and np.bincount(links["target"][linear], minlength=1).max() <= _MOST_TAPS
    )
    return linear & solvable
