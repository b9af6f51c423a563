import math
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import skerry
from skerry.report.page import write_report
from skerry_common.network.file import from_json
from skerry_server.store.reader import RunFolder

HERE = Path(__file__).parent


def test_the_documented_network_file_computes_what_the_page_says(tmp_path):
    page = (HERE.parent / "docs" / "formats.md").read_text()
    (tmp_path / "net.json").write_text(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])

    outputs = skerry.load(tmp_path / "net.json").step([0.25])

    assert outputs[0] == pytest.approx(math.tanh(0.5 + 2 * 0.25), abs=1e-3)


def test_a_run_stored_in_version_1_still_opens(tmp_path):
    stored = HERE / "stored" / "version-1"
    shutil.copy(stored / "best.json", tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as database:
        database.executescript((stored / "run.sql").read_text())
    run = RunFolder(tmp_path)
    result = run.facts()["result"]

    assert skerry.load(tmp_path).digest == result["digest"]
    assert [row.generation for row in run.history()] == [*range(1, 13)]
    assert run.front()[-1].score == result["score"]
    assert len(from_json(run.front()[-1].network)[0].links) == run.front()[-1].links
    assert result["digest"] in write_report(tmp_path).read_text()
