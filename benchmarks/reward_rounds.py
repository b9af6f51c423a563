"""How much sooner W workers reach a return: the sum of each round's time, on one core.

usage: python -m benchmarks.reward_rounds ENV_ID RETURN WORKERS[,WORKERS] [SEED] [MOST_SECONDS]

Trials go to whichever worker is free first, and a round lasts until the last is done, and then
for the server's part. Every so often the latest policy plays ten episodes, off the clock.
"""

import heapq
import sys
from time import process_time

import skerry
from skerry.tasks.catalog import resolve_task
from skerry_common.trials import join_outcomes, repeats
from skerry_server.algorithms.auto import Auto
from skerry_server.evolution.champion import ChampionSelector
from skerry_server.evolution.island import Island
from skerry_server.evolution.migration import MigrationQueue
from skerry_server.settings import Migration


def seconds_to(task, wanted, workers, seed, most):
    search = Auto.begin(spec=task.spec, parallel=workers if workers > 1 else None)
    island, queue = (
        Island(0, seed, search, ChampionSelector(task.spec)),
        MigrationQueue(Migration(), 1),
    )
    clock, due = 0.0, 1.0
    while clock < most:
        began, free = process_time(), [0.0] * workers
        brood, parts = island.ask(float("inf"), queue), []
        for k in range(len(brood.trials)):
            start = process_time()
            parts.append(task.evaluate(brood.trials.part(k, k + 1)))
            heapq.heapreplace(free, free[0] + process_time() - start)
        brood.receive(0, join_outcomes(brood.trials, parts))
        island.tell(queue)
        clock += process_time() - began - sum(free) + max(free)
        if clock > due and island.trained:
            score, due = (
                task.evaluate(repeats(island.trained, 10**6, 10)).scores.mean(),
                1.15 * clock,
            )
            print(f"{clock:.1f} s: {score:.0f}", end="; ", flush=True)
            if score >= wanted:
                return clock
    return float("inf")


if __name__ == "__main__":
    name, wanted, widths, seed, most = [*sys.argv[1:], *["1", "120"][len(sys.argv) - 4 :]]
    skerry.evolve(f"gym:{name}", workers=0, time=2, seed=0)  # Compiles.
    for width in map(int, widths.split(",")):
        seconds = seconds_to(
            resolve_task(f"gym:{name}", {}), float(wanted), width, int(seed), float(most)
        )
        print(f"\n{name}, {width} workers: {seconds:.1f} s", flush=True)
