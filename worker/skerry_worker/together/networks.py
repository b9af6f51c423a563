"""A batch of networks that a user's vectorised simulator steps in one call."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skerry_common.arrays import Doubles, Floats
from skerry_common.genome.genomes import Genomes
from skerry_common.interface import Interface, scale_input, scale_output
from skerry_common.kernels.compiling import entry_point, kernel
from skerry_common.kernels.lanes import WIDTH, lane_array
from skerry_common.network.forward import forward
from skerry_common.network.network import InputCountError, Network
from skerry_common.network.wiring import Wiring, blank_wiring, ring_length
from skerry_worker.simulation.pack import MAX_CELLS, Pack, gather, measure, new_pack, seat


@kernel
def _fill(pack: Pack, genomes: Genomes) -> int:
    """With as many of them as it takes, from the first lane on."""
    count = gather(pack, genomes, 0)
    for genome in range(count):
        seat(pack, genomes, genome, genome)
    return count


@kernel
def _step(
    wiring: Wiring,
    tape: Floats,
    clock: int,
    scaling: Doubles,
    raw: Doubles,
    outputs: Doubles,
    first: int,
    count: int,
) -> None:
    wrap, now = len(tape) - 1, clock * wiring.neurons
    for k in range(wiring.inputs):
        row, center, scale, squash = (now + k) & wrap, scaling[k, 0], scaling[k, 1], scaling[k, 2]
        for lane in range(count):
            tape[row, lane] = scale_input(raw[first + lane, k], center, scale, squash)
    forward(wiring, tape, now, wrap)
    for k in range(outputs.shape[1]):
        row = (now + wiring.neurons - outputs.shape[1] + k) & wrap
        center, scale = scaling[wiring.inputs + k, 0], scaling[wiring.inputs + k, 1]
        for lane in range(count):
            outputs[first + lane, k] = scale_output(tape[row, lane], center, scale)


@cache
def stepper() -> Any:
    rows = np.zeros((2, 2))
    return entry_point(_step, blank_wiring(1, 2, 1, True), lane_array(2), 0, rows, rows, rows, 0, 0)


class Networks:
    """Each has a memory of its own, and gives just the outputs that it would give alone."""

    def __init__(self, genomes: Genomes, interface: Interface) -> None:
        self._genomes, self.interface = genomes, interface
        self._scaling, self._clock, self._advance = interface.scaling(), 0, stepper()
        self._raw = np.empty((genomes.size, genomes.inputs))
        self._packs: list[tuple[Wiring, Floats, int, int]] = []
        self._alone: dict[int, Network] = {}  # Those that are too large for a pack.
        first = 0
        while first < genomes.size:
            part = genomes.part(first, min(first + WIDTH, genomes.size))
            if (extent := measure(part)).cells > MAX_CELLS:
                self._alone[first], count = self[first], 1
            else:
                count = _fill(pack := new_pack(genomes.inputs, extent), part)
                tape = lane_array(ring_length(extent.neurons, extent.delays - 1))
                self._packs.append((pack.wiring, tape, first, count))
            first += count

    def __len__(self) -> int:
        return len(self._raw)

    def __getitem__(self, place: int) -> Network:
        """A copy of one, with a clear memory."""
        return Network(self._genomes.take([range(len(self))[place]]), self.interface)

    def __iter__(self) -> Iterator[Network]:
        return map(self.__getitem__, range(len(self)))

    def step(self, rows: ArrayLike) -> Doubles:
        """A row of inputs for each network in, and a row of outputs for each out."""
        raw = self._taken(rows)
        outputs = np.empty((len(raw), self._genomes.outputs))
        self._clock += 1
        for wiring, tape, first, count in self._packs:
            self._advance(wiring, tape, self._clock, self._scaling, raw, outputs, first, count)
        for place, network in self._alone.items():
            outputs[place] = network.step(raw[place])
        return outputs

    def reset(self, which: ArrayLike | None = None) -> None:
        """Clear the memory of all, or of those that a mask or a list of places picks."""
        chosen = np.zeros(len(self), bool)
        chosen[slice(None) if which is None else np.asarray(which) if np.size(which) else []] = True
        for _, tape, first, count in self._packs:
            tape[:, :count][:, chosen[first : first + count]] = 0
        for place, network in self._alone.items():
            if chosen[place]:
                network.reset()

    def _taken(self, rows: Any) -> Doubles:
        raw, got = self._raw, ""
        try:
            rows = np.asarray(rows.detach().cpu() if hasattr(rows, "detach") else rows)
            if rows.shape == raw.shape:
                raw[...] = rows
                return raw
            got = f"an array of shape {rows.shape}"
        except TypeError, ValueError, OverflowError:
            got = f"{rows!r:.80}"
        raise InputCountError(
            f"nets.step takes an array of shape {raw.shape}, a row for each network and a column "
            f"for each input, but got {got}."
        )


class Alone(Networks):
    """A batch of one that steps through the network's own methods, which may be a subclass's."""

    def __init__(self, network: Network) -> None:
        self._genomes, self.interface = network.genome, network.interface
        self._raw, self._clock = np.empty((1, network.genome.inputs)), 0
        self._packs, self._alone = [], {0: network}

    def __getitem__(self, place: int) -> Network:
        return [self._alone[0]][place]
