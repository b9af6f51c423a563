"""Evaluations to balance the double pole, and to solve XOR.

usage: python -m benchmarks.control pole | function | xor ... [--seeds N] [--first SEED]
"""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import fmean, median

import skerry
from skerry.tasks.catalog import resolve_task
from skerry.tasks.double_pole import ACTIONS, NEWTONS, SHORT_ACTIONS, generalisation, passes
from skerry.tasks.pole_dynamics import START, State, has_failed, pushed
from skerry_common.kernels.compiling import kernel
from skerry_common.network.network import Network

VARIANTS = "velocities", "no-velocities", "damping"


@kernel
def push(state: State, force: float) -> tuple[State, bool]:
    state = pushed(state, force)
    return state, has_failed(state)


def built_in_pole(variant: str) -> object:
    return resolve_task("double-pole", {"variant": variant})


def pole_function(variant: str) -> object:
    """The pole as a user would write it, with `net.step` in a Python loop."""
    stride, damping = 1 if variant == "velocities" else 2, variant == "damping"
    known: dict[str, float] = {}  # Only saves time: every call still counts as an evaluation.

    def play(net: Network) -> float:
        s, wobbles = START, []
        for _ in range(SHORT_ACTIONS if damping else ACTIONS):
            seen = s[0] / 4.8, s[1] / 2, s[2] / 0.52, s[3] / 2, s[4] / 0.52, s[5] / 2
            s, failed = push(s, NEWTONS * net.step(seen[::stride]).item())
            if failed:
                break
            wobbles.append(abs(s[0]) + abs(s[1]) + abs(s[2]) + abs(s[3]))
        if not damping:
            return len(wobbles)
        calm = 0.75 / max(sum(wobbles[-100:]), 1e-12) if len(wobbles) > 100 else 0.0
        return 0.1 * len(wobbles) / SHORT_ACTIONS + 0.9 * calm

    def balance(net: Network) -> float:
        if net.digest not in known:
            known[net.digest] = play(net)
        return known[net.digest]

    best, exam = (None, passes) if damping else (ACTIONS, None)
    return skerry.task(inputs=6 // stride, outputs=1, best=best, exam=exam)(balance)


def count_evaluations(name: str, make: Callable[[], object], seeds: range) -> None:
    results = [skerry.evolve(make(), seed=seed, workers=0, evaluations=100_000) for seed in seeds]
    counts = [result.evaluations for result in results]
    line = (
        f"{name}: {sum(result.solved for result in results)} of {len(seeds)} solved; evaluations "
        f"mean {fmean(counts):.0f}, median {median(counts):.0f}, most {max(counts)}; "
        f"median links {median(result.links for result in results):.0f}"
    )
    if "damping" in name:
        line += f"; generalisation {fmean(generalisation(r.network) for r in results):.0f}"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="+", choices=["pole", "function", "xor"])
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first", type=int, default=0)
    given = parser.parse_args()
    for subject in given.subjects:
        seeds = range(given.first, given.first + given.seeds)
        if subject == "xor":
            count_evaluations(subject, lambda: "xor", seeds)
        else:
            make = built_in_pole if subject == "pole" else pole_function
            for variant in VARIANTS:
                count_evaluations(f"{subject}, {variant}", partial(make, variant), seeds)


if __name__ == "__main__":
    main()
