"""A task that is one Python function of a batch of networks."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from skerry_common.network.network import Network, networks
from skerry_common.orders import Exam, Order, Trace
from skerry_common.trials import Outcome, Scored, Trials, failed, join_outcomes
from skerry_worker.tasks.function import FunctionTask
from skerry_worker.tasks.python import PythonTask
from skerry_worker.tasks.tracing import traced
from skerry_worker.together.networks import Alone, Networks

PlayBatch = Callable[[Networks, int, Order], Outcome]


class TogetherTask(FunctionTask):
    def prepare(self) -> None:
        if not self._calls:
            Networks(self.spec.bare_genome(), self.spec.interface)  # Loads the kernels.
        super().prepare()

    def play(self, network: Network, seed: int, order: Order) -> Scored:
        """Only to trace it."""
        steps = traced(lambda trace: self._calls[0](seed, Alone(trace)), network)
        return Scored(0.0, 0.0, attachment=steps)

    def play_all(self, trials: Trials) -> Outcome:
        batches = [trials.part(*span) for span in pairwise(trials.batches(self.spec.batch))]
        return join_outcomes(trials, [*map(self._play_batch, batches)])

    def play_all_with(self, network: Network, trials: Trials) -> Outcome:
        parts = []
        for seed in trials.seeds.tolist():
            network.reset()
            outcome, error = self.retrying(self._score, Alone(network), seed, trials.order(0))
            parts.append(outcome or failed(1, error))
        return join_outcomes(trials, parts)

    def _play_batch(self, batch: Trials) -> Outcome:
        order = batch.order(0)
        if isinstance(order, Trace):
            return super().play_all(batch)
        outcome = in_halves(self, self._score, batch)
        if isinstance(order, Exam):
            each, seed = (
                networks(batch.genomes, self.spec.interface, self.ends),
                batch.seeds.item(0),
            )
            marks = [self.retrying(self.examine, network, seed, order)[0] for network in each]
            outcome.measures.passed = np.array([mark or 0 for mark in marks], float)
        return outcome

    def _score(self, nets: Networks, seed: int, _: Order) -> Outcome:
        call = self._calls[0]
        scores, measures, error = call.returns.many(call(seed, nets), len(nets))
        return self.outcome(scores, error, measures)


def in_halves(task: PythonTask, play: PlayBatch, batch: Trials) -> Outcome:
    """A batch that keeps raising is halved, so that only the networks at fault fail."""
    nets, count = Networks(batch.genomes, task.spec.interface), len(batch)
    outcome, error = task.retrying(play, nets, batch.seeds.item(0), batch.order(0))
    if outcome is None and count == 1:
        return failed(1, error)
    if outcome is None:
        halves = batch.part(0, count // 2), batch.part(count // 2, count)
        return join_outcomes(batch, [in_halves(task, play, half) for half in halves])
    if error:
        outcome.measures.retried, outcome.errors = np.eye(1, count)[0], {0: error}
    return outcome
