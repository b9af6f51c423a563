"""The rules by which networks compete for a place in an archive.

Each rule places a network at a point, and remembers where its members stand. `keep` takes
newcomers, and numbers the members from 0 and the newcomers after them. It returns those that
stay, or None if nothing changes. A fitness of NaN is never kept.
"""

import math

import numpy as np
from msgspec import Struct, field

from skerry_common.aims import Objective, Trait
from skerry_common.arrays import Doubles, Flags, Indices
from skerry_common.genome.genomes import MAX_LINKS, Genomes
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.task import Candidate
from skerry_common.trials import Outcome

# The most links in each class of size. Round numbers, as users give to --max-links, end a class.
_STEPS = 10, 12, 15, 20, 25, 30, 40, 50, 60, 80
SIZES = np.array([*range(10), *(step * 10**power for power in range(6) for step in _STEPS)])
assert SIZES[-1] >= MAX_LINKS
MOST_TRADEOFFS = 500


@kernel
def _by_size(fitness: Doubles, links: Indices, bar: Doubles, entrant: Indices) -> int:
    """Raise the bar of each class and those above it, and say which genomes did."""
    entrant[:] = -1
    count = size = 0
    for genome in range(len(fitness)):
        while links[genome] > SIZES[size]:
            size += 1
        while size and links[genome] <= SIZES[size - 1]:
            size -= 1
        if fitness[genome] > bar[size]:
            entrant[size], count = genome, count + 1
            for larger in range(size, len(bar)):
                bar[larger] = max(bar[larger], fitness[genome])
    return count


class Sizes(Struct, tag=str.lower):
    """One of each class of size, and only if it beats all that are smaller."""

    bar: Doubles = field(default_factory=lambda: np.full(len(SIZES), -np.inf))
    taken: Indices = field(default_factory=lambda: np.zeros(0, np.int64))

    def points(self, genomes: Genomes, outcome: Outcome) -> Indices:
        return genomes.link_counts

    def point(self, member: Candidate) -> int:
        return member.links

    def keep(self, fitness: Doubles, points: Doubles | Indices) -> Indices | None:
        entrant = np.empty(len(SIZES), np.int64)
        if not _by_size(fitness, points, self.bar, entrant):  # type: ignore[arg-type]
            return None
        holder = _holders(self.taken, entrant)
        self.taken = np.flatnonzero(self.bar > np.append(-np.inf, self.bar[:-1]))
        return holder[self.taken]


def _holders(taken: Indices, entrant: Indices) -> Indices:
    """By niche, the number of its entrant or else of its member."""
    holder = np.full(len(entrant), -1)
    holder[taken] = np.arange(len(taken))
    return np.where(entrant >= 0, entrant + len(taken), holder)


@kernel
def _by_cell(fitness: Doubles, cells: Indices, bar: Doubles, entrant: Indices) -> int:
    entrant[:] = -1
    count = 0
    for genome in range(len(fitness)):
        if fitness[genome] > bar[cells[genome]]:
            bar[cells[genome]], entrant[cells[genome]], count = fitness[genome], genome, count + 1
    return count


class _ByMeasures(Struct, tag=str.lower):
    @property
    def names(self) -> list[str]:
        raise NotImplementedError

    def points(self, genomes: Genomes, outcome: Outcome) -> Doubles:
        named, lacking = outcome.measures.named or {}, np.zeros(len(outcome))
        columns = np.stack([named.get(name, lacking) for name in self.names], axis=1)
        return np.where(np.isfinite(columns), columns, 0)  # Only a failure has any other.

    def point(self, member: Candidate) -> list[float]:
        return [member.measures.get(name, 0.0) for name in self.names]


