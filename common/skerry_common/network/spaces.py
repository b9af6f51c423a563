"""Gymnasium's observations as flat inputs, and flat outputs as its actions."""

from typing import Any

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.network.interface import Space


def neurons_for(space: Space) -> int:
    return sum(space.options) if space.kind == "choices" else int(np.prod(space.shape))


def flatten(spaces: tuple[Space, ...], observation: Any) -> Any:
    if not spaces:
        return observation
    if len(spaces) == 1:
        return _flatten_leaf(spaces[0], observation)
    return np.concatenate([_flatten_leaf(space, observation) for space in spaces])


def _flatten_leaf(space: Space, value: Any) -> Any:
    for key in space.path:
        value = value[key]
    value = np.asarray(value).ravel()
    if space.kind == "box":
        return value
    chosen = zip(space.options, value - space.first, strict=True)
    return np.concatenate([np.arange(options) == choice for options, choice in chosen])


def to_action(space: Space | None, outputs: Doubles) -> Any:
    """Of equal outputs, the first wins."""
    if space is None:
        return outputs
    if space.kind == "box":
        return outputs.astype(space.dtype).reshape(space.shape)
    if not space.shape:
        return space.first[0] + int(outputs.argmax())
    groups = np.split(outputs, np.cumsum(space.options[:-1], dtype=int))
    return (np.array([group.argmax() for group in groups]) + space.first).reshape(space.shape)
