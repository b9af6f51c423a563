"""Breeding, checkpointing, resuming and reporting, as the population grows.

Five generations, or 20,000 trials if that is more. The function flies only four steps, so that the
time is the library's own. neat-python runs the same function.
"""

from itertools import count
from pathlib import Path
from time import perf_counter

import neat

from benchmarks.peers.neat_settings import neat_config
from benchmarks.whole.inputs import TASKS
from benchmarks.whole.measuring import call, command, duration, search, served, sweep
from benchmarks.whole.searching import ALGORITHMS, summary
from benchmarks.whole.tasks import SENSES, fly

MOST_FOR_NEAT = 1000  # With 100,000, one generation takes minutes.
FOLDERS = (f"run-{number}" for number in count())


def neat_seconds(population: int, generations: int) -> float:
    def evaluate(genomes, config) -> None:
        for _, genome in genomes:
            genome.fitness = fly(neat.nn.FeedForwardNetwork.create(genome, config).activate, 4)

    began = perf_counter()
    neat.Population(neat_config(population, len(SENSES), 1), seed=1).run(evaluate, generations)
    return (perf_counter() - began) / population / generations


def each(result: dict, megabytes: float) -> str:
    return f"{duration(result['seconds'] / result['evaluations'])}, {megabytes:,.0f} MB"


def measure(population: int) -> dict[str, object]:
    generations = max(5, 20_000 // population)
    options = {"population": population, "generations": generations, "seed": 1}
    cells: dict[str, object] = {}
    for algorithm in ALGORITHMS:
        cost = call(summary, f"{TASKS}:quick", algorithm=algorithm, workers=0, **options)
        cells[f"A trial of a function, `{algorithm}`"] = each(cost.result, cost.megabytes)
    for name, cost in (
        ("`skerry run`", search("run", f"{TASKS}:quick", **options)),
        ("`skerry server`", served(f"{TASKS}:quick", **options)),
    ):
        cells[f"The same, `auto` through {name}"] = each(cost.result, cost.megabytes)
    if population <= MOST_FOR_NEAT:
        cost = call(neat_seconds, population, generations)
        cells["The same, neat-python"] = cost._replace(seconds=cost.result)

    task, folder = f"{TASKS}:simulation", next(FOLDERS)
    for name, cost in (
        ("A trial of a simulation, no folder", call(summary, task, workers=0, **options)),
        ("The same, with checkpoints", search("run", task, workers=0, out=folder, **options)),
        ("The same, `skerry server`", served(task, **options)),
    ):
        cells[name] = each(cost.result, cost.megabytes)
    cells["`run.sqlite`"] = f"{Path(folder, 'run.sqlite').stat().st_size / 2**20:.1f} MB"
    more = {"generations": generations + 1, "workers": 0}
    cells["`skerry resume`, one generation"] = search("resume", folder, **more)
    cells["`skerry report`"] = command("report", folder)
    return cells


def main() -> None:
    sweep("Population", [10, 1000, 100_000], measure)
