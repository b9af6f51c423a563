"""Random values for what a neuron or a link is made of."""

import math

from skerry_common.arrays import Records
from skerry_common.kernels.compiling import inline
from skerry_common.kernels.random import Rng, below, log_uniform, normal, uniform
from skerry_server.algorithms.gannag.settings import Rules


@inline
def random_function(rng: Rng, rules: Rules) -> int:
    function: int = rules.functions[below(rng, len(rules.functions))]
    return function


@inline
def random_rate(rng: Rng) -> float:
    return log_uniform(rng, 0.005, 0.3)


@inline
def random_momentum(rng: Rng) -> float:
    return 0.9 * uniform(rng)


@inline
def draw_learning(neurons: Records, place: int, rng: Rng) -> None:
    neuron = neurons[place]
    neuron.rate, neuron.bias_rate = random_rate(rng), random_rate(rng)
    neuron.momentum = random_momentum(rng)


@inline
def random_weight(rng: Rng, rules: Rules, fan_in: int) -> float:
    """Small where training will find its size; elsewhere the draw has to do that."""
    return normal(rng) * (1.0 if rules.trains else 2.0) / math.sqrt(fan_in)


@inline
def has_room(rng: Rng, room: int, unseen: int) -> bool:
    """Asked of each candidate in turn, this fills the room with an even sample of them."""
    return uniform(rng) * unseen < room
