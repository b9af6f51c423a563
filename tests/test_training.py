import math
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from support import FORMULAS, network_of, quick, random_genome, seeds
from training_support import concluded, rings, sequence_task, table_task

from skerry_common.building import layered
from skerry_common.functions import Function
from skerry_common.genome.checking import check_genomes
from skerry_common.genome.genomes import join
from skerry_common.kernels.lanes import WIDTH
from skerry_common.orders import Recipe, Train
from skerry_common.task import Candidate
from skerry_common.trials import Trials, alike
from skerry_worker.training.examples import Head

HEADS = Head("class", (3, 0, 2), ("a", "b", "c")), Head("number", (1,))
LANES = 3  # The others have no weight.


def random_sequences(seed, lengths):
    rng, frames = np.random.default_rng(seed), sum(lengths)
    targets = np.stack([rng.integers(3, size=(frames, WIDTH)), rng.normal(size=(frames, WIDTH))], 1)
    weights = rng.choice([0, 0.5, 1, 1], (frames, 2, WIDTH)) * (np.arange(WIDTH) < LANES)
    weights[-1, :, 0] = 1
    return sequence_task(rng.normal(size=(frames, 3, WIDTH)), targets, weights, HEADS, lengths)


def true_loss(genome, parameters, examples):
    """Mean cross-entropy and half squared error, in double precision with the true tanh."""
    weights, biases = np.split(parameters, [len(genome.links)])
    links, total = genome.links.tolist(), 0.0
    for lane in range(LANES):
        frames = []
        for now, inputs in enumerate(examples.inputs[:, :, lane].tolist()):
            frames.append(inputs)
            for place, bias in enumerate(biases, genome.inputs):
                for (source, target, _, delay, _), weight in zip(links, weights, strict=True):
                    if target == place and delay <= now:
                        bias += weight * frames[now - delay][source]
                before = frames[now - 1][place] if now else 0
                inputs.append(FORMULAS[genome.neurons["function"][place]](bias, before))
            outputs = inputs[-4:]
            label, number = examples.targets[now, :, lane].tolist()
            logits = [outputs[k] for k in HEADS[0].outputs]
            entropy = math.log(sum(map(math.exp, logits))) - logits[int(label)]
            total += examples.weights[now, :, lane] @ [entropy, (outputs[1] - number) ** 2 / 2]
    return total / examples.weights.sum()


def parameters_of(genome):
    return np.concatenate(
        [genome.links["weight"], genome.neurons["bias"][genome.inputs :]], dtype=float
    )


def trained(task, genome, steps, plain=False, recipe=Recipe(), **more):  # noqa: B008
    return task.evaluate(alike(genome, 0, Train(steps, None if plain else recipe, **more)))


def network(task, widths=(12,)):
    return layered(np.random.default_rng(0), task.spec, list(widths), Function.SWISH)


@pytest.mark.parametrize(("longest_delay", "steps"), [(0, 1), (1, 4), (3, 5)])
@pytest.mark.parametrize("seed", range(6))
def test_gradients_match_finite_differences(seed, longest_delay, steps):
    task = random_sequences(seed, [steps])
    genome = random_genome(seed, outputs=4, hidden=7, links=60, longest_delay=longest_delay)
    genome.neurons["rate"] = genome.neurons["bias_rate"] = 1
    before = parameters_of(genome)

    gradient = before - parameters_of(trained(task, genome, 1, plain=1).genomes)

    rises = [
        true_loss(genome, before + nudge, task.examples)
        - true_loss(genome, before - nudge, task.examples)
        for nudge in np.eye(len(before)) * 1e-6
    ]
    assert np.abs(gradient).max() > 0.01
    assert gradient == pytest.approx(np.array(rises) / 2e-6, abs=5e-4, rel=2e-3)


