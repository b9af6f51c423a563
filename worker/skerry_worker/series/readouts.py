"""From many features to a few, and from those to a target. Features have a mean of 0 here."""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import Doubles, Floats, Indices
from skerry_common.kernels.algebra import Matrix, inner, solve

_PENALTY = 1.0  # In selecting. It keeps features worth having after the rows are fitted.
_NOISE_FLOOR = 0.1
_ITERATIONS = 20


class Readout(NamedTuple):
    """Outputs are the features times `pools`, times `weights`, plus `biases`."""

    pools: Matrix
    weights: Matrix
    biases: Matrix


def selected(features: Floats, targets: Matrix, each: int, setup: Indices, budget: int) -> Indices:
    """Forward selection for ridge regression: always the most gain for the links.

    A feature costs `each`. Neighbours form equal groups, whose first also costs its `setup`.
    """
    size, penalty = features.shape[1] // len(setup), _PENALTY * len(features)
    costs, chosen = each + setup.repeat(size), list[int]()
    left = np.square(features).sum(axis=0) + np.float32(penalty)
    products = inner(targets, features)
    factor = np.zeros((min(budget // each, len(costs)), len(costs)), np.float32)
    while len(chosen) < len(factor):
        gains = np.square(products).sum(axis=0) / (left.clip(penalty / 2) * costs)
        gains[chosen], gains[costs > budget] = 0, 0
        if not gains[best := int(gains.argmax())] > 0:
            break
        budget, done, root = budget - costs[best], factor[: len(chosen)], np.sqrt(left[best])
        costs[best - best % size :][:size] = each
        column = inner(features[:, [best]], features) - inner(done[:, [best]], done)
        factor[len(chosen)] = column = column[0] / root
        products -= products[:, [best]] / root * column
        left -= column * column
        chosen.append(best)
    return np.array(sorted(chosen), np.int64)


def class_scores(features: Floats, members: Doubles, count: int) -> Matrix:
    """Targets that set the classes apart as the features do. `members` has each row's weight in
    the column of its class."""
    roots = np.sqrt(members.sum(axis=0)).clip(1e-6)
    means = inner(members / roots, features).astype(np.float64)
    within = 1 - np.square(means).sum(axis=0) / max(members.sum(), 1e-9)
    apart = (means / np.sqrt(within.clip(0) + _NOISE_FLOOR)).T
    scores = _main_axes(inner(apart, apart), count) / roots[:, None]
    return inner((members > 0).T, scores * np.sqrt(members.sum()))


def discriminant(features: Matrix, members: Doubles, shrinkage: float, count: int) -> Readout:
    """Linear discriminant analysis of that rank, with a shrunken covariance."""
    sizes, total = members.sum(axis=0), max(members.sum(), 1e-9)
    means = inner(members / sizes.clip(1e-9), features)
    misses = (features - inner((members > 0).T, means)) * np.sqrt(members.sum(axis=1))[:, None]
    within = inner(misses, misses) / total
    weighted = means.T * np.sqrt(sizes / total)
    whitened = solve(within, shrinkage, weighted.T)[0].T
    within += shrinkage * np.eye(len(within))
    pools = inner(whitened.T, _main_axes(inner(weighted, whitened), count))
    pools /= np.sqrt((pools * inner(within, pools)).sum(axis=0)).clip(1e-6)
    centres = inner(pools, means.T)
    weights = solve(inner(pools, inner(within, pools)), 1e-6, centres.T)[0].T
    priors = np.log(sizes / total + 1e-6).astype(np.float32)
    return Readout(pools, weights, priors - (weights * centres).sum(axis=0) / 2)


def regression(features: Matrix, targets: Doubles, weights: Doubles, penalty: float) -> Readout:
    shares = (weights / max(weights.sum(), 1e-9))[:, None]
    centre, mean = (features * shares).sum(axis=0), (targets[:, None] * shares).sum(axis=0)
    weighted = (features - centre) * shares
    pools = solve(inner(weighted, features), penalty, inner(weighted, targets[:, None]).T)[0].T
    return Readout(pools, np.ones((1, 1)), mean - (pools[:, 0] * centre).sum())


def _main_axes(square: Matrix, count: int) -> Matrix:
    """Orthonormal columns that about span a symmetric matrix's leading eigenvectors."""
    axes: Matrix = np.random.default_rng(0).random((len(square), count)) - 0.5
    for _ in range(_ITERATIONS):
        axes = inner(square, axes)
        for k in range(count):
            axis = axes[:, k]
            axis /= np.sqrt((axis * axis).sum()) or 1
            axes[:, k + 1 :] -= axis[:, None] * inner(axis[:, None], axes[:, k + 1 :])
    return axes
