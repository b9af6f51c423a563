"""Mutation at the paper's two levels. Whatever is old changes only with its plasticity's chance."""

from skerry_common.genome.editing import (
    add_link,
    add_neuron,
    bounded,
    credit,
    links_of,
    neurons_of,
    remove_link,
)
from skerry_common.genome.genomes import Genomes, Operator
from skerry_common.kernels.compiling import inline, routine
from skerry_common.kernels.random import Rng, below, log_uniform, normal, uniform
from skerry_server.algorithms.gannag.parameters import (
    draw_learning,
    random_function,
    random_momentum,
    random_rate,
    random_weight,
)
from skerry_server.algorithms.gannag.settings import Rules
from skerry_server.algorithms.mutation import add_random_link, hidden_count, link_count

MOST_NEW_NEURONS = 3
NEW_NEURON_LINKS = 4  # Tried on each side of it.
_FAN_IN = 8  # What a lone new link is sized for.
_DELAYED = 0.1


@routine
def mutate_neuron(brood: Genomes, child: int, rng: Rng, rules: Rules) -> None:
    """Change one weight, link or parameter. Where nothing trains, weights get most turns."""
    turn = uniform(rng)
    if turn < (0.15 if rules.trains else 0.6):
        _change_link(brood, child, rng, rules, False)
    elif turn < (0.25 if rules.trains else 0.7):
        _change_link(brood, child, rng, rules, True)
    elif turn >= (0.35 if rules.trains else 0.8):
        _change_parameter(brood, child, rng, rules)
    elif link_count(brood, child) < rules.max_links:
        weight = random_weight(rng, rules, _FAN_IN)
        add_random_link(brood, child, rng, weight, rules.memory, _DELAYED)


@routine
def mutate_network(brood: Genomes, child: int, rng: Rng, rules: Rules) -> None:
    """Add a few random neurons at random places."""
    for _ in range(1 + below(rng, MOST_NEW_NEURONS)):
        if hidden_count(brood, child) >= rules.max_hidden:
            return
        if link_count(brood, child) + 2 > rules.max_links:
            return
        new = add_neuron(brood, child, uniform(rng), uniform(rng), random_function(rng, rules))
        neurons = neurons_of(brood, child)
        draw_learning(neurons, new, rng)
        credit(brood, child, Operator.ADD_NEURON)
        for k in range(2 * NEW_NEURON_LINKS):
            source, target = below(rng, new), new
            if k % 2:
                source, target = new, new + 1 + below(rng, len(neurons) - new - 1)
            if neurons[source].x < neurons[target].x and link_count(brood, child) < rules.max_links:
                weight = random_weight(rng, rules, _FAN_IN**2 if k % 2 else NEW_NEURON_LINKS)
                add_link(brood, child, source, target, 0, weight)


@inline
def _nudged(value: float, rng: Rng) -> float:
    return bounded(value + log_uniform(rng, 0.03, 2.0) * normal(rng))


@routine
def _change_link(brood: Genomes, child: int, rng: Rng, rules: Rules, remove: bool) -> None:
    links = links_of(brood, child)
    place = below(rng, len(links))
    if not len(links) or uniform(rng) >= rules.plasticity[links[place].age]:
        return
    if remove:
        remove_link(brood, child, place)
        credit(brood, child, Operator.REMOVE_LINK)
    else:
        links[place].weight = _nudged(links[place].weight, rng)
        credit(brood, child, Operator.PERTURB)


@inline
def _change_parameter(brood: Genomes, child: int, rng: Rng, rules: Rules) -> None:
    neurons = neurons_of(brood, child)
    neuron = neurons[brood.inputs + below(rng, len(neurons) - brood.inputs)]
    if uniform(rng) >= rules.plasticity[neuron.age]:
        return
    which = below(rng, 5 if rules.trains else 2)
    if which == 0 and neuron.x < 1:
        neuron.function = random_function(rng, rules)
    elif which <= 1:
        neuron.bias = _nudged(neuron.bias, rng)
    elif which == 2:
        neuron.rate = random_rate(rng)
    elif which == 3:
        neuron.bias_rate = random_rate(rng)
    else:
        neuron.momentum = random_momentum(rng)
    credit(brood, child, Operator.CHANGE_NEURON)
