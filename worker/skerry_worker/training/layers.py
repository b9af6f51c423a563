"""Networks of the design `Layers`."""

import numpy as np
from msgspec.structs import replace

from skerry_common.arrays import Flags
from skerry_common.building import layered, rebuilt, summed
from skerry_common.functions import Function
from skerry_common.genome.ageing import AGEING, FROZEN
from skerry_common.genome.genomes import MAX_WEIGHT, Genomes, all_links, layer
from skerry_common.genome.stripping import stripped
from skerry_common.orders import Layers, Train
from skerry_common.task import TaskSpec
from skerry_common.training import KNOTS_A_COLUMN, MOST_KNOTS
from skerry_common.used_columns import column_places, with_strongest_columns
from skerry_worker.training.examples import Examples, Split
from skerry_worker.training.slices import SliceTrainer

_COLUMNS_CHOSEN_BY = 0.25  # Of the training.
_QUANTILE_TILES = 32


class LayerFitter:
    """Every fit starts from the same weights."""

    def __init__(self, spec: TaskSpec, examples: Examples, design: Layers) -> None:
        self._spec, self._examples, self._design, self.work = spec, examples, design, 0.0
        self._rng = np.random.default_rng(design.seed)
        self._start = self._with_knots() if design.knots else self._plain(spec)
        outputs = self._start.neurons[-spec.outputs :]
        for k, head in enumerate(examples.heads):
            if head.classifies:
                outputs["bias"][[*head.outputs]] = examples.log_shares(k)

    def fit(self, rows: Flags) -> Genomes:
        """On those rows, which are given by tile and lane."""
        design, genome, places = self._design, self._start, column_places(self._spec.interface)
        slicer = SliceTrainer(self._examples.only(rows), np.flatnonzero(rows.any(axis=1)), AGEING)
        self.work += design.steps * self._spec.examples.step_work(genome)
        begin = _COLUMNS_CHOSEN_BY * (design.columns <= places.max())
        if begin:
            opening = Train(begin * design.steps, design.recipe, end=begin)
            genome = slicer.train(genome, design.seed + 1, opening).genome
            genome = with_strongest_columns(genome, places, design.columns)
        # A knot stays only while a link leaves it.
        knots = int(np.count_nonzero(genome.links["age"]))
        keep = knots + max(design.links - knots, design.links // 2, 1)
        rest = Train((1 - begin) * design.steps, design.recipe, begin=begin, keep=keep)
        genome = slicer.train(genome, design.seed, rest).genome if len(genome.links) else genome
        genome = self._one_sided(genome)
        genome.links["age"] = 0
        return genome

    def _plain(self, spec: TaskSpec) -> Genomes:
        design = self._design
        genome = layered(self._rng, spec, [*design.widths], Function(design.function))
        genome.links["weight"] *= bool(design.widths)
        return genome

    def _with_knots(self) -> Genomes:
        """Steps at a column's quantiles give a network the thresholds that trees find with ease.

        The layers read them beside the inputs.
        """
        spec, examples, steepness = self._spec, self._examples, self._design.knots
        tiles = examples.tiles(Split.TRAIN)[:_QUANTILE_TILES]
        rows = examples.weights[tiles].any(axis=1)
        values = np.sort(examples.inputs[tiles].swapaxes(1, 2)[rows], axis=0)
        numbers = np.flatnonzero(np.count_nonzero(np.diff(values, axis=0), axis=0) > 2)
        each = int(np.clip(MOST_KNOTS // max(len(numbers), 1), 1, KNOTS_A_COLUMN))
        at = values[(2 * np.arange(each) + 1) * len(values) // (2 * each)][:, numbers].T.ravel()
        inputs = spec.interface.inputs[:1] * (spec.inputs + len(at))
        genome = self._plain(replace(spec, interface=replace(spec.interface, inputs=inputs)))
        genome.links["weight"][genome.links["source"] < len(inputs)] /= 2
        knots = genome.neurons[spec.inputs : len(inputs)]
        knots[:] = layer(len(at), 0.5 / (len(self._design.widths) + 1), Function.TANH)
        knots["bias"] = (-steepness * at).clip(-MAX_WEIGHT, MAX_WEIGHT)
        links = all_links([0], np.arange(spec.inputs, len(inputs)))
        links["source"], links["weight"], links["age"] = numbers.repeat(each), steepness, FROZEN
        return rebuilt(spec.bare_genome(), genome.neurons, genome.links, links)

    def _one_sided(self, genome: Genomes) -> Genomes:
        """Of two classes only the difference counts, so one output needs no links."""
        links, first = genome.links.copy(), len(genome.neurons) - genome.outputs
        for head in self._examples.heads:
            if len(head.labels) == 2 and (links["source"] < first).all():
                moved = links["target"] == first + head.outputs[0]
                links["target"][moved] = first + head.outputs[1]
                links["weight"][moved] *= -1
        return stripped(rebuilt(genome, genome.neurons, summed(links)))
