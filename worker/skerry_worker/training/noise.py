"""Noise on inputs and hidden sums, which keeps a network from learning its rows by heart."""

from functools import cache
from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Floats
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.compiling import inline
from skerry_common.kernels.lanes import Lanes, fma, lane_array, load
from skerry_common.kernels.random import Rng, bits, normals
from skerry_common.orders import Recipe

_ROWS = 128


class Noise(NamedTuple):
    spread: Floats  # By neuron.
    draws: Floats  # Rows of standard normal numbers: picking one is far cheaper than making one.
    rng: Rng


def noise_for(genome: Genomes, seed: int, recipe: Recipe | None) -> Noise:
    spread = np.zeros(len(genome.neurons), np.float32)
    if recipe:
        spread[: genome.inputs] = recipe.noise
        spread[genome.inputs : -genome.outputs] = recipe.jitter
    return Noise(spread, _draws(), np.array([seed], np.uint64))


@inline
def shaken(noise: Noise, neuron: int, value: Lanes) -> Lanes:
    draw = load(noise.draws, bits(noise.rng) & np.uint64(_ROWS - 1))
    return fma(draw, load(noise.spread, neuron), value)


@cache
def _draws() -> Floats:
    """Each lane has a mean of exactly 0 and a spread of 1."""
    draws = lane_array(_ROWS)
    half = draws[: _ROWS // 2]
    half[:] = normals(0, -1, *half.shape)
    half /= np.sqrt(np.square(half).mean(axis=0))
    draws[_ROWS // 2 :] = -half
    return draws
