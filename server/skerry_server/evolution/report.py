"""What an island says of each brood."""

import math

import numpy as np
from msgspec import Struct

from skerry_common.genome.genomes import Genomes
from skerry_common.task import Candidate
from skerry_common.trials import Outcome
from skerry_server.algorithms.base import Collection, Event
from skerry_server.evolution.reasons import Reason


class Report(Struct, kw_only=True):
    """All that the rest of a run learns from one brood."""

    island: int
    generation: int
    evaluations: int
    failures: int
    work: float
    steps: int = 0
    best: float  # Of this brood, as the median is. NaN if all failed.
    median: float
    reasons: list[Reason] = []
    champion: Candidate | None
    assured: float
    passed: bool
    noisy: bool
    front: list[Candidate]
    trained: Genomes | None = None  # Under noise: the latest policy, which may not have raced yet.
    collection: Collection | None = None
    events: list[Event] = []
    emigrants: Genomes | None = None
    immigrants: int = 0  # From other islands.


def best_and_median(outcome: Outcome, sign: int) -> tuple[float, float]:
    """Of the scores without a failure or a violation; NaN if there are none."""
    scores = outcome.scores[~outcome.violating] if outcome.measures.named else outcome.scores
    scores = np.sort(scores * sign)  # Failures go last.
    if not (scored := int(scores.searchsorted(np.nan))):
        return math.nan, math.nan
    return sign * float(scores[scored - 1]), sign * float(scores[scored // 2])
