"""An episode in plain Python. Compiled code cannot say why it failed, and this can."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from skerry_common.network.network import Network
from skerry_worker.simulation.rng import episode_rng
from skerry_worker.tasks.calling import takes_rng
from skerry_worker.tasks.failures import users_traceback

_LONGEST = 200_000  # Steps worth a replay.


def why_it_failed(
    reset: Callable[..., Any],
    step: Callable[..., Any],
    record: np.dtype[Any],
    discrete: bool,
    network: Network,
    seed: int,
    steps: int,
) -> str:
    """Empty if the episode does not fail in Python."""
    reset, step = (getattr(function, "py_func", function) for function in (reset, step))
    state, rng = np.zeros(1, record).view(np.recarray)[0], episode_rng(seed)
    more = [rng] * takes_rng(step, 2)
    try:
        with np.errstate(all="ignore"):
            observation = reset(state, *[rng] * takes_rng(reset, 1))
            for count in range(1, min(steps, _LONGEST) + 1):
                outputs = network.step(observation)
                action = int(outputs.argmax()) if discrete else tuple(outputs)
                observation, reward, done = step(state, action, *more)
                if not math.isfinite(reward):
                    return f"{step.__name__} gave the reward {reward} on step {count:,}."
                if done:
                    break
    except Exception as error:
        return users_traceback(error)
    return ""
