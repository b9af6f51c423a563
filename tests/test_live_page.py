"""The live page in a real browser, beside real runs."""

import re
import shlex
import signal
import threading
from contextlib import ExitStack, closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from clusters import Commands, eventually, result_of
from pages import cut_off_on_a_phone, points, rows, too_faint, total
from playwright.sync_api import expect

import skerry
from skerry.report import activity
from skerry.report.live import LOOPBACK, Dashboard
from skerry_common.wire.addresses import Address
from skerry_server.store.database import holds_run

BRIEFLY = {"seed": 1, "generations": 3, "workers": 0}
# The test steers it by making files.
STEERED = """
import os, time, skerry

@skerry.task(inputs=1, outputs=1, memory=False, noisy=False)
def steered(net):
    time.sleep(0.01)
    while os.path.exists("hang"):
        open("hanging", "w").close()
        time.sleep(0.05)
    if os.path.exists("break"):
        return "<b>text</b>"
    if (digit := int(net.digest[:8], 16) % 8) < 2:
        raise [KeyError("speed"), ValueError("too far")][digit]
    return float(os.path.exists("done"))
"""
TASK = "steered.py:steered", "--seed", 1, "--set", "verify=false", "--out", "run"
FOR_LONG = *TASK, "--workers", 0, "--time", 200


@pytest.fixture
def commands(tmp_path):
    (tmp_path / "steered.py").write_text(STEERED)
    with closing(Commands(tmp_path)) as commands:
        yield commands


@pytest.fixture
def serve():
    """As `skerry watch` does, but sooner."""

    def start(folder, address=LOOPBACK):
        eventually(lambda: holds_run(folder))
        (dashboard := servers.enter_context(closing(Dashboard(folder, address)))).start()
        return dashboard

    with ExitStack() as servers:
        yield start


def address_in(process):
    return eventually(lambda: re.search(r"http://\S+(?=\n)", process.log.read_text()))[0]


def advice(page):
    return shlex.split(page.locator("#notice pre").text_content())[1:]


def counts(page):
    lines = page.locator("#failures summary").all_text_contents()
    return {line.partition(" × ")[2]: int(line.partition(" × ")[0]) for line in lines}


def test_the_dashboard_shows_its_progress_and_keeps_the_focus_to_the_end(visit, commands, tmp_path):
    run = commands.start("run", *FOR_LONG, "--target-score", 1, "--dashboard", "--json")
    page = visit(address_in(run).rstrip("/"))

    expect(page.locator("#status")).to_have_text("Running")
    (tab := page.get_by_role("button", name="seconds")).press("Enter")
    before = points(page, "history", "x", 0)
    eventually(lambda: points(page, "history", "x", 0) != before)
    expect(tab).to_be_focused()
    text, share = page.locator("#progress").evaluate("p => [p.textContent, p.firstChild.value]")
    done, left = map(float, re.match(r"(\S+) s of 3.33 min · about (\S+) min left", text).groups())
    assert (share, left) == pytest.approx((done / 200, (200 - done) / 60), rel=0.06)
    (tmp_path / "done").touch()
    expect(page.locator("#status")).to_have_text("Solved")
    expect(total(page, "Evaluations")).to_have_text(f"{result_of(run)['evaluations']:,}")
    expect(page.locator("#progress")).to_be_hidden()


def test_a_server_says_how_to_join_and_neither_it_nor_a_worker_looks_busy_once_dead(
    visit, serve, commands, tmp_path
):
    server = commands.start("server", *TASK, "--listen", "127.0.0.1:0", "--evaluations", 50_000)
    page = visit(serve(tmp_path / "run").url)

    def states():
        return sorted((row["state"], row["busy"] != "–") for row in rows(page, "workers"))

    expect(page.locator("#status")).to_have_text("Waiting for workers")
    expect(page.locator("#progress")).to_contain_text("0 of 50,000 evaluations")
    join = advice(page)
    first, _ = [commands.start(*join, "--processes", 1) for _ in range(2)]
    eventually(lambda: states() == [("working", True)] * 2)
    first.kill()
    eventually(lambda: states() == [("gone", False), ("working", True)])
    expect(page.locator("#status")).to_have_text("Running")
    server.kill()
    expect(page.locator("#status")).to_have_text("Killed")
    assert states() == [("gone", False), ("stopped", False)]
    assert advice(page) == ["resume", str(tmp_path / "run"), "--listen", join[1]]
    assert too_faint(page) == cut_off_on_a_phone(page) == []


@pytest.mark.long
def test_watch_follows_through_sigterm_and_a_resume_and_keeps_the_failures(
    visit, commands, tmp_path
):
    run = commands.start("run", *FOR_LONG)
    eventually((tmp_path / "run" / "best.json").exists)
    page = visit(address_in(watch := commands.start("watch", "run")))

    eventually(lambda: len(counts(page)) == 2)
    run.terminate()
    expect(page.locator("#status")).to_have_text("Interrupted and saved")
    before, more = counts(page), int(total(page, "Evaluations").inner_text().replace(",", "")) + 80
    run.wait()
    resumed = commands.start(*advice(page), "--evaluations", more, "--workers", 0, "--json")
    expect(page.locator("#status")).to_have_text("Reached the limit on evaluations")
    assert counts(page).keys() == {"KeyError: 'speed'", "ValueError: too far"}
    assert sum(before.values()) < sum(counts(page).values()) == result_of(resumed)["failures"]
    watch.send_signal(signal.SIGINT)
    assert watch.wait() == 0
    expect(page.locator("#status")).to_have_text("Out of touch with the run")