class Cells(_ByMeasures):
    """A grid over the behaviours. One that is out of range counts as at the edge."""

    traits: tuple[Trait, ...]
    bar: Doubles
    taken: Indices

    @property
    def names(self) -> list[str]:
        return [trait.name for trait in self.traits]

    def cells(self, points: Doubles) -> Indices:
        cells = np.zeros(len(points), np.int64)
        for trait, values in zip(self.traits, points.T, strict=True):
            share = (values.clip(trait.low, trait.high) - trait.low) / (trait.high - trait.low)
            place = np.minimum((share * trait.cells).astype(np.int64), trait.cells - 1)
            cells = cells * trait.cells + place
        return cells

    def keep(self, fitness: Doubles, points: Doubles | Indices) -> Indices | None:
        entrant = np.empty(len(self.bar), np.int64)
        if not _by_cell(fitness, self.cells(np.asarray(points, float)), self.bar, entrant):
            return None
        holder = _holders(self.taken, entrant)
        self.taken = np.flatnonzero(holder >= 0)
        return holder[self.taken]


def cells_of(traits: tuple[Trait, ...]) -> Cells:
    count = math.prod(trait.cells for trait in traits)
    return Cells(traits, np.full(count, -np.inf), np.zeros(0, np.int64))


@inline
def _covers(values: Doubles, one: int, other: int) -> bool:
    for k in range(values.shape[1]):  # noqa: SIM110
        if values[one, k] < values[other, k]:
            return False
    return True


@kernel
def _sift(values: Doubles, members: int, stays: Flags) -> None:
    """Each newcomer in turn falls to any row that is as good in all, or fells those it covers."""
    for new in range(members, len(values)):
        for other in range(new):
            if not stays[new]:
                break
            stays[new] = not (stays[other] and _covers(values, other, new))
        for other in range(new if stays[new] else 0):
            stays[other] = stays[other] and not _covers(values, new, other)


@inline
def _find_nearest(shares: Doubles, stays: Flags, row: int, gap: Doubles, rival: Indices) -> None:
    gap[row] = math.inf
    for other in range(len(shares)):
        lead = 0.0
        for k in range(shares.shape[1]):
            lead = max(lead, shares[row, k] - shares[other, k])
        if stays[other] and other != row and lead < gap[row]:
            gap[row], rival[row] = lead, other


@kernel
def _thin(shares: Doubles, stays: Flags, surplus: int, gap: Doubles, rival: Indices) -> None:
    """Drop in turn the row that another comes closest to covering. The best in anything stays."""
    for row in range(len(shares)):
        _find_nearest(shares, stays, row, gap, rival)
    for _ in range(surplus):
        weakest, least = 0, math.inf
        for row in range(len(shares)):
            leads = False
            for k in range(shares.shape[1]):
                leads |= shares[row, k] == 1
            if stays[row] and gap[row] + leads < least:
                weakest, least = row, gap[row] + leads
        stays[weakest] = False
        for row in range(len(shares)):
            if stays[row] and rival[row] == weakest:
                _find_nearest(shares, stays, row, gap, rival)


class Tradeoffs(_ByMeasures):
    """The Pareto front, from the best in the first objective to the worst."""

    objectives: tuple[Objective, ...]
    values: Doubles | None = None  # A row for each member, in which greater is better.

    @property
    def names(self) -> list[str]:
        return [objective.name for objective in self.objectives]

    def signed(self, points: Doubles | Indices) -> Doubles:
        values: Doubles = points * np.array([float(each.sign) for each in self.objectives])
        return values

    def keep(self, fitness: Doubles, points: Doubles | Indices) -> Indices | None:
        old = np.zeros((0, len(self.objectives))) if self.values is None else self.values
        values = np.concatenate([old, self.signed(points)])
        stays = np.append(np.ones(len(old), bool), ~np.isnan(fitness))
        _sift(values, len(old), stays)
        if not stays[len(old) :].any():
            return None
        kept = np.flatnonzero(stays)
        if len(kept) > MOST_TRADEOFFS:  # To well below, since thinning takes time by the square.
            low, stays = values[kept].min(axis=0), np.ones(len(kept), bool)
            shares = (values[kept] - low) / np.maximum(values[kept].max(axis=0) - low, 1e-300)
            surplus = len(kept) - MOST_TRADEOFFS * 9 // 10
            _thin(shares, stays, surplus, np.empty(len(kept)), np.zeros(len(kept), np.int64))
            kept = kept[stays]
        kept = kept[np.lexsort(-values[kept].T[::-1])]
        self.values = values[kept]
        return kept
