"""Population-based training (Jaderberg et al., 2017) that costs nothing until it is needed.

One lineage gets all the slices while it gains. Rivals are founded when it stalls, or when there
are more workers than its copies can use.
"""

import math

import numpy as np
from msgspec import field
from msgspec.structs import replace

from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.random import derive
from skerry_common.trials import Outcome, Trials, join_trials, repeats
from skerry_server.algorithms.base import Event, Search, level_of, ranking
from skerry_server.algorithms.reinforcement.founding import (
    child,
    fostered,
    newcomer,
    numbers_among_inputs,
    table_of_values,
)
from skerry_server.algorithms.reinforcement.lineage import Lineage

_MOST_COPIES = 32
_LINEAGES = 3  # That are kept beside those at work.
_PATIENCE = 100  # Slices without a gain before a lineage stalls; or half of all that it has had.


class Reinforcement(Search, kw_only=True):
    lineages: list[Lineage] = field(default_factory=list)
    # For each lineage in the brood that is out: its place, its copies and its checks.
    out: list[tuple[int, int, int]] = field(default_factory=list)
    founded: int = 0
    foundling: Genomes | None = None  # The best that came from elsewhere,
    to_beat: float = -math.inf  # and its fitness.

    def ask(self, seed: int) -> Trials:
        room, self.out = self.parallel or 1, []
        parts: list[Trials] = []
        while room > 0:
            place = self._next(derive(seed, len(parts)))
            lineage, own = self.lineages[place], derive(seed, place, 1) >> 1
            checks = self._checks(lineage)
            copies = max(1, min(room - checks, _MOST_COPIES))
            trials = repeats(lineage.genome, own, copies)
            trials.orders = [(lineage.order(self.spec.horizon or 1, copies), copies)]
            parts.append(
                join_trials([trials, repeats(lineage.network(), own, checks)]) if checks else trials
            )
            self.out.append((place, copies, checks))
            room -= copies + checks
            room *= room >= _MOST_COPIES // 4
        return join_trials(parts)

    def tell(self, trials: Trials, outcome: Outcome) -> list[Event]:
        first, scaled, noisy = 0, numbers_among_inputs(self.spec), replace(self.spec, noisy=True)
        for place, copies, checks in self.out:
            lineage = self.lineages[place]
            trained = outcome.part(first, first := first + copies)
            checked = outcome.part(first, first := first + checks)
            lineage.learn(trained, scaled)
            level = level_of(checked if lineage.recipe.random else trained, noisy=True)
            floor = self.lineages[0].progress.floor
            lineage.idle = 0 if lineage.progress.gains(level, noisy, floor) else lineage.idle + 1
        self.lineages.sort(key=lambda each: -each.progress.level)
        stalled = [each for each in self.lineages[1:] if _stalled(each)]
        gone = {id(each) for each in stalled[_LINEAGES:]}
        self.lineages = [each for each in self.lineages if id(each) not in gone]
        return []

    def adopt(self, genomes: Genomes, outcome: Outcome) -> None:
        best = int(ranking(outcome.fitness)[0])
        if outcome.fitness[best] > self.to_beat and genomes.link_counts[best] <= self.max_links:
            self.foundling, self.to_beat = genomes.take([best]), float(outcome.fitness[best])

    def level(self, outcome: Outcome) -> float:
        return self.lineages[0].progress.level

    def favourite(self) -> Genomes | None:
        return self.lineages[0].network() if self.lineages else None

    def _checks(self, lineage: Lineage) -> int:
        """Episodes without noise. Where the task has noise of its own, races play them instead."""
        if lineage.recipe.random:
            return 2  # Random moves would hide how good its values are.
        return int(not self.spec.noisy and (self.spec.compiled or lineage.slices % 4 == 0))

    def _next(self, seed: int) -> int:
        """The best that still gains. A stalled leader keeps every third turn."""
        busy = {place for place, _, _ in self.out}
        free = [k for k in range(len(self.lineages)) if k not in busy]
        for place in free:
            if not _stalled(self.lineages[place]) or (place == 0 and seed % 3 == 0):
                return place
        self.lineages.append(self._rival(np.random.default_rng(seed)))
        self.founded += 1
        return len(self.lineages) - 1

    def _rival(self, rng: np.random.Generator) -> Lineage:
        spec, leader = self.spec, self.lineages[0] if self.lineages else None
        if not leader and (table := table_of_values(spec, self.max_links)):
            return table
        if self.foundling and leader and self.to_beat > leader.progress.level and self.founded % 2:
            genome, self.foundling = self.foundling, None
            return fostered(rng, spec, self.max_links, genome)
        if leader and leader.state and self.founded % 3 != 2:
            return child(rng, leader, self.max_links)
        memory = spec.memory and self.founded % 6 == 2
        return newcomer(rng, spec, self.max_links, memory, plain=self.founded <= 2)


def _stalled(lineage: Lineage) -> bool:
    return lineage.idle > max(_PATIENCE, lineage.slices / 2)
