"""Trials on their way to a worker."""

import numpy as np
from hypothesis import given
from support import quick, random_genome, seeds

from skerry_common.arrays import encode
from skerry_common.genome.genomes import join
from skerry_common.orders import Recipe, Train
from skerry_common.trials import alike
from skerry_common.wire.jobs import read_trials, write_trials


def siblings(seed, count):
    genomes = random_genome(seed).take([0] * count)
    genomes.links["weight"] = np.random.default_rng(seed).normal(size=len(genomes.links))
    return genomes


@quick
@given(seeds)
def test_trials_arrive_bit_for_bit_whether_or_not_they_are_alike(seed):
    rng = np.random.default_rng(seed)
    families = [siblings(seed + k, rng.choice([1, 7, 400])) for k in range(rng.integers(1, 4))]
    trials = alike(join(families), seed, Train(3.0, Recipe()))
    trials = trials.part(rng.integers(2) * (len(trials) // 3), len(trials))

    assert encode(read_trials(write_trials(trials))) == encode(trials)


def test_siblings_travel_in_under_a_quarter_of_their_size():
    trials = alike(siblings(1, 2000), 5)

    assert len(write_trials(trials)) < len(encode(trials)) / 4
