"""The report in a real browser."""

import csv
import shlex
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from pages import cut_off_on_a_phone, points, rows, shown, too_faint, total
from playwright.sync_api import expect

import skerry
from skerry.cli.main import app
from skerry.report.page import write_report
from skerry_common.kernels.compiling import cached
from skerry_server.store.reader import RunFolder

ALWAYS = {"history", "network", "front", "ancestry", "workers", "settings"}
BRIEFLY = {"seed": 1, "generations": 3, "workers": 0}
HOSTILE = ["</script><i>", "<img src=x>", '"a" &lt; */', "=1\n<b>b</b>", "%{x}$x$<br>"]
BIRDS = [f"Chinstrap penguin (Pygoscelis antarctica), {age}" for age in ("adult", "chick", "egg")]


def write_table(path, header, table):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *table])
    return path


@pytest.fixture(scope="module")
def ant(tmp_path_factory):
    options = {"algorithm": "gnarl", "generations": 40, "islands": 2}
    folder = tmp_path_factory.mktemp("an ant's run")
    options["set"] = {"island.1.population": 30}
    return skerry.evolve("tracker", out=folder, **BRIEFLY | options)


@pytest.fixture(scope="module")
def birds(tmp_path_factory):
    folder, noise = tmp_path_factory.mktemp("birds"), np.random.default_rng(0).normal(size=(300, 2))
    names = [f"THE LENGTH IN MILLIMETRES OF THE {part}" for part in ("BILL", "FLIPPER")]
    table = [[*(noise[k] + k % 3), BIRDS[k % 3]] for k in range(300)]
    data = write_table(folder / "birds.csv", [*names, "kind"], table)
    options = {"algorithm": "gannag", "population": 8, "generations": 5, "max_links": 120}
    return skerry.evolve(str(data), target="kind", out=folder / "run", **BRIEFLY | options)


@pytest.fixture(params=["ant", "birds"])
def result(request):
    return request.getfixturevalue(request.param)


def test_the_ants_report_replays_its_trail(visit, ant):
    page = visit(ant.report.as_uri())

    assert shown(page) == ALWAYS | {"trail", "behaviour", "islands"}
    expect(page.locator("#trail output")).to_contain_text(f"{ant.score:g} of 89 eaten")
    expect(page.locator("#behaviour figcaption p")).to_contain_text(["food ahead", "no food"])
    expect(page.locator("#behaviour h3").last).to_have_text("On an empty grid")
    expect(page.locator("#settings pre")).to_contain_text("skerry run tracker --seed 1 --gen")
    page.locator("#trail input").fill("0")
    expect(page.locator("#trail output")).to_have_text("0 of 89 eaten, step 0")
    page.get_by_role("button", name="Replay").click()
    expect(page.locator("#trail output")).not_to_contain_text("step 0")
    assert too_faint(page) == []


def test_the_ants_outputs_are_named_as_actions(visit, ant):
    actions = ["move forward", "turn left", "turn right", "do nothing"]
    page = visit(ant.report.as_uri())

    assert page.locator("#network [data-neuron] text").all_text_contents()[2:] == actions
    axes = page.locator("#behaviour .annotation-text").all_text_contents()
    assert axes and {name.removesuffix(" →") for name in axes} <= {*actions}
    page.locator("#network [data-neuron]").last.locator("circle").hover(force=True)
    expect(page.locator("#network .neuron")).to_contain_text("do nothing: tanh, bias")
    network = skerry.load(ant.folder)
    for step, sight in enumerate(ant.exhibit["inputs_seen"][:12], 1):
        page.locator("#trail input").fill(str(step))
        assert (
            page.locator("#trail output")
            .text_content()
            .endswith(actions[network.step(sight).argmax()])
        )


def test_islands_have_a_table(visit, ant):
    page = visit(ant.report.as_uri())

    expect(page.locator("#history .legendtext")).to_have_text(["island 0", "island 1"])
    last = {row.island: row for row in ant.history}
    assert [(row["search"], row["score"], row["links"]) for row in rows(page, "islands")] == [
        (search, f"{last[k].champion:g}", str(last[k].links))
        for k, search in enumerate(["gnarl", "gnarl, population 30"])
    ]


