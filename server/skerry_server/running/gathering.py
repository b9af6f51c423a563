"""The last word on a run that asked for more than one network."""

import math

import numpy as np
from msgspec.structs import replace

from skerry_common.aims import VIOLATION
from skerry_common.attachments import Gains
from skerry_common.genome.genomes import join
from skerry_common.novices import against, novices
from skerry_common.task import Candidate, mean_and_error
from skerry_common.trials import alike, averaged, on_each
from skerry_server.algorithms.selfplay.lessons import strength
from skerry_server.archives.archive import archive_for, best_of, candidate
from skerry_server.evolution.totals import Totals
from skerry_server.running.fresh import SHARE, Retested, affordable, scored
from skerry_server.running.loop import Run

_FEWEST_EPISODES, _MOST_EPISODES = 2, 32  # For each member.
_FINALISTS = 6
_FEWEST_RIVALS, _MOST_RIVALS = 4, 1000


def gathered(
    run: Run, totals: Totals, champion: Candidate, seed: int
) -> tuple[list[Candidate], int]:
    """The members, and on how many fresh episodes each has been scored, if theirs were in doubt."""
    spec, members, episodes = totals.spec, totals.collection, 0
    if not (members and (totals.noisy or spec.moving)):
        known = any(member.fitness == champion.fitness for member in members)
        return members if known else best_of([*members, champion], archive_for(spec)), episodes
    if totals.noisy:
        trials = min(SHARE * totals.evaluations, affordable(run, totals, totals.evaluations))
        episodes = min(max(_FEWEST_EPISODES, int(trials // len(members))), _MOST_EPISODES)
    if episodes and any(VIOLATION in member.measures for member in members):
        # Members keep as near to a constraint as their episodes allow, so more would fail them all.
        played = [one.collection.episodes for one in totals.latest.values() if one.collection]
        episodes = min(episodes, max(_FEWEST_EPISODES, *played))
    genomes = join([member.genome for member in [*members, champion]])
    seeds = range(seed, seed + max(episodes, 1))
    outcome = scored(run, on_each(genomes, seeds))
    archive, each = archive_for(spec), np.arange(len(outcome)).reshape(len(seeds), -1)
    archive.consider(alike(genomes, seed), averaged(outcome, each))
    return archive.members, episodes


def playoff(run: Run, totals: Totals, seed: int) -> tuple[Retested, list[Candidate]]:
    """The strongest of the champion and the latest in the hall of fame, and that hall.

    They meet each other, the rest of the hall, and random networks.
    """
    spec, champion, hall = totals.spec, totals.champion, totals.collection
    assert champion
    finalists = [champion]
    if totals.leader is not None and not totals.latest[totals.leader].passed:
        halls = [one.collection.members for one in totals.latest.values() if one.collection]
        finalists += [one for each in halls for one in each[-math.ceil(_FINALISTS / len(halls)) :]]
    games = min(SHARE * totals.work, affordable(run, totals, int(totals.work)))
    count = min(max(_FEWEST_RIVALS, int(games / len(finalists) / 2)), _MOST_RIVALS)
    rivals = [one.genome for one in hall[:: math.ceil(2 * len(hall) / count) or 1]]
    rivals.append(novices(spec.inputs, spec.outputs, count - len(rivals), seed))
    trials = alike(join([one.genome for one in finalists]), seed, against(join(rivals), seed))
    outcome = scored(run, trials)
    gains = {k: one.games for k, one in outcome.attachments.items() if isinstance(one, Gains)}
    if not gains:
        return Retested(champion, None, 2 * count, 2 * count), hall
    best = max(gains, key=lambda finalist: (strength(gains[finalist]), -finalists[finalist].links))
    winner = replace(candidate(trials, outcome, best), order=champion.order)
    return Retested(winner, mean_and_error(gains[best])[1], 2 * count, 0), hall
