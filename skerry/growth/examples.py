"""What a growing network is trained on: the given rows, and rehearsed ones if it needs them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np
import polars as pl
from msgspec.structs import replace

from skerry.growth.base import widened
from skerry.growth.rehearsal import rehearsed
from skerry.growth.rows import Rows, borrowed
from skerry.growth.settings import GrowthSettings
from skerry.growth.summary import FEWEST_ROWS, FILE, Summary
from skerry.tables.categories import count_categories
from skerry.tables.encoding import encode_examples
from skerry.tables.inputs import MAX_CATEGORIES, learn_inputs
from skerry.tables.splitting import split_rows
from skerry.tables.targets import Target
from skerry_common.arrays import Flags, Floats, Indices
from skerry_common.columns.encoding import UNKNOWN_CODE, category_codes
from skerry_common.columns.spelling import some_names
from skerry_common.errors import UserError
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import Input, Interface
from skerry_common.kernels.lanes import WIDTH
from skerry_worker.training.examples import Examples, Split, blank_table
from skerry_worker.training.scoring import Sample

# Rows of an old class that will do, however many it once had; by whether new classes compete.
_ENOUGH_ROWS = {True: 200, False: 25}
_CATEGORY_ROWS = 5  # Of training, for a new category to get a neuron.
_MOST_UNPROTECTED = 0.05  # The share of the old rows that may be in classes too small to rehearse.
_MOST_REHEARSED, _MOST_VALUES = 100_000, 20_000_000


@dataclass(frozen=True)
class GrowthExamples:
    old: Interface
    summary: Summary | None  # Of the old rows.
    interface: Interface
    examples: Examples
    real: Flags  # By frame and lane: the rows that the user gave.
    before: Genomes  # The old network, with unconnected neurons for the new inputs and outputs.
    has_old_rows: bool
    notes: list[str]

    @property
    def earned(self) -> float | None:
        """The old network's test score."""
        return self.summary.score if self.summary else None


def growth_examples(
    rows: Rows, genome: Genomes, old: Interface, summary: Summary | None, settings: GrowthSettings
) -> GrowthExamples:
    columns = rows.inputs | rows.new_inputs
    main = _main_target(rows)
    splits, division, _ = split_rows(
        [*columns.values()], rows.groups, main, settings, may_fold=False
    )
    interface = _extended(old, rows, splits == Split.TRAIN)
    notes = [*rows.notes, _news(old, interface), division]
    lacking = _lacking(rows, old, summary)
    count = 0
    if lacking and settings.rehearse:
        count = _rehearsal_size(rows, old, interface, summary, lacking, notes)
    given, shares = len(splits), np.bincount(splits, minlength=len(Split)) / len(splits)
    rng = np.random.default_rng(settings.split_seed)
    splits = np.append(splits, rng.choice(len(Split), count, p=shares))
    examples = encode_examples(
        interface,
        {name: pl.concat([column, borrowed(column, count)]) for name, column in columns.items()},
        [Target(t.name, t.labels, np.append(t.values, [np.nan] * count)) for t in rows.targets],
        splits,
    )
    places = blank_table(splits, 0, ())[1]
    if summary and count:
        _rehearse(examples, interface, places[given:], rehearsed(summary, count, rng))
    before = widened(genome, len(interface.inputs), len(interface.outputs))
    unlabelled = [np.append(places[:given][flags], places[given:]) for flags in rows.unlabelled]
    _label_as_before(examples, before, unlabelled)
    real = np.zeros((len(examples.inputs), WIDTH), np.bool_)
    real.ravel()[places[:given]] = True
    return GrowthExamples(old, summary, interface, examples, real, before, not lacking, notes)


def _main_target(rows: Rows) -> Target:
    """The one to spread evenly over the splits."""
    return min(rows.targets, key=lambda target: np.isnan(target.values).sum())


def _extended(old: Interface, rows: Rows, training: Flags) -> Interface:
    columns = learn_inputs(rows.new_inputs, training).values()
    inputs = [*_new_categories(old, rows, training), *chain.from_iterable(columns)]
    known = old.targets()
    outputs = [
        output
        for target in rows.targets
        if target.labels or target.name not in known
        for output in target.outputs(training)[len(known.get(target.name, ())) :]
    ]
    if not inputs and not outputs:
        raise UserError(
            "The data has no class, category or column that is new to the network, so there is "
            "nothing to grow. To predict another column, name it with --target."
        )
    names = dict.fromkeys([*old.columns, *(i.name for i in inputs), *(o.name for o in outputs)])
    return replace(
        old,
        inputs=(*old.inputs, *inputs),
        outputs=(*old.outputs, *outputs),
        columns=tuple(names),
        codes=old.codes + rows.codes,
        metric="",  # Its account and its estimate are by accuracy and RMSE.
        constant=tuple(name for name in old.constant if all(name != each.name for each in inputs)),
    )


