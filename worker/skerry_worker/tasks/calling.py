"""Calling a user's function: what it takes, and what it gives back."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.network.network import networks
from skerry_common.network.stepping import new_ends
from skerry_common.task import Brief


def name_of(function: Any) -> str:
    function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__))


def accepts(function: Callable[..., Any], count: int) -> bool:
    """Whether it can be called with that many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def as_number(value: Any) -> float | None:
    """None unless it is one real number, which may be wrapped in an array or a tensor."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if hasattr(value, "__float__") and not isinstance(value, str | bytes | np.complexfloating):
        with suppress(TypeError, ValueError, RuntimeError, OverflowError):
            return float(value)
    return None


def takes_rng(function: Callable[..., Any], plain_arguments: int) -> bool:
    """Whether it needs one more argument, or has an optional one that is named `rng`."""
    if not accepts(function, plain_arguments + 1):
        return False
    names = list(inspect.signature(function).parameters)
    return names[plain_arguments:][:1] == ["rng"] or not accepts(function, plain_arguments)


def ready_ends(brief: Brief) -> Doubles:
    """The task's `new_ends`. One step loads the kernels, before the run's clock starts."""
    ends = new_ends(brief.interface)
    next(networks(brief.bare_genome(), brief.interface, ends)).step(np.zeros(brief.inputs))
    return ends
