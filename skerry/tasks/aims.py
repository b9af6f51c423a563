"""A task's objectives and behaviours, from the way its author describes them."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from msgspec.structs import replace

from skerry.tasks.ends import checked_range
from skerry_common.aims import SCORE_KEY, VIOLATION, Objective, Trait
from skerry_common.errors import UserError
from skerry_common.measures import MAX_NAMED
from skerry_common.task import TaskSpec

Objectives = Mapping[str, str]
Behaviour = Mapping[str, Sequence[float]]

MAX_OBJECTIVES, MAX_TRAITS, MAX_NICHES = 8, 10, 40_000
BATCH, MAX_BATCH = 128, 65_536
_NICHES, _CELLS = 2500, 100  # By default: in all, and the most along one behaviour.

# Options that rule others out, and why.
_CLASHES = [
    ("objectives", ["behaviour"], "An archive is either a Pareto front or a map"),
    ("objectives", ["best", "exam"], "No one network solves a trade-off"),
    ("objectives", ["minimize"], 'Each objective has its own "min" or "max"'),
    ("players", ["objectives", "behaviour"], "What a player does depends on its rival"),
    ("players", ["together"], "A game is played by two networks, and not by a batch"),
    ("players", ["best"], "A gain depends on the rival, so only an exam can solve a game"),
    ("players", ["minimize"], "A game returns the first player's gain"),
]


def refuse_clashes(**given: object) -> None:
    """An option counts as given unless it is None or False."""
    named = {name for name, value in given.items() if value is not None and value is not False}
    for option, others, reason in _CLASHES:
        for other in named.intersection(others) if option in named else ():
            raise UserError(f"{option}= does not go with {other}=. {reason}. Leave one out.")


def aims_of(objectives: Objectives | None, behaviour: Behaviour | None) -> dict[str, Any]:
    """Fields of a `TaskSpec`."""
    if objectives is not None:
        first, *_ = checked = _objectives(objectives)
        return {"objectives": checked, "minimize": first.minimize, "unit": first.name}
    return {} if behaviour is None else {"behaviour": _traits(behaviour)}


def measuring(spec: TaskSpec, measures: Any) -> tuple[TaskSpec, tuple[str, ...]]:
    """For a task with a reward at each step: its spec, and the names of all that it measures."""
    if isinstance(measures, str):
        measures = measures.split(",")
    if not isinstance(measures, Sequence) or not all(isinstance(one, str) for one in measures):
        raise UserError(f'measures is {measures!r:.60}. Give a list of names, as in ["energy"].')
    names = tuple(name for name in dict.fromkeys([*spec.aimed, *measures]) if name != SCORE_KEY)
    if len(names) >= MAX_NAMED:
        raise UserError(f"There are {len(names):,} measures. Keep to {MAX_NAMED - 1}.")
    # Learning from rewards knows of nothing but the score.
    return replace(spec, rewards=not (spec.aimed or VIOLATION in names)), names


def _objectives(given: Any) -> tuple[Objective, ...]:
    example = 'objectives={"energy": "min", "speed": "max"}'
    _check_names(given, "objectives", example, (VIOLATION,))
    if not 2 <= len(given) <= MAX_OBJECTIVES:
        raise UserError(
            f"objectives needs 2 to {MAX_OBJECTIVES} keys, as in {example}, but has {len(given)}. "
            "For one, return it as the score."
        )
    for name, way in given.items():
        if not isinstance(way, str) or way not in ("min", "max"):
            raise UserError(f'The objective {name!r} is {way!r:.60}. Give "min" or "max".')
    return tuple(Objective(name, way == "min") for name, way in given.items())


def _traits(given: Any) -> tuple[Trait, ...]:
    example = 'behaviour={"x": (-1, 1), "y": (0, 5)}'
    _check_names(given, "behaviour", example, (VIOLATION, SCORE_KEY))
    if not 1 <= len(given) <= MAX_TRAITS:
        raise UserError(
            f"behaviour needs 1 to {MAX_TRAITS} keys, as in {example}, but has {len(given)}."
        )
    ranges, cells = {}, {}
    for name, bounds in given.items():
        bounds = bounds.split(",") if isinstance(bounds, str) else bounds  # As --set gives it.
        if isinstance(bounds, Sequence) and len(bounds) == 3:
            *bounds, count = bounds
            cells[name] = _count(name, count)
        ranges[name] = checked_range(f"the behaviour {name!r}", bounds)
    left, usual = _NICHES / math.prod(cells.values()), 2
    while usual < _CELLS and (usual + 1) ** (len(ranges) - len(cells)) <= left:
        usual += 1
    traits = tuple(Trait(name, *ranges[name], cells.get(name, usual)) for name in ranges)
    if (count := math.prod(trait.cells for trait in traits)) > MAX_NICHES:
        raise UserError(
            f"behaviour makes {count:,} niches, and the limit is {MAX_NICHES:,}. Give fewer cells."
        )
    return traits


def _count(name: str, count: Any) -> int:
    count = int(count) if isinstance(count, str) and count.isdecimal() else count
    if not isinstance(count, Integral) or int(count) < 1:
        raise UserError(
            f"The behaviour {name!r} has {count!r:.60} cells. Give (low, high), or "
            "(low, high, cells) with a whole number above 0."
        )
    return int(count)


def _check_names(given: Any, option: str, example: str, taken: tuple[str, ...]) -> None:
    if not isinstance(given, Mapping) or not all(isinstance(key, str) and key for key in given):
        raise UserError(f"{option} is {given!r:.60}. Give a dict of names, as in {example}.")
    for name in {*given} & {*taken}:
        raise UserError(f"{option} has {name!r}, which has a meaning of its own. Use another key.")
