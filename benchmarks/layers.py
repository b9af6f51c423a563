"""The fully connected networks that several benchmarks time."""

from itertools import pairwise

import numpy as np

from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, all_links, layer, single


def dense(shape: tuple[int, ...], hidden: Function, ends: Function) -> Genomes:
    """Every weight is 0. Links are in order of target and then of source."""
    depth = len(shape) - 1
    layers = [layer(n, k / depth, hidden if 0 < k < depth else ends) for k, n in enumerate(shape)]
    places = [range(*bounds) for bounds in pairwise(np.cumsum([0, *shape]))]
    links = np.concatenate([all_links(*pair) for pair in pairwise(places)])
    return single(shape[0], shape[-1], np.concatenate(layers), links)
