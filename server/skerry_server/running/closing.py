"""After the search: the task's last trials, and whether they bear the search out."""

import math
from collections.abc import Generator
from time import monotonic

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.kernels.random import derive
from skerry_common.task import FRESH_EPISODES, CutShortError, FinalResult, Task, mean_and_error
from skerry_common.trials import Outcome, Trials, repeats
from skerry_server.evolution.champion import ROUNDING
from skerry_server.evolution.totals import Totals
from skerry_server.running.controllers import finalists, smallest_solution
from skerry_server.running.failures import nothing_scored
from skerry_server.running.loop import Finish, Run
from skerry_server.running.thinning import thinned

_CUT_SHORT = "The final check was cut short, so this is the score from the search."
# Repeating an exact result: the most trials, and the seconds or else the share of the run.
_RECHECK = {"claimed": (FRESH_EPISODES, 10.0, 0.25), "other": (16, 0.5, 0.02)}

Closing = Generator[Trials, Outcome, FinalResult]


def conclude(run: Run, task: Task, finish: Finish) -> FinalResult | None:
    """None if the last trials contradict the search, which has been told so and should go on."""
    totals, spec = finish.totals, finish.totals.spec
    if totals.champion is None:
        raise nothing_scored(totals)
    seed = derive(run.state.settings.seed, -1) + 1000 * totals.refutations
    claimed, goal = finish.ending in ("solved", "target"), totals.goal(run.limits)
    final = _last_word(run, _closing(task, totals, goal if claimed else None, seed), totals)
    if run.interrupted:
        return final
    if totals.noisy:
        missed = final.failures or spec.sign * final.score < goal
        if finish.ending == "solved" and missed and not spec.examined:
            run.refute(final.score)
            return None
    elif spec.noisy is None:
        selector = run.state.islands[totals.leader or 0].selector
        scores = _repeated(run, final, derive(seed), *_RECHECK["claimed" if claimed else "other"])
        stray = np.abs(scores - final.score).max(initial=0)
        missed = claimed and not spec.examined and selector.misses(scores, goal)
        if missed or stray > selector.tolerance(final.score):
            run.expect_noise()
            return None
        if stray > ROUNDING * max(abs(final.score), min(1, 1e3 * selector.tolerance(0))):
            final.score, final.standard_error = mean_and_error(scores)
    return final


def _closing(task: Task, totals: Totals, reached: float | None, seed: int) -> Closing:
    champion, front, spec = totals.champion, totals.front, totals.spec
    assert champion
    if spec.rewards:
        champion, front = yield from finalists(totals, reached is not None, seed)
        if (
            reached is not None
            and totals.noisy
            and not spec.examined
            and (small := (yield from smallest_solution(task, front, reached, seed)))
        ):
            return small
    if reached is not None and not (totals.noisy or spec.examined or spec.training):
        # Compiled trials are nearly free; others may add a quarter to the run.
        trials = totals.evaluations * (1000 if spec.compiled else 1) // 4
        champion = yield from thinned(champion, spec, reached, seed, trials)
        front = [*(each for each in front if each.links < champion.links), champion]
    return (yield from task.conclude(champion, front, totals.noisy, seed))


def _last_word(run: Run, steps: Closing, totals: Totals) -> FinalResult:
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
    return FinalResult(champion.genome, champion.score, front=totals.front, remarks=[_CUT_SHORT])


def _repeated(
    run: Run, final: FinalResult, seed: int, most: int, seconds: float, share: float
) -> Doubles:
    """The result's scores on further seeds, as far as the time goes."""
    totals, workers = run.state.totals, max(1, len(run.backend.workers()))
    seconds, scores = max(seconds, share * totals.seconds), np.zeros(0)
    deadline, pace = monotonic() + seconds, totals.seconds / max(totals.evaluations, 1)
    count = int(min(most, seconds / (pace or math.inf)))
    for first in range(0, count, lot := max(20, workers)):
        trials = repeats(final.genome, seed + first, min(lot, count - first))
        if not (outcome := run.score(trials, deadline)):
            break
        scores = np.append(scores, outcome.scores[~np.isnan(outcome.scores)])
    return scores
