"""The gate for genomes from a file, a worker or a peer: kernels have no bounds checks."""

import numpy as np

from skerry_common.arrays import LINK, NEURON
from skerry_common.functions import REMEMBERS, Function
from skerry_common.genome.genomes import (
    MAX_DELAY,
    MAX_LINKS,
    MAX_NEURONS,
    MAX_WEIGHT,
    Genomes,
    Operator,
    link_keys,
    owners_of,
)


class MalformedError(ValueError):
    """Data that breaks a rule of its format."""


def require(holds: object, rule: str) -> None:
    if not holds:
        raise MalformedError(rule)


def check_genomes(genomes: Genomes, inputs: int, outputs: int, memory: bool = True) -> None:
    """Raise MalformedError, naming the rule, unless every rule in `genomes.py` holds."""
    _check_shapes(genomes, inputs, outputs)
    _check_neurons(genomes)
    _check_links(genomes, memory)


def _check_shapes(genomes: Genomes, inputs: int, outputs: int) -> None:
    require(
        (genomes.inputs, genomes.outputs) == (inputs, outputs),
        f"it needs {inputs} inputs and {outputs} outputs, "
        f"not {genomes.inputs} and {genomes.outputs}",
    )
    ancestry = genomes.ancestry
    require(ancestry.dtype == np.int32 and ancestry.shape[1:] == (len(Operator),), "bad ancestry")
    for name, start, records, dtype, least, most in (
        ("neurons", genomes.neuron_start, genomes.neurons, NEURON, inputs + outputs, MAX_NEURONS),
        ("links", genomes.link_start, genomes.links, LINK, 0, MAX_LINKS),
    ):
        require(records.dtype == dtype and records.ndim == 1, f"bad array of {name}")
        require(start.dtype == np.int64 and start.shape == (genomes.size + 1,), "bad offsets")
        require(start[0] == 0 and start[-1] == len(records) and start.min() == 0, "bad offsets")
        counts = np.diff(start)
        require(((counts >= least) & (counts <= most)).all(), f"it needs {least} to {most} {name}")


def _check_neurons(genomes: Genomes) -> None:
    neurons, owner = genomes.neurons, owners_of(genomes.neuron_start)
    x, places = neurons["x"], np.arange(len(neurons))
    is_input = places < genomes.neuron_start[owner] + genomes.inputs
    is_output = places >= genomes.neuron_start[owner + 1] - genomes.outputs
    for field, most in ("x", 1), ("y", 1), ("momentum", 1), ("rate", 1e3), ("bias_rate", 1e3):
        values = neurons[field]
        require(((values >= 0) & (values <= most)).all(), f"a {field} must lie in [0, {most:g}]")
    require(((x == 0) == is_input).all(), "inputs, and only they, must stand at x = 0")
    require(((x == 1) == is_output).all(), "outputs, and only they, must stand at x = 1")
    require(((np.diff(x) >= 0) | (np.diff(owner) > 0)).all(), "neurons must be in order of x")
    require((abs(neurons["bias"]) <= MAX_WEIGHT).all(), f"a bias must be within ±{MAX_WEIGHT:g}")
    require((neurons["function"] < len(Function)).all(), "a threshold function is unknown")


def _check_links(genomes: Genomes, memory: bool) -> None:
    links, owner = genomes.links, owners_of(genomes.link_start)
    source, target, delay = links["source"], links["target"], links["delay"]
    first, count = genomes.neuron_start[owner], np.diff(genomes.neuron_start)[owner]
    require(((source >= 0) & (source < count)).all(), "a link starts at no neuron")
    require(((target >= genomes.inputs) & (target < count)).all(), "a link has no valid target")
    require((abs(links["weight"]) <= MAX_WEIGHT).all(), f"a weight must be within ±{MAX_WEIGHT:g}")
    require((delay <= MAX_DELAY).all(), f"a delay must be at most {MAX_DELAY}")
    x = genomes.neurons["x"]
    forward = x[first + source] < x[first + target]
    require((forward | (delay > 0)).all(), "a link of delay 0 must lead to a greater x")
    in_order = (np.diff(link_keys(links)) > 0) | (np.diff(owner) > 0)
    require(in_order.all(), "links must be distinct and in order of target, delay and source")
    require(memory or not has_memory(genomes), "the task allows no memory")


def has_memory(genomes: Genomes) -> bool:
    gated = REMEMBERS[genomes.neurons["function"]]
    return bool(genomes.links["delay"].any() or gated.any())
