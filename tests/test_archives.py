"""Pareto fronts and maps of behaviours."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import cut_off_on_a_phone, points, shown
from support import network_of, quick, random_genome, seeds

import skerry
from skerry_common.aims import Objective, Trait
from skerry_common.genome.weights import with_numbers
from skerry_server.algorithms.collecting.variation import blended
from skerry_server.algorithms.shapes import Shape, extended
from skerry_server.archives.niches import MOST_TRADEOFFS, Tradeoffs, cells_of

GRID = {"east": (-1, 1, 8), "<b>y</b>": (-1, 1, 8)}
small = st.integers(-3, 3).map(float)
broods = st.lists(st.lists(st.tuples(small, small, small), min_size=1), min_size=1, max_size=4)


def kept_by(niches, lots, split):
    members = []
    for lot in lots:
        if (kept := niches.keep(*split(np.array(lot)))) is not None:
            members = [(members + lot)[k] for k in kept]
    return members


@quick
@given(broods)
def test_a_front_holds_just_the_points_that_nothing_beats(lots):
    front = Tradeoffs((Objective("a", False), Objective("b", True), Objective("c", False)))
    seen = {point for lot in lots for point in lot}
    beats = lambda p, q: p != q and p[0] >= q[0] and p[1] <= q[1] and p[2] >= q[2]  # noqa: E731
    expected = [q for q in seen if not any(beats(p, q) for p in seen)]
    assert sorted(kept_by(front, lots, lambda rows: (rows[:, 0], rows))) == sorted(expected)


@quick
@given(broods)
def test_a_map_holds_the_best_of_each_cell_and_counts_strays_as_at_the_edge(lots):
    cells, best = cells_of((Trait("x", -2, 2, 4), Trait("y", 0, 2, 2))), {}
    for point in (point for lot in lots for point in lot):
        cell = min(max(point[1], -2), 1), min(max(point[2], 0), 1)
        best[cell] = max(best.get(cell, point), point, key=lambda one: one[0])
    members = kept_by(cells, lots, lambda rows: (rows[:, 0].copy(), rows[:, 1:]))
    assert members == [best[cell] for cell in sorted(best)]


def test_a_crowded_front_is_thinned_evenly_and_keeps_its_ends():
    along = np.random.default_rng(0).permutation(np.linspace(0, 1, 3000) ** 3)
    front = Tradeoffs((Objective("a", False), Objective("b", False)))
    kept = along[front.keep(along, np.stack([along, 1 - along], axis=1))]
    assert len(kept) <= MOST_TRADEOFFS and (kept[0], kept[-1]) == (1, 0)
    assert -np.diff(kept).min() < 0.01


@quick
@given(seeds)
def test_a_blend_lands_on_its_target_where_behaviour_is_linear(seed):
    rng = np.random.default_rng(seed)
    places, slopes = rng.uniform(size=(200, 2)), rng.normal(size=(2, 7))
    targets, parents = rng.uniform(0.2, 0.8, (20, 2)), np.zeros(20, np.int64)
    children = blended(places @ slopes, places, rng.uniform(size=200), parents, targets)
    assert np.median(np.abs(children @ np.linalg.pinv(slopes) - targets)) < 0.03


@quick
@given(seeds)
def test_a_smaller_relative_acts_the_same_in_the_numbers_of_a_grown_structure(seed):
    first = extended(random_genome(0, hidden=0, links=0), 3, False, 1000, seed)
    grown = Shape(extended(first, 2, True, 1000, seed + 1), True)
    relative = with_numbers(
        first, np.random.default_rng(seed).normal(size=len(Shape(first, True).numbers()))
    )
    one, other = map(
        network_of, (relative, with_numbers(grown.genome, grown.numbers_like(relative)))
    )
    for row in np.eye(3):
        assert one.step(row) == pytest.approx(other.step(row), abs=1e-6)


@skerry.task(inputs=1, outputs=2, memory=False, objectives={"cost": "min", "reach": "max"})
def trade(net):
    """The front is cost = reach², for a reach from 0 to 0.8."""
    a, b = net.step([1])
    return {"cost": a * a + b * b, "reach": a, "violation": a - 0.8}


@skerry.task(inputs=1, outputs=3, memory=False, behaviour=GRID)
def spots(net):
    x, y, z = net.step([1])
    return {"score": -abs(z - x * y), "east": x, "<b>y</b>": y}


def cell_of(entry):
    return tuple(min(int(4 * (entry.measures[name] + 1)), 7) for name in GRID)


def test_the_front_is_the_true_one_within_the_constraint():
    result = skerry.evolve(trade, seed=1, evaluations=2500, workers=0, islands=2)
    assert all(entry.measures == trade(entry.network) for entry in result.archive)
    cost, reach = np.array(
        [(one.measures["cost"], one.measures["reach"]) for one in result.archive]
    ).T
    assert result.score == cost[0] < 0.001 and 0.78 < reach.max() <= 0.8
    assert (np.diff(cost) > 0).all() and 0 < np.diff(reach).min() <= np.diff(reach).max() < 0.1
    assert np.median(cost - reach**2) < 0.002


def test_the_map_has_one_good_network_in_every_niche():
    result = skerry.evolve(spots, seed=1, evaluations=3000, workers=0)
    assert [*map(cell_of, result.archive)] == [*product(range(8), repeat=2)]
    assert all(entry.measures == spots(entry.network) for entry in result.archive)
    assert np.median([entry.score for entry in result.archive]) > -0.03
    assert result.score == max(entry.score for entry in result.archive)


def test_under_noise_no_member_keeps_a_lucky_score():
    @skerry.task(inputs=1, outputs=1, behaviour={"x": (-1, 1, 20)})
    def lottery(net, rng):
        x = net.step([1])[0]
        return {"score": np.sin(1e6 * x + 7 * rng.random()), "x": x}

    archive = skerry.evolve(lottery, seed=1, evaluations=2000, workers=0).archive
    assert len(archive) == 20 and np.mean([entry.score for entry in archive]) < 0.25


def test_members_are_scored_again_when_the_context_changes():
    late = lambda generation: 1 if generation.evaluations < 500 else -1  # noqa: E731

    @skerry.task(inputs=1, outputs=2, behaviour={"x": (-1, 1, 5)}, context=late)
    def turning(net, context):
        x, z = net.step([1])
        return {"score": context * z, "x": x}

    for entry in skerry.evolve(turning, seed=1, evaluations=1500, workers=0).archive:
        assert entry.measures == turning(entry.network, -1) and entry.score > 0.5


def test_islands_send_each_other_their_members():
    settings = {"migration.interval": 2}
    result = skerry.evolve(spots, seed=1, generations=8, islands=2, workers=0, set=settings)
    assert result.immigrants > 60 and len({*map(cell_of, result.archive)}) == len(result.archive)


def test_a_simulation_measures_the_fields_of_its_last_state():
    def reset(cart):
        return (0.0,)

    def step(cart, action):
        cart.place += action[0] / 4
        cart.moves += 1
        return (cart.place,), -abs(action[0]), False

    options = {"state": {"place": float, "moves": int}, "inputs": 1, "outputs": 1, "steps": 4}
    with pytest.raises(skerry.UserError, match="no single number named 'plaice'"):
        skerry.simulation(reset, step, **options, measures=["plaice"])
    task = skerry.simulation(
        reset, step, **options, measures=["moves"], behaviour={"place": (-1, 1, 9)}
    )
    archive = skerry.evolve(task, seed=1, evaluations=500, workers=0).archive
    for entry in archive:
        place = 0.0
        for _ in range(4):
            place += entry.network.step([place])[0] / 4
        assert (entry.measures["place"], entry.measures["moves"]) == (pytest.approx(place), 4)
    assert len(archive) == 9


def test_a_click_on_the_map_shows_that_network_and_the_command_that_exports_it(tmp_path, visit):
    result = skerry.evolve(spots, seed=1, evaluations=600, workers=0, out=tmp_path / "run")
    page = visit(result.report.as_uri())
    assert {"measures", "archive"} <= shown(page)
    assert points(page, "archive", "customdata", 0) == [
        one.network.digest for one in result.archive
    ]
    page.locator("#archive .point").nth(20).click(force=True)
    network = result.archive[20].network
    page.locator("#network .command", has_text=f"--member {network.digest}").wait_for()
    titles = page.locator("#network path[data-ends] title").all_text_contents()
    weights = [float(title.split()[1].rstrip(",")) for title in titles]
    assert sorted(weights) == pytest.approx(sorted(network.genome.links["weight"]), rel=1e-3)
    assert "<b>y</b>" in page.locator("#archive .pairs").text_content()
    assert not cut_off_on_a_phone(page)
    skerry.export(result.folder, tmp_path / "net.json", member=network.digest)
    assert skerry.load(tmp_path / "net.json").digest == network.digest
    assert skerry.load(result.folder, member=network.digest).digest == network.digest
    with pytest.raises(skerry.UserError, match="has no network 'abc'"):
        skerry.export(result.folder, tmp_path / "net.json", member="abc")
