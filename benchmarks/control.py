"""Evaluations to balance the double pole, and steps to solve Gymnasium environments.

usage: python -m benchmarks.control pole | function | xor | ENV_ID... [--seeds N] [--first SEED]
"""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import fmean, median

import skerry
from benchmarks.peers import control
from benchmarks.referee import CHECK_EPISODES, FIRST_FRESH_SEED, STEP_CAPS, Referee
from skerry.tasks.catalog import resolve_task
from skerry.tasks.double_pole import ACTIONS, NEWTONS, SHORT_ACTIONS, generalisation, passes
from skerry.tasks.gym.scaling import PROBE_STEPS
from skerry.tasks.pole_dynamics import START, State, has_failed, pushed
from skerry_common.genome.stripping import stripped
from skerry_common.kernels.compiling import kernel
from skerry_common.network.network import Network
from skerry_common.task import Task
from skerry_common.trials import Outcome, Trials

VARIANTS = "velocities", "no-velocities", "damping"
OTHER_STEP_CAP = 500_000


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


class Counted(Task):
    """Notes who played each episode, and its steps."""

    def __init__(self, task: Task) -> None:
        self.task, self.spec = task, task.spec
        self.episodes: list[tuple[str, int]] = []
        self.steps = PROBE_STEPS

    def evaluate(self, trials: Trials) -> Outcome:
        outcome = self.task.evaluate(trials)
        for k, steps in enumerate(outcome.measures.steps):
            self.episodes.append((stripped(trials.genomes.take([k])).digest(), int(steps)))
            self.steps += int(steps)
        return outcome


def solve(env_id: str, seed: int) -> tuple[bool, int, int, float]:
    """Whether solved, the steps without and with the passing check, and the referee's score.

    As for the peers, the 100 episodes on which the winner passed are kept apart. Everything else
    counts: the probe, lost races, and the winner's episodes beyond those 100.
    """
    task, cap = Counted(resolve_task(f"gym:{env_id}", {})), STEP_CAPS.get(env_id, OTHER_STEP_CAP)
    check_allowance = CHECK_EPISODES * task.spec.horizon
    result = skerry.evolve(
        task, seed=seed, workers=0, callback=lambda _: task.steps >= cap + check_allowance
    )
    searched = task.episodes[: result.evaluations]  # The rest are for the reported score.
    total = PROBE_STEPS + sum(steps for _, steps in searched)
    check = sum([steps for who, steps in searched if who == result.digest][-CHECK_EPISODES:])
    referee, scores = Referee(env_id, seed, cap=2**62), []
    for episode in range(CHECK_EPISODES):
        result.network.reset()
        scores.append(referee.play(result.network.act, FIRST_FRESH_SEED * (seed + 1) + episode))
    solved = result.solved and fmean(scores) >= referee.threshold and total - check < cap
    return solved, total - check if solved else cap, total if solved else cap, fmean(scores)


def count_steps(env_id: str, seeds: range) -> None:
    runs = []
    for seed in seeds:
        runs.append(solve(env_id, seed))
        print(f"  seed {seed}: {runs[-1]}", flush=True)
    solved, steps, totals, scores = zip(*runs, strict=True)
    print(
        f"{env_id}: {sum(solved)} of {len(seeds)} solved; median steps {median(steps):,.0f}, "
        f"with the passing check {median(totals):,.0f}; median score {median(scores):.1f}"
    )
    if env_id in control.PEERS:
        peer, bar = min(control.median_steps(env_id).items(), key=lambda item: item[1])
        print(f"  best peer {peer}: {bar:,.0f}, {bar / median(steps):.2f} times ours", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="+")
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--first", type=int, default=0)
    given = parser.parse_args()
    for subject in given.subjects:
        many = given.seeds or (50 if subject in ("pole", "function", "xor") else 10)
        seeds = range(given.first, given.first + many)
        if subject == "xor":
            count_evaluations(subject, lambda: "xor", seeds)
        elif subject in ("pole", "function"):
            make = built_in_pole if subject == "pole" else pole_function
            for variant in VARIANTS:
                count_evaluations(f"{subject}, {variant}", partial(make, variant), seeds)
        else:
            count_steps(subject, seeds)


if __name__ == "__main__":
    main()
