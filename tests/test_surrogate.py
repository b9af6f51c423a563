"""The search for functions with fixed inputs, and the shedding of links once they are solved."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from support import plain_interface, quick, seeds

import skerry
from skerry_common.attachments import Steps
from skerry_common.genome.genomes import bare
from skerry_common.genome.weights import numbers_of, scaling_of, with_numbers
from skerry_server.algorithms.shapes import extended
from skerry_server.algorithms.surrogate.model import new_model
from skerry_worker.fitting.jacobian import jacobian

X = np.linspace(-1, 1, 20)


def evolve(error, inputs=1, best=None, **options):
    task = skerry.task(inputs=inputs, outputs=1, minimize=True, best=best)(error)
    return skerry.evolve(task, **{"seed": 1, "workers": 0, "evaluations": 600} | options)


def wave(net, scale=1, shift=0):
    return np.array([net.step([scale * x + shift])[0] for x in X]) - 0.7 * np.sin(4 * X)


@quick
@given(seeds)
def test_the_slopes_are_those_of_small_changes(seed):
    rng = np.random.default_rng(seed)
    genome = extended(bare(2, 2), 8, True, 999, seed)
    genome = with_numbers(genome, rng.normal(0, 0.2, len(numbers_of(genome))))
    steps = Steps(rng.normal(1, 2, (7, 2)), np.array([0, 3, 7]), True)
    scaling, direction = scaling_of(steps.rows), rng.normal(size=len(numbers_of(genome)))

    def outputs(length):
        change = scaling.folded(genome, length * direction)
        net = skerry.Network(
            with_numbers(genome, numbers_of(genome) + change), plain_interface(2, 2)
        )
        first = [net.step(row) for row in steps.rows[:3]]
        net.reset()
        return np.ravel(first + [net.step(row) for row in steps.rows[3:]])

    expected = (outputs(1e-3) - outputs(-1e-3)) / 2e-3
    assert jacobian(genome, steps, scaling) @ direction == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("power", [1, 0.5])
def test_the_model_finds_the_targets_behind_a_distance(power):
    rng = np.random.default_rng(0)
    targets, outputs, model = (
        rng.normal(0, 0.3, 30),
        rng.normal(0, 0.3, (40, 30)),
        new_model(np.zeros(30)),
    )
    model.observe(outputs, ((outputs - targets) ** 2).sum(axis=1) ** power, 0)
    for _ in range(5):
        model.refit()
    assert -model.slopes / model.curvature == pytest.approx(targets, abs=1e-3)


@pytest.mark.parametrize("scale, shift", [(1, 0), (1000, 0), (0.01, 3)])
def test_a_fit_takes_hundreds_of_trials_whatever_the_units(scale, shift):
    result = evolve(lambda net: np.mean(wave(net, scale, shift) ** 2), target_score=1e-4)
    assert result.solved
    assert np.mean(wave(result.network, scale, shift) ** 2) == pytest.approx(result.score)


def test_a_fit_by_predict_and_on_workers_is_the_same():
    def error(net):
        return np.mean(np.abs(net.predict(X[:, None]) - X * X + 0.5))

    here, there = (evolve(error, workers=count, evaluations=400) for count in (0, 2))
    assert here.digest == there.digest
    assert here.score < 0.05


def test_failures_among_the_fits_cost_only_those_trials():
    def error(net):
        misses = wave(net)
        return np.nan if int(1e6 * misses[0]) % 4 == 0 else np.mean(misses**2)

    assert evolve(error, evaluations=1500).score < 1e-3


@pytest.mark.parametrize("bits, most", [(2, 6), (3, 11)])
def test_solved_parity_keeps_few_links(bits, most):
    """The least is one hidden neuron beside direct links: 5 and 7."""

    def wrong(net):
        rows = product([-1, 1], repeat=bits)
        return sum(max(0, 0.5 - net.step(row)[0] * np.prod(row)) for row in rows)

    result = evolve(wrong, bits, best=0, evaluations=5000)
    assert result.solved
    assert wrong(result.network) == 0
    assert result.links <= most


@pytest.mark.long
def test_a_count_of_mistakes_on_a_multiplexer_comes_down_to_none():
    rows = [[(case >> bit & 1) * 2 - 1 for bit in range(6)] for case in range(64)]

    @skerry.task(inputs=6, outputs=1, minimize=True, memory=False, best=0)
    def mistakes(net):
        return sum(net.step(row)[0] * row[2 + (row[0] > 0) + 2 * (row[1] > 0)] <= 0 for row in rows)

    assert all(
        skerry.evolve(mistakes, seed=s, workers=0, evaluations=20_000).solved for s in (1, 2)
    )
