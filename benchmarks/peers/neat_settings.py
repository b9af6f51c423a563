"""neat-python reads its settings only from a file."""

import tempfile
from pathlib import Path

import neat


def config_from(text: str) -> neat.Config:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        path.write_text(text)
        return neat.Config(
            neat.DefaultGenome,
            neat.DefaultReproduction,
            neat.DefaultSpeciesSet,
            neat.DefaultStagnation,
            str(path),
        )


def neat_config(population: int, inputs: int, actions: int) -> neat.Config:
    settings = Path(__file__).with_name("control_neat.ini").read_text()
    return config_from(settings.format(population=population, inputs=inputs, actions=actions))
