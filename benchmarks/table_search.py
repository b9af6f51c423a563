"""What the table search's moves are worth, and what more workers buy.

Time is the trials' own count of work, at 2 ns a unit, on simulated workers, so a figure does not
depend on the machine. Only the training files are read, and nothing is refitted.

    python -m benchmarks.table_search moves [SECONDS] [random|MOVE]...
    python -m benchmarks.table_search workers NAME [SEED] [WORKERS:SECONDS]...
"""

import heapq
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.datasets import TABLES
from benchmarks.suites.sealing import SEEDS, geometric_mean
from skerry.tasks.catalog import resolve_task
from skerry_common.genome.genomes import Genomes
from skerry_common.kernels.random import derive
from skerry_common.trials import scored_genomes
from skerry_server.algorithms.lamarckian import planning
from skerry_server.algorithms.lamarckian.search import Lamarckian
from skerry_worker.training.examples import Split
from skerry_worker.training.judging import Judge
from skerry_worker.training.scoring import Sample
from skerry_worker.training.task import TrainedTask

SECONDS_A_UNIT = 2e-9
# Those that are large enough to be searched by plans.
NAMES = "letter", "airfoil", "churn", "diamonds", "deliveries", "hpc"


class Standing(NamedTuple):
    seconds: float
    rounds: float
    fitness: float
    loss: float  # On the validation rows.
    genome: Genomes


@cache
def task_of(name: str) -> TrainedTask:
    table = TABLES[name]
    kind = "classify" if table.classify else "regress"
    return resolve_task(str(table.files()[0]), {"target": table.target, "kind": kind})


def champions(name: str, seed: int, workers: int, seconds: float) -> Iterator[Standing]:
    """Each in turn. A trial goes to the first free worker, and broods are told in order."""
    task, free, out = task_of(name), [0.0] * workers, deque()
    search = Lamarckian(spec=task.spec, parallel=workers)
    now, told, best = 0.0, 0, -np.inf
    while True:
        while len(out) <= search.overlap:
            out.append((search.ask(derive(seed, told + len(out))), now))
        trials, asked = out.popleft()
        outcome = task.evaluate(trials)
        for work in outcome.measures.work:
            done = max(asked, heapq.heappop(free)) + work * SECONDS_A_UNIT
            heapq.heappush(free, done)
            now = max(now, done)
        if now > seconds:
            return
        search.tell(trials, outcome)
        told += 1
        if outcome.fitness[k := int(outcome.fitness.argmax())] > best:
            best, genome = outcome.fitness[k], scored_genomes(trials, outcome).take([k])
            yield Standing(now, told / (search.overlap + 1), best, outcome.measures.loss[k], genome)


def held_out_loss(name: str, genome: Genomes) -> float:
    """On the task's own test rows, after calibrating on its validation rows."""
    task = task_of(name)
    validation, test = (
        Judge(Sample(task.examples, task.examples.tiles(split)), task.spec.interface, None)
        for split in (Split.VALIDATION, Split.TEST)
    )
    calibration = validation.calibration(validation.sample.outputs(genome))
    return test.marks(calibration.of_outputs(test.sample.outputs(genome))).loss


def without(move: str) -> AbstractContextManager:
    """Random search has newcomers in place of children."""
    if move == "random":
        return patch.object(planning.Planner, "child", lambda planner, *_: planner.newcomer())
    return nullcontext() if move == "all" else patch.dict(planning.MOVES, {move: 0})


def figures(name: str, seed: int, seconds: float) -> tuple[float, float, int]:
    *_, last = champions(name, seed, 1, seconds)
    return np.exp(-last.fitness), held_out_loss(name, last.genome), len(last.genome.links)


def moves(seconds: str = "8", *variants: str) -> None:
    print("| Without | Loss with the price of links | Test loss | Links |")

    def suite() -> np.ndarray:
        return np.array([[figures(n, seed, float(seconds)) for seed in SEEDS] for n in NAMES])

    whole = suite()
    for move in variants or ("random", *planning.MOVES):
        with without(move):
            ratios = (suite() / whole).transpose(2, 0, 1)
        print("|", " | ".join([move, *map(geometric_mean, ratios)]), "|", flush=True)


def workers(name: str, seed: str = "0", *sizes: str) -> None:
    print("| Workers | Validation loss | Seconds to the first line's | Rounds to it | Links |")
    goal = None
    for size in sizes or ("1:80", "16:10"):
        count, seconds = size.split(":")
        steps = [*champions(name, int(seed), int(count), float(seconds))]
        goal = goal or steps[-1].loss
        reached = [f"{each.seconds:.1f} | {each.rounds:.0f}" for each in steps if each.loss <= goal]
        links = len(steps[-1].genome.links)
        print(f"| {count} | {steps[-1].loss:.4g} | {[*reached, 'never | '][0]} | {links:,} |")


if __name__ == "__main__":
    {"moves": moves, "workers": workers}[sys.argv[1]](*sys.argv[2:])
