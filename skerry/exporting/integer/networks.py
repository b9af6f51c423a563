"""Two stand-ins for a `Network` in any task or on any data: one notes its inputs, and one computes
as the integer header does."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skerry.exporting.integer.program import Program, new_state, run
from skerry_common.arrays import Doubles, Floats, Indices, Ints, Records
from skerry_common.genome.genomes import Genomes, offsets
from skerry_common.interface import Interface
from skerry_common.kernels.compiling import entry_point
from skerry_common.network.network import Network
from skerry_common.network.predict import Predictor, SeriesPredictor, picks

_LANES = 128  # Sequences stepped side by side.
_MOST_KEPT = 2**24  # Values. The headroom must cover what the rows beyond would have shown.


class _Rows(Predictor):
    def __init__(self, network: Network, outputs: Callable[[Doubles, Indices], Floats]) -> None:
        super().__init__(network.genome, network.interface)
        self._outputs = outputs

    def outputs(self, raw: Doubles, start: Indices) -> Floats:
        return self._outputs(np.where(np.isinf(raw), np.nan, raw).astype(float, "C"), start)

    def _results(self, rows: Any, groups: Sequence[Sequence[int]]) -> Floats:
        chunks = self.raw_chunks(rows)
        return np.hstack([picks(self.outputs(c, np.arange(len(c) + 1)), groups) for c in chunks])


class _Steps(SeriesPredictor, _Rows):
    pass


class _StandIn(Network):
    def outputs(self, raw: Doubles, start: Indices) -> Floats:
        """As `Predictor.outputs`."""
        return Predictor(self.genome, self.interface).outputs(raw, start)

    @cached_property
    def predictor(self) -> Predictor:
        kind = _Steps if isinstance(super().predictor, SeriesPredictor) else _Rows
        return kind(self, self.outputs)


class Recorder(_StandIn):
    def __init__(self, genome: Genomes, interface: Interface) -> None:
        super().__init__(genome, interface)
        self._rows: list[Doubles] = []
        self._lengths, self._kept = [0], 0

    def seen(self) -> tuple[Doubles, Indices]:
        """Each step's raw inputs, and where each sequence starts."""
        raw = np.vstack([np.zeros((0, self.genome.inputs)), *self._rows])
        return raw, np.unique(offsets(np.array(self._lengths)))

    def reset(self) -> None:
        super().reset()
        self._lengths.append(0)

    def step(self, observation: ArrayLike) -> Doubles:
        outputs = super().step(observation)
        if self._keep(self._raw.copy()):
            self._lengths[-1] += 1
        return outputs

    def outputs(self, raw: Doubles, start: Indices) -> Floats:
        if self._keep(raw):
            self._lengths += [*np.diff(start), 0]
        return super().outputs(raw, start)

    def _keep(self, raw: Doubles) -> bool:
        if room := self._kept < _MOST_KEPT:
            self._rows.append(raw)
            self._kept += raw.size + 16  # An array's own overhead.
        return room

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.genome, self.interface)


class IntegerNetwork(_StandIn):
    """It takes and gives the user's own units, as any network does."""

    def __init__(self, genome: Genomes, interface: Interface, program: Program) -> None:
        super().__init__(genome, interface)
        self.program = program
        self._offsets, self._units = program.outputs["offset"] * 1.0, program.outputs["unit"].copy()

    def integers(self, raw: Doubles, start: Indices) -> Indices:
        """What the header gives at each step."""
        raw, spans = np.array(raw, float, order="C"), np.column_stack([start[:-1], start[1:]])
        outputs = np.zeros((len(raw), self.genome.outputs), np.int64)
        spans = spans[np.argsort(np.diff(start), kind="stable")][(np.diff(start) == 0).sum() :]
        for first in range(0, len(spans), _LANES):
            part = spans[first : first + _LANES]
            state, totals = new_state(self.program, len(part)), np.zeros(len(part), np.int32)
            run(self.program, state, totals, raw, part, outputs)
        return outputs

    def outputs(self, raw: Doubles, start: Indices) -> Floats:
        center, scale, _ = self.interface.scaling()[self.genome.inputs :].T
        in_units = (self.integers(raw, start) + self._offsets) / self._units
        bare: Floats = ((in_units - center) / np.where(scale, scale, 1)).T.astype(np.float32)
        return bare

    def _start(self, neurons: Records, links: Records, ends: Doubles) -> None:
        super()._start(neurons, links, ends)
        state, outputs = new_state(self.program, 1), np.zeros((1, self.genome.outputs), np.int64)
        totals, spans = np.zeros(1, np.int32), np.array([[0, 1]])
        arguments = self.program, state, totals, self._raw[None], spans, outputs
        step = entry_point(run, *arguments)

        def advance(_: Ints, __: Doubles) -> None:
            step(*arguments)
            self._outputs[:] = (outputs[0] + self._offsets) / self._units

        self._advance, self._forget = advance, lambda _: state.fill(0)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.genome, self.interface, self.program)
