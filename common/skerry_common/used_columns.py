"""Which of its input columns a network reads, and the network without the others."""

import numpy as np
from msgspec.structs import replace

from skerry_common.arrays import Flags, Indices
from skerry_common.genome.genomes import Genomes
from skerry_common.genome.stripping import keeping, stripped
from skerry_common.interface import Interface

_LONGEST_PATH = 6


def column_places(interface: Interface) -> Indices:
    """For each input neuron, the place of its column in `input_columns`."""
    place = {name: k for k, name in enumerate(interface.input_columns())}
    return np.array([place[each.name] for each in interface.inputs], np.int64)


def columns_read(genome: Genomes, places: Indices) -> Flags:
    """By column: whether a link leaves it. `places` are the `column_places`."""
    sources = genome.links["source"]
    return np.bincount(places[sources[sources < genome.inputs]], minlength=places.max() + 1) > 0


def unused_columns(genome: Genomes, interface: Interface) -> list[str]:
    read = columns_read(stripped(genome), column_places(interface))
    return [name for name, used in zip(interface.input_columns(), read, strict=True) if not used]


def with_strongest_columns(genome: Genomes, places: Indices, count: int) -> Genomes:
    """Cut off from all columns but those that have the heaviest paths to the outputs."""
    links, squares = genome.links, np.square(genome.links["weight"], dtype=np.float64)
    ends = np.arange(len(genome.neurons)) >= len(genome.neurons) - genome.outputs
    heard = ends.astype(np.float64)
    for _ in range(_LONGEST_PATH):
        heard[:] = ends + np.bincount(links["source"], squares * heard[links["target"]], len(ends))
    strength = np.bincount(places, heard[: genome.inputs])
    kept = np.ones(len(ends), np.bool_)
    kept[: genome.inputs] = np.isin(places, np.argsort(-strength, kind="stable")[:count])
    return keeping(genome, ends | True, links[kept[links["source"]]])


def without_unused(genome: Genomes, interface: Interface) -> tuple[Genomes, Interface]:
    """The same outputs from fewer inputs. At least one column stays, as do a forecast's targets."""
    genome, gone = stripped(genome), {*unused_columns(genome, interface)}
    gone -= {name for name, _ in interface.forecasts()}
    if len(gone) == len(interface.input_columns()):
        gone.remove(interface.inputs[0].name)
    kept = np.ones(len(genome.neurons), np.bool_)
    kept[: genome.inputs] = [each.name not in gone for each in interface.inputs]
    inputs = tuple(each for each in interface.inputs if each.name not in gone)
    codes = tuple(each for each in interface.codes if each[0] not in gone)
    smaller = keeping(genome, kept, genome.links)._replace(inputs=len(inputs))
    return smaller, replace(interface, inputs=inputs, codes=codes)
