"""Under noise, only fresh episodes say who is best. All numbers here are fitness."""

import math

import numpy as np
from msgspec import Struct, field

from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import Genomes
from skerry_common.task import FRESH_EPISODES, Candidate, mean_and_error
from skerry_common.trials import Trials, repeats

_SHARE = 0.05  # Episodes for races, for each of the search's.
_LOAN = 80  # How far beyond that share a contender for the goal may still be let in.
_MARGIN = 2.0  # Standard errors by which another 100 episodes should clear the goal.
_MOST_EPISODES = 5 * FRESH_EPISODES
_LONG_RUN = 32  # Episodes, after which a contender gets no benefit of the doubt, and runs free.
_FIRST = 2  # Episodes in a runner's first heat.


class Runner(Struct):
    genome: Genomes
    episodes: Doubles = field(default_factory=lambda: np.zeros(0))
    mean: float = -math.inf
    error: float = 0.0

    def record(self, fitness: Doubles) -> None:
        self.episodes = np.append(self.episodes, fitness)
        self.mean, self.error = mean_and_error(self.episodes)

    def margin(self, played: int) -> float:
        """How far 100 further episodes may fall short of a mean of `played`."""
        deviation = self.error * math.sqrt(len(self.episodes))
        return _MARGIN * deviation * math.sqrt(1 / played + 1 / FRESH_EPISODES)

    def assured(self, goal: float) -> float:
        """What it has proved, if that reaches the goal."""
        played = len(self.episodes)
        # With no room above the goal one bad episode is too many, so it must be rare indeed.
        if played < (_MOST_EPISODES if self.mean == goal else FRESH_EPISODES):
            return -math.inf
        floor = self.mean - self.margin(played)
        return floor if floor >= goal else -math.inf

    def may_reach(self, goal: float) -> bool:
        """Whether more episodes are likely to prove that it reaches the goal."""
        played = len(self.episodes)
        if not 0 < played < _MOST_EPISODES or self.assured(goal) >= goal:
            return False
        hope = self.error if played < _LONG_RUN else 0.0
        return self.mean + hope - self.margin(max(FRESH_EPISODES, 2 * played)) >= goal


class Race(Struct):
    """One challenger at a time, on ever more episodes, until it falls behind or takes over."""

    holders: list[Runner] = []  # The champion last, and before it some to fall back on.
    challenger: Runner | None = None
    nominee: Candidate | None = None  # The latest brood's best.
    searched: int = 0  # Trials, as `raced` is.
    raced: int = 0
    brood: int = 0
    wary: bool = False  # Whether any runner has failed.
    goal: float = math.inf
    holder_is_out: bool = False
    urgent: bool = False  # Whether the last `ask` may end the run.

    @property
    def depth(self) -> int:
        """Episodes that a champion needs. A long run can afford to tell near equals apart."""
        return FRESH_EPISODES if self.wary else min(FRESH_EPISODES, max(4, self.searched // 100))

    @property
    def leader(self) -> Runner | None:
        rival = self.challenger
        if rival and len(rival.episodes) and self._takes_over(rival):
            return rival
        return self.holders[-1] if self.holders else None

    def ask(self, seed: int, goal: float, favourite: Genomes | None) -> Trials | None:
        self.goal, credit = goal, _SHARE * self.searched - self.raced - _FIRST
        holder = self.holders[-1] if self.holders else None
        promising = bool(self.nominee and self.nominee.fitness >= goal and credit > -_LOAN)
        if self.challenger is None and self.nominee and (promising or credit > 0):
            genome = favourite or self.nominee.genome
            self.challenger, self.nominee = Runner(genome), None
        else:
            promising = False
        hopeful = [each for each in (self.challenger, holder) if each and each.may_reach(goal)]
        self.urgent = promising or bool(hopeful)
        runner = hopeful[0] if hopeful else self.challenger
        if not self.urgent and holder and 2 * len(holder.episodes) <= self.depth:
            runner = holder
        if runner is None or not (self.urgent or credit > 0):
            return None
        played = len(runner.episodes)
        count = max(
            _FIRST, min(played, 8 + played // 4), min(self.brood // 16, FRESH_EPISODES // 2)
        )
        count = min(count, FRESH_EPISODES - played % FRESH_EPISODES)
        self.holder_is_out = runner is holder
        self.raced += 0 if self.urgent and played >= _LONG_RUN else count
        return repeats(runner.genome, seed, count)

    def tell(self, fitness: Doubles) -> None:
        runner = self.holders[-1] if self.holder_is_out else self.challenger
        assert runner
        if np.isnan(fitness).any():
            self.wary = True
            if self.holder_is_out:
                self.holders.pop()
            else:
                self.challenger = None
            return
        runner.record(fitness)
        if self.holder_is_out or runner.may_reach(self.goal):
            return
        if self._takes_over(runner):
            self.holders, self.challenger = [*self.holders[-3:], runner], None
        elif (
            len(runner.episodes) >= self.depth
            or runner.mean + runner.error <= self.holders[-1].mean
        ):
            self.challenger = None

    def _takes_over(self, runner: Runner) -> bool:
        if not self.holders:
            return True
        holder = self.holders[-1]
        ours = runner.assured(self.goal), runner.mean, -len(runner.genome.links)
        theirs = holder.assured(self.goal), holder.mean, -len(holder.genome.links)
        return len(runner.episodes) >= self.depth and ours > theirs
