"""Random genomes, and a plain-Python network to hold the kernels against."""

import math

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from skerry_common.arrays import LINK
from skerry_common.functions import REMEMBERS, WIDE, Function
from skerry_common.genome.genomes import layer, single
from skerry_common.interface import Input, Interface, Output
from skerry_common.network.network import Network

seeds = st.integers(0, 2**32)
quick = settings(max_examples=40, deadline=None, derandomize=True)


def random_genome(seed, inputs=3, outputs=2, hidden=5, links=25, longest_delay=2):
    """Any legal genome; a longest delay of 0 gives one without memory."""
    rng = np.random.default_rng(seed)
    middle = layer(hidden, 0.5, Function.TANH)
    middle["x"] = rng.choice([0.2, 0.4, 0.6, 0.8], hidden)
    usual = [f for f in Function if f not in WIDE and (longest_delay or not REMEMBERS[f])]
    middle["function"] = rng.choice(usual, hidden)
    ends = layer(inputs, 0, Function.IDENTITY), layer(outputs, 1, Function.TANH)
    neurons = np.concatenate([ends[0], middle, ends[1]])
    neurons["bias"][inputs:] = rng.normal(0, 0.5, hidden + outputs)
    chosen = {}
    for _ in range(links):
        source, target = rng.integers(len(neurons)), rng.integers(inputs, len(neurons))
        delay = rng.integers(longest_delay + 1) * rng.integers(2)
        if delay or neurons["x"][source] < neurons["x"][target]:
            chosen[source, target, delay] = (source, target, rng.normal(0, 0.7), delay, 0)
    return single(inputs, outputs, neurons, np.array(list(chosen.values()), LINK))


def plain_interface(inputs, outputs):
    return Interface(
        tuple(Input(f"in{k}") for k in range(inputs)),
        tuple(Output(f"out{k}") for k in range(outputs)),
    )


def network_of(genome):
    return Network(genome, plain_interface(genome.inputs, genome.outputs))


def sigmoid(x):
    return 0.5 + 0.5 * math.tanh(x / 2)


FORMULAS = {
    Function.IDENTITY: lambda x, _: x,
    Function.TANH: lambda x, _: math.tanh(x),
    Function.SIGMOID: lambda x, _: sigmoid(x),
    Function.RELU: lambda x, _: max(x, 0),
    Function.BUMP: lambda x, _: 1 / (1 + x * x),
    Function.SWISH: lambda x, _: x * sigmoid(x),
    Function.MEMORY: lambda x, before: math.tanh(x) + (1 - abs(math.tanh(x))) * before,
    Function.CLIP: lambda x, _: min(max(x, -1), 1),
    Function.LOG: lambda x, _: math.log(max(x, 2**-63)),
    Function.EXP: lambda x, _: math.exp(min(max(x, -44), 20.7)),
}


def plain_outputs(genome, observations):
    """The outputs at each step, in double precision with the true tanh."""
    frames = []
    for now, observation in enumerate(observations):
        frames.append([*observation])
        for place in range(genome.inputs, len(genome.neurons)):
            neuron = genome.neurons[place]
            total = float(neuron["bias"])
            for source, target, weight, delay, _ in genome.links.tolist():
                if target == place and delay <= now:
                    total += weight * frames[now - delay][source]
            before = frames[now - 1][place] if now else 0
            frames[now].append(FORMULAS[neuron["function"]](total, before))
    return np.array(frames)[:, -genome.outputs :]
