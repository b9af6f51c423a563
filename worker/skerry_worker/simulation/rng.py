"""The `rng` that a compiled simulation is given: each episode's own stream."""

from collections.abc import Callable
from inspect import signature
from typing import Any, NamedTuple

from numba import types
from numba.extending import overload_method

from skerry_common.kernels.random import Rng, below, normal, uniform


class Random(NamedTuple):
    """The scalar forms of four methods of NumPy's Generator. They exist only in compiled code."""

    state: Rng

    def random(self) -> float:
        return uniform(self.state)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * uniform(self.state)

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        return loc + scale * normal(self.state)

    def integers(self, low: int, high: int | None = None) -> int:
        if high is None:
            return below(self.state, low)
        return low + below(self.state, high - low)


def _expose(method: Callable[..., Any]) -> None:
    def choose(self: Any, *_: object, **__: object) -> Callable[..., Any] | None:
        return method if self.instance_class is Random else None

    choose.__signature__ = signature(method)  # type: ignore[attr-defined]
    overload_method(types.BaseNamedTuple, method.__name__)(choose)


for _method in Random.random, Random.uniform, Random.normal, Random.integers:
    _expose(_method)
