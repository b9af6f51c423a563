"""The Tracker ant with neat-python's RecurrentNetwork.

usage: python -m benchmarks.peers.ant_neat_python TRAIL_FILE STEPS SEED SECONDS
needs: neat-python

TRAIL_FILE is 32 lines of 32 characters, '#' food and '.' empty, on a torus. The ant starts at
row 0, column 0, facing east. Each step it senses food-ahead / no-food-ahead and moves, turns
left, turns right or does nothing (argmax). The score is the food eaten in STEPS steps.

Pin the process to one core (taskset). Times are CPU seconds and include reproduction. The run
ends after SECONDS, or once all food is eaten and 2 s have passed (for a steady rate).
The last output line is one JSON object.
"""

import argparse
import json
from importlib.metadata import version
from pathlib import Path
from time import process_time as clock

import neat

from benchmarks.peers.neat_settings import config_from

SIZE = 32
HEADINGS = ((0, 1), (1, 0), (0, -1), (-1, 0))  # east, south, west, north
MIN_SECONDS = 2.0


def number_gene(name, mean, stdev, mutate_rate, replace_rate):
    return {
        f"{name}_{key}": value
        for key, value in {
            "init_type": "gaussian",
            "init_mean": mean,
            "init_stdev": stdev,
            "min_value": -30,
            "max_value": 30,
            "mutate_power": 0.5,
            "mutate_rate": mutate_rate,
            "replace_rate": replace_rate,
        }.items()
    }


SETTINGS = {
    "NEAT": {
        "pop_size": 150,
        "fitness_criterion": "max",
        "fitness_threshold": 1e9,
        "no_fitness_termination": True,
        "reset_on_extinction": True,
    },
    "DefaultGenome": dict(
        num_inputs=2,
        num_hidden=0,
        num_outputs=4,
        feed_forward=False,
        initial_connection="full_direct",
        activation_default="tanh",
        activation_options="tanh",
        activation_mutate_rate=0,
        aggregation_default="sum",
        aggregation_options="sum",
        aggregation_mutate_rate=0,
        conn_add_prob=0.5,
        conn_delete_prob=0.2,
        node_add_prob=0.1,
        node_delete_prob=0.05,
        single_structural_mutation=False,
        structural_mutation_surer="default",
        enabled_default=True,
        enabled_mutate_rate=0.01,
        enabled_rate_to_true_add=0,
        enabled_rate_to_false_add=0,
        compatibility_disjoint_coefficient=1.0,
        compatibility_weight_coefficient=0.5,
        **number_gene("weight", 0, 1, 0.8, 0.1),
        **number_gene("bias", 0, 1, 0.7, 0.1),
        **number_gene("response", 1, 0, 0, 0),
    ),
    "DefaultSpeciesSet": {"compatibility_threshold": 3.0},
    "DefaultStagnation": {
        "species_fitness_func": "max",
        "max_stagnation": 20,
        "species_elitism": 2,
    },
    "DefaultReproduction": {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 2},
}


class Finished(Exception):
    pass


def read_trail(path):
    lines = Path(path).read_text().split()
    if len(lines) != SIZE or any(len(line) != SIZE or set(line) - set("#.") for line in lines):
        raise SystemExit(f"{path}: expected {SIZE} lines of {SIZE} characters, each '#' or '.'")
    return {(r, c) for r, line in enumerate(lines) for c, ch in enumerate(line) if ch == "#"}


def load_config():
    text = "".join(
        f"[{section}]\n" + "".join(f"{k} = {v}\n" for k, v in items.items())
        for section, items in SETTINGS.items()
    )
    return config_from(text)


def score(activate, trail, steps):
    food, row, col, heading = set(trail), 0, 0, 0
    for _ in range(steps):
        down, across = HEADINGS[heading]
        ahead = ((row + down) % SIZE, (col + across) % SIZE)
        out = activate((1.0, 0.0) if ahead in food else (0.0, 1.0))
        action = out.index(max(out))
        if action == 0:
            row, col = ahead
            food.discard(ahead)
        elif action == 1:
            heading = (heading - 1) % 4
        elif action == 2:
            heading = (heading + 1) % 4
    return len(trail) - len(food)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, kind in (("trail_file", str), ("steps", int), ("seed", int), ("seconds", float)):
        parser.add_argument(name, type=kind)
    args = parser.parse_args()
    trail, config = read_trail(args.trail_file), load_config()
    out = {
        "best": 0,
        "max": len(trail),
        "seconds_to_max": None,
        "evaluations_to_max": None,
        "compile_seconds": 0.0,
        "evaluations": 0,
    }
    start = clock()

    def evaluate(genomes, config):
        for _, genome in genomes:
            network = neat.nn.RecurrentNetwork.create(genome, config)
            genome.fitness = score(network.activate, trail, args.steps)
            out["evaluations"] += 1
            elapsed = clock() - start
            if genome.fitness > out["best"]:
                out["best"] = genome.fitness
                if genome.fitness == len(trail):
                    out.update(
                        seconds_to_max=round(elapsed, 3), evaluations_to_max=out["evaluations"]
                    )
            if elapsed >= args.seconds or (out["best"] == len(trail) and elapsed >= MIN_SECONDS):
                raise Finished

    try:
        population = neat.Population(config, seed=args.seed)
        while True:
            population.run(evaluate, 1000)
    except Finished:
        seconds = clock() - start
    print(
        json.dumps(
            {
                "evaluations_per_second": round(out["evaluations"] / seconds),
                **out,
                "seconds": round(seconds, 3),
                "seed": args.seed,
                "versions": {"neat-python": version("neat-python")},
            }
        )
    )


if __name__ == "__main__":
    main()
