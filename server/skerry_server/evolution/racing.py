"""Under noise, only fresh episodes say who is best. All numbers here are fitness."""

import math
from typing import Literal

import numpy as np
from msgspec import Struct, field

from skerry_common.aims import VIOLATION
from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import Genomes
from skerry_common.measures import named_means
from skerry_common.task import FRESH_EPISODES, Candidate, mean_and_error
from skerry_common.trials import Outcome, Trials, repeats

_SHARE = 0.04  # Episodes for races, for each of the search's.
_SPRINT_SHARE = 0.1  # The same for sprints.
_LOAN = 80  # Episodes that sprints get in advance.
_MARGIN = 2.0  # Standard errors by which as many episodes again should clear the goal.
_FLAWLESS_EPISODES, _MOST_EPISODES = 500, 2000
_AFFORDABLE = 16  # Of the search's trials, for each episode that a proof may need.
_LONG_RUN = 32  # Episodes, after which a contender gets no benefit of the doubt, and runs free.
_FIRST, _FEWEST = 2, 4  # Episodes in a runner's first heat, and behind a champion.


class Runner(Struct):
    genome: Genomes
    episodes: Doubles = field(default_factory=lambda: np.zeros(0))
    mean: float = -math.inf
    error: float = 0.0
    # Where the task has measures: their means, that of the score, and the episodes behind them.
    measures: dict[str, float] = {}
    score: float = 0.0
    noted: int = 0

    def note(self, score: float, measures: dict[str, float], episodes: int = 1) -> None:
        self.noted += episodes
        share, old = episodes / self.noted, self.measures
        if VIOLATION in measures:  # Slack in one episode makes up for no other.
            measures = measures | {VIOLATION: max(measures[VIOLATION], 0.0)}
        self.score += share * (score - self.score)
        self.measures = self.measures | {
            name: old.get(name, value) + share * (value - old.get(name, value))
            for name, value in measures.items()
        }

    def record(self, fitness: Doubles) -> None:
        self.episodes = np.append(self.episodes, fitness)
        self.mean, self.error = mean_and_error(self.episodes)

    def margin(self, played: int) -> float:
        """How far as many episodes again may fall short of a mean of `played`."""
        deviation = self.error * math.sqrt(len(self.episodes))
        return _MARGIN * deviation * math.sqrt(2 / played)

    def assured(self, goal: float) -> float:
        """What it has proved, if that reaches the goal."""
        played = len(self.episodes)
        # With no room above the goal one bad episode is too many, so it must be rare indeed.
        if played < (_FLAWLESS_EPISODES if self.mean == goal else FRESH_EPISODES):
            return -math.inf
        floor = self.mean - self.margin(played)
        return floor if floor >= goal else -math.inf

    def may_reach(self, goal: float, affordable: int) -> bool:
        """Whether that many episodes, or twice its own, are likely to prove it."""
        played = len(self.episodes)
        if not 0 < played < _MOST_EPISODES or self.assured(goal) >= goal:
            return False
        hope = self.error if played < _LONG_RUN else 0.0
        proof = min(max(FRESH_EPISODES, 2 * played, affordable), _MOST_EPISODES)
        return self.mean + hope - self.margin(proof) >= goal


