"""After the search: the task's last trials, and whether they bear the search out."""

from skerry_common.kernels.random import derive
from skerry_common.task import Task, Verdict
from skerry_common.trials import Outcome, Trials
from skerry_server.evolution.brood import Brood
from skerry_server.evolution.failures import nothing_scored
from skerry_server.evolution.ledger import Ledger
from skerry_server.evolution.loop import TURN_SECONDS, Finish, Run

_CUT_SHORT = "The final check was cut short, so this is the score from the search."


def conclude(run: Run, task: Task, ledger: Ledger) -> Verdict:
    """If the run is interrupted, settle for the champion as it is."""
    champion = ledger.champion
    if champion is None:
        raise nothing_scored(ledger)
    seed = derive(run.state.settings.seed, -1) + 1000 * ledger.refutations
    steps = task.conclude(champion, ledger.front, ledger.noisy, seed)
    try:
        trials = next(steps)
        while outcome := _score(run, trials):
            trials = steps.send(outcome)
    except StopIteration as stop:
        verdict: Verdict = stop.value
        return verdict
    return Verdict(champion.genome, champion.score, front=ledger.front, remarks=[_CUT_SHORT])


def refutes(run: Run, finish: Finish, verdict: Verdict) -> bool:
    """Whether a noisy task seemed solved, but the last fresh episodes disagree."""
    ledger, brief = finish.ledger, finish.ledger.brief
    if finish.ending != "solved" or not ledger.noisy or brief.examined:
        return False
    return bool(verdict.failures) or brief.sign * verdict.score < ledger.goal(run.limits)


def _score(run: Run, trials: Trials) -> Outcome | None:
    brood = Brood(0, trials, len(trials), 0)
    run.crew.submit(brood, len(trials))
    while not brood.has(len(trials)):
        if run.interrupted:
            run.crew.withdraw()
            return None
        run.crew.collect(TURN_SECONDS)
    return brood.outcome(len(trials))
