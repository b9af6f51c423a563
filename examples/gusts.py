"""A curriculum: hold a drone in place, in gusts that grow whenever the champion copes with them.

Run `python examples/gusts.py`, or `skerry run examples/gusts.py --evaluations 5000`.
"""

import numpy as np

import skerry

STRONGEST = 3.0


def drift(net, rng, wind):
    """The mean distance from the spot, in metres."""
    place = speed = tilt = total = 0.0
    for gust in wind * rng.uniform(-1, 1, 5).repeat(20):
        tilt += 0.3 * (net.step([place, speed, tilt])[0] - tilt)
        speed += 0.1 * (9.8 * tilt + gust)
        place += 0.1 * speed
        total += abs(place) / 100
    return total


def rising_wind(generation):
    if generation.network is None:
        return 0.5
    copes = drift(generation.network, np.random.default_rng(0), generation.context) < 0.2
    return min(generation.context + 0.5 * copes, STRONGEST)


hover = skerry.task(
    inputs={"place": (-1, 1), "speed": (-1, 1), "tilt": (-0.5, 0.5)},
    outputs={"lean": (-0.5, 0.5)},
    memory=False,
    minimize=True,
    context=rising_wind,
)(drift)

if __name__ == "__main__":
    result = skerry.evolve(hover, seed=1, evaluations=5000)
    print(f"It drifts {result.score:.2f} m in gusts of {result.context} m/s².")
    print(f"In gusts of 4 it would drift {skerry.score(result, hover, context=4):.2f} m.")