class Race(Struct):
    """A challenger plays ever more episodes, a few with each brood, until it falls behind or
    takes over. A newcomer that may reach the goal does not wait for that, but sprints at once."""

    holders: list[Runner] = []  # The champion last, and before it some to fall back on.
    challenger: Runner | None = None
    sprinter: Runner | None = None
    out: Literal["holder", "challenger", "sprinter"] = "challenger"
    nominee: Candidate | None = None  # The latest brood's best.
    length: int = 0  # The steps in an episode of the last heat.
    searched: float = 0  # Trials, as the next three are.
    brood: int = 0
    raced: int = 0
    sprinted: int = 0
    wary: bool = False  # Whether any runner has failed.
    # Where trials are scored together, one episode rides free with each brood. Any other costs as
    # much as a brood, so those count as one trial.
    riding: bool = False
    goal: float = math.inf
    urgent: bool = False  # Whether the last `ask` may end the run.

    @property
    def depth(self) -> int:
        """Episodes that a champion needs. A long run can afford to tell near equals apart."""
        affordable = int(self.searched) // (8 if self.riding else 100)
        return FRESH_EPISODES if self.wary else min(FRESH_EPISODES, max(_FEWEST, affordable))

    @property
    def leader(self) -> Runner | None:
        for rival in self.sprinter, self.challenger:
            if rival and len(rival.episodes) and self._takes_over(rival):
                return rival
        return self.holders[-1] if self.holders else None

    def ask(self, seed: int, goal: float, favourite: Genomes | None) -> Trials | None:
        self.goal = goal
        in_credit = self.riding or self.raced + _FIRST < _SHARE * self.searched
        if nominee := self.nominee:
            may_sprint = self.sprinted < _LOAN + _SPRINT_SHARE * self.searched
            if nominee.fitness >= goal and may_sprint and not self.sprinter:
                self.sprinter, self.nominee = Runner(favourite or nominee.genome), None
            elif in_credit and not self.challenger:
                self.challenger, self.nominee = Runner(favourite or nominee.genome), None
        holder = self.holders[-1] if self.holders else None
        self.urgent = bool(self.sprinter or (holder and self._is_hopeful(holder)))
        if runner := self.sprinter:
            self.out = "sprinter"
        elif holder and (self.urgent or 2 * len(holder.episodes) <= self.depth):
            self.out, runner = "holder", holder
        else:
            self.out, runner = "challenger", self.challenger
        if runner is None or not (self.urgent or in_credit):
            return None
        played = len(runner.episodes)
        least = max(_FIRST, min(self.brood // 32, FRESH_EPISODES // 2))
        count = max(least, min(played, 8 + played // 4))
        count = min(count, FRESH_EPISODES - played % FRESH_EPISODES)
        if not self.urgent:
            count = 1 if self.riding else count
            self.raced += count
        elif played < _LONG_RUN:
            self.sprinted += count
        return repeats(runner.genome, seed, count)

    def tell(self, fitness: Doubles, outcome: Outcome | None = None) -> None:
        if self.out == "holder":
            runner: Runner | None = self.holders.pop()
        elif self.out == "sprinter":
            runner, self.sprinter = self.sprinter, None
        else:
            runner, self.challenger = self.challenger, None
        assert runner
        if np.isnan(fitness).any():
            self.wary = True
            return
        runner.record(fitness)
        if outcome and outcome.measures.named:
            runner.note(float(outcome.scores.mean()), named_means(outcome.measures), len(outcome))
        if self.out == "holder":
            self.holders.append(runner)
        elif self._is_hopeful(runner):
            self.sprinter = runner
        elif self._takes_over(runner):
            self.holders = [*self.holders[-3:], runner]
        elif self._may_take_over(runner):
            self.challenger = runner

    def _is_hopeful(self, runner: Runner) -> bool:
        return runner.may_reach(self.goal, int(self.searched) // _AFFORDABLE)

    def _may_take_over(self, runner: Runner) -> bool:
        """And with better chances than the challenger, if there is one."""
        ahead = not self.challenger or runner.mean > self.challenger.mean
        close = runner.mean + runner.error > self.holders[-1].mean
        return ahead and close and len(runner.episodes) < self.depth

    def _takes_over(self, runner: Runner) -> bool:
        if not self.holders:
            return True
        holder = self.holders[-1]
        ours = runner.assured(self.goal), runner.mean, -len(runner.genome.links)
        theirs = holder.assured(self.goal), holder.mean, -len(holder.genome.links)
        enough = len(runner.episodes) >= self.depth
        # A failure or a violation may be rare, and show only in many episodes.
        risky = self.wary or VIOLATION in runner.measures
        if not (enough or risky) and min(len(runner.episodes), len(holder.episodes)) >= _FEWEST:
            enough = bool(runner.episodes.min() > holder.episodes.max())  # No need to wait.
        return enough and ours > theirs
