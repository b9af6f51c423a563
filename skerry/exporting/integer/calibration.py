"""The inputs that set a network's ranges, and how near the integer network comes on them."""

from typing import NamedTuple

import numpy as np

from skerry.exporting.columns import columns_of, made_up_rows
from skerry.exporting.integer.networks import IntegerNetwork
from skerry_common.arrays import Doubles, Indices
from skerry_common.genome.checking import has_memory
from skerry_common.kernels.lanes import WIDTH
from skerry_common.network.network import Network
from skerry_common.network.panels import Panel
from skerry_common.network.predict import Predictor

_BLOCK_VALUES, _MOST_VALUES = 2**20, 2**26  # Watched at once: usually, and at most.
_COMPARED_STEPS = 50_000
_SEQUENCES, _STEPS = 24, 400


class Inputs(NamedTuple):
    raw: Doubles  # A row for each step, and a column for each input neuron.
    start: Indices  # Of each sequence.


def made_up(network: Network) -> Inputs:
    """Of the size that the network's scaling expects: jumpy in some sequences, slow in others."""
    interface, rng = network.interface, np.random.default_rng(0)
    steps = _STEPS + 2 * int(network.genome.links["delay"].max(initial=0))
    sequences, steps = (_SEQUENCES, steps) if has_memory(network.genome) else (2000, 1)
    rows = made_up_rows(interface, sequences * steps, rng, spread=3)
    held = 4 ** (np.arange(len(rows)) // steps % 4 * (steps > 1))
    raw = columns_of(interface).raw(rows[np.arange(len(rows)) // held * held])
    return Inputs(raw, np.arange(sequences + 1) * steps)


def peaks_of(network: Network, inputs: Inputs) -> Doubles:
    """The largest size of each neuron's value."""
    genome, peaks = network.genome, np.zeros(len(network.genome.neurons))
    lanes = max(_BLOCK_VALUES // (len(peaks) * int(np.diff(inputs.start).max(initial=1))), WIDTH)
    for first in range(0, len(inputs.start) - 1, lanes):
        start = inputs.start[first : first + lanes + 1]
        panel = Panel(network.interface, inputs.raw[start[0] : start[-1]], start - start[0])
        passes = min(len(peaks) * len(panel.raw) // _MOST_VALUES + 1, len(peaks))
        for part in np.array_split(np.arange(len(peaks)), passes):
            peaks[part] = np.maximum(peaks[part], abs(panel.values(genome, part)).max(axis=1))
    return peaks


def deviation(integer: IntegerNetwork, inputs: Inputs) -> float:
    """The RMS difference from the float outputs, as a share of their spread."""
    start, interface = (
        inputs.start[: inputs.start.searchsorted(_COMPARED_STEPS) + 1],
        integer.interface,
    )
    raw = inputs.raw[: start[-1]]
    answers = start[1:] - 1 if interface.timeline and not interface.forecast else slice(None)
    exact = Predictor(integer.genome, interface).outputs(raw, start)[:, answers].astype(float)
    missed = np.square(integer.outputs(raw, start)[:, answers] - exact).mean()
    spread = exact.var(axis=1).mean() or np.square(exact).mean() or 1
    return float(np.sqrt(missed / spread))
