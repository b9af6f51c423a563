"""Gymnasium's observations as flat inputs, and flat outputs as its actions."""

import math
from typing import Any

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.interface import Space


def neurons_for(space: Space) -> int:
    return sum(space.options) if space.kind == "choices" else math.prod(space.shape)


def flatten(spaces: tuple[Space, ...], observation: Any) -> Any:
    if len(spaces) == 1:
        return _flatten_leaf(spaces[0], observation)
    if not spaces:
        return observation
    return np.concatenate([_flatten_leaf(space, observation) for space in spaces])


def _flatten_leaf(space: Space, value: Any) -> Any:
    for key in space.path:
        if isinstance(key, tuple):
            if value[0] != key[0]:
                return np.full(neurons_for(space), np.nan)  # Missing, which a network reads as 0.
            key = 1
        value = value[key]
    if space.kind == "box":
        return np.asarray(value).ravel()
    flat = np.zeros(neurons_for(space))
    if space.kind == "text":
        flat[: len(value)] = [space.characters.index(character) + 1 for character in value]
        return flat
    offset, choices = 0, np.asarray(value).ravel().tolist()
    for choice, first, options in zip(choices, space.first, space.options, strict=True):
        flat[offset + range(first, first + options).index(choice)] = 1
        offset += options
    return flat


def to_action(space: Space | None, outputs: Doubles) -> Any:
    """Of equal outputs, the first wins."""
    if space is None:
        return outputs
    if space.kind == "box":
        action = outputs if space.dtype[0] == "f" else np.rint(outputs)
        return action.astype(space.dtype).reshape(space.shape)
    if not space.shape:
        return space.first[0] + int(outputs.argmax())
    offset, choices = 0, []
    for first, options in zip(space.first, space.options, strict=True):
        choices.append(first + int(outputs[offset : offset + options].argmax()))
        offset += options
    return np.array(choices, space.dtype).reshape(space.shape)
