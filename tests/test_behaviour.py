import math

import numpy as np
import pytest
from support import network_of, random_genome

from skerry.behaviour import attractor, visited
from skerry_common.arrays import LINK
from skerry_common.errors import UserError
from skerry_common.functions import Function
from skerry_common.genome.checking import has_memory
from skerry_common.genome.genomes import layer, single

GOLDEN_TURN = (math.sqrt(5) - 1) / 2


def built(function, count, links, biases=0.0):
    """Neuron 0 is the input and the others are outputs. A link is source, target, weight, delay."""
    neurons = np.concatenate([layer(1, 0, Function.IDENTITY), layer(count, 1, function)])
    neurons["bias"][1:] = biases
    return network_of(single(1, count, neurons, np.array([(*link, 0) for link in links], LINK)))


def rotation(turns, gain=1.0, function=Function.IDENTITY):
    cos, sin = gain * math.cos(math.tau * turns), gain * math.sin(math.tau * turns)
    links = [(0, 1, 0.1, 0), (1, 1, cos, 1), (2, 1, -sin, 1), (1, 2, sin, 1), (2, 2, cos, 1)]
    return built(function, 2, links)


def test_a_leaky_integrator_settles_where_input_and_leak_balance():
    found = attractor(built(Function.IDENTITY, 1, [(0, 1, 1, 0), (1, 1, 0.75, 1)]), [2])

    assert (found.kind, found.period) == ("fixed point", 1)
    assert found.points.tolist() == [[pytest.approx(8)]]


def test_a_pulse_in_a_ring_of_five_is_a_cycle_of_five():
    # The first neuron fires when the four before the last are all silent.
    links = [(k, k + 1, 1, 1) for k in range(1, 5)] + [(k, 1, -1, 1) for k in range(1, 5)]
    found = attractor(built(Function.RELU, 5, links, [1, 0, 0, 0, 0]), [0])

    assert str(found) == "limit cycle of period 5"
    assert found.points.tolist() == np.eye(5).tolist()


@pytest.mark.parametrize("period", [2, 5, 7, 60])
def test_a_rational_rotation_is_a_cycle(period):
    found = attractor(rotation(1 / period), [1])

    assert (found.kind, found.period) == ("limit cycle", period)


@pytest.mark.parametrize("turns", [GOLDEN_TURN, 1 / math.tau, math.sqrt(2) / 20])
@pytest.mark.parametrize("gain, function", [(1, Function.IDENTITY), (1.1, Function.TANH)])
def test_an_irrational_rotation_is_quasiperiodic(turns, gain, function):
    for steps in 4000, 4001:  # The second ends part of the way round the ring of memory.
        found = attractor(rotation(turns, gain, function), [0.1], steps)

        assert (found.kind, found.period) == ("quasiperiodic", None)
        assert abs(found.lyapunov) < 0.002


def test_a_tent_map_is_chaotic_at_the_log_of_its_slope():
    # x becomes slope * (x - 2 relu(x - 1/2)), held as relu(x) and relu(x - 1/2).
    slope = 1.7
    links = [(s, t, w, 1) for t in (1, 2) for s, w in ((1, slope), (2, -2 * slope))]
    found = attractor(built(Function.RELU, 2, links, [0.01, -0.49]), [0])

    assert found.kind == "chaotic"
    assert found.lyapunov == pytest.approx(math.log(slope), rel=0.05)


@pytest.mark.parametrize("gain", [1, 1.005])
def test_a_count_that_grows_without_end_is_unsettled(gain):
    assert attractor(built(Function.IDENTITY, 1, [(1, 1, gain, 1)], 1e-3), [0]).kind == "unsettled"


def test_a_slow_spiral_is_unsettled_until_it_is_given_more_steps():
    spiral = rotation(GOLDEN_TURN, gain=0.9995)

    assert attractor(spiral, [1]).kind == "unsettled"
    assert attractor(spiral, [1], steps=50_000).kind == "fixed point"


@pytest.mark.parametrize("gain", np.linspace(-0.9965, -0.993, 8))
def test_a_dying_oscillation_is_never_a_cycle(gain):
    found = attractor(built(Function.IDENTITY, 1, [(1, 1, gain, 1)], 1), [0])

    assert found.kind in ("fixed point", "unsettled")


def test_a_long_delay_gets_the_steps_that_it_needs():
    found = attractor(built(Function.RELU, 1, [(1, 1, -1, 900)], 1), [0])

    assert found.period == 1800


def test_the_analysis_follows_the_network_and_leaves_its_memory_alone():
    for seed in range(20):
        network = network_of(random_genome(seed))
        expected = [network.step([0.3, -1, 1]) for _ in range(200)]
        before = network.memory.copy()

        assert (attractor(network, [0.3, -1, 1], steps=200).outputs == expected).all()
        assert (visited(network, [[0.3, -1, 1]] * 200) == expected).all()
        assert (network.memory == before).all()


def test_memory_is_a_delay_or_a_memory_neuron():
    assert not has_memory(built(Function.TANH, 1, [(0, 1, 1, 0)]).genome)
    assert has_memory(built(Function.TANH, 1, [(0, 1, 1, 1)]).genome)
    assert has_memory(built(Function.MEMORY, 1, [(0, 1, 1, 0)]).genome)


def test_the_wrong_number_of_inputs_is_refused():
    with pytest.raises(UserError, match="1 numbers"):
        attractor(rotation(0.2), [1, 2])
