"""Networks of the design `Filters`: filters, thresholds, running totals and then the outputs.

The read-out comes before the pooling, so a few totals serve all features. A total grows with a
recording's length. For classes the biases grow with it, by a clock, so that the length changes
only how sure the network is.
"""

import numpy as np

from skerry_common.arrays import LINK, Flags, Indices, Records
from skerry_common.building import rebuilt, summed
from skerry_common.functions import Function
from skerry_common.genome.genomes import MAX_WEIGHT, Genomes, all_links, layer
from skerry_common.genome.stripping import stripped
from skerry_common.kernels.algebra import Matrix, inner
from skerry_common.orders import Filters
from skerry_common.task import TaskSpec
from skerry_common.used_columns import column_places
from skerry_worker.series.dilated import SHUT, TAPS, THRESHOLDS, DilatedBank, pooled, random_bank
from skerry_worker.series.readouts import Readout, class_scores, discriminant, regression, selected
from skerry_worker.training.examples import Examples, Split

_MOST_POOLS = 12  # For one target.
_MOST_TILES, _MOST_FRAMES = 48, 30_000  # To fit on.
_POOLING_WORK, _PRODUCT_WORK = 4.0, 0.12


class FilterFitter:
    """Every fit chooses from the same bank."""

    def __init__(self, spec: TaskSpec, examples: Examples, design: Filters) -> None:
        self._spec, self._examples, self._design = spec, examples, design
        self._lengths = examples.lengths()
        self._training = self._lengths * (examples.splits == Split.TRAIN)[:, None] > 0
        self._usual_length = spec.examples.usual_length
        rng = np.random.default_rng(design.seed)
        self._bank = random_bank(rng, examples, self._training, design.bank)
        self._means: dict[int, Matrix] = {}  # By tile.
        self._only_classes = all(head.classifies for head in examples.heads)
        self.work = 0.0

    def fit(self, rows: Flags) -> Genomes:
        """On those rows, which are given by tile and lane."""
        examples, design = self._examples, self._design
        tiles = np.flatnonzero(rows.any(axis=1))
        frames = np.diff(examples.start)[tiles].sum()
        tiles = tiles[:: max(-(-len(tiles) // _MOST_TILES), -(-frames // _MOST_FRAMES))]
        counted = rows[tiles] & (self._lengths[tiles] > 0)
        owners, lanes = np.nonzero(counted)
        lengths = self._lengths[tiles][counted]
        last = examples.start[tiles[owners]] + lengths - 1
        targets, weights = (
            a[last, :, lanes].astype(float) for a in (examples.targets, examples.weights)
        )
        features = np.vstack(
            [self._pooled(t)[own] for t, own in zip(tiles.tolist(), counted, strict=True)]
        )
        centres = features.mean(axis=0)
        features -= centres
        if not self._only_classes:
            features *= (lengths / self._usual_length).astype(np.float32)[:, None]
        spreads = np.sqrt(np.square(features).mean(axis=0))
        scales = (spreads > 1e-3) / spreads.clip(1e-3)
        features *= scales

        heads, members, scores = examples.heads, {}, []
        most = max(1, min(_MOST_POOLS, design.links // (2 * self._spec.outputs)))
        for k, head in enumerate(heads):
            if head.classifies:
                members[k] = (targets[:, [k]] == np.arange(len(head.labels))) * weights[:, [k]]
                scores.append(class_scores(features, members[k], min(most, len(head.labels) - 1)))
            else:
                scores.append((targets[:, [k]] - targets[:, k].mean()) * (weights[:, [k]] > 0))
        chosen = self._chosen(features, scores, weights.max(axis=1))
        own = features[:, chosen].astype(np.float64)
        readouts = [
            discriminant(own, members[k], design.shrinkage, scores[k].shape[1])
            if head.classifies
            else regression(own, targets[:, k], weights[:, k], design.shrinkage)
            for k, head in enumerate(heads)
        ]
        return self._network(chosen, centres[chosen], scales[chosen], readouts)

    def _pooled(self, tile: int) -> Matrix:
        if tile not in self._means:
            self._means[tile] = pooled(self._bank, self._examples, tile, self._lengths[tile])
            frames = np.diff(self._examples.start)[tile]
            self.work += float(_POOLING_WORK * frames * self._bank.biases.size)
        return self._means[tile]

    def _chosen(self, features: Matrix, scores: list[Matrix], weights: Matrix) -> Indices:
        bank, design, heads = self._bank, self._design, self._examples.heads
        pools = [each.shape[1] for each in scores]
        fixed = sum(
            (count + 1) * (len(h.outputs) + 1) for count, h in zip(pools, heads, strict=True)
        )
        setup = np.count_nonzero(bank.weights, axis=1) + (bank.waits > 0)
        roots = np.sqrt(weights / weights.mean()).astype(np.float32)[:, None]
        given = features * roots, np.hstack(scores) * roots, 1 + sum(pools), setup
        chosen = selected(*given, max(design.links - fixed, 0))
        places = column_places(self._spec.interface)
        if design.columns <= places.max():
            read = np.where(bank.weights != 0, places[bank.sources], -1)
            uses = np.bincount(read[chosen // THRESHOLDS].ravel() + 1, minlength=places.max() + 2)
            barred = np.argsort(-uses[1:], kind="stable")[design.columns :]
            given[0][:, np.isin(read, barred).any(axis=1).repeat(THRESHOLDS)] = 0
            chosen = selected(*given, max(design.links - fixed, 0))
        self.work += _PRODUCT_WORK * (len(features) + len(chosen)) * features.shape[1] * len(chosen)
        return chosen

    def _network(
        self, chosen: Indices, centres: Matrix, scales: Matrix, readouts: list[Readout]
    ) -> Genomes:
        spec, bare = self._spec, self._spec.bare_genome()
        filters, owners = np.unique(chosen // THRESHOLDS, return_inverse=True)
        bank = DilatedBank._make(each[filters] for each in self._bank)
        pools = np.hstack([each.pools for each in readouts]) * scales[:, None] / self._usual_length
        sizes = 1, len(filters), len(chosen), pools.shape[1], 1
        functions = [Function.IDENTITY] * 2 + [Function.TANH] + [Function.IDENTITY] * 2
        layers = [*map(layer, sizes, (0.1, 0.25, 0.5, 0.75, 0.75), functions, strict=True)]
        places = np.split(len(bare.neurons) + np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        one, filtering, thresholds, totals, clock = places
        layers[0]["bias"], layers[1]["bias"] = 1, -SHUT * (bank.waits > 0)
        layers[2]["bias"] = self._bank.biases.ravel()[chosen]
        layers[3]["bias"] = -inner(centres[:, None], pools)[0]
        layers[4]["bias"] = 1 / self._usual_length
        summing = np.append(totals, clock)
        links = [
            _links(bank.sources.ravel(), filtering.repeat(TAPS), bank.weights, bank.delays.ravel()),
            _links(one.repeat(len(filters)), filtering, SHUT * (bank.waits > 0), bank.waits),
            _links(filtering[owners], thresholds, 1),
            _dense(thresholds, totals, pools),
            _links(summing, summing, 1, 1),
        ]
        neurons = np.concatenate([bare.neurons, *layers])
        own_totals = np.split(totals, np.cumsum([each.pools.shape[1] for each in readouts])[:-1])
        for head, readout, own in zip(self._examples.heads, readouts, own_totals, strict=True):
            outputs = spec.inputs + np.array(head.outputs)
            links.append(_dense(own, outputs, readout.weights))
            if self._only_classes:
                links.append(_dense(clock, outputs, readout.biases[None]))
            else:
                neurons["bias"][outputs] = readout.biases.clip(-MAX_WEIGHT, MAX_WEIGHT)
        return stripped(rebuilt(bare, neurons, summed(np.concatenate(links))))


def _links(
    sources: Indices, targets: Indices, weights: Matrix | int, delays: Indices | int = 0
) -> Records:
    links = np.zeros(len(sources), LINK)
    links["source"], links["target"], links["delay"] = sources, targets, delays
    links["weight"] = np.ravel(weights).clip(-MAX_WEIGHT, MAX_WEIGHT)
    return links


def _dense(sources: Indices, targets: Indices, weights: Matrix) -> Records:
    links = all_links(sources, targets)
    links["weight"] = weights.T.ravel().clip(-MAX_WEIGHT, MAX_WEIGHT)
    return links
