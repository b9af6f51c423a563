"""Scoring where the user would: in the process that defined the task.

A worker has a copy of the task as it was when the run began, in a process of its own. So its
scores may not be the ones that the user gets.
"""

import logging
import math
import sys
from collections.abc import Callable
from time import monotonic

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.errors import RunError, UserError, last_line
from skerry_common.kernels.random import derive
from skerry_common.task import FinalResult, Task, mean_and_error
from skerry_common.trials import Outcome, Trials, join_trials, repeats
from skerry_server.backends.backend import Backend
from skerry_server.backends.dispatching import DispatchBackend
from skerry_server.backends.inline import InlineBackend
from skerry_server.evolution.brood import Brood
from skerry_server.evolution.state import RunState
from skerry_server.running.loop import Finish, Run, Watcher
from skerry_worker.processes.pool import Pool

log = logging.getLogger("skerry")

_SAMPLE = 8  # Pairs of trials that settle a doubt.
_SURE = 6.0  # Standard errors.
_GROWTH = 8  # The run's length from one check to the next.
_PATIENCE_SECONDS = 10.0  # Beyond what start-up and the trials should take.
_CAUSES = (
    "The fitness may go through a set of strings, whose order differs by process (use sorted), "
    "or read a global, a file or an environment variable that has changed or that differs there."
)


class DoubtError(Exception):
    """Raised out of the search, which goes on if `Verifier.settle` finds nothing."""


class Home:
    """Some trials in a fork of this process, which has all its state and can crash harmlessly."""

    def __init__(self, task: Task, trials: Trials, seconds: float) -> None:
        self._brood, self.problem = Brood(0, trials, len(trials), 0), ""
        self._deadline = monotonic() + _PATIENCE_SECONDS + seconds
        self._backend: Backend | None = None
        try:
            forks = sys.platform == "linux"
            self._backend = (
                DispatchBackend(task.spec, [Pool(task, 1, math.inf)])
                if forks
                else InlineBackend(task)
            )
            self._backend.submit(self._brood, len(trials))
        except (UserError, RunError) as error:
            self.problem = str(error)

    def has_ended(self, seconds: float = 1e-4) -> bool:
        try:
            if self._backend and not self.problem:
                self._backend.collect(seconds)
        except (UserError, RunError) as error:
            self.problem = str(error)
        if self._brood.has(self._brood.bred):
            self.problem = self.problem or self._failure(self._brood.outcome(self._brood.bred))
        elif monotonic() < self._deadline and not self.problem:
            return False
        else:
            self.problem = self.problem or "it took too long"
        self.close()
        return True

    def scores(self, interrupted: Callable[[], bool] = bool) -> Doubles | None:
        """Waits for them. None if there is a `problem`."""
        while not self.has_ended(0.05):
            if interrupted():
                self.problem = "the run was interrupted"
        return None if self.problem else self._brood.outcome(self._brood.bred).scores

    def close(self) -> None:
        if self._backend:
            self._backend.close(finished=True)
        self._backend = None

    def _failure(self, outcome: Outcome) -> str:
        return last_line(outcome.error) or "it failed" if np.isnan(outcome.scores).all() else ""