def test_the_dashboard_follows_resumes_and_tells_no_stranger_the_next_secret(new_page, commands):
    run, asked = commands.start("run", *FOR_LONG, "--dashboard"), []

    class Stranger(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(403)

    with new_page() as page:
        page.goto(first := address_in(run))
        expect(page.locator("#network")).to_be_visible()
        run.terminate()
        expect(page.locator("#status")).to_have_text("Interrupted and saved")
        resume = *advice(page), "--workers", 0
        run.wait()
        with ThreadingHTTPServer(("127.0.0.1", urlsplit(first).port), Stranger) as stranger:
            while len(asked) < 2:
                stranger.handle_request()
        for stop, status in (signal.SIGKILL, "Out of touch"), (signal.SIGINT, "Interrupted"):
            run = commands.start(*resume)
            expect(page.locator("#status")).to_have_text("Running")
            assert page.url == address_in(run) and urlsplit(page.url).path not in "".join(asked)
            run.send_signal(stop)
            expect(page.locator("#status")).to_contain_text(status)
            run.wait()


@pytest.mark.parametrize(
    ("cause", "status", "notice"),
    [
        ("Ctrl-C", "Interrupted and saved", "Ctrl-C"),
        ("break", "Stopped by an error", "steered returned '<b>text</b>'"),
    ],
)
def test_the_dashboard_and_the_report_say_what_cut_the_run_short(
    visit, commands, tmp_path, cause, status, notice
):
    run = commands.start("run", *FOR_LONG, "--dashboard")
    live = visit(address_in(run))

    expect(live.locator("#network")).to_be_visible()
    live.wait_for_event("response")  # It has loaded, and follows the run.
    run.send_signal(signal.SIGINT) if cause == "Ctrl-C" else (tmp_path / cause).touch()
    run.wait()
    for page in live, visit((tmp_path / "run" / "report.html").as_uri()):
        expect(page.locator("#status")).to_have_text(status)
        expect(page.locator("#notice")).to_contain_text(notice)


def test_a_run_held_up_in_a_trial_does_not_look_busy_and_says_when_it_is_interrupted(
    visit, serve, commands, tmp_path, monkeypatch
):
    monkeypatch.setattr(activity, "QUIET_SECONDS", 0.5)
    run = commands.start("run", *FOR_LONG)
    eventually((tmp_path / "run" / "best.json").exists)
    (tmp_path / "hang").touch()
    page = visit(serve(tmp_path / "run").url)

    eventually((tmp_path / "hanging").exists)
    expect(page.locator("#status")).to_have_text("No recent save")
    expect(page.locator("#workers td")).to_contain_text(["unknown"])
    run.send_signal(signal.SIGINT)
    expect(page.locator("#status")).to_have_text("Interrupted and saved")


@skerry.task(inputs=1, outputs=1, minimize=True, memory=False)
def bowl(net):
    return 1e-9 + (net.step([1])[0] - 0.3) ** 2


def test_a_zoomed_plot_still_shows_its_line_when_the_scale_changes(visit, serve, tmp_path):
    skerry.evolve(bowl, out=tmp_path, algorithm="cma", **BRIEFLY | {"generations": 1})
    page = visit(serve(tmp_path).url)
    plot, logarithmic = page.locator("#history .plot"), page.get_by_label("Log scale")

    def view():
        kind, ends = plot.evaluate("({ layout }) => [layout.yaxis.type, layout.yaxis.range]")
        return [10**end for end in ends] if kind == "log" else ends

    def zoom():
        box, before = plot.locator(".nsewdrag").bounding_box(), view()
        page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 0.3 * box["height"])
        page.mouse.down()
        page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 0.6 * box["height"], steps=3)
        page.mouse.up()
        eventually(lambda: view() != before)

    expect(logarithmic).not_to_be_checked()
    zoom()
    result = skerry.resume(tmp_path, bowl, generations=60, workers=0)
    expect(total(page, "Generations")).to_have_text("60")
    expect(logarithmic).to_be_checked()  # The scores now span many powers of ten.
    assert view()[0] < result.score < view()[1]
    zoom()
    logarithmic.uncheck()
    assert view()[0] < result.score < view()[1]


def test_a_refusal_or_a_fault_of_the_server_marks_the_figures_as_old(visit, serve, tmp_path):
    skerry.evolve(bowl, out=tmp_path / "run", **BRIEFLY)
    page = visit((first := serve(tmp_path / "run")).url)

    (tmp_path / "run").rename(tmp_path / "moved")
    expect(page.locator("#notice")).to_contain_text("holds no run")
    expect(page.locator("#status")).to_have_text("Out of touch with the run")
    (tmp_path / "moved").rename(tmp_path / "run")
    expect(page.locator("#status")).to_have_text("Reached the limit on generations")
    expect(page.locator("#notice")).to_be_hidden()
    first.close()
    serve(tmp_path / "run", Address(*first.server_address))  # With a new secret.
    expect(page.locator("#notice")).to_contain_text("refuses this address")
    expect(page.locator("#status")).to_have_text("Out of touch with the run")


def test_another_page_cannot_read_the_dashboard_even_with_its_address(new_page, tmp_path):
    result = skerry.evolve("tracker", out=tmp_path / "ant", population=20, **BRIEFLY)
    other = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    attempt = "([url, mode]) => fetch(url, { mode }).then(() => 'loaded', () => 'refused')"
    with other, closing(Dashboard(result.folder)) as dashboard, new_page() as page:
        threading.Thread(target=other.serve_forever, args=[0.05], daemon=True).start()
        dashboard.start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")

        assert page.evaluate(attempt, [page.url, "cors"]) == "loaded"
        for mode in "cors", "no-cors":
            assert page.evaluate(attempt, [f"{dashboard.url}content.json", mode]) == "refused"
        other.shutdown()
