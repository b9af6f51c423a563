"""Gymnasium's spaces in the form that a network file keeps."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from skerry.tasks.ends import output_in
from skerry_common.errors import UserError
from skerry_common.genome.genomes import MAX_ENDS
from skerry_common.interface import Output, Space
from skerry_common.network.spaces import neurons_for

Keys = tuple[str | int | tuple[int], ...]
_ARRAYS: Any = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary


def observation_leaves(space: Any, name: str) -> list[tuple[Space, Any]]:
    """Each leaf, beside Gymnasium's own."""
    leaves = list(_leaves(space, (), name))
    _check_size(sum(neurons_for(leaf) for leaf, _ in leaves), "inputs", name)
    return leaves


def _leaves(space: Any, path: Keys, name: str) -> Iterator[tuple[Space, Any]]:
    if isinstance(space, spaces.Dict) and all(isinstance(key, str | int) for key in space):
        for key, part in space.items():
            yield from _leaves(part, (*path, key), name)
    elif isinstance(space, spaces.Tuple):
        for place, part in enumerate(space.spaces):
            yield from _leaves(part, (*path, place), name)
    elif isinstance(space, spaces.OneOf):
        yield from _leaves(spaces.Discrete(len(space.spaces)), (*path, 0), name)
        for place, part in enumerate(space.spaces):
            yield from _leaves(part, (*path, (place,)), name)
    elif isinstance(space, spaces.Text):
        characters = "".join(sorted(space.character_set))
        yield Space("text", (space.max_length,), characters=characters, path=path), space
    elif isinstance(space, spaces.MultiBinary):
        yield Space("box", tuple(map(int, space.shape)), path=path), space
    elif isinstance(space, _ARRAYS):
        if 0 not in space.shape:
            yield _array_space(space, path), space
    else:
        raise UserError(
            f"{name} observes a {type(space).__name__} space, which does not flatten to a fixed "
            "number of inputs. Wrap it with gymnasium.wrappers.TransformObservation."
        )


def _array_space(space: Any, path: Keys = ()) -> Space:
    shape, dtype = tuple(map(int, space.shape)), np.dtype(space.dtype).name
    if isinstance(space, spaces.Box):
        return Space("box", shape, dtype=dtype, path=path)
    if isinstance(space, spaces.MultiBinary):
        options, first = np.full(shape, 2), np.zeros(shape, int)
    else:
        options, first = space.nvec if shape else space.n, space.start
    counts, starts = (tuple(np.ravel(values).tolist()) for values in (options, first))
    return Space("choices", shape, counts, starts, dtype=dtype, path=path)


def action_outputs(space: Any, name: str) -> tuple[Space, tuple[Output, ...]]:
    if not isinstance(space, _ARRAYS):
        raise UserError(
            f"{name} acts in a {type(space).__name__} space, and skerry supports Box, Discrete, "
            "MultiDiscrete and MultiBinary. Wrap it with gymnasium.wrappers.TransformAction."
        )
    action = _array_space(space)
    _check_size(neurons_for(action), "outputs", name)
    names = names_of(action, "action")
    if action.kind == "choices":
        return action, tuple(map(Output, names))
    lows, highs = (np.ravel(bound).astype(float).tolist() for bound in (space.low, space.high))
    return action, tuple(map(_bounded_output, names, lows, highs, strict=True))


def _bounded_output(name: str, low: float, high: float) -> Output:
    """Where a bound is missing, the range is two wide."""
    if low < -1e30:
        low = min(-1.0, high - 2)
    return output_in(name, low, max(1.0, low + 2) if high > 1e30 else high)


def names_of(space: Space, root: str) -> list[str]:
    """For its neurons, such as `observation.goal[1]` or `action=2`."""
    stem = root + "".join(f"|{k[0]}" if isinstance(k, tuple) else f".{k}" for k in space.path)
    places = [f"{stem}{list(place) or ''}" for place in np.ndindex(space.shape)]
    if space.kind != "choices":
        return places
    choices = zip(places, space.first, space.options, strict=True)
    return [f"{place}={first + k}" for place, first, options in choices for k in range(options)]


def _check_size(count: int, ends: str, name: str) -> None:
    if not 1 <= count <= MAX_ENDS:
        raise UserError(
            f"{name} needs {count:,} {ends}, and skerry takes from 1 to {MAX_ENDS:,}. "
            "Give a function that makes it with a wrapper, such as ResizeObservation."
        )