def test_each_point_of_the_front_gives_a_command_for_the_network_drawn(
    visit, result, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    page, sizes = visit(result.report.as_uri()), []

    for point in page.locator("#front .point").all():
        point.scroll_into_view_if_needed()
        sizes.append(size := points(page, "front", "x", 0)[len(sizes)])
        while page.locator("#network path[data-ends]").count() != size:
            point.click(force=True)  # Plotly takes quick clicks for a double one.
        _, *words = shlex.split(page.locator("#network pre").text_content())
        app([*words, "--format", "json"], standalone_mode=False)
        drawn = page.locator("#network path[data-ends]").evaluate_all(
            "all => all.map(link => `${link.dataset.ends} ${link.textContent}`)"
        )
        assert sorted(drawn) == sorted(
            f"{source} {target} weight {weight:.4g}, delay {delay}, age {age}"
            for source, target, weight, delay, age in skerry.load("net.h").genome.links.tolist()
        )

    assert len(sizes) > 1 and skerry.load("net.h").digest == result.digest


def test_scores_say_which_rows_they_are_on_and_why_the_line_gets_worse(visit, birds):
    page = visit(birds.report.as_uri())

    expect(total(page, "Test accuracy")).to_have_text(f"{birds.score:.5g}")
    for section in "history", "front":
        expect(page.locator(f"#{section} .ytitle")).to_have_text("validation accuracy")
    expect(page.locator("#network option").last).to_contain_text("Validation accuracy")
    assert "validation accuracy" in rows(page, "learners")[0]
    assert np.diff([row.champion for row in birds.history]).min() < 0
    expect(page.locator("#history .note")).to_contain_text("chosen by their loss")


def test_long_names_that_begin_alike_can_be_told_apart(visit, birds):
    page = visit(birds.report.as_uri())

    expect(page.locator("#targets li")).to_have_text(BIRDS)
    for ticks in "xtick", "ytick":
        numbers = [text[-1] for text in page.locator(f"#targets .{ticks}").all_text_contents()]
        assert sorted(numbers) == ["1", "2", "3"]
    labels = "all => all.map(one => [...one.querySelectorAll('text')].map(t => t.textContent))"
    drawn = [*filter(None, map("".join, page.locator("[data-neuron]").evaluate_all(labels)))]
    assert all(map(str.endswith, drawn, ["BILL", "FLIPPER", "adult", "chick", "egg"], strict=True))


def test_all_can_be_read_in_dark_mode_and_on_a_phone(visit, result):
    page = visit(result.report.as_uri(), dark=True)

    backgrounds = page.locator("section:visible, .plot:visible .main-svg:first-child").evaluate_all(
        "all => all.map(one => Number(getComputedStyle(one).backgroundColor.match(/\\d+/)))"
    )
    assert max(backgrounds) < 64
    assert too_faint(page) == cut_off_on_a_phone(page) == []


def test_the_keyboard_alone_reaches_points_neurons_and_commands(visit, birds):
    page = visit(birds.report.as_uri())

    def press(stop, *keys):
        """Tab on to there first."""
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.locator(f"{stop}:focus-visible").count():
                return [*map(page.keyboard.press, keys)]
        return pytest.fail(f"Tab does not reach {stop}.")

    press("#history button:nth-child(3)", "Enter")
    expect(page.locator("#history .xtitle")).to_have_text("generations")
    press("#history .plot", "ArrowRight")
    expect(page.locator("#history .hovertext")).to_contain_text(f"{birds.history[0].links} links")
    press("#targets .plot", "ArrowRight", "ArrowDown")
    expect(page.locator("#targets .hovertext")).to_contain_text(f"{BIRDS[1]} taken for {BIRDS[0]}")
    press("#network .drawing", "ArrowRight", "ArrowRight")
    expect(page.locator("#network .neuron")).to_contain_text("OF THE FLIPPER: input")
    press("#network .command button", "Enter")
    assert page.evaluate("String(getSelection())").startswith("skerry export")
    press("#front .plot", "ArrowRight")
    smallest = RunFolder(birds.folder).front()[0].links
    expect(page.locator("#network pre")).to_contain_text(f"--max-links {smallest} ")
    press("#learners .rows", "ArrowDown")
    expect(page.locator("#learners tbody tr").nth(1)).to_have_attribute("aria-current", "true")
    press("#settings summary", "Enter")
    expect(page.locator("#settings .pairs")).to_be_visible()


def test_hostile_names_stay_text_beside_a_confusion_matrix_and_the_learners(visit, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.3, (200, 4))
    table = [[*(noise[k] + k % 5), HOSTILE[k % 5]] for k in range(200)]
    data = write_table(tmp_path / "<i>'&.csv", HOSTILE, table)
    options = {"target": HOSTILE[4], "algorithm": "gannag", "population": 8, **BRIEFLY}
    result = skerry.evolve(str(data), out=tmp_path / "<i>", **options)
    page = visit(result.report.as_uri())

    assert shown(page) == ALWAYS | {"targets", "learners", "columns"}
    assert page.locator("h1").text_content() == "<i>'&"
    assert page.locator("img, b, :not(.bars) > i").count() == 0
    assert page.locator("script").count() == 3
    ticks = page.locator("#targets .ytick text").all_text_contents()
    assert {" ".join(tick.split()) for tick in ticks} == {" ".join(h.split()) for h in HOSTILE}
    assert set(HOSTILE[:3]) <= set(page.locator("#network text").all_text_contents())
    counted = sum(int(n or 0) for row in points(page, "targets", "text") for n in row)
    assert f"from {counted} rows" in page.locator("#remarks").text_content()
    page.locator("#learners tbody tr").last.click()
    assert page.locator("#learners .plot").last.locator(".point").count() > 0
    assert cut_off_on_a_phone(page) == []


def test_the_residuals_of_a_regression_give_its_score(visit, tmp_path):
    table = [(a, b, a * b) for a, b in np.random.default_rng(0).normal(size=(300, 2))]
    data = write_table(tmp_path / "product.csv", ["a", "b", "c"], table)
    result = skerry.evolve(str(data), target="c", out=tmp_path / "run", **BRIEFLY)
    page = visit(result.report.as_uri())

    assert shown(page) == ALWAYS | {"targets", "columns"}
    assert {*page.locator("#columns .bars span:not(.note)").all_text_contents()} == {"a", "b"}
    rmse = np.sqrt(np.mean(np.square(points(page, "targets", "y"))))
    assert rmse == pytest.approx(result.score, rel=1e-3)
    page.get_by_role("button", name="fit").click()
    expect(page.locator("#targets h2")).to_have_text("Predictions")


def test_a_forecast_is_drawn_over_its_series(visit, tmp_path):
    wave = np.sin(np.arange(300) / 3).round(3)
    data = write_table(tmp_path / "wave.csv", [HOSTILE[1]], wave[:, None])
    result = skerry.evolve(str(data), target=HOSTILE[1], forecast=2, out=tmp_path / "a", **BRIEFLY)
    page = visit(result.report.as_uri())

    assert shown(page) >= ALWAYS | {"forecasts", "behaviour"}
    assert points(page, "forecasts", "y")[-20:] == pytest.approx(wave[-20:], abs=0.1)
    expect(page.locator("#forecasts .ytitle")).to_have_text(HOSTILE[1])
    assert page.locator("img").count() == 0


def test_a_noisy_functions_report_says_why_trials_failed_and_its_line_got_worse(visit, tmp_path):
    @skerry.task(inputs=1, outputs=1, minimize=True)
    def choosy(net, rng):
        if (output := net.step([1])[0]) < 0:
            raise ValueError("<b>below</b> zero")
        return output + rng.normal()

    result = skerry.evolve(choosy, out=tmp_path, **BRIEFLY | {"generations": 30})
    page = visit(result.report.as_uri())

    expect(page.locator("#history .note")).to_contain_text("partly luck")
    reason = page.locator("#failures summary")
    expect(reason).to_have_text(f"{result.failures} × ValueError: <b>below</b> zero")
    reason.click()
    expect(page.locator("#failures pre")).to_contain_text("in choosy")
    assert rows(page, "workers")[0]["failures"] != "0"
    assert cut_off_on_a_phone(page) == []


def test_a_workers_speed_leaves_out_compiling(visit, tmp_path, monkeypatch):
    kernel, compiled = cached(lambda: 0, stamp="never kept"), []
    monkeypatch.setattr(kernel._cache, "_compile", lambda _: time.sleep(1.5))

    def compile_in_the_run(_):
        if not compiled:
            compiled.append(kernel.compile(()))

    @skerry.task(inputs=1, outputs=1)
    def steady(net):
        time.sleep(0.002)
        return net.step([1])[0]

    options = BRIEFLY | {"evaluations": 100, "generations": None, "callback": compile_in_the_run}
    began = time.perf_counter()
    result = skerry.evolve(steady, out=tmp_path, **options)
    rest = time.perf_counter() - began - 1.5
    page = visit(result.report.as_uri())

    assert compiled
    assert result.evaluations / float(rows(page, "workers")[0]["per second"]) < 1.1 * rest


@pytest.mark.parametrize("task", ["gym:CartPole-v1", "tomita:1"])
def test_other_kinds_of_task_have_a_report(visit, tmp_path, task):
    result = skerry.evolve(task, out=tmp_path, **BRIEFLY)
    page = visit(result.report.as_uri())

    assert shown(page) >= ALWAYS - {"front", "ancestry"}
    plotted = "training accuracy" if task == "tomita:1" else result.unit
    expect(page.locator("#history .ytitle")).to_have_text(plotted)
    expect(total(page, "Evaluations")).to_have_text(f"{result.evaluations:,}")


def test_a_run_of_format_1_has_a_report(visit, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "stored/version-1/series", tmp_path / "run")
    page = visit(write_report(folder, analyse=False).as_uri())

    assert shown(page) >= ALWAYS | {"forecasts"}
    expect(page.locator("#totals dt").first).to_have_text("Test RMSE")
    expect(page.locator("#history .ytitle")).to_have_text("validation RMSE")
