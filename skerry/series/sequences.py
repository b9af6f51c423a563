"""From labelled sequences to the task of classifying them."""

import logging
import shlex
from dataclasses import replace

import numpy as np
import polars as pl

from skerry.series.layout import SeriesLayout, lay_out
from skerry.series.roles import Roles, assign_roles, group_of_each, input_neurons, read_source
from skerry.series.settings import SeriesSettings
from skerry.tables.codes import find_codes
from skerry.tables.encoding import as_arrays, heads_of, put_targets
from skerry.tables.labels import as_labels, describe_gaps
from skerry.tables.reading.cells import TEXT
from skerry.tables.reading.sources import read_table, source_name
from skerry.tables.reading.table import Table
from skerry.tables.settings import listed
from skerry.tables.splitting import split_rows
from skerry.tables.targets import Target, learn_target
from skerry.tables.task import identity_of, metric_key
from skerry.tables.weights import read_weights, relative, weight_column
from skerry_common.arrays import Doubles, Indices
from skerry_common.columns.encoding import raw_inputs, scale_column
from skerry_common.columns.sequences import end_to_end, has_names
from skerry_common.columns.spelling import distinct_names
from skerry_common.errors import UserError
from skerry_common.genome.genomes import offsets, owners_of
from skerry_common.interface import Interface, Timeline
from skerry_common.kernels.lanes import WIDTH, lane_array
from skerry_worker.series.classifying import SequenceTask
from skerry_worker.training.examples import Examples, Folds, Split

log = logging.getLogger("skerry")
MAX_LENGTH = 5_000
_STRETCH = 5  # Rows: the least that a recording is taken to have on average.
_SORTED_TOGETHER = 4  # Tiles. More would waste fewer lanes, but give each tile only one length.


def sequence_task(source: object, settings: SeriesSettings) -> SequenceTask:
    """`source` is a table with an id column, or a pair of sequences and their labels."""
    if isinstance(source, tuple):
        table, labels, start = _from_pair(source[0], source[1], settings)
        roles = _roles_in_pair(table, settings, isinstance(source[0][0], str))
        row, notes = np.arange(start[-1]), roles.notes
    else:
        table = read_source(source, settings)
        roles = assign_roles(table, settings)
        layout = lay_out(table, roles.timeline)
        row, start, notes = layout.row, layout.start, roles.notes + layout.notes
        _check_labels(table, roles, layout)
        labels = last_labels(table, roles.targets, row, start)
    lengths = np.diff(start)
    if lengths.max() > MAX_LENGTH:
        raise UserError(
            f"A sequence has {lengths.max():,} steps, and the limit is {MAX_LENGTH:,}. "
            "Cut it up or thin it out."
        )
    targets = [learn_target(labels, name, settings.kind) for name in labels.frame.columns]
    amounts = [target.name for target in targets if not target.labels]
    codes = find_codes(table, [name for name, each in roles.inputs.items() if each.dtype != TEXT])
    table, codes = table.without(codes), codes + find_codes(labels, amounts, amounts)
    targets = [learn_target(labels.without(codes), each.name, settings.kind) for each in targets]
    coded = {name: table.frame[name] for name, _ in codes if name in roles.inputs}
    columns = {name: column.gather(row) for name, column in (roles.inputs | coded).items()}
    groups = [group_of_each(table, name, row, start) for name in roles.groups]
    symbols = [each.dtype for each in columns.values()] == [TEXT]  # A rule may fit them exactly.
    splits, division, folds = split_rows(
        [_digests(columns, start)], groups, targets[0], settings, may_fold=not symbols
    )
    training = splits == Split.TRAIN
    inputs, constant = input_neurons(columns, np.repeat(training, lengths))
    if not any(each.scale for each in inputs):
        raise UserError("Nothing varies within the sequences. Add a column to learn from.")
    interface = Interface(
        tuple(inputs),
        tuple(each for target in targets for each in target.outputs(training)),
        columns=tuple(table.frame.columns),
        timeline=roles.timeline,
        missing=settings.given_words,
        codes=codes,
        metric=metric_key(settings.metric, targets),
    )
    size = f"{len(lengths):,} sequences of {lengths.min():,} to {lengths.max():,} steps."
    if (gaps := np.isnan(targets[0].values)).any():
        words = describe_gaps(labels, targets[0].name, gaps)
        notes.append(f"Sequences that have no target, and teach nothing: {gaps.sum():,}.{words}")
    division = division.replace("rows", "sequences")
    for note in size, *notes, *constant, *map(Target.describe, targets), division:
        log.info("%s", note)
    weights = read_weights(last_labels(table, roles.weight, row, start), roles.weight)
    examples = encode_sequences(interface, columns, start, targets, splits, folds, weights)
    name = source_name(source, "sequences")
    return SequenceTask(name, identity_of(examples), interface, examples, settings.size_penalty)


