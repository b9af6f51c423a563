"""Small finite automata that fit strings of symbols, and the networks that run them exactly.

Gradients rarely find a rule such as parity, and what they find drifts on longer strings.
"""

from typing import NamedTuple

import numpy as np

from skerry_common.arrays import LINK, Indices
from skerry_common.functions import Function
from skerry_common.genome.genomes import Genomes, layer, single
from skerry_common.genome.stripping import stripped
from skerry_common.kernels.compiling import inline, kernel
from skerry_common.kernels.random import Rng, below, uniform

_CLIMB = 50  # Changes tried for each entry of the table and each state, before starting anew.
_HIT = 4  # On the way, a string that is right outweighs this many moves to another state.
_RELUCTANCE = 1.5  # How much less likely each point of merit lost makes a change.
_CONFIDENCE = 4.0  # What a state adds to an output for a class that it is sure of.


class Strings(NamedTuple):
    symbols: Indices
    start: Indices
    labels: Indices


@inline
def _hits(strings: Strings, table: Indices, counts: Indices) -> int:
    """Count the classes that end in each state; each state answers with its commonest."""
    for state in range(len(counts)):
        for label in range(counts.shape[1]):
            counts[state, label] = 0
    for k in range(len(strings.labels)):
        state = 0
        for at in range(np.uint64(strings.start[k]), np.uint64(strings.start[k + 1])):
            state = table[np.uint64(state), np.uint64(strings.symbols[at])]
        counts[state, strings.labels[k]] += 1
    hits = 0
    for state in range(len(counts)):
        most = 0
        for label in range(counts.shape[1]):
            most = max(most, counts[state, label])
        hits += most
    return hits


@kernel
def _climb(
    strings: Strings, rng: Rng, tries: int, table: Indices, best: Indices, counts: Indices
) -> None:
    """Seek the most hits, and among equals the automaton that changes its state least."""
    states, symbols = table.shape
    merit = record = -table.size
    for attempt in range(tries):
        if attempt % (_CLIMB * table.size * states) == 0:
            merit = -table.size
            for k in range(table.size):
                table[k // symbols, k % symbols] = below(rng, states)
        state, symbol = below(rng, states), below(rng, symbols)
        before = table[state, symbol]
        table[state, symbol] = (before + 1 + below(rng, states - 1)) % states
        hits, chance, moves = _hits(strings, table, counts), uniform(rng), 0
        for k in range(table.size):
            moves += table[k // symbols, k % symbols] != k // symbols
        for _ in range(min(merit - (_HIT * hits - moves), 50)):
            chance *= _RELUCTANCE
        if hits * table.size * 2 - moves > record:
            record = hits * table.size * 2 - moves
            for k in range(table.size):
                best[k // symbols, k % symbols] = table[k // symbols, k % symbols]
        if chance < 1:
            merit = _HIT * hits - moves
        else:
            table[state, symbol] = before
    _hits(strings, best, counts)


def fit_automaton(strings: Strings, bare: Genomes, states: int, tries: int, seed: int) -> Genomes:
    """`bare` has an input for each symbol and an output for each class."""
    table, best = np.zeros((2, states, bare.inputs), np.int64)
    counts = np.zeros((states, bare.outputs), np.int64)
    _climb(strings, np.array([seed], np.uint64), tries, table, best, counts)
    votes = _CONFIDENCE * counts / (counts.sum(axis=1, keepdims=True) + 0.01)
    return automaton_network(bare, best, votes - votes.min(axis=1, keepdims=True))


def automaton_network(bare: Genomes, table: Indices, votes: np.ndarray) -> Genomes:
    """A neuron is 1 in each state but the first, and a gate fires for each symbol that leads there.

    `table` has the next state by state and symbol, and `votes` the outputs by state.
    """
    states, symbols = table.shape
    first_state = len(bare.neurons) - 1  # State 0 has no neuron: it is the clear memory.
    gates = layer((states - 1) * symbols, 0.35, Function.RELU)
    neurons = np.concatenate([bare.neurons, layer(states - 1, 0.7, Function.IDENTITY), gates])
    neurons["bias"][symbols : symbols + bare.outputs] = votes[0]
    links, gate = [], first_state + states
    for state in range(1, states):
        for k, vote in enumerate(votes[state] - votes[0]):
            links.append((first_state + state, symbols + k, vote, 0, 0))
        for symbol in range(symbols):
            leads = (table[:, symbol] == state).astype(int)
            if leads.any():
                neurons["bias"][gate] = leads[0] - 1
                links += [(symbol, gate, 1, 0, 0), (gate, first_state + state, 1, 0, 0)]
                links += [
                    (first_state + k, gate, leads[k] - leads[0], 1, 0) for k in range(1, states)
                ]
            gate += 1
    return stripped(single(symbols, bare.outputs, neurons, np.array(links, LINK)))
