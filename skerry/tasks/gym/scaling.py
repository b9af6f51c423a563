"""How observations are scaled, from their bounds and a short, seeded run of random actions.

Bounds alone mislead: CartPole's speeds have none, and its track is fifty times as long as a cart
usually strays. The probe alone misleads too, since random actions visit little.
"""

from typing import Any, NamedTuple

import numpy as np

from skerry.tasks.gym.spaces import names_of
from skerry_common.arrays import Doubles
from skerry_common.interface import Input, Space
from skerry_common.network.spaces import flatten, neurons_for
from skerry_worker.tasks.seeding import Seeder

PROBE_STEPS = 200
_EPISODE_STEPS = 100
_LEAST_SPREAD = 1 / 8  # Of half the range between the bounds.
_USELESS_BOUND = 1000  # Times the largest value seen.


class Probe(NamedTuple):
    seen: Doubles  # A row for each observation.
    rewards: list[float]
    starts_differ: bool


def probe(environment: Any, leaves: tuple[Space, ...]) -> Probe:
    seen: list[Any] = []
    starts: set[bytes] = set()
    environment.action_space.seed(0)
    episode, left, rewards = 0, 0, []
    for _ in range(PROBE_STEPS):
        if not left:
            seen.append(np.array(flatten(leaves, environment.reset(seed=episode)[0]), float))
            starts.add(seen[-1].tobytes())
            episode, left = episode + 1, _EPISODE_STEPS
        observation, reward, *ended, _ = environment.step(environment.action_space.sample())
        terminated, truncated = ended
        rewards.append(float(reward))
        seen.append(np.array(flatten(leaves, observation), float))
        left = 0 if terminated or truncated else left - 1
    return Probe(np.array(seen), rewards, len(starts) > 1)


def forgets(used: Any, unused: Any, leaves: tuple[Space, ...]) -> bool:
    """Whether an environment that has been played in behaves just like a new one."""
    seen = []
    for environment in used, unused:
        with Seeder().seeded():
            seen.append(probe(environment, leaves))
    return all(np.array_equal(a, b, equal_nan=True) for a, b in zip(*seen, strict=True))


def scaled_inputs(leaves: list[tuple[Space, Any]], seen: Doubles) -> tuple[Input, ...]:
    inputs: list[Input] = []
    for leaf, space in leaves:
        low, high = _bounds(leaf, space)
        for k, name in enumerate(names_of(leaf, "observation")):
            values = seen[:, len(inputs)]
            center, spread = _center_and_spread(values[np.isfinite(values)], low[k], high[k])
            # Rounded, so that the last bits of another machine's simulator cannot change them.
            center = round(center, 1 - int(np.floor(np.log10(spread))))
            inputs.append(Input(name, center, float(f"{1 / spread:.2g}")))
    return tuple(inputs)


def _bounds(leaf: Space, space: Any) -> tuple[list[float], list[float]]:
    if hasattr(space, "low"):
        return space.low.astype(float).ravel().tolist(), space.high.astype(float).ravel().tolist()
    return [0.0] * neurons_for(leaf), [len(leaf.characters) or 1.0] * neurons_for(leaf)


def _center_and_spread(values: Doubles, low: float, high: float) -> tuple[float, float]:
    largest = float(abs(values).max(initial=0))
    bounded = 0 < high - low <= 2 * _USELESS_BOUND * (largest or 1)
    if bounded and low == 0 and np.isin(values, (low, high)).all():
        return 0.0, high  # A flag, which should add nothing while it is off.
    mean, deviation = (float(values.mean()), float(values.std())) if len(values) else (0.0, 0.0)
    # A signed quantity keeps its zero, so that a controller needs no bias to be at rest there.
    signed = low == -high if bounded else abs(mean) <= 3 * deviation and low < 0 < high
    center, spread = (0.0, float(np.hypot(mean, deviation))) if signed else (mean, deviation)
    if bounded:
        return center, max(spread, _LEAST_SPREAD * (high - low) / 2)
    if spread <= 1e-6 * largest:  # It never moved, so nothing says that this is its middle.
        return 0.0, largest or 1.0
    return center, spread
