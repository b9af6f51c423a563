"""Train a forecaster: solve for its linear part, and leave the rest to the trainer."""

import numpy as np
from msgspec.structs import replace

from skerry_common.arrays import Doubles, Flags, Floats, Indices
from skerry_common.filters import forecast_inputs, front_of, settling_rows
from skerry_common.functions import Function
from skerry_common.genome.ageing import AGEING
from skerry_common.genome.genomes import MAX_WEIGHT, Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.network.stepping import stream
from skerry_common.orders import Train
from skerry_common.task import TaskSpec
from skerry_worker.series.ridge import best_ridge, moments_of
from skerry_worker.series.series import Series
from skerry_worker.series.taps import Taps
from skerry_worker.series.unrolling import Unrolled
from skerry_worker.training.examples import Split
from skerry_worker.training.slices import SliceTrainer, Trained

_MOST_TAPS = 1_000  # Of one output, for which a solution is quick.
_MOST_CELLS = 2**24
_OPENING = 0.08  # The most of a series that is passed over while taps and filters fill.


class Fitter:
    """One trial's training. `rows` are those it learns from; `choice` are the training and the
    validation rows, which choose the penalty."""

    def __init__(
        self, spec: TaskSpec, series: Series, rows: Indices, choice: tuple[Indices, Indices]
    ) -> None:
        self._spec, self._series, self._rows, self._choice = spec, series, rows, choice
        center, scale = spec.interface.scaling()[spec.inputs :, :2].T[..., None]
        self._targets: Doubles = (series.truth - center) / scale
        self.work = 0.0

    def fit(self, genome: Genomes, seed: int, order: Train) -> Trained:
        linear = _linear_links(genome) & bool(order.recipe)
        if linear.any() and (order.refit or not order.begin):
            genome = self._solved(genome, linear)
        if (~linear & (genome.links["target"] >= front_of(genome))).any():
            return self._trained(genome, linear, seed, order)
        ancestry = genome.ancestry.copy()
        ancestry[0, Operator.TRAIN] += 1
        return Trained(genome._replace(ancestry=ancestry))

    def _watch(self, genome: Genomes, links: Flags) -> tuple[Floats, Floats]:
        """With only those links: the values of the inputs and filters, and of the outputs."""
        front, series = front_of(genome), self._series
        watched = np.r_[:front, len(genome.neurons) - genome.outputs : len(genome.neurons)]
        part = genome._replace(links=genome.links[links])
        self.work += len(series.raw) * (len(part.links) / 2 + 2 * len(genome.neurons))
        values = stream(part, series.interface, series.raw, series.start, watched)
        return values[:front], values[front:]

    def _settled(self, genome: Genomes, rows: Indices) -> Indices:
        first, end = self._series.first[rows], self._series.end[rows]
        later = rows[rows - first >= np.minimum(settling_rows(genome), _OPENING * (end - first))]
        return later if 2 * len(later) > len(rows) else rows

    def _solved(self, genome: Genomes, linear: Flags) -> Genomes:
        values, others = self._watch(genome, ~linear)
        links, neurons, first = genome.links.copy(), genome.neurons.copy(), self._series.first
        for k, own in enumerate(forecast_inputs(self._spec.interface)):
            output = len(neurons) - genome.outputs + k
            chosen = linear & (links["target"] == output)
            taps = Taps(*(links[field][chosen].astype(np.int64) for field in ("source", "delay")))
            # The change from the last value is small, and so keeps its precision.
            last = ((taps.sources == own) & (taps.delays == 0)).astype(np.float64)
            target = (self._targets[k] - others[k] - last.sum() * values[own]).astype(np.float32)
            sets = [self._settled(genome, self._choice[0]), self._choice[1]]
            sets += [] if self._rows is self._choice[0] else [self._settled(genome, self._rows)]
            sets = [rows[:: len(rows) * len(last) // _MOST_CELLS + 1] for rows in sets]
            training, validation, *final = (
                moments_of(values, taps, target, r, first) for r in sets
            )
            weights = best_ridge(taps, training, validation, -last, (final or [training])[0])
            links["weight"][chosen] = (weights[:-1] + last).clip(-MAX_WEIGHT, MAX_WEIGHT)
            bias = neurons["bias"][output] + weights[-1]
            neurons["bias"][output] = np.clip(bias, -MAX_WEIGHT, MAX_WEIGHT)
            count = len(last)
            self.work += sum(map(len, sets)) * count * (1 + count / 100) + count**3
        return genome._replace(neurons=neurons, links=links)

    def _trained(self, genome: Genomes, linear: Flags, seed: int, order: Train) -> Trained:
        rows = self._settled(genome, self._rows)
        values, plain = self._watch(genome, linear | (genome.links["target"] < front_of(genome)))
        targets, unit = self._targets, 1.0
        if linear.any():
            targets = targets - plain
            unit = float(np.float32(max(np.sqrt(np.nanmean(np.square(targets[:, rows]))), 1e-4)))
        unrolled = Unrolled(genome, linear, unit)
        rng = np.random.default_rng(seed)
        examples = unrolled.examples(rng, values, targets, rows, self._series.first)
        window = int(examples.start[1])
        keep = order.keep and max(1, order.keep - len(unrolled.fixed_links))
        slicer = SliceTrainer(examples, examples.tiles(Split.TRAIN), AGEING)
        trained = slicer.train(
            unrolled.genome, seed, replace(order, steps=order.steps / window, keep=keep)
        )
        self.work += trained.steps * window * self._spec.examples.step_work(unrolled.genome)
        self.work += examples.inputs.size
        whole = unrolled.folded(trained.genome)
        pruned = len(whole.links) < len(genome.links)
        return trained._replace(genome=stripped(whole) if pruned else whole)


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
