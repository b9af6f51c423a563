"""Trials as they travel to a worker.

Siblings differ only in their weights, a fifth of their bytes. So where every trial has an equal
share of an array, the first share goes whole, and of the others only the words that vary.
"""

from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from skerry_common.arrays import Indices, Ints, decode, encode
from skerry_common.genome.genomes import Genomes
from skerry_common.trials import Trials
from skerry_common.wire.messages import MAX_JOB_BYTES

_WORTHWHILE_BYTES = 2**14  # A smaller array is sent sooner than it is compared.


class _Variations(Struct, array_like=True):
    places: Indices  # In a share, counted in 4-byte words.
    words: Ints  # A row for each trial.


class _Form(Struct, array_like=True):
    trials: Trials  # An array that has variations is cut down to the first trial's share.
    variations: dict[str, _Variations]


def trials_per_job(genomes: Genomes) -> int:
    """The most that are sure to fit in one message."""
    if genomes.neurons.nbytes + genomes.links.nbytes <= MAX_JOB_BYTES:
        return genomes.size
    sizes = np.diff(genomes.neuron_start) * genomes.neurons.itemsize
    sizes += genomes.link_counts * genomes.links.itemsize
    return max(1, MAX_JOB_BYTES // int(sizes.max()))


def write_trials(trials: Trials) -> bytes:
    count, variations = len(trials), {}
    shares: dict[str, Any] = {}
    for name in "neurons", "links", "ancestry":
        array: NDArray[Any] = getattr(trials.genomes, name)
        if array.nbytes >= _WORTHWHILE_BYTES and count > 1 and len(array) % count == 0:
            words = array.view(np.int32).reshape(count, -1)
            places = np.flatnonzero(words.min(axis=0) != words.max(axis=0))
            if 2 * len(places) < words.shape[1]:
                shares[name] = array[: len(array) // count]
                variations[name] = _Variations(places, words.take(places, axis=1))
    if shares:
        trials = replace(trials, genomes=trials.genomes._replace(**shares))
    return encode(_Form(trials, variations))


def read_trials(data: bytes) -> Trials:
    """Unchecked, since a worker trusts its server."""
    form = decode(data, _Form)
    trials = form.trials
    for name, variations in form.variations.items():
        share: NDArray[Any] = getattr(trials.genomes, name)
        words = np.tile(share.view(np.int32).reshape(-1), (len(trials), 1))
        words[:, variations.places] = variations.words
        whole: Any = words.view(share.dtype).reshape(-1, *share.shape[1:])
        trials.genomes = trials.genomes._replace(**{name: whole})
    return trials
