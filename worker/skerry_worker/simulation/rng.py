"""The `rng` that a compiled simulation is given: each episode's own stream."""

from collections.abc import Callable
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload_method

from skerry_common.kernels.compiling import kernel
from skerry_common.kernels.random import Rng, new_rng, normal, reseed, uniform


# As kernels these serve compiled code and a replay in plain Python alike.
@kernel
def _uniform(state: Rng) -> float:
    return uniform(state)


@kernel
def _normal(state: Rng) -> float:
    return normal(state)


@kernel
def _reseed(state: Rng, seed: Any) -> None:
    reseed(state, seed, 0)


class Random(NamedTuple):
    """The scalar forms of four methods of NumPy's Generator."""

    state: Rng

    def random(self) -> float:
        return _uniform(self.state)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * _uniform(self.state)

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        return loc + scale * _normal(self.state)

    def integers(self, low: int, high: int | None = None) -> int:
        if high is None:
            return int(_uniform(self.state) * low)
        return low + int(_uniform(self.state) * (high - low))


def episode_rng(seed: int) -> Random:
    """For plain Python: the stream that the engine gives the episode with this seed."""
    rng = Random(new_rng())
    _reseed(rng.state, np.uint64(seed))
    return rng


def _expose(method: Callable[..., Any]) -> None:
    def choose(self: Any, *_: object, **__: object) -> Callable[..., Any] | None:
        return method if self.instance_class is Random else None

    choose.__signature__ = signature(method)  # type: ignore[attr-defined]
    overload_method(types.BaseNamedTuple, method.__name__)(choose)


for _method in Random.random, Random.uniform, Random.normal, Random.integers:
    _expose(_method)
