"""Calling a user's function: what it takes, and what it gives back."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np


def name_of(function: Any) -> str:
    function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__))


def accepts(function: Callable[..., Any], count: int) -> bool:
    """Whether it can be called with that many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError, ValueError:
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


def extras_of(function: Callable[..., Any], players: int, moving: bool) -> tuple[str, ...] | None:
    """Which of "rng" and "context" follow its networks. None if it cannot be called so."""
    if not moving:
        if takes_rng(function, players):
            return ("rng",)
        return () if accepts(function, players) else None
    if accepts(function, players + 2):
        swapped = list(inspect.signature(function).parameters)[players:][:2] == ["context", "rng"]
        return ("context", "rng") if swapped else ("rng", "context")
    if not accepts(function, players + 1):
        return None
    return None if "rng" in inspect.signature(function).parameters else ("context",)
