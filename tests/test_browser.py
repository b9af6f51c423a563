"""The report and the live page in headless Chromium."""

import csv
import os
import re
import shutil
import signal
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from clusters import Commands, eventually, result_of
from playwright.sync_api import expect, sync_playwright

import skerry
from skerry.report.live import Dashboard

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
ALWAYS = {"history", "network", "front", "ancestry", "workers", "settings"}
BRIEFLY = {"seed": 1, "generations": 3, "workers": 0}
HOSTILE = ["</script><i>", "<img src=x>", '"a" &lt; */', "=1\n<b>b</b>", "%{x}$x$<br>"]
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a page, which must then log no error and ask for nothing beyond its own address."""
    faults = []
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        page.set_default_timeout(90_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))

        def go(url):
            own = url, "data:", "blob:"
            page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
            page.goto(url)
            return page

        yield go
    assert not faults


@pytest.fixture
def commands(tmp_path):
    with closing(Commands(tmp_path)) as commands:
        yield commands


def shown(page):
    return set(page.locator("section:visible").evaluate_all("all => all.map(one => one.id)"))


def total(page, name):
    return page.locator("#totals div", has_text=name).locator("dd")


def points(page, section, key):
    return page.locator(f"#{section} .plot").first.evaluate(f"node => node.data.at(-1).{key}")


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return eventually(lambda: page.evaluate("document.documentElement.scrollWidth <= 360"), 60)


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def address_in(process):
    return eventually(lambda: re.search(r"http://\S+(?=\n)", process.log.read_text()))[0]


def test_the_ants_report_replays_its_trail_and_draws_any_network_of_the_front(visit, tmp_path):
    options = {"algorithm": "gnarl", "generations": 40, "islands": 2}
    result = skerry.evolve("tracker", out=tmp_path, **BRIEFLY | options)
    page = visit(result.report.as_uri())

    assert shown(page) == ALWAYS | {"trail", "behaviour"}
    expect(page.locator("#trail output")).to_contain_text(f"{result.score:g} of 89 eaten")
    expect(page.locator("#history .legendtext")).to_have_text(["island 0", "island 1"])
    expect(page.locator("#behaviour figcaption p")).to_contain_text(["food ahead", "no food"])
    expect(page.locator("#behaviour h3").last).to_have_text("On an empty grid")
    expect(page.locator("#settings pre")).to_contain_text("skerry run tracker --seed 1 --gen")
    page.locator("#trail input").fill("0")
    expect(page.locator("#trail output")).to_have_text("0 of 89 eaten, step 0")
    page.get_by_role("button", name="Replay").click()
    expect(page.locator("#trail output")).not_to_contain_text("step 0")

    links = page.locator("#network path[data-ends]")
    expect(links).to_have_count(result.links)
    page.locator("#network [data-neuron]").last.locator("circle").hover(force=True)
    expect(page.locator("#network .note")).to_contain_text("no-op: tanh, bias")
    page.locator("#front .point").first.click(force=True)
    expect(links).to_have_count(points(page, "front", "x[0]"))
    assert points(page, "front", "x[0]") < result.links
    assert fits_a_phone(page)


def test_hostile_names_stay_text_beside_a_confusion_matrix_and_the_learners(visit, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.3, (200, 4))
    rows = [[*(noise[k] + k % 5), HOSTILE[k % 5]] for k in range(200)]
    data = write_table(tmp_path / "<i>'&.csv", HOSTILE, rows)
    options = {"target": HOSTILE[4], "algorithm": "gannag", "population": 8, **BRIEFLY}
    result = skerry.evolve(str(data), out=tmp_path / "<i>", **options)
    page = visit(result.report.as_uri())

    assert shown(page) == ALWAYS | {"targets", "learners"}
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
    assert fits_a_phone(page)


def test_the_residuals_of_a_regression_give_its_score(visit, tmp_path):
    rows = [(a, b, a * b) for a, b in np.random.default_rng(0).normal(size=(300, 2))]
    data = write_table(tmp_path / "product.csv", ["a", "b", "c"], rows)
    result = skerry.evolve(str(data), target="c", out=tmp_path / "run", **BRIEFLY)
    page = visit(result.report.as_uri())

    assert shown(page) == ALWAYS | {"targets"}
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


def test_a_functions_report_says_why_trials_failed(visit, tmp_path):
    @skerry.task(inputs=1, outputs=1, minimize=True)
    def choosy(net):
        if (output := net.step([1])[0]) < 0:
            raise ValueError("<b>below</b> zero")
        return output

    result = skerry.evolve(choosy, out=tmp_path, **BRIEFLY)
    page = visit(result.report.as_uri())

    expect(page.locator("#workers .note")).to_have_text(f"{result.failures} trials failed.")
    expect(page.locator("#workers li")).to_contain_text(["<b>below</b> zero"])


@pytest.mark.parametrize("task", ["gym:CartPole-v1", "tomita:1"])
def test_other_kinds_of_task_have_a_report(visit, tmp_path, task):
    result = skerry.evolve(task, out=tmp_path, **BRIEFLY)
    page = visit(result.report.as_uri())

    assert shown(page) >= ALWAYS - {"front", "ancestry"}
    expect(total(page, "Evaluations")).to_have_text(f"{result.evaluations:,}")


def test_the_dashboard_follows_a_run_to_its_end(visit, commands, tmp_path):
    (tmp_path / "waiting.py").write_text(
        "import os, time, skerry\n"
        "@skerry.task(inputs=1, outputs=1)\n"
        "def waiting(net):\n"
        "    time.sleep(0.01)\n"
        "    return float(os.path.exists('done'))\n"
    )
    limits = "--target-score", 1, "--time", 200
    run = commands.start("run", "waiting.py:waiting", *limits, "--dashboard", "--json")
    page = visit(address_in(run))

    expect(page.locator("#status")).to_have_text("Running")
    expect(page.locator("#history")).to_be_visible()
    before = len(points(page, "history", "x"))
    eventually(lambda: len(points(page, "history", "x")) > before)
    (tmp_path / "done").touch()
    expect(page.locator("#status")).to_have_text("Solved")
    expect(total(page, "Evaluations")).to_have_text(f"{result_of(run)['evaluations']:,}")


def test_a_killed_run_can_be_reported_and_watched_as_it_resumes(visit, commands, tmp_path):
    run = commands.start("run", "tracker", "--set", "task.steps=50", "--workers", 0, "--out", "ant")
    eventually((tmp_path / "ant" / "best.json").exists)
    run.kill()
    run.wait()
    assert commands.start("report", "ant").stdout.read() == "ant/report.html\n"
    watch = commands.start("watch", "ant")
    page = visit(address_in(watch))

    expect(page.locator("#status")).to_have_text("Unfinished")
    result = skerry.resume(tmp_path / "ant", generations=1, workers=0)
    expect(page.locator("#trail output")).to_contain_text(f"{result.score:g} of 89 eaten")
    watch.send_signal(signal.SIGINT)
    assert watch.wait() == 0


def test_another_page_cannot_read_the_dashboard_even_with_its_address(browser, tmp_path):
    result = skerry.evolve("tracker", out=tmp_path / "ant", population=20, **BRIEFLY)
    other = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    attempt = "([url, mode]) => fetch(url, { mode }).then(() => 'loaded', () => 'refused')"
    with other, closing(Dashboard(result.folder)) as dashboard, browser.new_page() as page:
        threading.Thread(target=other.serve_forever, args=[0.05], daemon=True).start()
        dashboard.start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")

        assert page.evaluate(attempt, [page.url, "cors"]) == "loaded"
        for mode in "cors", "no-cors":
            assert page.evaluate(attempt, [f"{dashboard.url}content.json", mode]) == "refused"
        other.shutdown()
