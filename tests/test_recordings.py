import numpy as np
import pytest
from test_export import Compiled

import skerry

QUICK = {"seed": 1, "workers": 0, "evaluations": 2}


def hums(each, seed):
    """Ten pitches, on one of two channels, at any phase and of any length."""
    rng, labels, recordings = np.random.default_rng(seed), np.arange(20 * each) % 20, []
    for label in labels:
        steps = np.arange(rng.integers(100, 160))
        rows = rng.normal(0, 0.2, (len(steps), 2))
        rows[:, label % 2] += np.sin(0.15 * 1.35 ** (label // 2) * steps + 7 * rng.random())
        recordings.append(rows)
    return recordings, [f"c{label}" for label in labels]


@pytest.fixture(scope="module")
def network():
    return skerry.evolve(hums(2, 0), **QUICK).network


def test_two_examples_of_each_of_twenty_classes_are_enough(network):
    recordings, labels = hums(5, 1)

    assert np.mean(network.predict(recordings) == labels) > 0.9


def test_the_export_streams_to_the_same_class(network, tmp_path):
    compiled, recordings = Compiled(tmp_path, [network]), hums(1, 2)[0]

    for rows, label in zip(recordings, network.predict(recordings), strict=True):
        compiled.reset()
        outputs = [compiled.step(row) for row in rows.astype(np.float32)][-1]
        assert network.labels[np.argmax(outputs)] == label


def test_a_bank_keeps_to_the_limit_on_links():
    recordings, labels = hums(4, 0)
    channels = [int(label[1:]) % 2 for label in labels]

    found = skerry.evolve((recordings, channels), max_links=40, **QUICK)

    assert found.links <= 40 and found.score > 0.9
