"""Batches, games, and the promise that every kind of aim gives one result on any workers."""

import aims
import numpy as np
import pytest
from clusters import Commands, eventually, result_of
from hypothesis import given
from hypothesis import strategies as st
from support import network_of, plain_interface, quick, random_genome, seeds

import skerry
from benchmarks.games import nim, nim_faults, noughts, noughts_faults
from skerry_common.genome.genomes import join
from skerry_common.trials import alike, repeats
from skerry_worker.together.networks import Networks


@quick
@given(seeds, st.sampled_from([1, 5, 70]))
def test_each_network_of_a_batch_gives_the_very_outputs_that_it_gives_alone(seed, count):
    genomes = [random_genome(seed + k, hidden=k % 5) for k in range(min(count, 6))]
    genomes = [genomes[k % 6] for k in range(count)]
    nets, alone = Networks(join(genomes), plain_interface(3, 2)), [*map(network_of, genomes)]
    for step, rows in enumerate(np.random.default_rng(seed).normal(size=(5, count, 3))):
        if step == 3:
            nets.reset(np.arange(count) % 2 == 0)
            for net in alone[::2]:
                net.reset()
        assert nets.step(rows).tolist() == [
            n.step(r).tolist() for n, r in zip(alone, rows, strict=True)
        ]


@quick
@given(st.lists(st.integers(1, 40), min_size=1, max_size=4), st.integers(1, 12), st.data())
def test_a_job_of_whole_batches_is_cut_as_its_brood_was(runs, size, data):
    trials = repeats(random_genome(0, hidden=0), 0, sum(runs))
    trials.seeds = np.arange(len(runs), dtype=np.uint64).repeat(runs)
    cuts = trials.batches(size)
    assert {*np.cumsum(runs)} <= {*cuts} and 0 < np.diff(cuts).min() <= np.diff(
        cuts
    ).max() <= 1.5 * size
    first, last = sorted(data.draw(st.sets(st.sampled_from(cuts), min_size=2, max_size=2)))
    assert trials.part(first, last).batches(size) == [k - first for k in cuts if first <= k <= last]


def test_only_the_networks_that_raise_fail_in_a_batch():
    @skerry.task(inputs=3, outputs=2, together=True)
    def fragile(nets):
        outputs = nets.step(np.ones((len(nets), 3)))[:, 0]
        assert (outputs < 0.5).all()
        return outputs

    genomes = [random_genome(seed) for seed in range(12)]
    expected = np.array([network_of(genome).step([1, 1, 1])[0] for genome in genomes])
    outcome = fragile.build().evaluate(alike(join(genomes), 0))
    assert 0 < (expected >= 0.5).sum() < 12 and "AssertionError" in outcome.error
    np.testing.assert_array_equal(outcome.scores, np.where(expected < 0.5, expected, np.nan))


def test_a_batch_is_wide_and_learns_a_truth_table_without_counting_its_rows():
    sizes = []

    @skerry.task(inputs=2, outputs=1, together=True, minimize=True, best=0.01)
    def xor(nets):
        sizes.append(len(nets))
        cases = [(a, b) for a in (-1, 1) for b in (-1, 1)]
        return sum(
            (nets.step([case] * len(nets))[:, 0] + case[0] * case[1] / 2) ** 2 for case in cases
        )

    result = skerry.evolve(xor, seed=1, evaluations=40_000, workers=0)
    assert result.solved and np.median(sizes[: result.generations]) >= 100
    assert result.network.predict([[1, 1], [1, -1]]) == pytest.approx([-0.5, 0.5], abs=0.1)


def test_rows_of_the_wrong_shape_are_named():
    task = skerry.task(inputs=2, outputs=1, together=True)(lambda nets: nets.step([1, 2]))
    with pytest.raises(skerry.UserError, match=r"a row for each network.*shape \(2,\)"):
        skerry.evolve(task, workers=0)


@pytest.mark.long
def test_self_play_finds_the_perfect_player_of_nim():
    result = skerry.evolve(nim, seed=1, evaluations=1500, workers=0)
    assert nim_faults(result.network) == 0 and result.archive


def test_a_few_thousand_games_of_noughts_and_crosses_beat_random_play():
    # A player who moves at random loses 44% of such games.
    assert noughts_faults(skerry.evolve(noughts, seed=1, evaluations=900, workers=0).network) < 0.12


def test_an_exam_ends_a_game():
    @skerry.task(inputs=1, outputs=1, players=2, exam=lambda net: net.step([1])[0] > 0.9)
    def higher(first, second):
        return np.sign(first.step([1])[0] - second.step([1])[0])

    result = skerry.evolve(higher, seed=1, evaluations=3000, workers=0)
    assert result.solved and result.network.step([1])[0] > 0.9


@pytest.mark.parametrize(("name", "evaluations"), [("herd", 1500), ("duel", 150)])
def test_one_seed_gives_one_result_alone_on_remote_workers_and_through_a_resume(
    tmp_path, name, evaluations
):
    task, options = f"{aims.__file__}:{name}", {"seed": 3, "islands": 2, "workers": 0}
    whole = skerry.evolve(task, evaluations=evaluations, **options).summary()
    skerry.evolve(task, evaluations=evaluations // 2 + 3, out=tmp_path / "run", **options)
    commands = Commands(tmp_path)
    try:
        serving = "--listen", "127.0.0.1:0", "--address-file", "address"
        server = commands.start("resume", "run", "--evaluations", evaluations, "--json", *serving)
        eventually(lambda: (tmp_path / "address").exists() or server.poll() is not None)
        worker = commands.start("worker", "@address", "--processes", 2)
        eventually(lambda: server.poll() is not None or worker.poll())
        assert not worker.poll(), worker.log.read_text()
        resumed = result_of(server)
    finally:
        commands.close()
    for key in "digest", "score", "evaluations", "measures", "archive", "context":
        assert resumed[key] == whole[key]
    assert whole["archive"]
