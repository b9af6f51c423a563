"""What a game is worth, and the games that a player still has to learn from."""

import math

import numpy as np
from msgspec import Struct, field

from skerry_common.arrays import Doubles, Indices
from skerry_common.attachments import Gains
from skerry_common.genome.genomes import join
from skerry_common.kernels.algebra import total
from skerry_common.kernels.random import uniforms
from skerry_common.orders import Play
from skerry_common.trials import Outcome

AVERSION = 4.0  # How much more a loss weighs than a win.
_NEW, _KEPT = 3, 100  # From each seat of a scouting, and in all.
_LOST, _IDLE, _HOPELESS, _FADING = 0.7, 0.02, 0.2, 0.5  # Of what a lesson is worth.


def utility(gains: Doubles) -> Doubles:
    values: Doubles = np.minimum(gains, AVERSION * gains)
    return values


def strength(gains: Doubles) -> float:
    """A player that seldom loses is stronger than one that wins more, but can be beaten."""
    return math.fsum(utility(gains)) / len(gains)


def gains_of(outcome: Outcome, trial: int, play: Play) -> Doubles | None:
    attached = outcome.attachments.get(trial)
    if isinstance(attached, Gains) and len(attached.games) == len(play.seats):
        return attached.games
    return None


def games_of(*parts: tuple[Play, Indices]) -> Play:
    return Play(
        join([play.rivals.take(chosen) for play, chosen in parts]),
        np.concatenate([play.seats[chosen] for play, chosen in parts]),
        np.concatenate([play.seeds[chosen] for play, chosen in parts]),
    )


class Lessons(Struct):
    """So no rival is forgotten while it can win, and a search does not chase its own tail."""

    games: Play
    worth: Doubles
    out: Indices = field(default_factory=lambda: np.zeros(0, np.int64))

    def draw(self, count: int, seed: int) -> tuple[Play, Indices]:
        keys = uniforms(seed, 0, len(self.worth)) / (self.worth + _IDLE)
        self.out = np.argsort(keys, kind="stable")[:count]
        return self.games, self.out

    def weigh(self, gains: Doubles) -> None:
        """By how far a brood, with a row for each, falls short in those that are out. One in which
        all do alike may be lost whatever is played."""
        table = utility(gains[:, : len(self.out)])
        mean, top = total(table.T) / len(table), table.max(axis=0)
        need = (np.maximum(top, 0) - mean) / (AVERSION * float(np.abs(gains).max()) or 1.0)
        need *= np.where(top > table.min(axis=0), 1, _HOPELESS)
        self.worth[self.out] += _FADING * (need - self.worth[self.out])

    def add(self, scouting: Play, gains: Doubles) -> None:
        """Its worst games from each seat, since a game may favour one."""
        kept = np.argsort(-self.worth, kind="stable")[:_KEPT]
        worst = np.argsort(gains, kind="stable")
        new = np.hstack([worst[scouting.seats[worst] == seat][:_NEW] for seat in (0, 1)])
        self.games = games_of((self.games, kept), (scouting, new))
        self.worth = np.append(self.worth[kept], np.where(gains[new] < 0, _LOST, _IDLE))
