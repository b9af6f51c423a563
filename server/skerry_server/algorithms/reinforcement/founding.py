"""New lineages: from nothing, from a network that another search found, or from a parent."""

import copy

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from skerry_common.arrays import Flags
from skerry_common.building import layers_in
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, bare
from skerry_common.genome.weights import numbers_of
from skerry_common.network.spaces import neurons_for
from skerry_common.orders import RewardRecipe
from skerry_common.task import TaskSpec
from skerry_server.algorithms.reinforcement.lineage import Lineage, begun
from skerry_server.algorithms.reshaping import with_more_neurons

# By whether the task is compiled, where steps cost less than learning from them.
_WIDTH = {False: 64, True: 28}
_RECIPE = {False: RewardRecipe(), True: RewardRecipe(epochs=2, critic=28)}
_MOST_LINKS = 50_000
_RANDOM = 0.2  # The share of random actions while action values are learned.


def numbers_among_inputs(spec: TaskSpec) -> Flags:
    """The others are flags, one for each option."""
    leaves = spec.interface.observation
    if not leaves:
        return np.ones(spec.inputs, bool)
    return np.repeat([leaf.kind != "choices" for leaf in leaves], [*map(neurons_for, leaves)])


def table_of_values(spec: TaskSpec, max_links: int) -> Lineage | None:
    """Where one of some options is chosen by flags alone."""
    if (
        len(spec.choices) != 1
        or numbers_among_inputs(spec).any()
        or spec.inputs * spec.outputs > max_links
    ):
        return None
    genome = layers_in(np.random.default_rng(0), _ends(spec), [], Function.RELU, memory=False)
    genome.links["weight"] = 0
    return begun(genome, RewardRecipe(random=_RANDOM))


def newcomer(rng: Generator, spec: TaskSpec, max_links: int, memory: bool, plain: bool) -> Lineage:
    """Two layers, as wide as the limit on links allows. It starts out doing next to nothing."""
    ends, room = spec.inputs + spec.outputs, min(max_links, _MOST_LINKS)
    widths = range(_WIDTH[spec.compiled] // (1 + memory), 0, -1)
    width = next((w for w in widths if w * (ends + w * (1 + memory)) <= room), 0)
    genome = layers_in(
        rng, _ends(spec), [width] * 2 if width else [], Function.RELU, memory and width > 0
    )
    genome.neurons["bias"] = 0
    genome.links["weight"][genome.links["target"] >= len(genome.neurons) - spec.outputs] *= 0.01
    recipe = _RECIPE[spec.compiled]
    return begun(genome, recipe if plain else _varied(rng, recipe))


def fostered(rng: Generator, spec: TaskSpec, max_links: int, genome: Genomes) -> Lineage:
    missing = _WIDTH[spec.compiled] - int(genome.hidden_counts[0])
    return begun(_grown(rng, genome, missing, max_links), _RECIPE[spec.compiled])


def child(rng: Generator, parent: Lineage, max_links: int) -> Lineage:
    """With a varied recipe and a warmer rate. Half of them grow, and half explore more widely."""
    heir = replace(copy.deepcopy(parent), recipe=_varied(rng, parent.recipe), idle=0.0)
    heir.slices //= 2
    if parent.recipe.random:
        return heir
    if rng.random() < 0.5:
        seed, count = int(rng.integers(2**62)), 4 + int(parent.genome.hidden_counts[0]) // 8
        heir.genome = _grown(np.random.default_rng(seed), parent.genome, count, max_links)
        heir.shipped = heir.scaling.folded(heir.genome, numbers_of(heir.genome))
    if heir.state and rng.random() < 0.5:
        heir.state.spread[: parent.genome.outputs] += 0.5
    return heir


def _ends(spec: TaskSpec) -> Genomes:
    """Noise beyond an action's range is better clipped than squashed."""
    return bare(spec.inputs, spec.outputs, Function.IDENTITY if spec.choices else Function.CLIP)


def _grown(rng: Generator, genome: Genomes, count: int, max_links: int) -> Genomes:
    grown = with_more_neurons(rng, genome, count, Function.RELU) if count > 0 else genome
    return grown if len(grown.links) <= min(max_links, _MOST_LINKS) else genome


def _varied(rng: Generator, recipe: RewardRecipe) -> RewardRecipe:
    rate, horizon, trace, random = rng.choice([0.5, 1.0, 2.0], 4).tolist()
    return recipe._replace(
        rate=recipe.rate and min(max(recipe.rate * rate, 3e-5), 1e-2),
        horizon=min(max(recipe.horizon * horizon, 10.0), 5000.0),
        trace=1 - min(max((1 - recipe.trace) * trace, 0.01), 0.6),
        random=min(recipe.random * random, 0.8),
    )
