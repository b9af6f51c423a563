"""Random numbers for compiled code, the same on every machine.

A generator is a one-element array holding a SplitMix64 state. Seeding one is a few
multiplications, so every child of a brood gets a stream of its own.
"""

import math
from collections.abc import Callable
from hashlib import blake2b
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from skerry_common.arrays import Doubles, Seeds
from skerry_common.kernels.compiling import inline, kernel

Rng = Seeds
_GOLDEN = 0x9E3779B97F4A7C15
_NORMAL_SCALE = 1 / (4096 * math.sqrt(10 + 1 / 6))


@inline
def _scramble(z: Any) -> Any:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def derive(*path: int) -> int:
    """The seed of a place such as (run seed, island, brood). It fits a signed 64-bit integer."""
    return int.from_bytes(blake2b(repr([*map(int, path)]).encode(), digest_size=8).digest()) >> 1


def new_rng() -> Rng:
    """Room for a generator; `reseed` it before use."""
    return np.zeros(1, np.uint64)


@inline
def reseed(rng: Rng, seed: int, stream: int) -> None:
    rng[0] = _scramble(np.uint64(seed) + np.uint64(stream) * np.uint64(_GOLDEN))


@inline
def bits(rng: Rng) -> Any:
    rng[0] += np.uint64(_GOLDEN)
    return _scramble(rng[0])


@inline
def uniform(rng: Rng) -> float:
    """In [0, 1)."""
    return float(np.int64(bits(rng) >> np.uint64(11))) * 2.0**-53


@inline
def below(rng: Rng, limit: int) -> int:
    """A whole number in [0, limit)."""
    return int(uniform(rng) * limit)


@inline
def log_uniform(rng: Rng, low: float, high: float) -> float:
    # Maths libraries differ in a double's last bit; rounding to single precision hides that.
    return float(np.float32(low * math.exp(uniform(rng) * math.log(high / low))))


def _count_ones(_: object, word: Any) -> Any:
    return types.int64(word), lambda _c, builder, _s, values: builder.ctpop(values[0])


count_ones: Callable[[Any], int] = intrinsic(_count_ones)


@inline
def normal(rng: Rng) -> float:
    """Standard normal, as 40 coin tosses smoothed by two uniforms: a nanosecond, and no libm."""
    word = bits(rng)
    heads = count_ones(word >> np.uint64(24))
    smoothing = np.int64((word & np.uint64(4095)) + ((word >> np.uint64(12)) & np.uint64(4095)))
    return float(heads * 4096 + smoothing - (20 * 4096 + 4095)) * _NORMAL_SCALE


def normals(seed: int, stream: int, *shape: int) -> Doubles:
    """NumPy's generators may change between its versions, and this does not."""
    _fill((values := np.empty(shape)).reshape(-1), new_rng(), seed, stream, False)
    return values


def uniforms(seed: int, stream: int, *shape: int) -> Doubles:
    _fill((values := np.empty(shape)).reshape(-1), new_rng(), seed, stream, True)
    return values


@kernel
def _fill(values: Doubles, rng: Rng, seed: int, stream: int, evenly: bool) -> None:
    reseed(rng, seed, -1 - stream)
    for k in range(len(values)):
        values[k] = uniform(rng) if evenly else normal(rng)
