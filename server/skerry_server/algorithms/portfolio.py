"""Several searches on one task, and effort for whichever is gaining.

The next brood goes to the search that has spent least since its last record. The leader's effort
counts for less, so a search that stays behind still gets a small share.
"""

import math

import numpy as np
from msgspec import Struct, field

from skerry_common.attachments import Steps
from skerry_common.genome.genomes import Genomes
from skerry_common.trials import Outcome, Trials, join_trials, scored_genomes
from skerry_server.algorithms.base import Event, Search
from skerry_server.algorithms.cma.search import Cma
from skerry_server.algorithms.ga import Ga
from skerry_server.algorithms.novelty import Novelty
from skerry_server.algorithms.progress import Progress
from skerry_server.algorithms.reinforcement.search import Reinforcement
from skerry_server.algorithms.surrogate.search import Surrogate

_LEAD = 4  # How much longer the leader may go without a record than the others.
_TIE = 40  # What a trial of CMA-ES counts for if it equals its brood's best, and so tells nothing.
BROOD_COST = 600  # In compiled trials: handling a brood can cost more than scoring it.
TRIAL = 100  # Steps that count as one trial.
_LEARNING = 40  # Compiled steps that could be played in the time that it takes to learn from one.


class Member(Struct):
    search: Cma | Ga | Novelty | Surrogate | Reinforcement
    idle: float = 0.0  # Its effort since its last record, in trials. It may start with a handicap.
    charge: float = 0.1  # The share of all its effort that counts too, records or not.
    effort: float = 0.0
    progress: Progress = field(default_factory=Progress)
    out: int = 0  # Trials.


class Portfolio(Search, kw_only=True):
    members: list[Member]  # The last has the benefit of a tie.
    record: float = -math.inf  # At the last gain that counted.
    reserved: int = 0
    learning: bool = False  # Whether the last brood had the last member's training in it.

    def leave_room(self, trials: int) -> None:
        self.reserved = trials

    def ask(self, seed: int) -> Trials:
        leader, parts = self._leader, {}
        room = width = max(1, (self.parallel or 1) - self.reserved)

        def wait(place: int) -> float:
            member = self.members[place]
            spent = member.idle + member.charge * member.effort
            return spent if member is leader else _LEAD * spent

        for place in sorted(range(len(self.members)), key=wait):
            member = self.members[place]
            member.search.parallel = self.parallel and room
            parts[place] = member.search.ask(seed)
            member.out, room = len(parts[place]), room - len(parts[place])
            if room <= width // 8:
                break
        return join_trials([parts[place] for place in sorted(parts)])

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        events, first = [], 0
        for member in [each for each in self.members if each.out]:
            rows = first, (first := first + member.out)
            own, results, member.out = trials.part(*rows), outcome.part(*rows), 0
            events += member.search.tell(own, results)
            if self._sets_record(member, results):
                self._pass_on(member, scored_genomes(own, results), results.earned())
            self.learning = isinstance(member.search, Reinforcement)
        return events

    def _pass_on(self, source: Member, genomes: Genomes, outcome: Outcome) -> None:
        """A learner may start from anyone's record, and CMA-ES from any but its own, or luck."""
        if not isinstance(source.search, Cma) and not self.spec.noisy:
            self._tuner.search.adopt(genomes, outcome)
        for member in self.members:
            if isinstance(member.search, Reinforcement) and member is not source:
                member.search.adopt(genomes, outcome)

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        for member in self.members:
            member.search.adopt(genomes, outcome)
        if self.level(outcome) > self._leader.progress.level:
            self._sets_record(self._tuner, outcome)

    def expect_noise(self) -> None:
        super().expect_noise()
        self.record = -math.inf
        for member in self.members:
            member.search.expect_noise()
            member.progress = Progress()

    def expect_steps(self, traces: list[Steps]) -> None:
        for member in self.members:
            member.search.expect_steps(traces)

    def allow_memory(self, allowed: bool = True) -> None:
        super().allow_memory(allowed)
        for member in self.members:
            member.search.allow_memory(allowed)

    def favourite(self) -> Genomes | None:
        """Noisy play understates a trained policy, so it gets its chance even when behind."""
        return (self.members[-1] if self.learning else self._leader).search.favourite()

    @property
    def _leader(self) -> Member:
        return max(self.members[::-1], key=lambda member: member.progress.level)

    @property
    def _tuner(self) -> Member:
        """It can go on from any network."""
        return next(m for m in self.members if isinstance(m.search, Cma) and m.search.hidden)

    def _effort(self, outcome: Outcome) -> float:
        steps = outcome.steps + _LEARNING * outcome.explored * self.spec.compiled
        return max(len(outcome), steps / TRIAL) + BROOD_COST * self.spec.compiled

    def _sets_record(self, member: Member, outcome: Outcome) -> bool:
        progress, level = member.progress, member.search.level(outcome)
        effort, ties = self._effort(outcome), 0
        if isinstance(member.search, Cma):
            ties = max(0, int(np.count_nonzero(outcome.fitness == level)) - 1)
        member.effort += effort
        member.idle += effort * (1 + _TIE * ties / len(outcome))
        if progress.gains(level, self.spec, self.members[0].progress.floor):
            member.idle = min(member.idle, member.idle / 2)  # It may be catching up.
        if self.spec.noisy and member is self._leader:
            self.record = min(self.record, progress.mark)  # An earlier one was luck.
        if not progress.beats(self.record, self.spec):
            return False
        self.record, member.idle = progress.level, min(member.idle, 0)
        return True
