"""Which problems are sealed, and how a suite is summed up."""

from collections.abc import Collection, Sequence

import numpy as np

SEEDS = 0, 1, 2


def part_of(names: Sequence[str], part: str, seen: Collection[str] = ()) -> list[str]:
    """A third is drawn by lot to be sealed, from those that nobody had `seen` results on."""
    fresh = [name for name in names if name not in seen]
    sealed = np.random.RandomState(0).permutation(fresh)[: len(names) // 3]
    return [name for name in names if (name in sealed) == (part == "sealed")]


def geometric_mean(ratios: np.ndarray) -> str:
    """Of a row for each problem and a column for each seed, with the range over the seeds."""
    by_seed = np.exp(np.log(ratios).mean(axis=0))
    return f"{np.exp(np.log(ratios).mean()):.3f} ({by_seed.min():.3f} to {by_seed.max():.3f})"
