"""All of the report that needs no browser."""

import http.client
import json
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from clusters import finished
from hypothesis import given
from hypothesis import strategies as st
from support import network_of, random_genome
from test_recordings import hums

import skerry
from skerry.report.content import content
from skerry.report.live import Dashboard
from skerry.report.page import write_report
from skerry_common.interface import Input, Interface, Output
from skerry_common.network.drawing import network_svg
from skerry_common.network.file import to_json
from skerry_common.network.labels import shortened
from skerry_common.wire.addresses import Address
from skerry_server.store.reader import RunFolder

SVG = "{http://www.w3.org/2000/svg}"
SMALL = to_json(random_genome(0), network_of(random_genome(0)).interface).decode()
BRIEFLY = {"seed": 1, "generations": 3, "population": 50, "workers": 0}


@pytest.fixture
def result(tmp_path):
    return skerry.evolve("tracker", out=tmp_path / "ant", **BRIEFLY)


@pytest.fixture
def dashboard(result):
    with closing(Dashboard(result.folder)) as dashboard:
        dashboard.start()
        yield dashboard


def ask(dashboard, path, method="GET", **headers):
    with closing(http.client.HTTPConnection(*dashboard.server_address)) as connection:
        connection.request(method, path, headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.headers, answer.read()


def wires(svg):
    return [p for p in ElementTree.fromstring(svg).iter(f"{SVG}path") if p.get("data-ends")]


@pytest.mark.parametrize("seed", range(12))
def test_the_drawing_has_every_link_with_its_sign_and_delay(seed):
    genome = random_genome(seed, hidden=seed * seed, links=seed**3)

    drawn = [
        (path.get("data-ends"), path.get("stroke") == "#f0682f", "stroke-dasharray" in path.attrib)
        for path in wires(network_svg(genome, network_of(genome).interface))
    ]

    links = genome.links.tolist()
    assert sorted(drawn) == sorted((f"{s} {t}", w < 0, d > 0) for s, t, w, d, _ in links)


def test_a_drawing_that_leaves_links_out_says_so_and_strands_no_neuron():
    genome = random_genome(0, hidden=40, links=3000)

    svg = network_svg(genome, network_of(genome).interface, most_links=200)

    assert f"200 of {len(genome.links):,} links shown" in svg
    targets = {int(path.get("data-ends").split()[1]) for path in wires(svg)}
    assert len(wires(svg)) == 200 and targets == set(genome.links["target"])


def test_names_stay_text_in_the_drawing():
    interface = Interface((Input("</text>&\"'"),), (Output("y", label="{0}\0\n]]>"),))

    svg = skerry.Network(random_genome(0, 1, 1), interface)._repr_svg_()

    texts = [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]
    assert {"</text>&\"'", "{0}  ]]>"} <= set(texts)


@given(st.lists(st.text("ab =", max_size=60), min_size=1, max_size=30), st.integers(7, 40))
def test_unlike_names_stay_unlike_when_they_are_shortened(names, most):
    short = shortened(names, most)

    assert len({*short}) == len({*names}) and max(map(len, short)) <= most


def test_no_point_is_offered_that_export_would_not_give(tmp_path):
    # Curved, and noisy enough that the validation rows cannot tell large networks apart.
    rng = np.random.default_rng(0)
    table = {name: rng.normal(size=1100) for name in "abcdef"}
    table["y"] = table["a"] * table["b"] + 3 * rng.normal(size=1100)
    options = {"algorithm": "gannag", "population": 12, "generations": 6, "workers": 0}
    runs = (
        skerry.evolve(pl.DataFrame(table), target="y", out=tmp_path / str(k), seed=k, **options)
        for k in range(6, 60)
    )
    result = next(run for run in runs if RunFolder(run.folder).front()[-1].links > 2 * run.links)

    shown = content(RunFolder(result.folder))

    assert max(point["links"] for point in shown["front"] if "id" in point) == result.links
    for each in shown["networks"]:
        network = skerry.export(result.folder, tmp_path / "net.json", max_links=each["links"])
        assert network_svg(network.genome, network.interface) == each["wide"]


def test_a_refitted_champion_keeps_its_point_and_recordings_have_no_attractors(tmp_path):
    result = skerry.evolve(hums(3, 0), out=tmp_path, seed=1, evaluations=4, workers=0)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as database, database:
        database.execute("UPDATE front SET links = links + 1, network = ?", [SMALL])

    shown = content(RunFolder(tmp_path))

    assert [one["links"] for one in shown["front"] if one.get("id") == "champion"] == [result.links]
    assert shown["behaviour"] is None


def test_a_front_offers_no_sizes_ranked_by_one_objective(tmp_path):
    @skerry.task(inputs=2, outputs=2, objectives={"a": "max", "b": "max"})
    def both(net):
        return dict(zip("ab", np.sin(9 * net.step([1, 0.5])), strict=True))

    skerry.evolve(both, out=tmp_path, seed=1, evaluations=300, workers=0)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as database, database:
        database.execute("INSERT OR REPLACE INTO front VALUES (0, 9, ?)", [SMALL])

    assert [one["id"] for one in content(RunFolder(tmp_path))["networks"]] == ["champion"]


def test_a_killed_run_has_a_report_that_says_so(result):
    with closing(sqlite3.connect(result.folder / "run.sqlite")) as database, database:
        database.execute("DELETE FROM facts WHERE name IN ('result', 'remarks', 'exhibit')")

    assert finished("report", result.folder).stdout == f"{result.report}\n"
    assert '"status":"Killed"' in result.report.read_text()


def test_a_result_shows_its_score_and_its_network_in_a_notebook(result):
    shown = result._repr_html_()

    assert f">{result.score:g}</b>" in shown and result.network._repr_svg_() in shown


def test_a_report_that_cannot_be_written_costs_no_result(tmp_path, caplog):
    (tmp_path / "report.html").mkdir()

    result = skerry.evolve("tracker", out=tmp_path, **BRIEFLY)

    assert result.report is None and skerry.load(tmp_path).digest == result.digest
    assert "skerry report" in caplog.text
    with pytest.raises(skerry.UserError, match="--out"):
        write_report(tmp_path)


def test_a_long_history_is_thinned_and_keeps_its_ends(result):
    rows = [(g, k, g * 9, g, g, g, g, 1, 1, 0) for g in range(4, 30_001) for k in (0, 1)]
    with closing(sqlite3.connect(result.folder / "run.sqlite")) as database, database:
        database.executemany(f"INSERT INTO history VALUES ({'?, ' * 10}0, NULL)", rows)

    first, second = (one["generation"] for one in content(RunFolder(result.folder))["islands"])

    assert (first[0], first[-1], second[-1]) == (1, 30_000, 30_000)
    assert 400 < len(first) <= 501


def test_the_live_page_is_on_loopback_and_needs_its_secret(dashboard, result):
    secret = urlsplit(dashboard.url).path

    status, _, body = ask(dashboard, f"{secret}content.json")

    assert dashboard.server_address[0] == "127.0.0.1"
    assert status == 200 and json.loads(body)["totals"]["digest"] == result.digest
    again = ask(dashboard, f"{secret}content.json?{json.loads(body)['stamp']}")[2]
    assert b"<svg" in body and b"<svg" not in again
    assert ask(dashboard, secret[:-1])[1]["Location"] == secret
    for path in "/", "/content.json", f"{secret[:-2]}/", secret[:-2], "/%ff/":
        assert ask(dashboard, path)[0] == 403
    for name in "run.sqlite", "../best.json":
        assert ask(dashboard, secret + name)[0] == 404
    for method in "POST", "PUT", "DELETE", "OPTIONS":
        assert ask(dashboard, secret, method)[0] == 501


def test_the_live_page_answers_to_no_other_name_and_no_other_origin(dashboard):
    path = f"{urlsplit(dashboard.url).path}content.json"

    for host in "localhost:9", "127.0.0.1", "[::1]:9":  # As through a tunnel.
        assert ask(dashboard, path, Host=host)[0] == 200
    for host in "rebound.example", "127.0.0.1.example:9", "localhost.example", "[", "":
        assert ask(dashboard, path, Host=host)[0] == 403
    for origin in "http://other.example", "http://127.0.0.1:9", "null":
        assert ask(dashboard, path, Origin=origin)[0] == 403


def test_a_port_in_use_and_a_run_without_a_folder_are_refused(dashboard, result):
    with pytest.raises(skerry.UserError, match="--listen"):
        Dashboard(result.folder, Address(*dashboard.server_address))
    with pytest.raises(skerry.UserError, match="out="):
        skerry.evolve("tracker", dashboard=True)
