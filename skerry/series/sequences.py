"""From labelled sequences to the task of classifying them."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl

from skerry.series.layout import lay_out
from skerry.series.roles import assign_roles, input_neurons, read_source
from skerry.series.settings import SeriesSettings
from skerry.tables.encoding import as_arrays, heads_of, put_targets
from skerry.tables.reading.sources import read_table, source_name
from skerry.tables.reading.table import Table
from skerry.tables.splitting import split_rows
from skerry.tables.targets import Target, learn_target
from skerry.tables.task import identity_of
from skerry_common.arrays import Indices
from skerry_common.columns.encoding import raw_inputs, scale_column
from skerry_common.columns.sequences import end_to_end, has_names
from skerry_common.errors import UserError
from skerry_common.genome.genomes import offsets
from skerry_common.kernels.lanes import WIDTH, lane_array
from skerry_common.network.interface import Interface, Timeline
from skerry_worker.series.classifying import SequenceTask
from skerry_worker.training.examples import Examples, Split

log = logging.getLogger("skerry")
MAX_LENGTH = 5_000
_SORTED_TOGETHER = 4  # Tiles. More would waste fewer lanes, but give each tile only one length.


def sequence_task(source: object, settings: SeriesSettings) -> SequenceTask:
    """`source` is a table with an id column, or a pair of sequences and their labels."""
    if isinstance(source, tuple):
        columns, labels, start = _from_pair(source[0], source[1], settings)
        timeline, names, notes = Timeline(), tuple(columns), list[str]()
    else:
        table = read_source(source, settings)
        roles = assign_roles(table, settings)
        layout = lay_out(table, roles.timeline)
        columns = {name: column.gather(layout.row) for name, column in roles.inputs.items()}
        labels, start = last_labels(table, roles.targets, layout.row, layout.start), layout.start
        timeline, names = roles.timeline, tuple(table.frame.columns)
        notes = roles.notes + layout.notes
    lengths = np.diff(start)
    if lengths.max() > MAX_LENGTH:
        raise UserError(
            f"A sequence has {lengths.max():,} steps, and the limit is {MAX_LENGTH:,}. "
            "Cut it up or thin it out."
        )
    targets = [learn_target(labels, name, settings.kind) for name in labels.frame.columns]
    splits, division = split_rows([_digests(columns, start)], [], targets[0], settings)
    training = splits == Split.TRAIN
    inputs = input_neurons(columns, np.repeat(training, lengths))
    if not any(each.scale for each in inputs):
        raise UserError("Nothing varies within the sequences. Add a column to learn from.")
    outputs = tuple(each for target in targets for each in target.outputs(training))
    interface = Interface(tuple(inputs), outputs, columns=names, timeline=timeline)
    size = f"{len(lengths):,} sequences of {lengths.min():,} to {lengths.max():,} steps."
    for note in size, *notes, *map(Target.describe, targets), division.replace("rows", "sequences"):
        log.info("%s", note)
    examples = encode_sequences(interface, columns, start, targets, splits)
    name = source_name(source, "sequences")
    return SequenceTask(name, identity_of(examples), interface, examples, settings.size_penalty)


def last_labels(table: Table, names: list[str], row: Indices, start: Indices) -> Table:
    """A row for each sequence, with the last value that it has in each of those columns."""
    owner = pl.Series(np.repeat(np.arange(len(start) - 1), np.diff(start)))
    frame = table.frame[names][row].select(pl.all().forward_fill().over(owner))[start[1:] - 1]
    return replace(table, frame=frame, rows=table.rows[row[start[1:] - 1]], empty_rows=())


def encode_sequences(
    interface: Interface,
    columns: dict[str, pl.Series],
    start: Indices,
    targets: list[Target],
    splits: Indices,
) -> Examples:
    """Each sequence in a lane, with its targets at its last step."""
    lengths, tiles = np.diff(start), list[Indices]()
    for split in Split:
        members = np.random.default_rng(split).permutation(np.flatnonzero(splits == split))
        for first in range(0, len(members), _SORTED_TOGETHER * WIDTH):
            some = members[first : first + _SORTED_TOGETHER * WIDTH]
            some = some[np.argsort(lengths[some], kind="stable")]
            tiles += np.array_split(some, -(-len(some) // WIDTH))
    frames = offsets(np.array([lengths[tile].max() for tile in tiles]))
    firsts, heads = np.empty(len(lengths), np.int64), heads_of(interface)
    for frame, tile in zip(frames, tiles, strict=False):
        firsts[tile] = frame * WIDTH + np.arange(len(tile))
    places = np.repeat(firsts - start[:-1] * WIDTH, lengths) + np.arange(start[-1]) * WIDTH
    arrays = (lane_array(frames[-1], n) for n in (len(interface.inputs), len(heads), len(heads)))
    examples = Examples(heads, *arrays, frames, splits[[tile[0] for tile in tiles]])  # type: ignore[call-arg, arg-type]
    for neuron, raw in enumerate(raw_inputs(interface, as_arrays(columns))):
        examples.put_input(places, neuron, scale_column(interface.inputs[neuron], raw))
    put_targets(examples, places[start[1:] - 1], interface, targets)
    return examples


def _from_pair(
    sequences: object, labels: object, settings: SeriesSettings
) -> tuple[dict[str, pl.Series], Table, Indices]:
    if has_names(sequences):
        raise UserError("Give a table with its labels in a column, or a list of sequences.")
    names, values, start = end_to_end(sequences)
    symbols = isinstance(sequences[0], str)  # type: ignore[index]
    names = names or (["symbol"] if symbols else [str(k + 1) for k in range(len(values))])
    steps = read_table(dict(zip(names, values, strict=True)), (), settings)
    columns = {n: steps.typed(n, "category" if symbols else None) for n in steps.frame.columns}
    table = read_table({"target": np.asarray(labels)}, (), settings)
    if len(table.frame) != len(start) - 1:
        raise UserError(
            f"There are {len(start) - 1:,} sequences but {len(table.frame):,} labels. "
            "Give one label for each sequence."
        )
    return columns, table, start


def _digests(columns: dict[str, pl.Series], start: Indices) -> pl.Series:
    """Equal for equal sequences, which must stay on one side of the split."""
    if not columns:
        return pl.Series(np.zeros(len(start) - 1))
    rows, seen = pl.DataFrame(columns).hash_rows().to_numpy(), dict[bytes, int]()
    codes = [seen.setdefault(part.tobytes(), len(seen)) for part in np.split(rows, start[1:-1])]
    return pl.Series(codes, dtype=pl.Float64)
