"""Who is champion, and what score it can be trusted to have."""

import math

from msgspec import Struct

from skerry_common.genome.genomes import Genomes
from skerry_common.task import Brief, Candidate
from skerry_common.trials import Outcome, Trials, alike


class Judge(Struct):
    """It may add trials of its own to a brood. Goals here are scores times `brief.sign`."""

    brief: Brief
    champion: Candidate | None = None
    assured: float = -math.inf  # The goal that the champion is known to reach.
    passed: bool = False  # Whether the champion passed the task's exam.
    noisy: bool = False
    examinees: list[Candidate] = []  # The first `examining` are out.
    examining: int = 0

    def ask(self, seed: int, goal: float, favourite: Genomes | None) -> Trials | None:
        if self.examining == len(self.examinees):
            return None
        self.examining += 1
        return alike(self.examinees[self.examining - 1].genome, seed, exam=1)

    def tell(self, outcome: Outcome) -> None:
        """The outcome of the oldest `ask`."""
        examinee = self.examinees.pop(0)
        self.examining -= 1
        if "passed" in outcome.measures and outcome.measures["passed"][0] and not self.passed:
            self._crown(examinee)
            self.passed = True

    def wants(self, fitness: float, links: int) -> bool:
        """Whether a brood's best is worth copying out for `consider`."""
        if self.brief.examined or self.champion is None:
            return True
        return (fitness, -links) > self.champion.rank[:2]

    def consider(self, best: Candidate) -> None:
        if self.passed:
            return
        if self.champion is None or best.rank > self.champion.rank:
            self._crown(best)
        needed = -math.inf if self.brief.best is None else self.brief.sign * self.brief.best
        if self.brief.examined and self.brief.sign * best.score >= needed:
            self.examinees.append(best)

    def _crown(self, champion: Candidate) -> None:
        self.champion, self.assured = champion, self.brief.sign * champion.score
