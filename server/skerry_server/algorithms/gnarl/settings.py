"""The settings under `gnarl.`, and their form in compiled code."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from skerry_common.arrays import Doubles

_Count = Annotated[int, Meta(ge=0, le=100_000)]


class Change(Struct, frozen=True, forbid_unknown_fields=True):
    """With this probability, from `least` to least + temperature × (most - least) of something."""

    probability: Annotated[float, Meta(ge=0, le=1)] = 0.5
    least: _Count = 1
    most: _Count = 3

    def __post_init__(self) -> None:
        if self.least > self.most:
            raise ValueError("least must not be above most")


class GnarlSettings(Struct, frozen=True, forbid_unknown_fields=True):
    max_hidden: Annotated[int, Meta(ge=0, le=10_000)] = 10  # These three shape generation 0.
    max_links: Annotated[int, Meta(ge=1, le=100_000)] = 60
    initial_weight: Annotated[float, Meta(ge=0, le=1e3)] = 1.0
    function: Literal["tanh", "sigmoid"] = "tanh"
    noise: Annotated[float, Meta(ge=0, le=1e3)] = 1.0  # The deviation at temperature 1.
    biases: bool = False
    add_nodes: Change = Change(0.1, 1, 3)
    delete_nodes: Change = Change(0.1, 1, 3)
    add_links: Change = Change(0.5, 1, 5)
    delete_links: Change = Change(0.3, 1, 5)
    fmax: float | None = None  # The best possible score, if the task does not give it.
    train: Annotated[float, Meta(ge=0, le=1e6)] = 0.0


class Rules(NamedTuple):
    changes: Doubles  # A row for each `Change`, in the order of the settings.
    noise: float
    biases: bool
    function: int
    memory: bool
    max_links: int
