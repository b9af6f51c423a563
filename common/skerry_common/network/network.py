"""A network as its user holds it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skerry_common.arrays import Doubles, Floats, Ints, Records
from skerry_common.columns.rows import Column
from skerry_common.errors import UserError
from skerry_common.genome.checking import has_memory
from skerry_common.genome.genomes import Genomes
from skerry_common.genome.stripping import stripped
from skerry_common.interface import Interface, Label
from skerry_common.network.file import write_network
from skerry_common.network.predict import Predictor, SeriesPredictor, side_by_side
from skerry_common.network.spaces import flatten, to_action
from skerry_common.network.stepping import VALUE, new_ends, steppers
from skerry_common.network.wiring import ring_length_for
from skerry_common.used_columns import unused_columns, without_unused


class InputCountError(UserError):
    """`step` was given something other than one number for each input."""


class Network:
    """One genome, what its inputs and outputs mean, and its memory of the steps so far."""

    def __init__(self, genome: Genomes, interface: Interface) -> None:
        self._genomes, self._place, self.interface = genome, 0, interface
        # Nothing is compiled until the first step, since many networks are only saved or drawn.
        self._advance: Callable[[Ints, Doubles], None] | None = None
        self._inputs = genome.inputs
        # Numbers that stand for a missing value, by input.
        self._codes = [
            (place, code)
            for name, code in interface.codes
            for place, each in enumerate(interface.inputs)
            if each.name == name and each.kind == "number"
        ]

    def _start(self, neurons: Records, links: Records, ends: Doubles) -> None:
        lay_out, self._advance, self._forget = steppers()
        self._block = lay_out(self._inputs, neurons, links, self.interface.forecast)
        self._ends = ends
        self._raw, self._outputs = ends[VALUE, : self._inputs], ends[VALUE, self._inputs :]

    @property
    def genome(self) -> Genomes:
        if self._genomes.size > 1:
            self._genomes, self._place = self._genomes.take([self._place]), 0
        return self._genomes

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

    @property
    def memory(self) -> Floats:
        """The neurons' recent values, writable, in a ring that every step since the first turns."""
        genome = self.genome
        if self._advance is None:
            self._start(genome.neurons, genome.links, new_ends(self.interface))
        length = ring_length_for(genome)
        return self._block[-length:].view(np.float32)

    def reset(self) -> None:
        """Forget all earlier steps."""
        if self._advance is not None:
            self._forget(self._block)

    def step(self, observation: ArrayLike) -> Doubles:
        """One step with memory: a number for each input in, an array of the outputs out."""
        if self._advance is None:
            self._start(self.genome.neurons, self.genome.links, new_ends(self.interface))
        try:
            if len(observation) != self._inputs:  # type: ignore[arg-type]
                raise ValueError
            self._raw[...] = observation
        except TypeError, ValueError, OverflowError:
            raise InputCountError(
                f"net.step takes a list or array of {self._inputs} numbers, one for each input, "
                f"but got {observation!r:.80}."
            ) from None
        for place, code in self._codes:
            if self._raw[place] == code:
                self._raw[place] = np.nan
        self._advance(self._block, self._ends)  # type: ignore[misc]
        return self._outputs.copy()

    def act(self, observation: Any) -> Any:
        """The same step, from a Gymnasium observation to a valid action."""
        interface = self.interface
        try:
            inputs = flatten(interface.observation, observation)
        except LookupError, TypeError, ValueError:
            raise InputCountError(
                "net.act takes an observation of the environment that the network was evolved "
                f"in, but got {observation!r:.80}."
            ) from None
        return to_action(interface.action, self.step(inputs))

    @cached_property
    def predictor(self) -> Predictor:
        remembers = has_memory(self.genome) and has_memory(stripped(self.genome))
        if remembers and not self.interface.timeline:
            raise UserError(
                "This network has memory, so its answer to a row depends on the rows before. "
                "Give them in turn to net.step, with net.reset() between episodes, or evolve it "
                "with memory=False."
            )
        kind = SeriesPredictor if self.interface.timeline else Predictor
        return kind(self.genome, self.interface)

    @cached_property
    def lean(self) -> Network:
        """The same network without inputs for the columns that it does not read."""
        unused = self.interface.columns and unused_columns(self.genome, self.interface)
        return Network(*without_unused(self.genome, self.interface)) if unused else self

    def _ask[T](self, question: Callable[[Predictor], T]) -> T:
        try:
            return question(self.predictor)
        except UserError:
            if self.lean is self:
                raise
        return question(self.lean.predictor)  # The rows may lack only unused columns.

    @property
    def labels(self) -> list[Label] | list[list[Label]]:
        """The classes, in the order of `probabilities`; a list of them for several targets."""
        labels = list(self.interface.classes().values())
        return labels[0] if len(labels) == 1 else labels

    def predict(self, rows: Any) -> Column:
        """A label or number for each of independent rows, and a column each for several targets.

        The rows hold raw values: a data frame, an array, a dict of columns, or a list of rows.
        A forecaster takes them as consecutive, and a classifier of sequences takes a list of those.
        """
        return side_by_side(self._ask(lambda each: each.predict(rows)))

    def probabilities(self, rows: Any) -> Doubles | list[Doubles]:
        """For each row, a probability for each of `labels`; a list of them for several targets."""
        shares = list(self._ask(lambda each: each.probabilities(rows)).values())
        return shares[0] if len(shares) == 1 else shares

    def save(self, path: str | PathLike[str]) -> None:
        write_network(Path(path), self.genome, self.interface)

    def __reduce__(self) -> tuple[type[Network], tuple[Genomes, Interface]]:
        """Copies and pickles start with a clear memory."""
        return type(self), (self.genome, self.interface)

    def _repr_svg_(self) -> str:
        from skerry_common.network.drawing import network_svg

        return network_svg(self.genome, self.interface, most_links=3000)

    def __repr__(self) -> str:
        return (
            f"<Network {self.digest}: {self.genome.inputs} inputs, {self.neurons} hidden neurons, "
            f"{self.genome.outputs} outputs, {self.links} links>"
        )


def networks(genomes: Genomes, interface: Interface, ends: Doubles) -> Iterator[Network]:
    """Each genome in turn, ready to step. `ends` is the interface's `new_ends`."""
    neurons, links = genomes.neuron_start.tolist(), genomes.link_start.tolist()
    for k in range(genomes.size):
        network = Network(genomes, interface)
        network._place = k
        network._start(
            genomes.neurons[neurons[k] : neurons[k + 1]],
            genomes.links[links[k] : links[k + 1]],
            ends.copy(),
        )
        yield network
