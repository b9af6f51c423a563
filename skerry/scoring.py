"""A finished network's score on episodes that it has not seen."""

import logging
import secrets
from time import monotonic
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from skerry.tasks.catalog import resolve_task
from skerry_common.errors import RunError, UserError
from skerry_common.genome.checking import MalformedError, check_genomes
from skerry_common.interface import Interface
from skerry_common.kernels.random import derive
from skerry_common.network.network import Network
from skerry_common.task import FRESH_EPISODES, Task, mean_and_error
from skerry_common.trials import join_outcomes, repeats

log = logging.getLogger("skerry")
# A task counts as repeatable if all its episodes agree, or just this many where they take long.
_TO_SHOW_NOISE, _CHEAP_SECONDS = 10, 1.0


class EpisodeScore(Struct):
    score: float
    unit: str
    standard_error: float
    episodes: int
    failures: int
    seed: int


def score_episodes(
    network: Network, given: object, settings: dict[str, Any], seed: int | None
) -> EpisodeScore:
    task = resolve_task(given, settings)
    spec, seed = task.spec, secrets.randbelow(10**6) if seed is None else seed
    try:
        check_genomes(network.genome, spec.inputs, spec.outputs, spec.memory)
    except MalformedError as error:
        raise UserError(f"The network does not fit {spec.name}: {error}. Check the task.") from None
    task = _as_the_network_scales(task, network.interface)
    task.prepare()
    trials = repeats(network.genome, derive(seed, -2), FRESH_EPISODES)
    began, first = monotonic(), {False: 1, None: _TO_SHOW_NOISE, True: FRESH_EPISODES}[spec.noisy]
    outcome = task.evaluate(trials.part(0, first))
    if spec.noisy is None:
        if np.ptp(outcome.scores) != 0 or monotonic() - began < _CHEAP_SECONDS:
            rest = task.evaluate(trials.part(first, len(trials)))
            outcome = join_outcomes(trials, [outcome, rest])
        if np.ptp(outcome.scores) == 0:
            outcome = outcome.part(0, 1)
    failures = int(np.isnan(outcome.scores).sum())
    if failures == len(outcome):
        raise RunError(f"Every episode failed: {outcome.error}")
    if failures:
        log.warning("%d episodes failed and are left out. The first:\n%s", failures, outcome.error)
    score, standard_error = mean_and_error(outcome.scores)
    return EpisodeScore(score, spec.unit, standard_error, len(outcome) - failures, failures, seed)


def _as_the_network_scales(task: Task, own: Interface) -> Task:
    """The score must be that of `net.step`, even if the task would now choose other ranges."""
    theirs = task.spec.interface
    if task.spec.training or own == theirs:
        return task
    task.spec = replace(
        task.spec, interface=replace(theirs, inputs=own.inputs, outputs=own.outputs)
    )
    return task.afresh()
