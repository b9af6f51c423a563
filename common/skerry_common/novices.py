"""Random networks: the rivals that a game has before any are bred."""

import numpy as np

from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, all_links, bare, layer, single
from skerry_common.genome.weights import numbers_of, with_numbers
from skerry_common.kernels.random import normals
from skerry_common.orders import Play

_HIDDEN, _MOST_READ = 8, 64
_STEEPNESS = 4.0  # Of a hidden sum, so that like positions get unlike answers.


def novices(inputs: int, outputs: int, count: int, seed: int) -> Genomes:
    ends = bare(inputs, outputs).neurons
    neurons = np.concatenate([ends[:inputs], layer(_HIDDEN, 0.5, Function.TANH), ends[inputs:]])
    first, middle, last = np.split(np.arange(len(neurons)), [inputs, inputs + _HIDDEN])
    read = first[np.argsort(normals(seed, 0, inputs), kind="stable")[:_MOST_READ]]
    links = np.concatenate([all_links(read, middle), all_links(middle, last)])
    genome = single(inputs, outputs, neurons, links)
    numbers = normals(seed, 1, count, len(numbers_of(genome)))
    numbers[:, : len(read) * _HIDDEN] *= _STEEPNESS / np.sqrt(len(read))
    numbers[:, len(read) * _HIDDEN : len(links)] /= np.sqrt(_HIDDEN)
    numbers[:, -outputs:] = 0
    return with_numbers(genome, numbers)


def against(rivals: Genomes, seed: int) -> Play:
    """Two games against each, one in either seat."""
    games = np.arange(2 * rivals.size)
    return Play(rivals.take(games // 2), games % 2, np.uint64(seed) + games.astype(np.uint64))
