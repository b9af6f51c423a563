"""A task that is episodes of an environment which Gymnasium can step in batches."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from skerry_common.measures import Measures
from skerry_common.orders import Order
from skerry_common.trials import Outcome, Trials, join_outcomes
from skerry_worker.tasks.environment import EnvironmentTask, episode_seed
from skerry_worker.together.function import in_halves
from skerry_worker.together.networks import Networks


class VectorTask(EnvironmentTask):
    """Its observation is one Box, and its action one Box or one Discrete."""

    def play_all(self, trials: Trials) -> Outcome:
        batches = [trials.part(*span) for span in pairwise(trials.batches(self.spec.batch))]
        return join_outcomes(trials, [*map(partial(in_halves, self, self._episodes), batches)])

    def _episodes(self, nets: Networks, seed: int, order: Order) -> Outcome:
        count, action = len(nets), self.spec.interface.action
        assert action and self.spec.horizon
        environment = self._user_code.open()[0].func.vector(count, self.spec.horizon)
        totals, steps, live = np.zeros(count), np.zeros(count), np.ones(count, bool)
        observations = environment.reset(seed=episode_seed(seed))[0]
        while live.any() and steps.max() < self.spec.horizon:
            outputs = nets.step(np.reshape(observations, (count, -1)))
            actions: Any = (
                outputs.reshape(count, *action.shape).astype(action.dtype)
                if action.kind == "box"
                else outputs.argmax(axis=1) + action.first[0]
            )
            observations, rewards, terminated, truncated, _ = environment.step(actions)
            totals, steps = totals + np.where(live, rewards, 0), steps + live
            live &= ~np.logical_or(terminated, truncated)
        environment.close()
        return self.outcome(totals, "", Measures(steps=steps))
