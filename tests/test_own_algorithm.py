"""A user's own ask-and-tell class."""

import json
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
from clusters import finished

import skerry
from skerry_server.algorithms.registry import ALGORITHMS
from skerry_server.store.reader import RunFolder

EXAMPLE = Path(__file__).parents[1] / "examples" / "differential_evolution.py"
Evolution = runpy.run_path(str(EXAMPLE))["DifferentialEvolution"]


def test_the_example_is_short_and_solves_xor():
    assert len(EXAMPLE.read_text().splitlines()) < 60
    network = skerry.evolve("xor", algorithm=Evolution, seed=1, evaluations=50_000).network
    answers = [network.step(bits)[0] for bits in ([0, 0], [0, 1], [1, 0], [1, 1])]
    assert answers == pytest.approx([0, 1, 1, 0], abs=0.1)


def test_a_class_or_its_file_gives_one_result_on_any_workers_and_across_a_resume(tmp_path):
    whole = skerry.evolve("tracker", algorithm=Evolution, seed=1, evaluations=900, workers=0)
    flags = "--algorithm", f"{EXAMPLE}:DifferentialEvolution", "--seed", 1, "--out", "run"
    finished("run", "tracker", *flags, "--evaluations", 333, "--workers", 2, cwd=tmp_path)
    resumed = finished("resume", tmp_path / "run", "--evaluations", 900, "--json")
    assert json.loads(resumed.stdout)["digest"] == whole.digest
    command = shlex.split(RunFolder(tmp_path / "run").facts()["command"])
    assert (
        json.loads(finished(*command[1:], "--json", cwd=tmp_path).stdout)["digest"] == whole.digest
    )


def test_a_run_of_a_python_class_asks_for_it_again(tmp_path):
    skerry.evolve("xor", algorithm=Evolution, evaluations=30, out=tmp_path)
    assert "give it again" in finished("resume", tmp_path, "--evaluations", 60).stderr
    assert skerry.resume(tmp_path, algorithm=Evolution, evaluations=60).evaluations == 60


class Careless:
    def __init__(self, size, population):
        self.size = size

    def ask(self, rng):
        return np.zeros(self.size)

    def tell(self, rows, fitness):
        pass


class Hoarding(Careless):
    def __init__(self, size, population):
        self.rng = np.random.default_rng()


@pytest.mark.parametrize(
    ("algorithm", "message"),
    [
        (Careless, r"Careless\.ask returned.*a row of \d+ numbers"),
        (Hoarding, "a checkpoint cannot hold"),
        (int, "ask and tell"),
        ("cmaa", "Did you mean cma"),
    ],
)
def test_a_faulty_algorithm_is_named(algorithm, message):
    with pytest.raises(skerry.UserError, match=message):
        skerry.evolve("xor", algorithm=algorithm, evaluations=30)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_algorithm_in_the_registry_improves_and_resumes_alike(name, tmp_path):
    options = {"algorithm": name, "seed": 1, "population": 30, "workers": 0}
    whole = skerry.evolve("tracker", evaluations=3000, **options)
    skerry.evolve("tracker", evaluations=1000, out=tmp_path, **options)
    assert skerry.resume(tmp_path, evaluations=3000, workers=0).digest == whole.digest
    assert whole.score > whole.history[0].median + 20
