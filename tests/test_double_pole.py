"""The pole's reference values agree with Stanley's NEAT code and Gomez's."""

import numpy as np
import pytest
from support import network_of

import skerry
from skerry.tasks.catalog import resolve_task
from skerry.tasks.double_pole import generalisation, passes
from skerry.tasks.pole_dynamics import START, has_failed, pushed
from skerry_common.functions import Function
from skerry_common.genome.genomes import all_links, bare, single
from skerry_common.kernels.compiling import kernel
from skerry_common.trials import alike

# Force, actions, and the state after them.
REFERENCE = """
10 1 0.001935940476 0.193608236962 0.067307427966 -0.269418963476 -0.029169097068 -2.930648326348
10 4 0.030998817462 0.775281461527 0.026547102918 -1.095719270606 -0.497791759212 -13.192684660592
0 10 -0.001054579201 -0.011131693225 0.093241298643 0.244518036861 0.024827942845 0.366882635199
1 10 0.018549007822 0.186367250308 0.062451030402 -0.080467382675 -0.439576953372 -6.303519672004
-2 5 -0.009998096874 -0.200354347812 0.090343963435 0.412341976061 0.168747931732 3.774230300655
"""
LAW = np.array([-1, -2, -45, -12, 38, 3])  # Newtons for each unit of the raw state.
SCALES = np.array([4.8, 2, 0.52, 2, 0.52, 2])


@kernel
def push(state, force):
    state = pushed(state, force)
    return state, has_failed(state)


def pole(variant):
    return resolve_task("double-pole", {"variant": variant})


def one_neuron(weights, bias=0.0, function=Function.TANH):
    links = all_links(range(len(weights)), [len(weights)])
    links["weight"] = weights
    neurons = bare(len(weights), 1, function).neurons
    neurons["bias"][-1] = bias
    return single(len(weights), 1, neurons, links)


@pytest.mark.parametrize("row", REFERENCE.strip().splitlines())
def test_a_constant_force_leads_to_the_reference_state(row):
    force, actions, *expected = map(float, row.split())
    state = START
    for _ in range(int(actions)):
        state, _ = push(state, force)
    assert state == pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize(("output", "failing"), [(0, 23), (0.1, 12), (1, 5), (-1, 5)])
def test_the_score_is_the_actions_before_the_fall(output, failing):
    trials = alike(one_neuron([0] * 6, output, Function.IDENTITY), 0)
    assert pole("velocities").evaluate(trials).scores[0] == failing - 1


def test_the_reference_law_balances_and_generalises():
    state = START
    for _ in range(100):
        state, _ = push(state, float(np.clip(LAW @ state, -10, 10)))
    assert state[0] == pytest.approx(0.338345073, abs=1e-9)
    # Two ramps clip as the law does: relu(u + 1) - relu(u - 1) - 1.
    neurons = bare(6, 3, Function.RELU).neurons
    neurons["x"][6:8], neurons["bias"][6:], neurons["function"][8] = 0.5, (1, -1, -1), 0
    links = np.concatenate([all_links(range(6), [6, 7]), all_links([6, 7], [8])])
    links["weight"] = [*np.tile(LAW * SCALES / 10, 2), 1, -1]
    genome = single(6, 1, neurons, links)
    assert pole("velocities").evaluate(alike(genome, 0)).scores[0] == 100_000
    assert generalisation(network_of(genome)) == 541
    assert not passes(network_of(one_neuron([0] * 6)))


def test_a_damping_solution_has_gruaus_fitness_and_passes_his_test():
    result = skerry.evolve(pole("damping"), seed=1, workers=0, evaluations=20_000)
    state, wobbles = START, []
    for _ in range(1000):
        output = result.network.step((state / SCALES)[::2])
        state, failed = push(state, 10 * output.item())
        assert not failed
        wobbles.append(np.abs(state[:4]).sum())
    assert result.solved
    assert result.score == pytest.approx(0.1 + 0.9 * 0.75 / sum(wobbles[-100:]))
    assert generalisation(result.network) >= 200


def test_a_solution_sheds_the_links_it_does_not_need():
    needed = one_neuron(LAW * SCALES / 10)
    spare = all_links(range(6), [6], delay=1)
    spare["weight"] = 1e-4
    padded = single(6, 1, needed.neurons, np.concatenate([needed.links, spare]))
    task = pole("velocities")
    start = skerry.Network(padded, task.spec.interface)
    result = skerry.evolve(task, from_=start, seed=1, workers=0)
    assert (result.score, result.generations) == (100_000, 1)
    assert result.links <= 6
    assert task.evaluate(alike(result.network.genome, 0)).scores[0] == 100_000
