"""The end of a run with rewards: a play-off for the title, and smaller copies of the winner."""

from collections.abc import Generator

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.genome.stripping import stripped
from skerry_common.kernels.random import derive
from skerry_common.orders import Imitate
from skerry_common.task import Candidate, mean_and_error
from skerry_common.trials import Outcome, Trials, join_trials, repeats, scored_genomes
from skerry_server.archives.archive import best_of
from skerry_server.evolution.totals import Totals
from skerry_server.running.fresh import Retested, retested
from skerry_server.running.loop import Run

_SHARE = 0.1  # Of the run's steps, for all of this.
_LEAST = 36_000  # But a short run gets this many, or as many as it took.
_SURE = 3.0  # Standard errors.
_HEAT = {False: 3, True: 64}  # Episodes in the first heat, by whether they are compiled.
_HEATS = 5  # Each doubles the count.
_SIZES = 5000, 2000, 500, 200, 80, 30, 12  # Links.
_RUNGS = 4
_FALLBACKS = 2  # Smaller champions of old, whose few episodes would not compare.
_LESSON = 1_500, 24_000  # The least and the most steps to imitate on.


def finalists(
    totals: Totals, claimed: bool, seed: int
) -> Generator[Trials, Outcome, tuple[Candidate, list[Candidate]]]:
    """The result, and the best of each size. A champion that reached the goal keeps its title."""
    champion, front, spec = totals.champion, totals.front, totals.spec
    assert champion
    steps, rivals = max(_SHARE * totals.steps, min(totals.steps, _LEAST)), [champion.genome]
    if totals.noisy and not claimed:
        latest = [report.trained for report in totals.latest.values() if report.trained]
        rivals += [each for each in latest if each.digest() != champion.genome.digest()]
        # Doing nothing is hard to beat in some environments.
        ranked = yield from _play_off(
            totals, [*rivals, spec.bare_genome()], steps / 3, derive(seed, 0)
        )
        champion = ranked[0] if ranked else champion
    rivals = [champion.genome, *(each.genome for each in front if each.links < champion.links)]
    sizes = [size for size in _SIZES if 5 * size <= champion.links][:_RUNGS]
    lesson = int(min(steps / 3 / max(len(sizes), 1), _LESSON[1]))
    # Other searches build no more than they need, and a table of values cannot be made smaller.
    layered = champion.genome.ancestry[0, Operator.TRAIN] and champion.genome.hidden_counts[0]
    if not (sizes and layered) or lesson < _LESSON[0]:
        return champion, [*(each for each in front if each.links < champion.links), champion]
    trials = repeats(stripped(champion.genome), derive(seed, 1) >> 1, len(sizes))
    trials.orders = [(Imitate(lesson, size), 1) for size in sizes]
    outcome = yield trials
    students = scored_genomes(trials, outcome)
    sound = np.flatnonzero(~np.isnan(outcome.fitness)).tolist()
    rivals = [*rivals[: 1 + _FALLBACKS * totals.noisy], *(students.take([k]) for k in sound)]
    ranked = (yield from _play_off(totals, rivals, steps / 3, derive(seed, 2))) or [champion]
    # A few bad episodes must not unseat it, so its earlier ones count too.
    own = next((each for each in ranked if each.genome is champion.genome), ranked[0])
    if not (claimed and (totals.noisy or spec.examined)):
        champion = ranked[0] if 2 * ranked[0].fitness >= own.fitness + champion.fitness else own
    others = ranked if totals.noisy else [*front, *ranked]
    return champion, [
        *best_of(each for each in others if each.links < champion.links),
        champion,
    ]


def smallest_solution(
    run: Run, totals: Totals, front: list[Candidate], goal: float, seed: int
) -> Retested | None:
    """Under noise: one of the champion's smaller copies, if fresh episodes prove it as well."""
    hopeful = [
        each for each in front[:-1] if each.fitness >= goal and 5 * each.links <= front[-1].links
    ]
    for attempt, student in enumerate(hopeful[:2]):
        fresh = retested(run, totals, student, [], True, derive(seed, 3, attempt) >> 1)
        margin = _SURE * (fresh.standard_error or 0)
        if not fresh.failures and fresh.candidate.fitness - margin >= goal:
            return fresh
    return None


def _play_off(
    totals: Totals, rivals: list[Genomes], steps: float, seed: int
) -> Generator[Trials, Outcome, list[Candidate]]:
    """Best first. All play the same episodes, until clearly behind or out of steps."""
    played: list[Doubles] = [np.zeros(0) for _ in rivals]
    left, count = [*range(len(rivals))], _HEAT[totals.spec.compiled] if totals.noisy else 1
    for _ in range(_HEATS if totals.noisy else 1):
        first = (seed >> 1) + len(played[left[0]])
        outcome = yield join_trials([repeats(rivals[k], first, count) for k in left])
        for k, fitness in zip(left, outcome.fitness.reshape(-1, count), strict=True):
            played[k] = np.append(played[k], fitness)
        if not (left := [k for k in left if not np.isnan(played[k]).any()]):
            return []
        left.sort(key=lambda k: (-mean_and_error(played[k])[0], len(rivals[k].links)))
        best = played[left[0]]
        left = [k for k in left if _is_close(best - played[k])]
        steps, count = steps - outcome.steps, len(best)
        if len(left) < 2 or outcome.steps / len(outcome) * count * len(left) > steps:
            break
    ranked = []
    for k in left + [
        k for k in range(len(rivals)) if k not in left and not np.isnan(played[k]).any()
    ]:
        # One that dropped out is judged by its gap to the winner, in the episodes that it played.
        luck = mean_and_error(best[: len(played[k])])[0] - mean_and_error(best)[0]
        mean = mean_and_error(played[k])[0] - luck
        ranked.append(Candidate(rivals[k], mean, totals.spec.sign * mean))
    return ranked


def _is_close(gaps: Doubles) -> bool:
    gap, error = mean_and_error(gaps)
    return gap <= 2 * error
