"""A finished network on a table: reading it as in training, and its predictions as CSV."""

import logging
from typing import BinaryIO

import numpy as np
import polars as pl

from skerry.tables.categories import coded
from skerry.tables.encoding import as_arrays, input_columns, read_as_trained
from skerry.tables.reading.options import ReadOptions
from skerry.tables.reading.table import Table
from skerry_common.columns.encoding import UNKNOWN_CODE, category_codes
from skerry_common.columns.rows import Column
from skerry_common.columns.spelling import distinct_names, some_names
from skerry_common.errors import UserError
from skerry_common.interface import Interface
from skerry_common.network.network import Network

log = logging.getLogger("skerry")
_BLOCK_ROWS = 100_000  # Predicted or written at a time, so that no whole table is copied.


def read_for(network: Network, source: object, options: ReadOptions) -> Table:
    interface = network.interface
    table = read_as_trained(interface, source, options)
    for note in table.notes:
        log.info("%s", note)
    if table.empty_rows and not interface.timeline:
        log.info(
            "Rows with no values: %s, from row %s. skerry predict can only guess there.",
            *(len(table.empty_rows), table.empty_rows[0]),
        )
    return table


def read_with(network: Network, source: object, options: ReadOptions) -> tuple[Network, Table]:
    """The table, and the network in a form that fits it: unused columns need not be there."""
    if type(network) is Network and network.lean is not network:
        try:
            table = read_for(network, source, options)
            input_columns(table, network.interface)
            return network, table
        except UserError:
            network = network.lean
    return network, read_for(network, source, options)


def predict_table(network: Network, table: Table, probabilities: bool = False) -> dict[str, Column]:
    """A column for each target, and then on request one for each class."""
    columns = input_columns(table, network.interface)
    mention_unknown(network.interface, columns, table)
    parts = [
        predict_rows(network, as_arrays(block.to_dict()), probabilities)
        for block in pl.DataFrame(columns).iter_slices(_BLOCK_ROWS)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def predict_rows(network: Network, rows: object, probabilities: bool) -> dict[str, Column]:
    if not probabilities:
        return network.predictor.predict(rows)
    results, classes = network.predictor.predict_with_probabilities(rows)
    for name, shares in classes.items():
        for label, column in zip(network.interface.labels(name), shares.T, strict=True):
            results[f"p({name}={label})"] = column
    return results


def write_csv(columns: dict[str, Column], file: BinaryIO) -> None:
    """UTF-8, numbers in full precision, and no text that a spreadsheet would run."""
    names = _as_plain_text(pl.Series(distinct_names(list(columns))))
    series = [pl.Series(name, values) for name, values in zip(names, columns.values(), strict=True)]
    series = [s.cast(pl.String).str.to_titlecase() if s.dtype == pl.Boolean else s for s in series]
    frame = pl.DataFrame([_as_plain_text(s) if s.dtype == pl.String else s for s in series])
    for first in range(0, len(frame), _BLOCK_ROWS):
        file.write(frame.slice(first, _BLOCK_ROWS).write_csv(include_header=not first).encode())


def mention_unknown(interface: Interface, columns: dict[str, pl.Series], table: Table) -> None:
    empty = [name for name, column in columns.items() if not column.count()]
    if empty and not interface.forecast:
        log.info("No row has a value in %s. The network goes by the rest.", some_names(empty))
    for name, categories in interface.categories().items():
        if name not in columns:
            continue
        texts, places = coded(columns[name])
        if (unknown := (category_codes(texts, categories) == UNKNOWN_CODE)[places]).any():
            at = int(unknown.argmax())
            log.info(
                "Column %r has categories that the network does not know, such as %r in row %s. "
                "It goes by the other columns there.",
                *(name, str(columns[name][at])[:60], table.rows[at]),
            )


def _as_plain_text(cells: pl.Series) -> pl.Series:
    formula = (
        cells.str.contains(r"(?s)^[-=+@\t\r].") & cells.cast(pl.Float64, strict=False).is_null()
    )
    return cells.zip_with(~formula, "'" + cells)