@quick
@given(seeds)
def test_scores_are_those_of_the_saved_network_on_sequences_of_any_length(seed):
    task = random_sequences(seed, [4, 2])
    genome = random_genome(seed, outputs=4, longest_delay=2)
    net, examples, hits = network_of(genome), task.examples, 0
    for lane in range(LANES):
        for frame in range(6):
            if frame in (0, 4):
                net.reset()
            guess = net.step(examples.inputs[frame, :, lane])[[3, 0, 2]].argmax()
            hits += examples.weights[frame, 0, lane] * (guess == examples.targets[frame, 0, lane])
    genome.neurons["rate"] = genome.neurons["bias_rate"] = 0

    outcome = trained(task, genome, 2, plain=1)

    assert outcome.scores[0] == pytest.approx(hits / examples.weights[:, 0].sum())


def test_the_plain_rule_uses_each_neurons_rates_and_momentum():
    # With an input of 1 and a target of 2, the slope by the weight and by the bias is w + b - 2.
    task = table_task(np.ones((1, 1)), [2.0], np.zeros(1, int))
    genome = network(task, ())
    genome.links["weight"] = 0
    output = genome.neurons[-1]
    output["rate"], output["bias_rate"], output["momentum"] = 0.1, 0.2, 0.5

    after = trained(task, genome, 2, plain=1).genomes

    assert parameters_of(after) == pytest.approx([0.2 + 0.14 + 0.1, 0.4 + 0.28 + 0.2])


@pytest.mark.parametrize("plain", [0, 1])
@pytest.mark.parametrize("ageing", [0, 0.7])
def test_a_step_falls_exponentially_with_age(plain, ageing):
    task = rings(ageing=ageing)
    young, recipe = network(task), Recipe(0.5, 0, 0, 0, 0)
    young.neurons["rate"] = young.neurons["bias_rate"] = 0.5
    old = young.take([0])
    old.links["age"], old.neurons["age"] = np.arange(len(old.links)) % 4, 2

    moves = [
        parameters_of(trained(task, genome, 1, plain, recipe).genomes) - parameters_of(genome)
        for genome in (young, old)
    ]

    ages = np.concatenate([old.links["age"], old.neurons["age"][3:]])
    assert np.abs(moves[0]).min() > 1e-6
    assert moves[1] == pytest.approx(moves[0] * np.exp(-ageing * ages), abs=2e-7, rel=1e-3)


def test_adam_learns_rings_and_prunes_to_the_ordered_size():
    task = rings()

    outcome = trained(task, network(task, (24,)), 6000, keep=40)

    assert outcome.scores[0] > 0.93
    assert len(outcome.genomes.links) <= 40
    assert 2 not in outcome.genomes.links["source"]


def test_pruning_spares_old_links():
    task = rings()
    genome = network(task)
    useless = genome.links["source"] == 2
    genome.links["age"] = useless | (genome.links["source"] >= 3)

    links = trained(task, genome, 500, keep=55).genomes.links

    assert np.count_nonzero(links["source"] == 2) == useless.sum()


def test_training_stops_at_the_stopping_error():
    task = rings()

    measures = trained(task, network(task), 9000, plain=1, stop_error=0.4).measures

    assert 0.35 < measures.training_loss[0] < 0.4
    assert measures.epochs[0] < 500


def test_learning_speed_is_the_fall_in_the_logarithm_of_the_loss_for_each_epoch():
    task = rings()

    before, after = (trained(task, network(task), steps, plain=1).measures for steps in (0, 900))

    fall = np.log(before.loss[0] / after.loss[0])
    assert fall > 0 and after.epochs[0] > 2
    assert after.learning_speed[0] == pytest.approx(fall / after.epochs[0], rel=0.05)


@quick
@given(seeds)
def test_wild_rates_and_weights_leave_a_legal_genome(seed):
    task = random_sequences(seed, [30])
    genome = random_genome(seed, outputs=4, links=60)
    genome.links["weight"] *= 1e5
    genome.neurons["function"][seed % 3 :: 2] = Function.IDENTITY
    for field, most in ("rate", 1e3), ("bias_rate", 1e3), ("momentum", 1):
        genome.neurons[field] = most

    outcome = trained(task, genome, 30, plain=seed % 2)

    check_genomes(outcome.genomes, 3, 4)
    assert np.isfinite(outcome.fitness[0])


