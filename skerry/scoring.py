"""A finished network's score on data, or on episodes that it has not seen."""

import logging
import secrets
from functools import partial
from time import monotonic
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from skerry.configuring import configure
from skerry.tasks.catalog import is_table, resolve_task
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
    minimize: bool


def score_on(
    network: Network, task: object, settings: dict[str, Any], seed: int | None
) -> tuple[dict[str, Any], str]:
    """The figures, and words for what they rest on."""
    if isinstance(task, str) and task.startswith("tomita:"):
        from skerry.tasks.tomita import score_language

        result = score_language(network, task.removeprefix("tomita:"))
        basis = "on {rows:,} strings; balanced accuracy {balanced_accuracy:.5g}"
    elif not is_table(task, settings):
        result = asdict(score_episodes(network, task, settings, seed))
        several = "± {standard_error:.2g} (standard error of {episodes} episodes, seed {seed})"
        basis = several if result["episodes"] > 1 else "on the task's one episode"
    else:
        return _score_data(network, task, settings)
    return result, basis.format(**result)


def _score_data(
    network: Network, data: object, settings: dict[str, Any]
) -> tuple[dict[str, Any], str]:
    from skerry.tables.applying import describe_score, read_with, score_pair, score_table
    from skerry.tables.settings import ScoreOptions

    options, timeline = configure(ScoreOptions, settings, "task."), network.interface.timeline
    if isinstance(data, tuple) and len(data) == 2:
        marks = score_pair(network, data[0], data[1], options)
    elif timeline:
        from skerry.series.applying import score_forecasts, score_sequences

        if timeline.forecast:
            return score_forecasts(*read_with(network, data, options), options)
        marks = score_sequences(*read_with(network, data, options), options)
    else:
        marks = score_table(*read_with(network, data, options), options)
    return asdict(marks), describe_score(marks, "sequences" if timeline else "rows")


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
    evaluate = task.evaluate if type(network) is Network else partial(task.evaluate_with, network)
    outcome = evaluate(trials.part(0, first))
    if spec.noisy is None:
        if np.ptp(outcome.scores) != 0 or monotonic() - began < _CHEAP_SECONDS:
            rest = evaluate(trials.part(first, len(trials)))
            outcome = join_outcomes(trials, [outcome, rest])
        if np.ptp(outcome.scores) == 0:
            outcome = outcome.part(0, 1)
    failures = int(np.isnan(outcome.scores).sum())
    if failures == len(outcome):
        raise RunError(f"Every episode failed: {outcome.error}")
    if failures:
        log.warning("%d episodes failed and are left out. The first:\n%s", failures, outcome.error)
    score, standard_error = mean_and_error(outcome.scores)
    return EpisodeScore(
        score, spec.unit, standard_error, len(outcome) - failures, failures, seed, spec.minimize
    )


def _as_the_network_scales(task: Task, own: Interface) -> Task:
    """The score must be that of `net.step`, even if the task would now choose other ranges."""
    theirs = task.spec.interface
    if task.spec.training or own == theirs:
        return task
    task.spec = replace(
        task.spec, interface=replace(theirs, inputs=own.inputs, outputs=own.outputs)
    )
    return task.afresh()
