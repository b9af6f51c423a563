"""A network as its user holds it."""

from collections.abc import Callable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.errors import UserError
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import entry_point, kernel
from skerry_common.network.file import write_network
from skerry_common.network.forward import Wiring, forward, ring_length, wire
from skerry_common.network.interface import Interface, Label, scale_input, scale_output
from skerry_common.network.predict import Predictor, side_by_side
from skerry_common.network.rows import Column
from skerry_common.network.spaces import flatten, to_action


@kernel
def _step(
    wiring: Wiring, tape: Floats, clock: Indices, scaling: Doubles, raw: Doubles, outputs: Doubles
) -> None:
    wrap = len(tape) - 1
    now = clock[0] = (clock[0] + wiring.neurons) & wrap
    for k in range(wiring.inputs):
        tape[(now + k) & wrap] = scale_input(raw[k], scaling[k, 0], scaling[k, 1], scaling[k, 2])
    forward(wiring, tape, now, wrap, None)
    for k in range(len(outputs)):
        value, row = tape[(now + wiring.neurons - len(outputs) + k) & wrap], wiring.inputs + k
        outputs[k] = scale_output(value, scaling[row, 0], scaling[row, 1])


class InputCountError(UserError):
    """`step` was given something other than one number for each input."""


class Network:
    """One genome, what its inputs and outputs mean, and its memory of the steps so far."""

    _compiled_step: ClassVar[Callable[..., None] | None] = None

    def __init__(self, genome: Genomes, interface: Interface) -> None:
        self.genome, self.interface = genome, interface
        self._inputs = genome.inputs
        self._raw, self._outputs = np.zeros(genome.inputs), np.zeros(genome.outputs)

    @cached_property
    def _state(self) -> tuple[Wiring, Floats, Indices, Doubles, Doubles, Doubles]:
        wiring = wire(self.genome)
        longest_delay = int(self.genome.links["delay"].max(initial=0))
        tape = np.zeros(ring_length(wiring.neurons, longest_delay), np.float32)
        clock = np.zeros(1, np.int64)
        return wiring, tape, clock, self.interface.scaling(), self._raw, self._outputs

    @cached_property
    def _advance(self) -> Callable[..., None]:
        if Network._compiled_step is None:
            Network._compiled_step = entry_point(_step, *self._state)
        return Network._compiled_step

    @property
    def neurons(self) -> int:
        """Hidden neurons."""
        return int(self.genome.hidden_counts[0])

    @property
    def links(self) -> int:
        return len(self.genome.links)

    @property
    def digest(self) -> str:
        return self.genome.digest()

    def reset(self) -> None:
        """Forget all earlier steps."""
        self._state[1].fill(0)

    def step(self, observation: ArrayLike) -> Doubles:
        """One step with memory: a number for each input in, an array of the outputs out."""
        try:
            if len(observation) != self._inputs:  # type: ignore[arg-type]
                raise ValueError
            self._raw[...] = observation
        except (TypeError, ValueError):
            raise InputCountError(
                f"net.step takes a list or array of {self._inputs} numbers, one for each input, "
                f"but got {observation!r:.80}."
            ) from None
        self._advance(*self._state)
        return self._outputs.copy()

    def act(self, observation: Any) -> Any:
        """The same step, from a Gymnasium observation to a valid action."""
        outputs = self.step(flatten(self.interface.observation, observation))
        return to_action(self.interface.action, outputs)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.genome, self.interface)

    @property
    def labels(self) -> list[Label] | list[list[Label]]:
        """The classes, in the order of `probabilities`; a list of them for several targets."""
        labels = [*filter(None, map(self.interface.labels, self.interface.targets()))]
        return labels[0] if len(labels) == 1 else labels

    def predict(self, rows: Any) -> Column:
        """A label or number for each of independent rows, and a column each for several targets.

        The rows hold raw values: a data frame, an array, a dict of columns, or a list of rows.
        """
        return side_by_side(self.predictor.predict(rows))

    def probabilities(self, rows: Any) -> Doubles | list[Doubles]:
        """For each row, a probability for each of `labels`; a list of them for several targets."""
        shares = list(self.predictor.probabilities(rows).values())
        return shares[0] if len(shares) == 1 else shares

    def save(self, path: str | PathLike[str]) -> None:
        write_network(Path(path), self.genome, self.interface)

    def __reduce__(self) -> tuple[type["Network"], tuple[Genomes, Interface]]:
        """Copies and pickles start with a clear memory."""
        return type(self), (self.genome, self.interface)

    def __repr__(self) -> str:
        return (
            f"<Network {self.digest}: {self.genome.inputs} inputs, {self.neurons} hidden neurons, "
            f"{self.genome.outputs} outputs, {self.links} links>"
        )
