import json
import math
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from stored.make import answers

import skerry
from skerry.report.page import write_report
from skerry_common.network.file import from_json
from skerry_server.store.reader import RunFolder

HERE = Path(__file__).parent
SAMPLES = sorted(path.parent for path in HERE.glob("stored/*/*/run.sqlite"))


def test_the_documented_network_file_computes_what_the_page_says(tmp_path):
    page = (HERE.parent / "docs" / "formats.md").read_text()
    (tmp_path / "net.json").write_text(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])

    outputs = skerry.load(tmp_path / "net.json").step([0.25])

    assert outputs[0] == pytest.approx(math.tanh(0.5 + 2 * 0.25), abs=1e-3)


@pytest.fixture(params=SAMPLES, ids=lambda path: f"{path.parent.name}-{path.name}")
def stored(request, tmp_path, monkeypatch):
    """A run's name, in a copy of its version's folder."""
    monkeypatch.chdir(shutil.copytree(request.param.parent, tmp_path / "stored"))
    return request.param.name


def test_a_stored_network_gives_the_answers_that_it_gave_then(stored):
    assert answers(stored) == json.loads(Path("answers.json").read_text())[stored]
    assert skerry.load(stored).digest == RunFolder(Path(stored)).facts()["result"]["digest"]


def test_a_stored_run_is_reported_and_resumed(stored):
    run = RunFolder(Path(stored))
    result, history = run.facts()["result"], run.history()
    assert all(len(from_json(each.network)[0].links) == each.links for each in run.front())
    assert result["digest"] in write_report(run.path, analyse=False).read_text()

    assert skerry.resume(stored, workers=0).summary() == result
    events, front = run.events(), run.front()
    resumed = skerry.resume(stored, generations=result["generations"] + 1, workers=0)

    assert resumed.evaluations > result["evaluations"] or result["solved"]
    assert resumed.seconds >= result["seconds"]
    assert run.history()[: len(history)] == history and run.events()[: len(events)] == events
    if resumed.standard_error is None:
        sign = -1 if run.facts()["brief"]["minimize"] else 1
        assert max(sign * each.score for each in run.front()) >= sign * front[-1].score
    assert skerry.resume(stored, generations=result["generations"] + 2, workers=0).network


@pytest.mark.parametrize("version", {path.parent for path in SAMPLES}, ids=lambda path: path.name)
def test_a_stored_table_grows_from_its_summary(version):
    options = {"seed": 1, "workers": 0, "population": 4, "generations": 2}
    grown = skerry.grow(version / "table", version / "yews.csv", **options).network
    trees = pl.read_csv(version / "trees.csv")

    assert grown.labels == ["ash", "elm", "yew"]
    assert (grown.predict(trees) == trees["tree"].to_numpy()).mean() > 0.8


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [("function", "x * x", "x * x * x"), ("simulation", "-abs(state.x)", "-2 * abs(state.x)")],
)
def test_an_edit_shows_in_a_run_from_another_python(tmp_path, name, before, after):
    folder = shutil.copytree(HERE / "stored" / "version-1", tmp_path / "stored")
    (folder / "own.py").write_text((folder / "own.py").read_text().replace(before, after))
    saved = (folder / name / "best.json").read_bytes()

    command = [sys.executable, "-m", "skerry", "resume", name, "--generations", "5"]
    refused = subprocess.run(command, cwd=folder, capture_output=True, text=True)

    assert refused.returncode and "has changed" in refused.stderr
    assert (folder / name / "best.json").read_bytes() == saved


def test_an_old_search_starts_again_from_its_champion_and_says_so(tmp_path, caplog):
    folder = shutil.copytree(HERE / "stored" / "version-1" / "tracker-gnarl", tmp_path / "run")
    before = RunFolder(folder).facts()["result"]

    resumed = skerry.resume(folder, evaluations=before["evaluations"] + 1, workers=0)

    assert (resumed.score, resumed.evaluations) == (before["score"], before["evaluations"] + 1)
    assert "starts again from the run's best networks" in caplog.text
