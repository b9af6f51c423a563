"""A model of the loss as a function of the network's outputs, rather than of its weights.

However rugged it is in the weights, a loss is usually close to a round bowl in the outputs. So
the model has a slope for each output at each step, and one curvature. It is fitted to recent
trials by ridge regression in the dual form, which draws the slopes to those of older trials.
"""

import numpy as np
from msgspec import Struct

from skerry_common.arrays import Doubles, Indices
from skerry_common.kernels.algebra import dot, gram, log, product, solve, total

_RIDGES = 1e-6, 3.0  # With more, it would trust its prior and never learn again.
_REACHES = 1e-4, 1.0


class Fit(Struct):
    surprise: float  # The negative of the log marginal likelihood.
    ridge: float
    reach: float
    shares: Doubles  # Of the three plain terms, and then of each trial.


class Model(Struct):
    centre: Doubles  # Outputs.
    slopes: Doubles  # At the centre.
    prior: Doubles  # The same, from trials that have left the window.
    outputs: Doubles
    losses: Doubles
    episodes: Indices  # The trials of one episode share its luck.
    curvature: float = 0.0
    prior_curvature: float = 0.0
    # Its error has a variance of ridge * (1 + (distance / reach) ** 4), so that a trial at a
    # distance of `reach`, as a root mean square, tells the most.
    ridge: float = 0.01
    reach: float = 0.3

    @property
    def window(self) -> int:
        """Trials. The cost of a fit grows with the cube of this."""
        return min(384, 32 + 4 * len(self.centre))

    def observe(self, outputs: Doubles, losses: Doubles, episode: int) -> None:
        window, kept = self.window, len(self.losses) + len(losses)
        if kept > window:
            self.prior, self.prior_curvature = self.slopes, self.curvature
            kept = min(window, window // 2 + len(losses))
        self.outputs = np.vstack([self.outputs, outputs])[-kept:]
        self.losses = np.append(self.losses, losses)[-kept:]
        self.episodes = np.append(self.episodes, np.full(len(losses), episode))[-kept:]

    def move(self, centre: Doubles) -> None:
        self.slopes = self.slopes + self.curvature * (centre - self.centre)
        self.prior = self.prior + self.prior_curvature * (centre - self.centre)
        self.centre = centre

    def change(self, outputs: Doubles) -> float:
        """Of the loss, from the centre to there."""
        step = outputs - self.centre
        return dot(self.slopes + self.curvature / 2 * step, step)

    def refit(self) -> None:
        steps = self.outputs - self.centre
        squares = total(steps * steps)
        if len(steps) < 6 or not 0 < np.ptp(self.losses) < 1e100 or not squares.any():
            return
        terms = np.array([np.ones(len(steps)), squares / 2, total(steps * self.prior)])
        products, squares = gram(steps) / steps.shape[1], squares / steps.shape[1]
        products += self.episodes[:, None] == self.episodes if np.ptp(self.episodes) else 0
        # A distance, such as a root mean square, makes a cone, and its square a bowl.
        forms = [(self.losses, 0.0)]
        if self.losses.min() > 0:
            forms.append((np.square(self.losses), 2 * _log_product(2 * self.losses)))
        sides = np.vstack([terms, *(form - form[-1] for form, _ in forms)])

        def fit(ridge: float, reach: float) -> Fit:
            ridge, reach = float(np.clip(ridge, *_RIDGES)), float(np.clip(reach, *_REACHES))
            noise = ridge * reach**2 * (1 + np.square(squares / reach**2))
            solved, pivots = solve(products, noise, sides)
            inner = product(solved, sides.T)
            plain, few = solve(inner[:3, :3], 0.0, inner[3:, :3])
            shares = solved[3:] - product(plain, solved[:3])
            misfits = np.maximum(total(shares * sides[3:]), 1e-200)
            surprises = [
                len(steps) * log(misfit) - stretch + _log_product(pivots) + _log_product(few)
                for misfit, (_, stretch) in zip(misfits, forms, strict=True)
            ]
            k = int(np.argmin(surprises))
            return Fit(surprises[k], ridge, reach, np.append(plain[k], shares[k]))

        best = fit(self.ridge, self.reach)
        for ridge, reach in (8, 1), (1, 2):
            for sign in 1, -1:
                other = fit(best.ridge * ridge**sign, best.reach * reach**sign)
                if other.surprise < best.surprise - 1:
                    best = other
                    break
        self.ridge, self.reach, shares = best.ridge, best.reach, best.shares
        self.slopes = shares[2] * self.prior + product(shares[3:], steps) / steps.shape[1]
        self.curvature = float(shares[1])


def new_model(centre: Doubles) -> Model:
    return Model(
        centre,
        0 * centre,
        0 * centre,
        np.zeros((0, len(centre))),
        np.zeros(0),
        np.zeros(0, np.int64),
    )


def _log_product(values: Doubles) -> float:
    fractions, powers = np.frexp(values)
    return log(float(fractions.cumprod()[-1])) + log(2) * int(powers.sum())
