import numpy as np
import pytest
from support import random_genome

import skerry
from skerry.tasks.catalog import resolve_task
from skerry.tasks.trail import JOHN_MUIR
from skerry_common.arrays import LINK
from skerry_common.functions import Function
from skerry_common.genome.genomes import bare, join, layer, single
from skerry_common.network.network import Network
from skerry_common.orders import GiveUp
from skerry_common.trials import alike

FOOD, EMPTY = 0, 1
MOVE, LEFT, RIGHT = 0, 1, 2


def plain_ant(network, trail=JOHN_MUIR, steps=200):
    """The rules written plainly, with nothing of skerry's but `step`."""
    rows = trail.split()
    food = {(r, c) for r, line in enumerate(rows) for c, cell in enumerate(line) if cell == "#"}
    pieces, here, (down, across) = len(food), (0, 0), (0, 1)
    network.reset()
    for _ in range(steps):
        ahead = (here[0] + down) % len(rows), (here[1] + across) % len(rows[0])
        outputs = list(network.step([ahead in food, ahead not in food]))
        action = outputs.index(max(outputs))
        if action == MOVE:
            here = ahead
            food.discard(here)
        elif action == LEFT:
            down, across = -across, down
        elif action == RIGHT:
            down, across = across, -down
    return pieces - len(food)


def hand_built(turn, looks_round):
    """Move if there is food ahead, or else turn; if it looks round, move after four turns."""
    ends = bare(2, 4).neurons
    neurons = np.concatenate([ends[:2], layer(1, 0.5, Function.RELU), ends[2:]])
    turning, move, turn = 2, 3 + MOVE, 3 + turn
    links = [(FOOD, move, 2, 0, 0), (EMPTY, turn, 1, 0, 0)]
    if looks_round:
        # The hidden neuron is above 0 only if each of the last four actions was a turn.
        neurons["bias"][turning] = -2.9
        neurons["bias"][turn] = -0.5
        links[1] = (EMPTY, turn, 6, 0, 0)
        links += [(turn, turning, 1, delay, 0) for delay in range(1, 5)]
        links += [(turning, move, 5, 0, 0), (turning, turn, -20, 0, 0)]
    return single(2, 4, neurons, np.array(links, LINK))


def score(genome, **settings):
    return resolve_task("tracker", settings).evaluate(alike(genome, 0)).scores[0]


@pytest.mark.parametrize(
    ("genome", "expected"),
    [
        (bare(2, 4), {50: 10, 200: 10}),  # The first of equal outputs is to move.
        (hand_built(RIGHT, False), {47: 41, 48: 42, 200: 42}),
        (hand_built(RIGHT, True), {50: 42, 100: 62, 200: 81, 314: 88, 315: 89}),
        (hand_built(LEFT, True), {50: 40, 100: 60, 200: 81, 322: 88, 323: 89}),
    ],
)
def test_known_controllers_eat_their_known_amounts(genome, expected):
    assert {steps: score(genome, steps=steps) for steps in expected} == expected


def test_packs_score_each_genome_as_a_plain_ant_does_whatever_its_mates():
    task = resolve_task("tracker", {"steps": 90})
    parts = [random_genome(seed, 2, 4, hidden=seed % 7, links=40) for seed in range(150)]
    expected = [plain_ant(Network(part, task.spec.interface), steps=90) for part in parts]
    assert len(set(expected)) > 5
    # Shuffled, and with runs of one wiring that are longer than a pack has lanes.
    order = np.random.default_rng(0).permutation(150).repeat([70, 1, 1, 130, *[1] * 146])
    scores = task.evaluate(alike(join(parts).take(order), 0)).scores
    assert scores.tolist() == [expected[k] for k in order]


def test_a_genome_too_large_to_share_a_pack_scores_the_same():
    giant, small = random_genome(3, 2, 4, hidden=4200, links=9000), hand_built(RIGHT, True)
    task = resolve_task("tracker", {})
    scores = task.evaluate(alike(join([small, giant, small]), 0)).scores
    assert scores.tolist() == [81, plain_ant(Network(giant, task.spec.interface)), 81]


def test_an_idle_episode_is_given_up_unless_it_is_above_the_cutoff():
    task, spinner = resolve_task("tracker", {}), hand_built(RIGHT, False)
    behind = task.evaluate(alike(spinner, 0, GiveUp(20, 42))).measures
    ahead = task.evaluate(alike(spinner, 0, GiveUp(20, 41))).measures
    assert (behind.steps[0], behind.given_up[0]) == (48 + 20, 1)  # Its last meal is step 48.
    assert (ahead.steps[0], ahead.given_up[0]) == (200, 0)


def test_auto_evolves_an_ant_that_eats_all_89(tmp_path):
    result = skerry.evolve("tracker", seed=1, workers=0, out=tmp_path / "run")
    assert result.solved
    assert plain_ant(skerry.load(tmp_path / "run")) == result.score == 89


@pytest.mark.parametrize("algorithm", ["auto", "gnarl"])
def test_a_score_on_another_trail_is_what_a_plain_ant_eats(tmp_path, algorithm):
    trail = "##.#...\n...#...\n.......\n#..##.#\n"  # Not square, and with food at the start.
    (tmp_path / "trail.txt").write_bytes(trail.replace("\n", "\r\n").encode("utf-16"))
    settings = {"task.trail": tmp_path / "trail.txt", "task.steps": 23}
    result = skerry.evolve(
        "tracker", algorithm=algorithm, seed=2, evaluations=30_000, workers=0, set=settings
    )
    assert plain_ant(result.network, trail, 23) == result.score >= 6


@pytest.mark.parametrize(
    ("content", "reason"),
    [("..#\n.x.\n", "'x' on line 2"), ("..#\n..\n", "2 cells on line 2"), ("...\n", "no food")],
)
def test_a_wrong_trail_is_refused_with_its_line(tmp_path, content, reason):
    (tmp_path / "trail.txt").write_text(content)
    with pytest.raises(skerry.UserError, match=reason):
        resolve_task("tracker", {"trail": str(tmp_path / "trail.txt")})
