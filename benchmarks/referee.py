"""The rules by which every search, skerry's included, is timed on a Gymnasium environment."""

import math
from collections.abc import Callable
from contextlib import suppress
from statistics import fmean, stdev
from typing import Any

import gymnasium
import numpy as np

from benchmarks.cache import Result

STEP_CAPS = {"CartPole-v1": 200_000, "Acrobot-v1": 500_000, "LunarLander-v3": 1_000_000}
CHECK_EPISODES = 100
FIRST_FRESH_SEED = 2**64  # Searches seed their episodes below this, so checks are always fresh.

Policy = Callable[[np.ndarray], Any]


class Finished(Exception):
    """Ends a search: its champion has passed, or its steps are spent."""


class Referee:
    """Counts a search's environment steps and judges its contenders."""

    def __init__(self, env_id: str, seed: int, cap: int) -> None:
        self.env = gymnasium.make(env_id)
        self.threshold = float(gymnasium.spec(env_id).reward_threshold or math.inf)
        self.cap = cap
        self.steps = 0
        self.passed: Result | None = None
        self._next_fresh_seed = FIRST_FRESH_SEED * (seed + 1)

    def spend(self, steps: int) -> None:
        """Count steps that the search took on an environment of its own."""
        self.steps += steps
        if self.steps >= self.cap:
            raise Finished

    def play(self, policy: Policy, seed: int) -> float:
        """The return of one counted episode."""
        score, steps = self._episode(policy, seed, lambda: None)
        self.spend(steps)
        return score

    def submit(self, policy: Policy, reset: Callable[[], None] = lambda: None) -> None:
        """End the search if `policy` reaches the threshold as a mean of 100 fresh episodes.

        A failed check counts against the search, and stops once the mean is a standard error
        short. `reset` clears the policy's memory before each episode.
        """
        scores, steps = [], 0
        for played in range(1, CHECK_EPISODES + 1):
            score, length = self._fresh_episode(policy, reset)
            scores.append(score)
            steps += length
            if played > 1 and fmean(scores) + stdev(scores) / math.sqrt(played) < self.threshold:
                break
        if fmean(scores) < self.threshold:
            self.spend(steps)
            return
        # Of many contenders one may pass by luck, which a second look shows.
        recheck = fmean(self._fresh_episode(policy, reset)[0] for _ in range(CHECK_EPISODES))
        self.passed = {"check_steps": steps, "score": fmean(scores), "recheck_score": recheck}
        raise Finished

    def _fresh_episode(self, policy: Policy, reset: Callable[[], None]) -> tuple[float, int]:
        self._next_fresh_seed += 1
        return self._episode(policy, self._next_fresh_seed, reset)

    def _episode(self, policy: Policy, seed: int, reset: Callable[[], None]) -> tuple[float, int]:
        reset()
        observation, _ = self.env.reset(seed=seed)
        score, steps, over = 0.0, 0, False
        while not over:
            observation, reward, terminated, truncated, _ = self.env.step(policy(observation))
            score, steps, over = score + float(reward), steps + 1, terminated or truncated
        return score, steps


def steps_to_solve(search: Callable[[Referee], None], env_id: str, seed: int, cap: int) -> Result:
    """Run `search` until a contender passes. An unsolved run counts as `cap` steps.

    `steps` is all that the search used, failed checks included. The passing check is kept apart,
    as `check_steps`.
    """
    referee = Referee(env_id, seed, cap)
    with suppress(Finished):
        search(referee)
    if referee.passed is None:
        return {"solved": False, "steps": cap}
    return {"solved": True, "steps": referee.steps, **referee.passed}
