"""Which design to fit next. A design is built from nothing, so it can be cross-validated.

Few rows cannot tell good designs apart, and the best of many is mostly lucky. So the search opens
with designs that do well on most data, trusts the mean of the best few above any one of them, and
asks more of each later try.
"""

import math
from itertools import pairwise

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.random import Generator

from skerry_common.functions import Function
from skerry_common.genome.genomes import MAX_LINKS
from skerry_common.orders import Design, Filters, Fit, Layers, Recipe
from skerry_common.task import TaskSpec
from skerry_common.training import KNOTS_A_COLUMN, MOST_KNOTS, SLICE_WORK
from skerry_server.algorithms.lamarckian.plans import WIDE, Budget, between, varied

# Widths, function, recipe and knots. The linear ones are the floor.
_TABLES = (
    ((32,), Function.BUMP, Recipe(0.01, 0.1, 0.7, 0.9, 0.2), 0),
    ((32, 32), Function.SWISH, Recipe(0.01, 0.05, 0.08, 0.5, 0.05), 0),
    ((), Function.RELU, Recipe(0.01, 0.02, 0.7, 0.7, 0), 0),
    ((16,), Function.BUMP, Recipe(0.01, 0.3, 0.7, 0.7, 0.2), 3),
    ((16,), Function.RELU, Recipe(0.01, 0.1, 0.7, 0.7, 0.2), 8),
    ((32,), Function.BUMP, Recipe(0.01, 0.6, 0.4, 0.9, 0.2), 0),
    ((), Function.RELU, Recipe(0.01, 0.02, 3, 0.3, 0), 0),
    ((32, 32), Function.RELU, Recipe(0.01, 0.3, 0.7, 0.7, 0.2), 0),
    ((), Function.RELU, Recipe(0.02, 0.01, 0.03, 0.5, 0), 0),
    ((), Function.RELU, Recipe(0.01, 0.05, 0.6, 0.7, 0), 3),
    ((32,), Function.BUMP, Recipe(0.01, 0.2, 1.3, 0.8, 0.2), 0),
    ((48, 48), Function.SWISH, Recipe(0.01, 0.005, 0.02, 0, 0.01), 0),
    ((), Function.RELU, Recipe(0.01, 0.3, 2.5, 1, 0), 0),
)
_RECURRENT = (
    ((16,), Function.TANH, Recipe(0.01, 0.05, 0.1, 0.5, 0.05), 0),
    ((24, 24), Function.SWISH, Recipe(0.01, 0.12, 0.05, 0, 0.1), 0),
)
_SHRINKAGES = 0.2, 1.0, 0.02
_BANK = 1500
_STEPS, _EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 800, 15, 200, 20_000
_COMMITTEE, _KEPT = 5, 8
_NEAR = 0.5  # In fitness: a design that is further behind the best has no variants.
# In standard errors of the loss: against a single design, and for each doubling of the tries.
_ALONE, _LATER = 0.5, 0.2
_SHRUNK = 0.15  # The same, for each time that a design was made smaller.


class Tried(Struct):
    order: Fit
    fitness: float
    links: int
    columns: int


