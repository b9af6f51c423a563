"""Which columns matter: how far a network's answers move when a column is shuffled."""

from dataclasses import replace

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.columns.spelling import some_names
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.lanes import WIDTH
from skerry_common.task import FinalResult, TaskSpec
from skerry_common.training import SLICE_WORK
from skerry_common.used_columns import column_places, columns_read
from skerry_worker.training.examples import Examples, Split
from skerry_worker.training.judging import Judge
from skerry_worker.training.scoring import Sample

_MOST_TILES, _MOST_NAMED, _MOST_SHOWN = 16, 5, 30


def add_importance(final: FinalResult, spec: TaskSpec, examples: Examples) -> None:
    names = [*spec.interface.input_columns()]
    read = columns_read(final.genome, column_places(spec.interface))
    if len(names) < 2:
        return
    effects = _effects(final.genome, spec, examples)
    shares = effects / (effects.sum() or 1)
    ranked = [(names[k], float(shares[k])) for k in np.argsort(-shares, kind="stable") if read[k]]
    unused = [name for name, used in zip(names, read, strict=True) if not used]
    final.exhibit["columns"] = {"importance": [*map(list, ranked[:_MOST_SHOWN])], "unused": unused}
    if ranked:
        most = ", ".join(f"{name!r} ({share:.0%})" for name, share in ranked[:_MOST_NAMED])
        final.remarks.append(f"The columns that matter most: {most}.")
    if unused:
        final.remarks.append(on_unused(unused, len(names)))


def on_unused(unused: list[str], columns: int) -> str:
    count = f"{len(unused):,} of {columns:,} columns"
    return f"Unused, so that no export asks for them ({count}): {some_names(unused)}."


def _effects(genome: Genomes, spec: TaskSpec, examples: Examples) -> Doubles:
    """By column: the mean change in the probabilities, and in numbers over their spread."""
    places = column_places(spec.interface)
    read = columns_read(genome, places)
    affordable = 3 * SLICE_WORK / (spec.examples.step_work(genome) * (read.sum() + 1))
    tiles = min(len(examples.tiles(Split.TRAIN)), _MOST_TILES, int(affordable) + 1)
    frames = examples.start[tiles]
    clean, inputs = examples.inputs[:frames], examples.inputs[:frames].copy()
    sample = Sample(replace(examples, inputs=inputs), np.arange(tiles))
    judge, effects = Judge(sample, spec.interface, None), np.zeros(len(read))
    before = judge.answers(sample.outputs(genome))
    # Each row borrows from its neighbour, which is a random one.
    filled = np.maximum.reduceat(
        sample.weights.any(axis=1), sample.owners.searchsorted(range(tiles))
    )
    lanes = np.tile(np.arange(WIDTH), (tiles, 1))
    for tile, own in enumerate(filled):
        lanes[tile, own] = np.roll(lanes[tile, own], 1)
    lanes = lanes[examples.owners[:frames], None]
    for column in np.flatnonzero(read):
        neurons = np.flatnonzero(places == column)
        inputs[:, neurons] = np.take_along_axis(clean[:, neurons], lanes, axis=2)
        after = judge.answers(sample.outputs(genome))
        inputs[:, neurons] = clean[:, neurons]
        for head, old, new in zip(examples.heads, before, after, strict=True):
            if old.shares is None or new.shares is None:
                unit = spec.interface.outputs[head.outputs[0]].scale
                effects[column] += old.mean(np.abs(new.guesses - old.guesses)) / unit
            else:
                effects[column] += old.mean(np.abs(new.shares - old.shares).sum(axis=1))
    return effects