def test_a_trial_does_not_depend_on_its_company_or_on_travel():
    task = rings()
    genomes = join([network(task), network(task, (5, 5))])
    trials = Trials(
        genomes, np.array([4, 5], np.uint64), [(Train(n, Recipe()), 1) for n in (150, 100)]
    )

    together = task.evaluate(trials).part(1, 2)
    alone = pickle.loads(pickle.dumps(task)).evaluate(trials.part(1, 2))

    assert (together.genomes.digest(), together.fitness) == (alone.genomes.digest(), alone.fitness)


def fingerprint():
    task, genome = random_sequences(0, [5, 3]), random_genome(1, outputs=4, hidden=20, links=200)
    outcomes = [trained(task, genome, 200, plain=plain, keep=80) for plain in (0, 1)]
    outcomes.append(trained(rings(), network(rings()), 50))  # Dense, so it is summed in blocks.
    return repr([(each.genomes.digest(), each.measures.loss[0]) for each in outcomes])


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs an x86 processor")
@pytest.mark.long
def test_avx2_gives_the_same_bits():
    other = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4",
    }
    script = "from test_training import fingerprint; print(fingerprint())"
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        env=os.environ | other,
        cwd=os.path.dirname(__file__),
        text=True,
    )

    assert printed.strip() == fingerprint()


def test_the_final_comes_from_test_rows_before_the_refit():
    # The test rows follow the opposite rule, so any leak of them would raise the score.
    inputs = np.random.default_rng(0).normal(size=(600, 1))
    splits = np.repeat([0, 1, 2], [300, 100, 200])
    labels = (inputs[:, 0] > 0.5) ^ (splits == 2)
    task = table_task(inputs, labels, splits, 2)
    outcome = trained(task, network(task), 2000)

    final = concluded(task, Candidate(outcome.genomes, outcome.fitness[0], outcome.scores[0], 2000))

    assert outcome.scores[0] > 0.95
    assert final.score < 0.05
    assert final.exhibit["baseline"] == pytest.approx(1 - labels[400:].mean())
    confusion = np.array(final.exhibit["targets"][0]["confusion"])
    assert confusion.sum(axis=1).tolist() == np.bincount(labels[400:]).tolist()
    assert final.genome.digest() != outcome.genomes.digest()
    assert "200 rows that steered nothing" in final.remarks[0]


def test_a_table_without_splits_gets_a_training_score():
    task = table_task(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0], np.zeros(4, int))
    outcome = trained(task, network(task), 2000)

    final = concluded(task, Candidate(outcome.genomes, outcome.fitness[0], outcome.scores[0], 2000))

    assert final.score < 0.02
    assert final.exhibit["baseline"] == 0.5
    assert "training score" in final.remarks[0]


def test_each_of_several_targets_gets_its_own_score():
    task = random_sequences(0, [3])
    genome = task.spec.bare_genome()  # It puts out 0, and so guesses the first class.
    targets, weights = task.examples.targets, task.examples.weights

    final = concluded(task, Candidate(genome, 0.0, 0.0))

    accuracy = np.average(targets[:, 0] == 0, weights=weights[:, 0])
    error = math.sqrt(np.average(targets[:, 1] ** 2, weights=weights[:, 1]))
    assert f"'class': accuracy {accuracy:.4g}," in final.remarks[1]
    assert f"'number': RMSE {error:.4g}," in final.remarks[2]


def test_the_result_is_the_smaller_network_unless_the_larger_is_clearly_fitter():
    task = rings()  # Its 180 validation rows put ten times the links at about 8% of the loss.
    small = Candidate(network(task, (8,)), 1.0, 0.9)
    lucky, better = (Candidate(network(task, (100,)), fitness, 0.9) for fitness in (1.05, 1.2))

    assert task.choose(lucky, [small, lucky]) is small
    assert task.choose(better, [small, better]) is better
    assert rings(size_penalty=0).choose(lucky, [small, lucky]) is lucky


def test_the_price_of_links_can_be_turned_off():
    tasks = rings(), rings(size_penalty=0)
    small, large = network(tasks[0], (2,)), network(tasks[0], (50,))
    small.links["weight"] = large.links["weight"] = 0

    priced, free = (task.evaluate(alike(join([small, large]), 0)).fitness for task in tasks)

    assert priced[0] > priced[1]
    assert free[0] == free[1]