def _new_categories(old: Interface, rows: Rows, training: Flags) -> Iterator[Input]:
    """Those of the network's columns of text that are common enough to learn from."""
    for name, known in old.categories().items():
        counts = count_categories(rows.inputs[name].filter(training))
        unknown = category_codes(np.array([*counts], object), known) == UNKNOWN_CODE
        fresh = [text for text in compress(counts, unknown) if counts[text] >= _CATEGORY_ROWS]
        fresh.sort(key=counts.__getitem__, reverse=True)
        for text in fresh[: max(0, MAX_CATEGORIES - len(known))]:
            yield Input(name, kind="category", category=text)


def _news(old: Interface, grown: Interface) -> str:
    outputs, known = grown.outputs[len(old.outputs) :], old.targets()
    inputs, read = grown.inputs[len(old.inputs) :], old.input_columns()
    kinds: dict[str, Sequence[object]] = {
        "classes": [output.label for output in outputs if output.name in known],
        "targets": [output.name for output in outputs if output.name not in known],
        "input columns": [each.name for each in inputs if each.name not in read],
        "categories": [each.category for each in inputs if each.name in read],
    }
    return " ".join(f"New {kind}: {some_names(names)}." for kind, names in kinds.items() if names)


def _counts(target: Target) -> Indices:
    values = target.values[~np.isnan(target.values)]
    if not target.labels:
        return np.array([len(values)])
    return np.bincount(values.astype(np.int64), minlength=len(target.labels))


def _lacking(rows: Rows, old: Interface, summary: Summary | None) -> list[object]:
    """The old classes and targets that the given rows are too few to keep in mind."""
    lacking: list[object] = []
    enough = _ENOUGH_ROWS[rows.has_new_classes]
    for target, (name, places) in zip(rows.targets, old.targets().items(), strict=False):
        counts, new = np.split(_counts(target), [len(places)])
        if summary:
            short = counts < np.minimum(np.array(summary.counts)[places] / 2, enough)
        elif len(new) and np.median(counts) < min(np.median(new) / 5, enough):
            short = counts <= np.median(counts)
        elif not rows.has_new_classes and np.median(counts) < FEWEST_ROWS:
            short = counts < FEWEST_ROWS
        else:
            short = counts == 0
        lacking += compress(old.labels(name) or [name], short)
    return lacking


def _rehearsal_size(
    rows: Rows,
    old: Interface,
    grown: Interface,
    summary: Summary | None,
    lacking: list[object],
    notes: list[str],
) -> int:
    """How many rows to make up, or a refusal where the old classes cannot be protected."""
    if len(grown.inputs) == len(old.inputs) and not rows.has_new_classes:
        return 0  # Only targets are new, and they do not compete with the old ones.
    risk = (
        f"There are no rows, or too few, of {some_names(lacking)}, which the network would forget."
    )
    if summary is None:
        raise UserError(
            f"{risk} Give the old rows with --old, or grow a finished run's folder, which "
            f"holds a {FILE}; skerry resume finishes one that was cut short."
        )
    remembered = sum(cluster.rows for cluster in summary.clusters)
    small = f"classes of fewer than {FEWEST_ROWS} distinct rows"
    if summary.left_out > _MOST_UNPROTECTED * (remembered + summary.left_out):
        raise UserError(f"{risk} A run keeps no summary of {small}. Give the old rows with --old.")
    count = min(round(remembered), _MOST_REHEARSED, _MOST_VALUES // len(grown.inputs))
    notes.append(f"The old rows are not here, so {count:,} are made up from the run's summary.")
    if summary.left_out:
        notes.append(f"It leaves out {small}, which may be forgotten unless --old has their rows.")
    return count


def _rehearse(
    examples: Examples, interface: Interface, places: Indices, parts: Iterator[Floats]
) -> None:
    """Put made-up rows in those places. Columns that they lack keep their borrowed values."""
    names = np.array([each.name for each in interface.inputs])
    for part in parts:
        frames, lanes = np.divmod(places[: len(part)], WIDTH)
        places, width = places[len(part) :], part.shape[1]
        examples.inputs[frames, :width, lanes] = part
        for later_category in width + np.flatnonzero(np.isin(names[width:], names[:width])):
            examples.inputs[frames, later_category, lanes] = 0


def _label_as_before(examples: Examples, before: Genomes, places: list[Indices]) -> None:
    """For each old target, make the old network's answers the truth in some rows."""
    if any(len(some) for some in places):
        guesses = Sample(examples, examples.tiles(*Split)).guesses(before)
        for head, some in enumerate(places):
            examples.put_target(some, head, guesses[some // WIDTH, head, some % WIDTH])
