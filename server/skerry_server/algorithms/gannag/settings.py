"""The settings under `gannag.`, and their form in compiled code."""

from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from skerry_common.arrays import Floats, Indices
from skerry_common.functions import WIDE, Function

_Share = Annotated[float, Meta(ge=0, le=1)]
_Amount = Annotated[float, Meta(ge=0, le=1e6)]
if TYPE_CHECKING:
    _FunctionName = str
else:
    _FunctionName = Literal[
        "any", *(f.name.lower() for f in Function if not f.by_before and f not in WIDE)
    ]


class GannagSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Where a default is None, it depends on whether the task trains."""

    max_layers: Annotated[int, Meta(ge=1, le=20)] = 3  # These two shape generation 0.
    max_width: Annotated[int, Meta(ge=1, le=1_000)] | None = None
    max_hidden: Annotated[int, Meta(ge=0, le=10_000)] | None = None  # Breeding adds none beyond.
    function: _FunctionName = "any"
    pressure: Annotated[int, Meta(ge=1, le=1_000)] = 4  # The size of a tournament.
    elite: Annotated[int, Meta(ge=0, le=1_000_000)] = 2
    size_penalty: _Amount = 0.0  # The fitness that ten times the links must earn.
    crossover: _Share = 0.5
    region: _Share = 0.6  # The longest side of a cut region.
    mutations: Annotated[int, Meta(ge=0, le=10_000)] = 5  # The most in one child's neurons.
    add_neurons: _Share = 0.2
    train: _Amount = 0.25
    stop_error: _Amount = 0.0


class Rules(NamedTuple):
    crossover: float
    region: float
    mutations: int
    add_neurons: float
    functions: Indices  # Those that a hidden neuron may have.
    plasticity: Floats  # By age.
    trains: bool
    memory: bool
    max_hidden: int
    max_links: int