class Verifier(Watcher):
    """Checks a trial early in the run and ever more rarely after, and the result at the end."""

    def __init__(self, task: Task) -> None:
        self._task, self._began = task, monotonic()
        self._start_up: float | None = None
        self._due: float = 0  # In evaluations.
        self._home: Home | None = None
        self._trial: Trials
        self._expected, self._look_at = math.nan, 0.0
        self._problem = ""

    def tick(self, run: Run) -> None:
        if not self._home and run.state.totals.evaluations >= self._due and run.state.control:
            self._trial, self._expected = run.state.control.trial, run.state.control.score
            self._home = self._at_home(run, self._trial)
            self._look_at = 0.0
        if self._home and monotonic() > self._look_at:
            self._look_at = monotonic() + 0.02
            if self._home.has_ended():
                self._compare(run, self._home)

    def settle(self, run: Run) -> None:
        """After a `DoubtError`."""
        if pair := self._disagreement(run, self._trial):
            raise _refusal(*pair)

    def confirm(self, run: Run, finish: Finish, final: FinalResult) -> None:
        """Give the final the score that it has here."""
        self.close()
        trial = repeats(final.genome, derive(run.state.settings.seed, -3), 1)
        here = None if self._problem else self._scores_here(run, trial)
        if here is None:
            final.remarks.append(
                f"The score was taken on the workers, since the task does not run here: "
                f"{self._problem.rstrip('.')}."
            )
            return
        there = run.score(trial) if final.standard_error is not None else None
        expected = there.scores[0] if there else final.score
        if abs(here[0] - expected) <= run.state.tolerance(expected):
            final.score = float(here[0]) if final.standard_error is None else final.score
        elif pair := self._disagreement(run, trial):
            final.score, error = mean_and_error(pair[0])
            final.standard_error = error or None
            missed = self._task.spec.sign * final.score < finish.totals.goal(run.limits)
            if missed and finish.ending in ("solved", "target"):
                raise _refusal(*pair)
            remark = f"{_differs(*pair)} The score is the one that it has here. {_CAUSES}"
            log.warning("%s", remark)
            final.remarks.append(remark)

    def close(self) -> None:
        if self._home:
            self._home.close()
        self._home = None

    def _compare(self, run: Run, home: Home) -> None:
        self._home, scores, self._problem = None, home.scores(), home.problem
        self._due = math.inf
        if scores is not None:
            if abs(scores[0] - self._expected) > run.state.tolerance(self._expected):
                raise DoubtError
            self._due = _GROWTH * run.state.totals.evaluations

    def _at_home(self, run: Run, trials: Trials) -> Home:
        trials.context = trials.context or run.state.context
        self._start_up = self._start_up or monotonic() - self._began
        each = run.backend.seconds / max(1, sum(one.evaluations for one in run.backend.workers()))
        return Home(self._task, trials, min(3 * self._start_up, 600) + 20 * each * len(trials))

    def _scores_here(self, run: Run, trials: Trials) -> Doubles | None:
        home = self._at_home(run, trials)
        scores, self._problem = home.scores(lambda: run.interrupted), home.problem
        return scores

    def _disagreement(self, run: Run, trial: Trials) -> tuple[Doubles, Doubles] | None:
        """The scores here and on the workers, if noise cannot explain their difference."""
        trials = repeats(trial.genomes, int(trial.seeds[0]), _SAMPLE)
        trials.context = trial.context
        here = self._scores_here(run, trials)
        there = None if here is None else run.score(trials)
        if here is None or not there or np.isnan(here - there.scores).any():
            return None
        gap, error = mean_and_error(here - there.scores)
        clear = abs(gap) > max(_SURE * error, run.state.tolerance(float(there.scores[0])))
        return (here, there.scores) if clear else None


def scores_as_before(task: Task, state: RunState, backend: Backend) -> bool:
    """Before resuming: the task may read data that its fingerprint does not cover."""
    if not (control := state.control) or math.isnan(control.score):
        return True
    seconds = 60 + 100 * state.totals.seconds / max(state.totals.generations, 1)

    def scores(trials: Trials) -> Doubles | None:
        if not backend.serial:
            return Home(task, trials, seconds).scores()
        outcome = backend.score(trials, lambda _: False)
        return outcome.scores if outcome else None

    tolerance, trial = state.tolerance(control.score), control.trial
    if (first := scores(trial)) is None or not abs(first[0] - control.score) > tolerance:
        return True
    others = repeats(trial.genomes, derive(int(trial.seeds[0])), _SAMPLE * state.totals.noisy)
    if (more := scores(join_trials([trial] * _SAMPLE + [others]))) is None:
        return True
    again, varied = np.append(first, more[:_SAMPLE]), more[_SAMPLE:]
    # Noise that nobody seeds, and that takes few values, may have been the whole difference.
    return not (np.ptp(again) <= tolerance and len({*varied}) == len(varied))


def _differs(here: Doubles, there: Doubles) -> str:
    return (
        f"One network scores {np.mean(there):.6g} on the workers, but {np.mean(here):.6g} in the "
        "process that defined the task."
    )


def _refusal(here: Doubles, there: Doubles) -> RunError:
    remedy = "If the machines merely compute differently, add --set verify=false."
    return RunError(f"{_differs(here, there)} {_CAUSES} {remedy}")
