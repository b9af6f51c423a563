import copy
import json

import numpy as np
import pytest
from hypothesis import given
from support import network_of, plain_outputs, quick, random_genome, seeds

from skerry_common.arrays import decode, encode
from skerry_common.errors import UserError
from skerry_common.genome.checking import MalformedError, check_genomes
from skerry_common.genome.genomes import Genomes, all_links, bare, join, single
from skerry_common.genome.stripping import stripped
from skerry_common.network.file import read_network
from skerry_common.network.network import Network


def outputs(network, seed, steps=6):
    observations = np.random.default_rng(seed).normal(size=(steps, network.genome.inputs))
    return observations, np.array([network.step(row) for row in observations])


@quick
@given(seeds)
def test_step_agrees_with_a_plain_python_network(seed):
    genome = random_genome(seed)
    observations, stepped = outputs(network_of(genome), seed)
    np.testing.assert_allclose(stepped, plain_outputs(genome, observations), atol=2e-3)


@quick
@given(seeds)
def test_stripping_changes_no_bit_of_any_output(seed):
    genome = random_genome(seed, links=12)
    genome.neurons["bias"][::2] = 0
    genome.links["weight"][::5] = 0
    smaller = stripped(genome)
    check_genomes(smaller, 3, 2)
    assert (smaller.links["weight"] != 0).all()
    assert (outputs(network_of(smaller), seed)[1] == outputs(network_of(genome), seed)[1]).all()


def test_tanh_stays_within_one_and_close_to_the_true_one():
    links = all_links([0], [1])
    links["weight"] = 1
    network = network_of(single(1, 1, bare(1, 1).neurons, links))
    points = np.concatenate([np.linspace(-8, 8, 2001), np.linspace(4.9, 5, 20001), [np.inf]])
    values = np.array([network.step([x])[0] for x in points])
    assert abs(values).max() <= 1
    assert abs(values - np.tanh(points)).max() < 1e-4


def test_reset_and_copy_forget_earlier_steps():
    network = network_of(random_genome(1))
    first = outputs(network, 0)[1]
    assert (outputs(copy.deepcopy(network), 0)[1] == first).all()
    assert (outputs(network, 0)[1] != first).any()
    network.reset()
    assert (outputs(network, 0)[1] == first).all()


@pytest.mark.parametrize("observation", [[1], [1, 2, 3, 4], 5, "abc", [[1, 2], [3, 4], [5, 6]]])
def test_step_refuses_anything_but_a_number_for_each_input(observation):
    with pytest.raises(UserError, match="3 numbers"):
        network_of(random_genome(0)).step(observation)


def test_a_saved_network_opens_bit_for_bit(tmp_path):
    network = network_of(random_genome(2))
    network.save(tmp_path / "best.json")
    opened = Network(*read_network(tmp_path))
    assert opened.genome.links.tobytes() == network.genome.links.tobytes()
    assert (opened.digest, opened.interface) == (network.digest, network.interface)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda file: file.update(version=99), "newer skerry"),
        (lambda file: file["links"][0].update(source=50), "not there"),
        (lambda file: file["links"].append(file["links"][0]), "distinct"),
        (lambda file: file["neurons"][4].update(function="cosine"), "unknown"),
    ],
)
def test_a_damaged_file_is_refused_with_the_reason(tmp_path, change, reason):
    path = tmp_path / "net.json"
    network_of(random_genome(2)).save(path)
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))
    with pytest.raises(UserError, match=reason):
        read_network(path)


def test_genomes_survive_joining_encoding_and_taking():
    parts = [random_genome(seed, hidden=seed, links=5 * seed) for seed in range(4)]
    genomes = decode(encode(join(parts)), Genomes)
    check_genomes(genomes, 3, 2)
    assert genomes.take([3, 0]).digest() == join([parts[3], parts[0]]).digest()
    assert genomes.part(2, 3).digest() == parts[2].digest()


def test_a_task_without_memory_refuses_delays():
    with pytest.raises(MalformedError, match="memory"):
        check_genomes(random_genome(0), 3, 2, memory=False)
