"""Under noise, a result's score comes from fresh episodes: as many as are worth their cost."""

import math

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from skerry_common.genome.stripping import stripped
from skerry_common.measures import named_means
from skerry_common.task import FRESH_EPISODES, Candidate, CutShortError, mean_and_error
from skerry_common.trials import Outcome, Trials, averaged, join_outcomes, repeats
from skerry_server.evolution.totals import Totals
from skerry_server.running.loop import Run

SHARE = 0.25  # Of the search's trials, and of its limit on time.
_SLIGHT = 0.05  # A share of its trials that is spent whatever it buys.
_FEWEST, _FEWEST_IN_TIME, _LOT = 10, 3, 10
_PRECISION = 0.01  # A standard error that is small enough, as a share of the score.
_COPIES = 16  # In each batch, where trials are scored together.


class Retested(Struct):
    candidate: Candidate
    standard_error: float | None
    episodes: int
    failures: int

    @property
    def remarks(self) -> list[str]:
        if self.failures:
            return [
                f"No finalist got through {self.episodes} fresh episodes. This one failed on "
                f"{self.failures}, which its score leaves out."
            ]
        fewer = self.episodes < FRESH_EPISODES
        return [f"The score is the mean of {self.episodes} fresh episodes."] * fewer


def retested(
    run: Run, totals: Totals, champion: Candidate, front: list[Candidate], claimed: bool, seed: int
) -> Retested:
    """The champion, or if it fails or has a violation, a finalist that does better."""
    results = []
    others = [each for each in reversed(front) if each.rank != champion.rank]
    for finalist in [champion, *others[:2]]:
        results.append(result := _retested(run, finalist, _sizes(run, totals, claimed), seed))
        if not result.failures and result.candidate.feasible:
            return result
    return min(results, key=lambda one: (one.failures / one.episodes, -one.candidate.fitness))


def affordable(run: Run, totals: Totals, done: int) -> float:
    """How many more of what the search did that many of."""
    seconds = max(SHARE * run.limits.time, 1.0) if run.limits.time else math.inf
    return seconds * done / max(totals.seconds, 1e-9)


def scored(run: Run, trials: Trials, done: int = 0, most: int = 0) -> Outcome:
    if outcome := run.score(trials, among=(done, most or len(trials))):
        return outcome
    raise CutShortError


def _sizes(run: Run, totals: Totals, claimed: bool) -> list[int]:
    """The counts of episodes after which it may stop. A goal must be borne out by all."""
    if claimed:
        return [FRESH_EPISODES]
    done = totals.generations if totals.spec.batch else totals.evaluations
    most = min(FRESH_EPISODES, max(_FEWEST, int(SHARE * done)))
    most = int(min(most, max(_FEWEST_IN_TIME, affordable(run, totals, done))))
    return [*range(max(_FEWEST, int(_SLIGHT * done)), most, _LOT), most]


def _retested(run: Run, finalist: Candidate, sizes: list[int], seed: int) -> Retested:
    """Idle workers play ahead, but where it stops does not depend on them."""
    copies, genome = _COPIES if run.state.totals.spec.batch else 1, stripped(finalist.genome)
    trials, parts, played = repeats(genome, seed, sizes[-1] * copies), [], 0
    trials.seeds = trials.seeds[: sizes[-1]].repeat(copies)
    for size in sizes:
        if size > played:
            end = min(sizes[-1], max(size, played + len(run.backend.workers())))
            lot = trials.part(played * copies, end * copies)
            parts.append(scored(run, lot, played * copies, len(trials)))
            played = end
        outcome = join_outcomes(trials, parts).part(0, size * copies)
        scores = averaged(outcome, np.arange(size * copies).reshape(size, copies).T).scores
        if (failures := int(np.isnan(scores).sum())) == size:
            score, error = finalist.score, None
            continue
        score, error = mean_and_error(scores)
        if error <= _PRECISION * abs(score) and not failures:
            break
    if error is not None:
        fitness, measures = mean_and_error(outcome.fitness)[0], named_means(outcome.measures)
        finalist = replace(finalist, fitness=fitness, score=score, measures=measures)
    return Retested(finalist, error, size, failures)
