"""Taps: what inputs and filters held some steps ago, gathered into lanes as a table's columns."""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Floats, Indices
from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.lanes import WIDTH, lane_array


class Taps(NamedTuple):
    sources: Indices
    delays: Indices


@kernel
def _gather(values: Floats, taps: Taps, rows: Indices, first: Indices, cells: Floats) -> None:
    for frame in range(len(rows)):
        for tap in range(len(taps.sources)):
            source, delay = np.uint64(taps.sources[tap]), taps.delays[tap]
            for lane in range(WIDTH):
                row = rows[frame, lane]
                if row >= 0:
                    at = np.uint64(max(row - delay, first[frame, lane]))
                    cells[frame, tap, lane] = values[source, at]


def gather(values: Floats, taps: Taps, rows: Indices, first: Indices) -> Floats:
    """(frames, taps, lanes), from a line of `values` for each source and a row for each lane.

    A row of -1 leaves its lane at 0. Nothing is read from before a row's `first`.
    """
    cells = lane_array(len(rows), len(taps.sources))
    _gather(values, taps, np.ascontiguousarray(rows), np.ascontiguousarray(first[rows]), cells)
    return cells


def in_lanes(rows: Indices) -> Indices:
    return np.pad(rows, (0, -len(rows) % WIDTH), constant_values=-1).reshape(-1, WIDTH)
