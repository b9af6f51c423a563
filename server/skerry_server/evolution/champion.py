"""Who is champion, and what score it can be trusted to have."""

import math
from typing import Literal

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from skerry_common.aims import VIOLATION
from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import Genomes, join
from skerry_common.orders import Exam
from skerry_common.task import Candidate, TaskSpec
from skerry_common.trials import Outcome, Trials, alike, repeats
from skerry_server.archives.archive import candidate
from skerry_server.evolution.racing import Race, Runner

_REPEATS = 5  # That must agree before a score of unknown noise may end a run.
ROUNDING = 1e-6  # A relative difference that is never noise.
_NEGLIGIBLE = 0.05  # Nor is this share of the usual gap from a brood's median to its best.


class ChampionSelector(Struct):
    """It may add trials of its own to a brood, one lot at a time.

    Goals here are scores times `spec.sign`.
    """

    spec: TaskSpec
    champion: Candidate | None = None
    assured: float = -math.inf  # The goal that the champion is known to reach.
    passed: bool = False  # Whether the champion passed the task's exam.
    noisy: bool = False
    urgent: bool = False  # Whether the last `ask` may end the run, so the search should wait.
    race: Race = field(default_factory=Race)
    examinees: list[Candidate] = []  # Waiting.
    out: Literal["exam", "repeat", "pair", "race"] | None = None
    tested: list[Candidate] = []  # Those out for an exam or a repeat.
    broods: int = 0
    next_repeat: int = 1  # In broods; it doubles.
    goal: float = math.inf
    former: Genomes | None = None  # The last context's champion, which can still show noise.
    gaps: dict[int, int] = {}  # How many broods had a gap of each power of two.

    def __post_init__(self) -> None:
        self.noisy = self.noisy or bool(self.spec.noisy)
        self.race.riding = bool(self.spec.batch)

    def afresh(self) -> ChampionSelector:
        """With what it knows of the task, and nothing of any network."""
        self.former = self.champion.genome if self.champion else self.former
        race = replace(self.race, holders=[], challenger=None, sprinter=None, nominee=None)
        return replace(
            self, champion=None, assured=-math.inf, passed=False, examinees=[], race=race
        )

    def ask(self, seed: int, goal: float, favourite: Genomes | None) -> Trials | None:
        self.urgent, self.goal = False, goal
        if self.out:
            return None
        champion, unsure = self.champion, self.spec.noisy is None and not self.noisy
        if champion and unsure:
            self.urgent = self.assured < goal <= self._level(champion)
            if self.urgent or self.broods >= self.next_repeat:
                self.out, self.tested, self.next_repeat = "repeat", [champion], 2 * self.broods
                return repeats(champion.genome, seed, _REPEATS if self.urgent else 2)
        elif unsure and self.former and self.broods >= self.next_repeat:
            self.out, self.next_repeat = "pair", 2 * self.broods
            return repeats(self.former, seed, 2)
        # Under noise, exams and races take turns.
        if self.examinees and not (self.noisy and self.broods % 2):
            self.out, self.tested, self.examinees = "exam", self.examinees, []
            return alike(join([each.genome for each in self.tested]), seed, Exam())
        if self.noisy and (trials := self.race.ask(seed, goal, favourite)):
            self.out, self.urgent = "race", self.race.urgent
            return trials
        return None

    def tell(self, outcome: Outcome) -> None:
        """The outcome of the last `ask` that gave trials."""
        if self.out == "race":
            self.race.tell(outcome.fitness, outcome)
            self.race.length = max(1, outcome.steps // len(outcome))
            self._follow_race()
        elif self.out == "repeat":
            self._compare(self.tested[0], outcome)
        elif self.out == "pair" and self.former:
            self._compare(candidate(repeats(self.former, 0, 2), outcome, 0), outcome)
        elif outcome.measures.passed is not None and not self.passed:
            passes = np.flatnonzero((outcome.measures.passed > 0) & ~np.isnan(outcome.fitness))
            if len(passes):
                self._crown(self.tested[passes[0]])
                self.passed = True
        self.out, self.tested = None, []

    def refute(self, fitness: float) -> None:
        """The run's last fresh episodes contradict the champion's, and take their place."""
        if leader := self.race.leader:
            leader.episodes = leader.episodes[:0]
            leader.record(np.array([fitness]))
        self._follow_race()

    def trust(self, champion: Candidate) -> Candidate:
        """Under noise: make it the one to beat, whatever its luck in one episode."""
        self.race.holders = [Runner(champion.genome)]
        self.race.holders[0].record(np.nan_to_num([champion.fitness]))
        self.race.holders[0].note(champion.score, champion.measures)
        self._follow_race()
        return self.champion or champion

    def finalists(self) -> list[Candidate]:
        """Under noise, those whose scores come from fresh episodes."""
        return [self._candidate(runner) for runner in self.race.holders]

    def observe(self, outcome: Outcome) -> None:
        """Every brood of the search's."""
        self.broods += 1
        self.race.brood = 1 if self.race.riding else len(outcome)
        if not (explored := outcome.explored):
            self.race.searched += self.race.brood
        else:  # As the episodes that races could have played instead.
            self.race.searched += explored / (self.race.length or self.spec.horizon or 1)

    def note_gap(self, gap: float) -> None:
        if gap > 0:
            power = math.frexp(gap)[1]
            self.gaps[power] = self.gaps.get(power, 0) + 1

    def tolerance(self, score: float) -> float:
        """How far a repeat may stray from this score, and still not mislead selection."""
        usual = 0.0
        if self.gaps:
            usual = math.ldexp(1, int(np.median(np.repeat([*self.gaps], [*self.gaps.values()]))))
        return max(ROUNDING * abs(score), _NEGLIGIBLE * usual)

    def misses(self, scores: Doubles, goal: float) -> bool:
        """Whether any of them falls short by more than rounding."""
        slack = min(self.tolerance(goal), ROUNDING * max(abs(goal), 1))
        return bool((self.spec.sign * scores < goal - slack).any())

    def wants(self, fitness: float, links: int) -> bool:
        """Whether a brood's best is worth copying out for `consider`."""
        if self.spec.examined or self.spec.game or self.noisy or self.champion is None:
            return True
        return (fitness, -links) > self.champion.rank[:2]

    def consider(self, best: Candidate) -> None:
        if self.passed:
            return
        if self.noisy:
            self.race.nominee = best
            self._follow_race()
        elif self.champion is None or self.spec.game or best.rank > self.champion.rank:
            self._crown(best)
        needed = -math.inf if self.spec.best is None else self.spec.sign * self.spec.best
        if self.spec.examined and best.feasible and self._level(best) >= needed:
            self.examinees.append(best)

    def _crown(self, champion: Candidate) -> None:
        exact = self.spec.noisy is False
        self.champion = champion
        self.assured = self._level(champion) if exact else -math.inf

    def _level(self, one: Candidate) -> float:
        return self.spec.sign * one.score if one.feasible else -math.inf

    def _compare(self, first: Candidate, again: Outcome) -> None:
        scores, sign = again.scores[~np.isnan(again.scores)], self.spec.sign
        strays = (np.abs(scores - first.score) > self.tolerance(first.score)).any()
        if strays or measures_stray(first.measures, again, self.spec):
            self.expect_noise()
        elif len(again) == _REPEATS and not self.noisy and not self.passed:
            if not len(scores):  # It was luck that it ever had a score.
                self.expect_noise()
            elif self.misses(scores, self.goal):
                worst = float((sign * scores).min())
                self.champion = replace(first, fitness=worst, score=sign * worst)
            else:  # Even if an overlapping brood has since brought a better one, this ends the run.
                self.champion, self.assured = first, self._level(first)

    def expect_noise(self) -> None:
        if not self.noisy:
            self.noisy, self.assured = True, -math.inf

    def _candidate(self, runner: Runner) -> Candidate:
        measures = runner.measures
        score = runner.score if measures.get(VIOLATION, 0) > 0 else self.spec.sign * runner.mean
        return Candidate(runner.genome, runner.mean, score, measures=measures)

    def _follow_race(self) -> None:
        if self.passed:
            return
        if leader := self.race.leader:
            self.champion = self._candidate(leader)
            self.assured = leader.assured(self.race.goal)
        else:  # Until someone has run, the latest brood's best stands in.
            self.champion, self.assured = self.race.nominee or self.champion, -math.inf


def measures_stray(measures: dict[str, float], again: Outcome, spec: TaskSpec) -> bool:
    """Whether repeats differ in a measure that selection depends on."""
    named, scored = again.measures.named or {}, ~np.isnan(again.fitness)
    return not all(
        np.allclose(named[name][scored], measures.get(name, 0), 100 * ROUNDING, 1e-12)
        for name in (*spec.aimed, VIOLATION)
        if name in named and not np.isnan(named[name][scored]).any()
    )
