"""A finished network's score on data, or on episodes that it has not seen."""

import json
import logging
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from numbers import Integral
from os import PathLike
from time import monotonic
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from skerry.configuring import configure, merged, task_settings
from skerry.invocation import stored_task
from skerry.picking import Picked, pick
from skerry.tasks.catalog import is_table, resolve_task
from skerry_common.errors import RunError, UserError
from skerry_common.genome.checking import MalformedError, check_genomes
from skerry_common.kernels.random import derive
from skerry_common.measures import named_means
from skerry_common.network.network import Network
from skerry_common.plain import checked
from skerry_common.task import FRESH_EPISODES, Situation, Task, mean_and_error
from skerry_common.trials import join_outcomes, repeats

if TYPE_CHECKING:
    from skerry.running.result import Result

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
    measures: dict[str, float]


class Score(float):
    """The score, with all that `skerry score --json` prints as attributes, and by key."""

    figures: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.figures[name]

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("figures", ()):
            raise AttributeError(f"This score has no {name!r}.")
        return self.figures[name]


def score(
    network: Network | Result | str | PathLike[str],
    task: object = None,
    *,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    context: object = None,
) -> Score:
    """Score a network on fresh episodes or on labelled data. The result is a float.

    The task is by default that of the network's run. `set={"task.steps": 400}` changes its
    settings. A task with a context gets `context`, or else the last one of the network's run, or
    else the first that it would choose.
    """
    if not (seed is None or (isinstance(seed, Integral) and seed >= 0)):
        raise UserError(f"seed is {seed!r:.60}. Give a whole number, 0 or more.")
    settings = task_settings(set or {})
    figures, _ = score_of(pick(network), task, settings, seed, context)
    result = Score(figures["score"])
    result.figures = figures
    return result


def task_for(picked: Picked, given: object, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The one given, or else the run's own, with these settings over the run's."""
    if given is not None:
        return given, settings
    try:
        task, own = stored_task(picked.folder)
    except UserError as error:
        raise UserError(f"{error} Give the task after the network.") from None
    return task, merged(own, settings)


def score_of(
    picked: Picked,
    given: object,
    settings: dict[str, Any],
    seed: int | None,
    context: object = None,
) -> tuple[dict[str, Any], str]:
    """`score_on`, with what the network's run knows."""
    task, settings = task_for(picked, given, settings)
    if given is None and is_table(task, settings):
        raise UserError(
            f"The network has learned the rows of {task}. Give a labelled file of others after it."
        )
    if isinstance(text := settings.get("context"), str):
        with suppress(ValueError):  # `--set` gives text.
            settings = settings | {"context": json.loads(text)}
    settings = settings if context is None else settings | {"context": context}
    return score_on(picked.network, task, settings, seed, picked.context)


def score_on(
    network: Network, task: object, settings: dict[str, Any], seed: int | None, last: object = None
) -> tuple[dict[str, Any], str]:
    """The figures, and words for what they rest on. `last` is the context that a run ended in."""
    if isinstance(task, str) and task.startswith("tomita:"):
        from skerry.tasks.tomita import score_language

        result = score_language(network, task.removeprefix("tomita:"))
        basis = "on {rows:,} strings; balanced accuracy {balanced_accuracy:.5g}"
    elif not is_table(task, settings):
        result = asdict(score_episodes(network, task, settings, seed, last))
        several = "± {standard_error:.2g} (standard error of {episodes} episodes, seed {seed})"
        basis = several if result["episodes"] > 1 else "on the task's one episode"
    else:
        return _score_data(network, task, settings)
    return result, basis.format(**result)


def _score_data(
    network: Network, data: object, settings: dict[str, Any]
) -> tuple[dict[str, Any], str]:
    from skerry.tables.applying import read_with
    from skerry.tables.scoring import describe_score, score_pair, score_table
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
    network: Network, given: object, settings: dict[str, Any], seed: int | None, last: object = None
) -> EpisodeScore:
    task = resolve_task(given, {name: one for name, one in settings.items() if name != "context"})
    context = _context(task, settings.get("context"), last)
    spec, seed = task.spec, secrets.randbelow(10**6) if seed is None else seed
    task = as_the_network_scales(task, network)
    task.prepare()
    trials = repeats(network.genome, derive(seed, -2), FRESH_EPISODES)
    trials.context, noisy = context, spec.game or spec.noisy
    began, first = monotonic(), {False: 1, None: _TO_SHOW_NOISE, True: FRESH_EPISODES}[noisy]
    evaluate = task.evaluate if type(network) is Network else partial(task.evaluate_with, network)
    outcome = evaluate(trials.part(0, first))
    if noisy is None:
        if np.ptp(outcome.scores) != 0 or monotonic() - began < _CHEAP_SECONDS:
            rest = evaluate(trials.part(first, len(trials)))
            outcome = join_outcomes(trials, [outcome, rest])
        if not any(map(np.ptp, [outcome.scores, *(outcome.measures.named or {}).values()])):
            outcome = outcome.part(0, 1)
    failures = int(np.isnan(outcome.scores).sum())
    if failures == len(outcome):
        raise RunError(f"Every episode failed: {outcome.error}")
    if failures:
        log.warning("%d episodes failed and are left out. The first:\n%s", failures, outcome.error)
    score, standard_error = mean_and_error(outcome.scores)
    return EpisodeScore(
        score,
        spec.unit,
        standard_error,
        len(outcome) - failures,
        failures,
        seed,
        spec.minimize,
        named_means(outcome.measures),
    )


def _context(task: Task, given: object, last: object) -> bytes:
    if not task.steer:
        if given is not None:
            raise UserError(f"{task.spec.name} takes no context. Leave it out.")
        return b""
    given = last if given is None else given
    if given is None:
        given = task.steer(Situation(0, 0, None, None, None, None))
    return checked(given, "The context is")


def as_the_network_scales(task: Task, network: Network) -> Task:
    """The score must be that of `net.step`, even if the task would now choose other ranges."""
    spec, own, theirs = task.spec, network.interface, task.spec.interface
    try:
        check_genomes(network.genome, spec.inputs, spec.outputs, spec.memory)
    except MalformedError as error:
        raise UserError(f"The network does not fit {spec.name}: {error}. Check the task.") from None
    if task.spec.training or own == theirs:
        return task
    task.spec = replace(
        task.spec, interface=replace(theirs, inputs=own.inputs, outputs=own.outputs)
    )
    return task.afresh()
