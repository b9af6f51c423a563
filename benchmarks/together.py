"""A pendulum that is vectorised in NumPy, under skerry and under pycma with a hand-batched network.

usage: python -m benchmarks.together [--seeds N] [--seconds S]
"""

import argparse
from time import process_time

import numpy as np

import skerry

STEPS, HIDDEN = 200, 8
TEST = np.random.default_rng(99).uniform([-np.pi, -1], [np.pi, 1], (200, 2)).T


def rewards(act, angle, speed):
    """Gymnasium's Pendulum, with a row for each policy."""
    total = 0.0
    for _ in range(STEPS):
        sine = np.sin(angle)
        torque = act(np.stack([np.cos(angle), sine, speed], axis=1))
        total -= ((angle + np.pi) % (2 * np.pi) - np.pi) ** 2 + 0.1 * speed**2 + 0.001 * torque**2
        speed = (speed + 0.75 * sine + 0.15 * torque).clip(-8, 8)
        angle = angle + 0.05 * speed
    return total


def starts(rng, count, shared):
    drawn = rng.uniform([-np.pi, -1], [np.pi, 1], (1 if shared else count, 2))
    return np.broadcast_to(drawn, (count, 2)).T


def ours(seed, seconds, shared):
    ends = {"inputs": [(-1, 1), (-1, 1), (-8, 8)], "outputs": [(-2, 2)], "memory": False}

    @skerry.task(**ends, together=True)
    def pendulum(nets, rng):
        return rewards(lambda rows: nets.step(rows)[:, 0], *starts(rng, len(nets), shared))

    began = process_time()
    result = skerry.evolve(
        pendulum, seed=seed, workers=0, callback=lambda _: process_time() - began > 0.95 * seconds
    )
    rate = result.evaluations / (process_time() - began)
    return rate, rewards(lambda rows: result.network.predict(rows), *TEST).mean()


def policy(weights):
    first, biases, last, bias = np.split(weights, [3 * HIDDEN, 4 * HIDDEN, 5 * HIDDEN], axis=1)
    first = np.ascontiguousarray(first.reshape(-1, 3, HIDDEN) * np.array([[1], [1], [1 / 8]]))

    def act(rows):
        hidden = np.tanh((rows[:, None] @ first)[:, 0] + biases)
        return 2 * np.tanh(np.einsum("nh,nh->n", hidden, last) + bias[:, 0])

    return act


def theirs(seed, seconds, shared, population):
    from cma import CMAEvolutionStrategy

    options = {"seed": seed + 1, "popsize": population, "verbose": -9}
    began, rng = process_time(), np.random.default_rng(seed)
    search = CMAEvolutionStrategy(np.zeros(5 * HIDDEN + 1), 0.5, options)
    while process_time() - began < seconds:
        rows = search.ask()
        scores = rewards(policy(np.array(rows)), *starts(rng, population, shared))
        search.tell(rows, (-scores).tolist())
    mean = np.tile(search.result.xfavorite, (TEST.shape[1], 1))
    return search.countevals / seconds, rewards(policy(mean), *TEST).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2, help="Of CPU, for pycma.")
    parser.add_argument("--populations", type=int, nargs="*", default=[64, 128])
    given = parser.parse_args()
    ours(0, 0.01, True)  # Loads the kernels.
    for shared in True, False:
        print("One start for a batch:" if shared else "A start for each network:")
        entrants = {f"pycma, {n}": (theirs, given.seconds, shared, n) for n in given.populations}
        entrants["skerry, half the time"] = ours, given.seconds / 2, shared
        for name, (run, *arguments) in entrants.items():
            rates, scores = np.array([run(seed, *arguments) for seed in range(given.seeds)]).T
            print(
                f"  {name:22} {rates.mean():7,.0f} a second, mean reward",
                scores.round(),
                flush=True,
            )


if __name__ == "__main__":
    main()
