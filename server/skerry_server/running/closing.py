"""After the search: the task's last trials, and whether they bear the search out."""

import math
from collections.abc import Generator
from time import monotonic

import numpy as np

from skerry_common.aims import VIOLATION
from skerry_common.kernels.random import derive
from skerry_common.task import (
    FRESH_EPISODES,
    Candidate,
    CutShortError,
    FinalResult,
    Task,
    mean_and_error,
)
from skerry_common.trials import Outcome, Trials, alike, repeats
from skerry_server.archives.archive import candidate
from skerry_server.evolution.champion import ROUNDING, measures_stray
from skerry_server.evolution.totals import Totals
from skerry_server.running.controllers import finalists, smallest_solution
from skerry_server.running.failures import nothing_scored
from skerry_server.running.fresh import retested
from skerry_server.running.gathering import gathered, playoff
from skerry_server.running.loop import Finish, Run
from skerry_server.running.thinning import thinned

_CUT_SHORT = "The final check was cut short, so this is the score from the search."
_PLAYOFF = "The score is its mean gain in {:,} games with the hall of fame and random networks."
_VIOLATES = "No finalist is without a violation. This one has the least."
# Repeating an exact result: the most trials, and the seconds or else the share of the run.
_RECHECK = {"claimed": (FRESH_EPISODES, 10.0, 0.25), "other": (16, 0.5, 0.02)}

Closing = Generator[Trials, Outcome, FinalResult]


def conclude(run: Run, task: Task, finish: Finish) -> FinalResult | None:
    """None if the last trials contradict the search, which has been told so and should go on."""
    totals, spec = finish.totals, finish.totals.spec
    if totals.champion is None:
        raise nothing_scored(totals)
    seed = derive(run.state.settings.seed, -1) + 1000 * totals.refutations
    goal = totals.goal(run.limits)
    reached = goal if finish.ending in ("solved", "target") else None
    final = _last_word(run, _closing(run, task, totals, reached, seed), totals)
    if run.interrupted:
        return final
    if totals.noisy:
        violates = final.measures.get(VIOLATION, 0) > 0
        missed = final.failures or violates or spec.sign * final.score < goal
        if finish.ending == "solved" and missed and not spec.examined:
            run.refute(final.score)
            return None
    elif spec.noisy is None and not _is_repeatable(run, totals, final, reached, derive(seed)):
        run.expect_noise()
        return None
    return final


def _is_repeatable(
    run: Run, totals: Totals, final: FinalResult, reached: float | None, seed: int
) -> bool:
    """For a task that has shown no noise so far. A slight noise goes into the result's score."""
    spec, selector = totals.spec, run.state.islands[totals.leader or 0].selector
    again = _repeated(run, final, seed, *_RECHECK["other" if reached is None else "claimed"])
    scores = np.concatenate([[], *(each.scores[~np.isnan(each.scores)] for each in again)])
    stray = np.abs(scores - final.score).max(initial=0)
    missed = reached is not None and not spec.examined and selector.misses(scores, reached)
    strays = any(measures_stray(final.measures, each, spec) for each in again)
    if missed or strays or stray > selector.tolerance(final.score):
        return False
    if stray > ROUNDING * max(abs(final.score), min(1, 1e3 * selector.tolerance(0))):
        final.score, final.standard_error = mean_and_error(scores)
    return True


def _closing(run: Run, task: Task, totals: Totals, reached: float | None, seed: int) -> Closing:
    """Choose the result, then score it afresh or thin it, and then let the task finish it.

    `reached` is the goal, if the search claims to have reached it.
    """
    champion, front, spec = totals.champion, totals.front, totals.spec
    assert champion
    archive: list[Candidate] = []
    fresh, remarks, measured = None, [], bool(champion.measures)
    if spec.rewards:
        champion, front = yield from finalists(totals, reached is not None, seed)
        if reached is not None and totals.noisy and not spec.examined:
            fresh = smallest_solution(run, totals, front, reached, seed)
    if spec.game:
        fresh, archive = playoff(run, totals, seed)
        remarks = [_PLAYOFF.format(fresh.episodes)]
    elif not totals.noisy and (spec.moving or (measured and not champion.measures)):
        # The context may have changed since its trial, or it has yet to be measured.
        trials = alike(champion.genome, seed)
        if not np.isnan((outcome := (yield trials)).fitness[0]):
            champion = candidate(trials, outcome, 0)
    if spec.aimed:
        archive, episodes = gathered(run, totals, champion, derive(seed, 1) >> 1)
        remarks = [f"Each in the archive is scored on {episodes} fresh episodes."] * (episodes > 0)
        champion = archive[0] if archive and spec.objectives else champion

    if totals.noisy:
        others = sorted(archive, key=lambda each: each.fitness) if spec.aimed else front
        fresh = fresh or retested(run, totals, champion, others, reached is not None, seed)
        remarks += fresh.remarks
    elif reached is not None and not (spec.examined or spec.training):
        # Compiled trials are nearly free; others may add a quarter to the run.
        budget = totals.evaluations * (1000 if spec.compiled else 1) // 4
        champion = yield from thinned(champion, spec, reached, seed, budget)
        front = [*(each for each in front if each.links < champion.links), champion]
    champion = fresh.candidate if fresh else champion

    final = yield from task.conclude(champion, front, seed)
    if fresh:
        final.standard_error, final.failures = fresh.standard_error, fresh.failures
    final.measures, final.archive = champion.measures, archive
    final.remarks = [*remarks, *[_VIOLATES] * (not champion.feasible), *final.remarks]
    return final


def _last_word(run: Run, steps: Closing, totals: Totals) -> FinalResult:
    """Have the workers score what the closing asks for. If it is cut short, the champion stands."""
    champion = totals.champion
    assert champion
    try:
        trials = next(steps)
        while outcome := run.score(trials):
            trials = steps.send(outcome)
        steps.throw(CutShortError())
    except StopIteration as stop:
        final: FinalResult = stop.value
        return final
    except CutShortError:
        pass
    final = FinalResult(champion.genome, champion.score, front=totals.front, remarks=[_CUT_SHORT])
    final.measures, final.archive = champion.measures, totals.collection
    return final


def _repeated(
    run: Run, final: FinalResult, seed: int, most: int, seconds: float, share: float
) -> list[Outcome]:
    """The result on further seeds, as far as the time goes."""
    totals, workers = run.state.totals, max(1, len(run.backend.workers()))
    seconds, outcomes = max(seconds, share * totals.seconds), []
    calls = totals.generations if totals.spec.batch else totals.evaluations
    deadline, pace = monotonic() + seconds, totals.seconds / max(calls, 1)
    count = int(min(most, seconds / (pace or math.inf)))
    for first in range(0, count, lot := max(20, workers)):
        trials = repeats(final.genome, seed + first, min(lot, count - first))
        if not (outcome := run.score(trials, deadline, (first, count))):
            break
        outcomes.append(outcome)
    return outcomes
