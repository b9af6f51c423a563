"""Watching and scoring a finished network, and what else an environment can be asked for."""

import json
import shlex

import gymnasium
import numpy as np
import pytest
from clusters import finished
from PIL import Image

import skerry
from skerry.picking import pick
from skerry.playing import play_episode
from skerry_server.store.reader import RunFolder

SCRIPT = """
import gymnasium
import numpy as np

class Slide(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, pay=1, rate=10):
        self.pay, self.metadata = pay, {"render_modes": ["rgb_array"], "render_fps": rate}

    def reset(self, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.zeros(1, np.float32), self.pay, self.steps == 5, False, {"push": action[0]}

    def render(self):
        return np.full((4, 6, 3), 50 * self.steps, np.uint8)
"""


@pytest.fixture
def slide(tmp_path):
    (tmp_path / "slide.py").write_text(SCRIPT)
    return f"{tmp_path}/slide.py:Slide"


def test_a_run_plays_its_own_task_into_a_gif_and_scores_on_changed_settings(tmp_path, slide):
    run = skerry.evolve(slide, seed=1, evaluations=4, workers=0, out=tmp_path / "run").folder
    assert play_episode(pick(run), None, {}, tmp_path / "a.gif", 0).startswith("Reward 5 in 5 ")
    with Image.open(tmp_path / "a.gif") as film:
        film.seek(5)
        assert (film.n_frames, film.size, film.info["duration"]) == (6, (6, 4), 100)
        assert film.convert("L").getpixel((0, 0)) == 250
    assert skerry.score(run, set={"task.make.pay": 3}) == 15
    for task, out, words in ("xor", "b.gif", "nothing to draw"), (slide, "b.mp4", "ends in .gif"):
        with pytest.raises(skerry.UserError, match=words):
            play_episode(pick(run), task, {}, tmp_path / out, 0)


def test_a_fast_environment_skips_frames_so_that_its_gif_runs_in_real_time(tmp_path, slide):
    result = skerry.evolve(slide, seed=1, evaluations=4, workers=0)
    play_episode(pick(result), slide, {"make": {"rate": 125}}, tmp_path / "a.gif", 0)
    with Image.open(tmp_path / "a.gif") as film:
        assert (film.n_frames, film.info["duration"]) == (2, 40)  # Five steps of 8 ms.


def test_the_last_info_of_an_environment_gives_its_behaviours(slide):
    options = {"seed": 1, "evaluations": 200, "workers": 0}
    result = skerry.evolve(slide, **options, set={"task.behaviour.push": "-1,1,4"})
    assert [int(2 * entry.measures["push"] + 2) for entry in result.archive] == [0, 1, 2, 3]
    with pytest.raises(skerry.UserError, match=r"has no 'pull' to measure\. It has 'push'"):
        skerry.evolve(slide, **options, set={"task.measures": "pull"})


def test_the_command_that_repeats_a_run_keeps_its_files_and_its_lists(tmp_path, slide):
    (tmp_path / "notes.txt").touch()
    task = {"files": [str(tmp_path / "notes.txt")], "measures": ["push", "score"]}
    task |= {"behaviour": {"push": (-1, 1, 4)}, "make": {"rate": [1, 2], "pay": True}}
    first = skerry.evolve(
        slide, seed=1, evaluations=50, workers=0, out=tmp_path, set={"task": task}
    )
    _, *words = shlex.split(RunFolder(tmp_path).facts()["command"])
    again = finished(*words, "--workers", 0, "--json", cwd=tmp_path)
    assert json.loads(again.stdout)["archive"] == first.summary()["archive"]


def test_a_vector_environment_teaches_what_the_plain_one_asks():
    settings = {"task.together": True, "task.steps": 60}
    result = skerry.evolve("gym:CartPole-v1", seed=1, generations=12, workers=0, set=settings)
    environment = gymnasium.make("CartPole-v1")
    observation = environment.reset(seed=0)[0]
    for _ in range(50):
        observation, _, fallen, *_ = environment.step(result.network.act(observation))
        assert not fallen and np.isfinite(observation).all()
    with pytest.raises(skerry.UserError, match="no vector environment"):
        skerry.evolve("gym:Pendulum-v1", set=settings)
