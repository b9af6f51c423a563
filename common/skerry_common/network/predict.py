"""Rows through a network: raw values in, labels or numbers out."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.columns.encoding import match_columns, raw_inputs
from skerry_common.columns.known import step_days, with_future
from skerry_common.columns.rows import Column, as_array, columns_of
from skerry_common.columns.sequences import end_to_end, has_names, in_order
from skerry_common.errors import UserError
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import Interface, Timeline
from skerry_common.kernels.lanes import WIDTH
from skerry_common.network.batch import run_rows, wire_for_rows
from skerry_common.network.panels import Panel
from skerry_common.network.wiring import Wiring

CHUNK_VALUES = 1 << 20  # Raw values prepared at once.


class Predictor:
    """A network laid out for rows. It keeps no state, so threads may share one."""

    def __init__(self, genome: Genomes, interface: Interface) -> None:
        self._genome, self._interface = genome, interface
        self._scaling, self._targets = interface.scaling(), interface.targets()
        self._classes = {name: np.array(labels) for name, labels in interface.classes().items()}
        # Growth can add a neuron, at the end, for a column that stands earlier in the table.
        place = {name: at for at, name in enumerate(interface.columns)}
        order = [place.get(each.name, 0) for each in interface.inputs]
        numeric = all(each.kind == "number" for each in interface.inputs)
        self._plain = numeric and order == sorted(order) and not interface.codes

    def winners(self, rows: Any) -> Floats:
        """For each target and row, the place of the winning class, or the output's bare value."""
        return self._results(rows, list(self._targets.values()))

    def predict(self, rows: Any) -> dict[str, Column]:
        """Each target's labels or numbers."""
        return self._predictions(self.winners(rows))

    def probabilities(self, rows: Any) -> dict[str, Doubles]:
        """For each target that has classes, a row for each row and a column for each class."""
        return self._probabilities(self._results(rows, self._each_class()))

    def predict_with_probabilities(self, rows: Any) -> tuple[dict[str, Column], dict[str, Doubles]]:
        """Both from one pass over the rows."""
        results = self._results(rows, [*self._targets.values(), *self._each_class()])
        winners, sums = np.split(results, [len(self._targets)])
        return self._predictions(winners), self._probabilities(sums)

    def _predictions(self, winners: Floats) -> dict[str, Column]:
        predictions = {}
        for (name, places), values in zip(self._targets.items(), winners, strict=True):
            if name in self._classes:
                predictions[name] = self._classes[name].take(values.astype(np.intp), mode="clip")
            else:
                output = self._interface.outputs[places[0]]
                predictions[name] = np.multiply(values, output.scale, dtype=np.float64)
                predictions[name] += output.center
        return predictions

    def _each_class(self) -> list[list[int]]:
        if not self._classes:
            raise UserError("This network predicts numbers, so it has no probabilities to give.")
        return [[place] for name in self._classes for place in self._targets[name]]

    def _probabilities(self, outputs: Floats) -> dict[str, Doubles]:
        ends = np.cumsum([*map(len, self._classes.values())])[:-1]
        parts, shares = np.split(outputs, ends), {}
        for name, sums in zip(self._classes, parts, strict=True):
            odds = np.exp(sums - sums.max(axis=0)).astype(np.float64)
            odds /= odds.sum(axis=0)
            shares[name] = odds.T
        return shares

    def outputs(self, raw: Doubles, start: Indices) -> Floats:
        """Each output's bare value at each step. A fresh sequence begins at each of `start`."""
        watched = np.arange(len(self._genome.neurons))[-self._genome.outputs :]
        raw = np.where(np.isinf(raw), np.nan, raw)
        return Panel(self._interface, raw, start).values(self._genome, watched)

    @cached_property
    def _wiring(self) -> Wiring:
        return wire_for_rows(self._genome)

    def _results(self, rows: Any, groups: Sequence[Sequence[int]]) -> Floats:
        """For each group of outputs and each row: the one's value, or the winner's place."""
        first_output = len(self._genome.neurons) - self._genome.outputs
        neurons = np.array([first_output + place for group in groups for place in group])
        start = np.array([0, *accumulate(map(len, groups))])
        chunks = self.raw_chunks(rows)
        parts = [run_rows(self._wiring, self._scaling, raw, neurons, start) for raw in chunks]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def raw_chunks(self, rows: Any) -> Iterator[Column]:
        inputs = self._interface.inputs
        size = max(1, CHUNK_VALUES // len(inputs) // WIDTH) * WIDTH
        if (
            self._plain
            and type(rows) is np.ndarray
            and rows.shape[1:] == (len(inputs),)
            and rows.dtype.kind in "biuf"
        ):
            order: Literal["C", "F"] = "F" if np.isfortran(rows) else "C"
            dtype = np.float32 if rows.dtype == np.float32 else np.float64
            for first in range(0, len(rows) or 1, size):
                yield np.require(rows[first : first + size], dtype, [order, "W", "A"])
            return
        columns = self._columns(rows)
        for first in range(0, len(columns[inputs[0].name]) or 1, size):
            part = {name: column[first : first + size] for name, column in columns.items()}
            yield np.array(list(raw_inputs(self._interface, part))).T

    def _columns(self, rows: Any) -> Mapping[str, Column]:
        names, columns = columns_of(rows)
        needed = self._interface.given_columns()
        if names is None and len(columns) == 1 and len(needed) > 1 and as_array(rows).ndim == 1:
            if not len(columns[0]):
                return dict.fromkeys(needed, columns[0])
            columns = list(columns[0][:, None])  # A flat list is one row.
        places = match_columns(self._interface, names, len(columns), "The data")
        return {name: columns[places[name]] for name in needed}


class SeriesPredictor(Predictor):
    """Rows are consecutive, within each id if they have that column, and start from a clear memory.

    A forecaster answers at each row. A classifier gives each row its whole sequence's class, or
    one class to each of a list of sequences.
    """

    @property
    def _timeline(self) -> Timeline:
        return self._interface.timeline or Timeline()

    def _results(self, rows: Any, groups: Sequence[Sequence[int]]) -> Floats:
        if hasattr(rows, "iloc") and rows.ndim == 1 and hasattr(rows.index, "year"):
            rows = rows.to_numpy()  # One column of pandas that is indexed by time, and no row.
        if self._timeline.forecast or has_names(rows):
            outputs = self._by_row(rows)
        else:
            names, columns, start = end_to_end(rows)
            places = match_columns(self._interface, names, len(columns), "A sequence")
            raw = self._raw({name: columns[at] for name, at in places.items()})
            outputs = self.outputs(raw, start)[:, start[1:] - 1]
        return picks(outputs, groups)

    def _by_row(self, rows: Any) -> Floats:
        raw, (names, columns) = self._raw(self._columns(rows)), columns_of(rows)
        row, step, start = in_order(self._interface, names or [], columns, len(raw))
        raw = np.where(row[:, None] < 0, np.nan, raw[row])
        days = step_days(self._timeline, names or [], columns, row)
        outputs = self.outputs(with_future(self._interface, raw, start, days), start)
        if not self._timeline.forecast:
            outputs = outputs[:, np.repeat(start[1:] - 1, np.diff(start))]
        return outputs[:, step]

    def _raw(self, columns: Mapping[str, Column]) -> Doubles:
        return np.column_stack([*raw_inputs(self._interface, columns)])


def picks(outputs: Floats, groups: Sequence[Sequence[int]]) -> Floats:
    each = [outputs[g].argmax(axis=0) if len(g) > 1 else outputs[g[0]] for g in groups]
    return np.array(each, np.float32)


def side_by_side(predictions: Mapping[str, Column]) -> Column:
    """One target as it is, and several as the columns of one array."""
    columns = list(predictions.values())
    if len({column.dtype.kind for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return columns[0] if len(columns) == 1 else np.column_stack(columns)