def last_labels(table: Table, names: list[str], row: Indices, start: Indices) -> Table:
    """A row for each sequence, with the last value that it has in each of those columns."""
    ends, columns, spelled = start[1:] - 1, [], dict[str, pl.Series]()
    for name in names:
        filled = np.where(as_labels(table, name).is_null().to_numpy()[row], -1, np.arange(len(row)))
        last = np.maximum.accumulate(filled)[ends]
        picks = row[np.where(last >= start[:-1], last, ends)]
        columns.append(table.frame[name].gather(picks))
        spelled |= {name: table.spelled[name].gather(picks)} if name in table.spelled else {}
    rows = table.rows[row[ends]]
    return replace(table, frame=pl.DataFrame(columns), rows=rows, empty_rows=(), spelled=spelled)


def encode_sequences(
    interface: Interface,
    columns: dict[str, pl.Series],
    start: Indices,
    targets: list[Target],
    splits: Indices,
    folds: Folds | None = None,
    weights: Doubles | None = None,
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
    put_targets(examples, last := places[start[1:] - 1], interface, targets)
    if weights is not None:
        examples.weigh(last, relative(weights))
    return examples.with_folds(last, folds)


def _check_labels(table: Table, roles: Roles, layout: SeriesLayout) -> None:
    """Keys that start anew for each label would join unlike recordings into one sequence."""
    name, owners = roles.targets[0], owners_of(layout.start)[layout.step]
    labels = as_labels(table, name)
    rows = np.flatnonzero(labels.is_not_null().to_numpy())
    rows = rows[np.argsort(owners[rows], kind="stable")]
    values, within = labels.to_physical().gather(rows).to_numpy(), np.diff(owners[rows]) == 0
    changes = within & (values[1:] != values[:-1])
    if not 0 < changes.sum() < len(rows) / _STRETCH:  # Else it is a running figure.
        return
    pair = " and ".join(map(str, table.rows[rows[changes.argmax() :][:2]]))
    fact = f"{table.name}: rows {pair} are in one sequence, but differ in {name!r}."
    flag = f"--sequence {shlex.quote(','.join([*roles.timeline.keys, name]))}"
    stretches = np.cumsum(np.diff(owners, prepend=0) != 0)
    if stretches[-1] < len(owners) / _STRETCH and np.diff(stretches[rows])[changes].all():
        raise UserError(f"{fact} Other rows lie between them. To tell them apart, give {flag}.")
    log.warning("%s The last label counts. If they are two recordings, give %s.", fact, flag)


def _from_pair(
    sequences: object, labels: object, settings: SeriesSettings
) -> tuple[Table, Table, Indices]:
    """The steps of all the sequences, their labels, and the step at which each starts."""
    if has_names(sequences):
        raise UserError("Give a table with its labels in a column, or a list of sequences.")
    names, values, start = end_to_end(sequences)
    symbols = isinstance(sequences[0], str)  # type: ignore[index]
    names = names or (["symbol"] if symbols else [str(k + 1) for k in range(len(values))])
    columns = dict(zip(distinct_names(names), values, strict=True))
    steps = read_table(columns, (), settings, (), listed(settings.group))
    table = read_table({"target": np.asarray(labels)}, (), settings, (), ["target"])
    if len(table.frame) != len(start) - 1:
        raise UserError(
            f"There are {len(start) - 1:,} sequences but {len(table.frame):,} labels. "
            "Give one label for each sequence."
        )
    return steps, table, start


def _roles_in_pair(steps: Table, settings: SeriesSettings, symbols: bool) -> Roles:
    groups = steps.find_all(listed(settings.group), "task.group")
    weight = weight_column(steps, settings.weight)
    left_out = {*groups, *weight} - {*steps.find_all(listed(settings.keep), "task.keep")}
    left_out |= {*steps.find_all(listed(settings.ignore), "--ignore")}
    names = [name for name in steps.frame.columns if name not in left_out]
    inputs = {name: steps.typed(name, "category" if symbols else None) for name in names}
    return Roles(["target"], inputs, groups, weight, Timeline(), [])


def _digests(columns: dict[str, pl.Series], start: Indices) -> pl.Series:
    """Equal for equal sequences, which must stay on one side of the split."""
    if not columns:
        return pl.Series(np.zeros(len(start) - 1))
    rows, seen = pl.DataFrame(columns).hash_rows().to_numpy(), dict[bytes, int]()
    codes = [seen.setdefault(part.tobytes(), len(seen)) for part in np.split(rows, start[1:-1])]
    return pl.Series(codes, dtype=pl.Float64)