class Designs(Struct):
    """The best few of those fitted so far."""

    singles: list[Tried] = []  # Fittest first, and none from another's seed.
    best: Tried | None = None
    made: int = 0
    varied: int = 0
    joined: tuple[Design, ...] = ()  # The last committee.
    shrunk: list[Fit] = []  # Those made from `best`.

    def record(self, tried: Tried) -> None:
        if not self.best or tried.fitness > self.best.fitness:
            self.best, self.shrunk = tried, []
        if len(tried.order.parts) == 1:
            by_seed: dict[int, Tried] = {}
            for each in sorted([*self.singles, tried], key=lambda each: -each.fitness):
                by_seed.setdefault(each.order.parts[0].seed, each)
            self.singles = [*by_seed.values()][:_KEPT]

    def next(self, rng: Generator, budget: Budget) -> Fit:
        openings, self.made = opening_designs(budget), self.made + 1
        if self.made <= len(openings):
            return openings[self.made - 1]
        if not self.best:
            self.varied += 1
            parent = openings[rng.integers(len(openings))].parts[0]
            return Fit((_varied(rng, budget, parent),), _ALONE + self._doubt())
        return self._committee(budget) or self._smaller(budget.spec) or self._variant(rng, budget)

    def _doubt(self) -> float:
        return _LATER * (self.varied // 4).bit_length()

    def _committee(self, budget: Budget) -> Fit | None:
        parts = tuple(each.order.parts[0] for each in self.singles[:_COMMITTEE])
        room = budget.links // _COMMITTEE
        if {*parts} == {*self.joined} or len(parts) < 2 or budget.spec.memory or room < 10:
            return None
        self.joined = parts
        return Fit(tuple(replace(p, links=min(p.links, room)) for p in parts), self._doubt())

    def _smaller(self, spec: TaskSpec) -> Fit | None:
        """The best with fewer links or fewer columns. Of very many, most may be idle."""
        assert self.best
        order, columns = self.best.order, self.best.columns
        links = self.best.links // len(order.parts)
        # Or it would shrink step by step on luck. More filters are the safer guess still.
        doubt = order.doubt + (_ALONE if spec.memory else _SHRUNK)
        changes = [{"columns": math.isqrt(columns)}] * (columns > WIDE)
        changes += [{"links": links // 2}] * (links > 8) + [{"links": links // 5}] * (links > 40)
        changes += [{"columns": n} for n in (columns // 3, 2 * columns // 3, columns - 1) if n]
        for change in changes:
            smaller = Fit(tuple(_at_most(part, change) for part in order.parts), doubt)
            if smaller not in self.shrunk and smaller.parts != order.parts:
                self.shrunk.append(smaller)
                return smaller
        return None

    def _variant(self, rng: Generator, budget: Budget) -> Fit:
        self.varied += 1
        near = [each for each in self.singles if each.fitness > self.singles[0].fitness - _NEAR]
        parent = near[int(len(near) * rng.random() ** 2)].order.parts[0]
        return Fit((_varied(rng, budget, parent),), _ALONE + self._doubt())


def opening_designs(budget: Budget) -> list[Fit]:
    """They have fixed seeds, so that runs agree wherever nothing better turns up."""
    spec, orders = budget.spec, []
    columns = len(spec.interface.input_columns())
    steps = max(_STEPS, _EPOCHS * spec.examples.tiles)
    links = min(budget.links, 1500 + 2 * (spec.inputs + 16 * spec.outputs))
    if spec.memory:
        links = _most_links(budget)
        orders += [
            Fit((Filters(_BANK, links, columns, each),), _ALONE * bool(k))
            for k, each in enumerate(_SHRINKAGES)
        ]
    shapes = _RECURRENT if spec.memory else _TABLES
    for seed, (widths, function, recipe, knots) in enumerate(shapes, start=1):
        # Where little holds a network back, it goes on gaining for longer.
        length = steps * (4 if recipe.decay < 0.1 else 1)
        design = Layers(widths, int(function), recipe, length, links, columns, knots, seed)
        if (design := _affordable(budget, design)).steps >= _FEWEST_STEPS or not spec.memory:
            orders.append(Fit((design,), _ALONE))
    return orders


def _most_links(budget: Budget) -> int:
    """For recordings, unless the user says: at most a tenth of MiniRocket's arithmetic."""
    spec = budget.spec
    if not spec.memory or budget.links < MAX_LINKS:
        return budget.links
    reach = max(1, (spec.examples.longest - 1) // 8)
    dilations = min(reach, 3 * reach.bit_length(), 26)
    readout = 950 * (spec.outputs if spec.outputs > 2 else 1) / spec.examples.usual_length
    return int(72 * dilations * math.sqrt(min(spec.inputs, 9)) + min(readout, 10_000))


def _at_most(design: Design, limits: dict[str, int]) -> Design:
    return replace(design, **{k: min(getattr(design, k), n) for k, n in limits.items()})


def _varied(rng: Generator, budget: Budget, design: Design) -> Design:
    seed = int(rng.integers(2**31))
    if isinstance(design, Filters):
        shrinkage = float(np.clip(design.shrinkage * between(rng, 0.2, 5), 1e-3, 10))
        bank = int(np.clip(design.bank * between(rng, 0.7, 2), _BANK, 4 * _BANK))
        return replace(design, bank=bank, shrinkage=shrinkage, seed=seed)
    widths = tuple(min(math.ceil(width * between(rng, 0.7, 1.5)), 128) for width in design.widths)
    design = replace(
        design,
        widths=widths,
        recipe=varied(rng, design.recipe),
        steps=int(np.clip(design.steps * between(rng, 0.6, 3), _STEPS, _MOST_STEPS)),
        links=min(math.ceil(design.links * between(rng, 0.7, 2)), _most_links(budget)),
        knots=design.knots * between(rng, 0.6, 1.6),
        seed=seed,
    )
    return _affordable(budget, design)


def _affordable(budget: Budget, design: Layers) -> Layers:
    """A fit cannot be sliced, so it is shortened, and then narrowed, until it takes little time."""
    spec, folds = budget.spec, budget.spec.examples.folds
    work = min(max(budget.work, SLICE_WORK), folds * SLICE_WORK / 2) / folds
    knots = min(KNOTS_A_COLUMN * spec.inputs, max(MOST_KNOTS, spec.inputs)) * bool(design.knots)
    while True:
        sizes = [spec.inputs + knots, *design.widths, spec.outputs]
        links = sum(a * b for a, b in pairwise(sizes))
        steps = work / spec.examples.work_of(links + spec.memory * sizes[1] ** 2, sum(sizes))
        if steps >= _FEWEST_STEPS or max(design.widths, default=0) <= 4:
            return replace(design, steps=int(min(design.steps, max(steps, _FEWEST_STEPS / 4))))
        design = replace(design, widths=tuple(width * 3 // 4 + 1 for width in design.widths))
