"""A finished network's score on episodes that it has not seen."""

import secrets
from typing import Any

import numpy as np
from msgspec import Struct

from skerry.tasks.catalog import resolve_task
from skerry_common.errors import RunError, UserError
from skerry_common.genome.checking import MalformedError, check_genomes
from skerry_common.kernels.random import derive
from skerry_common.network.network import Network
from skerry_common.task import FRESH_EPISODES, mean_and_error
from skerry_common.trials import repeats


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
    brief, seed = task.brief, secrets.randbelow(10**6) if seed is None else seed
    try:
        check_genomes(network.genome, brief.inputs, brief.outputs, brief.memory)
    except MalformedError as error:
        raise UserError(
            f"The network does not fit {brief.name}: {error}. Check the task."
        ) from None
    task.prepare()
    episodes = 1 if brief.noisy is False else FRESH_EPISODES
    outcome = task.evaluate(repeats(network.genome, derive(seed, -2), episodes))
    failures = int(np.isnan(outcome.scores).sum())
    if failures == episodes:
        raise RunError(f"Every episode failed: {outcome.error}")
    score, standard_error = mean_and_error(outcome.scores)
    return EpisodeScore(score, brief.unit, standard_error, episodes - failures, failures, seed)
