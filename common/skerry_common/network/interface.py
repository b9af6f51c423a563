"""What a network's input and output neurons mean, in the user's terms."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from skerry_common.arrays import Doubles
from skerry_common.kernels.compiling import inline
from skerry_common.network.functions import MAX_VALUE

Count = Annotated[int, Meta(ge=1, le=100_000)]


class Input(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One input neuron. It holds (raw - center) * scale, or 0 where the value is missing."""

    name: str
    center: float = 0.0
    scale: float = 1.0


class Output(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One output neuron. The user gets center + scale * its value."""

    name: str
    center: float = 0.0
    scale: float = 1.0


class Space(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One leaf of a Gymnasium space, so that a network can act without Gymnasium.

    A box takes one neuron for each number. Choices take one for each option.
    """

    kind: Literal["box", "choices"]
    shape: tuple[Count, ...] = ()
    options: tuple[Count, ...] = ()  # Of each choice.
    first: tuple[int, ...] = ()  # Each choice's lowest option.
    dtype: Literal["float16", "float32", "float64"] = "float32"
    path: tuple[str | int, ...] = ()  # The keys that lead to it in a nested observation.


class Interface(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    observation: tuple[Space, ...] = ()
    action: Space | None = None

    def scaling(self) -> Doubles:
        """Center and scale, a row for each input and then for each output."""
        ends: tuple[Input | Output, ...] = (*self.inputs, *self.outputs)
        return np.array([(end.center, end.scale) for end in ends], np.float64)


@inline
def scale_input(raw: float, center: float, scale: float) -> float:
    scaled = (raw - center) * scale
    return min(max(scaled, -MAX_VALUE), MAX_VALUE) if scaled == scaled else 0.0


@inline
def scale_output(value: float, center: float, scale: float) -> float:
    return center + scale * value
