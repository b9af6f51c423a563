"""After the search: the task's last trials, and whether they bear the search out."""

import math
from time import monotonic

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.kernels.random import derive
from skerry_common.task import FRESH_EPISODES, CutShortError, Task, Verdict, mean_and_error
from skerry_common.trials import repeats
from skerry_server.evolution.failures import nothing_scored
from skerry_server.evolution.judge import ROUNDING
from skerry_server.evolution.ledger import Ledger
from skerry_server.evolution.loop import Finish, Run

_CUT_SHORT = "The final check was cut short, so this is the score from the search."
# Repeating an exact result: the most trials, and the seconds or else the share of the run.
_RECHECK = {"claimed": (FRESH_EPISODES, 10.0, 0.25), "other": (16, 0.5, 0.02)}


def conclude(run: Run, task: Task, finish: Finish) -> Verdict | None:
    """None if the last trials contradict the search, which has been told so and should go on."""
    ledger, brief = finish.ledger, finish.ledger.brief
    if ledger.champion is None:
        raise nothing_scored(ledger)
    seed = derive(run.state.settings.seed, -1) + 1000 * ledger.refutations
    claimed, goal = finish.ending in ("solved", "target"), ledger.goal(run.limits)
    verdict = _last_word(run, task, ledger, seed)
    if run.interrupted:
        return verdict
    if ledger.noisy:
        missed = verdict.failures or brief.sign * verdict.score < goal
        if finish.ending == "solved" and missed and not brief.examined:
            run.refute(verdict.score)
            return None
    elif brief.noisy is None:
        judge = run.state.islands[ledger.leader or 0].judge
        scores = _repeated(run, verdict, derive(seed), *_RECHECK["claimed" if claimed else "other"])
        stray = np.abs(scores - verdict.score).max(initial=0)
        missed = claimed and not brief.examined and judge.misses(scores, goal)
        if missed or stray > judge.tolerance(verdict.score):
            run.expect_noise()
            return None
        if stray > ROUNDING * max(abs(verdict.score), min(1, 1e3 * judge.tolerance(0))):
            verdict.score, verdict.standard_error = mean_and_error(scores)
    return verdict


def _last_word(run: Run, task: Task, ledger: Ledger, seed: int) -> Verdict:
    champion = ledger.champion
    assert champion
    steps = task.conclude(champion, ledger.front, ledger.noisy, seed)
    try:
        trials = next(steps)
        while outcome := run.score(trials):
            trials = steps.send(outcome)
        steps.throw(CutShortError())
    except StopIteration as stop:
        verdict: Verdict = stop.value
        return verdict
    except CutShortError:
        pass
    return Verdict(champion.genome, champion.score, front=ledger.front, remarks=[_CUT_SHORT])


def _repeated(
    run: Run, verdict: Verdict, seed: int, most: int, seconds: float, share: float
) -> Doubles:
    """The result's scores on further seeds, as far as the time goes."""
    ledger, workers = run.state.ledger, max(1, len(run.crew.workers()))
    seconds, scores = max(seconds, share * ledger.seconds), np.zeros(0)
    deadline, pace = monotonic() + seconds, ledger.seconds / max(ledger.evaluations, 1)
    count = int(min(most, seconds / (pace or math.inf)))
    for first in range(0, count, lot := max(20, workers)):
        trials = repeats(verdict.genome, seed + first, min(lot, count - first))
        if not (outcome := run.score(trials, deadline)):
            break
        scores = np.append(scores, outcome.scores[~np.isnan(outcome.scores)])
    return scores
