"""Tomita's seven regular languages, learned from his few training strings."""

from itertools import product
from typing import Any

import numpy as np
import polars as pl

from skerry.series.sequences import encode_sequences
from skerry.tables.reading.cells import TEXT
from skerry.tables.targets import Target
from skerry_common.errors import UserError
from skerry_common.genome.genomes import offsets
from skerry_common.interface import Input, Interface, Output, Timeline
from skerry_common.network.network import Network
from skerry_worker.series.classifying import LanguageTask
from skerry_worker.training.examples import Split

LONGEST_TESTED = 12
# "A:XB" sends state A to X on 0 and to B on 1; X rejects for ever. Then the accepting states.
_AUTOMATA = {
    "1": ("A:XA", "A"),
    "2": ("A:XB B:AX", "A"),
    "3": ("A:AB B:CA C:DX D:CD", "ABD"),
    "4": ("A:BA B:CA C:XA", "ABC"),
    "5": ("A:BC B:AD C:DA D:CB", "A"),
    "6": ("A:CB B:AC C:BA", "A"),
    "7": ("A:AB B:CB C:CD D:XD", "ABCD"),
}
# Each language also trains on the empty string.
_TRAINING = {
    "1": "1 11 111 1111 11111 111111 1111111 11111111 0 00 10 01 011 110 0000 11111110 10111111",
    "2": "10 1010 101010 10101010 10101010101010 10101010101010101010 1 0 11 00 01 101 100 "
    "1001010 10110 110101010",
    "3": "1 0 01 11 00 100 110 111 000 100100 110000011100001 111101100010011100 10 101 010 1010 "
    "1110 1011 10001 111010 1001000 11111000 0111001101 11011100110",
    "4": "1 0 10 01 00 100100 001111110100 0100100100 11100 010 000 11000 0001 000000000 "
    "11111000011 1101010000010111 1010010001 0000 00000",
    "5": "11 00 1001 0101 1010 1000111101 1001100001111010 111111 0000 0 111 010 000000000 1000 "
    "01 10 1110010100 010111111110 0001 011",
    "6": "10 01 1100 101010 111 000000 10111 0111101111 100100100 1 0 11 00 101 011 11001 1111 "
    "00000000 010111 10111101111 1001001001",
    "7": "1 0 10 01 11111 000 00110011 0101 0000100001111 00100 011111011111 00 1010 00110011000 "
    "0101010101 1011010 10101 010100 101001 100100110101",
}


def accepts(language: str, string: str) -> bool:
    rules, accepting = _AUTOMATA[language]
    moves, state = {rule[0]: rule[2:] for rule in rules.split()}, "A"
    for symbol in string:
        state = moves.get(state, "XX")[int(symbol)]
    return state in accepting


def tomita(language: str) -> LanguageTask:
    tested, training = _tested(language), ["", *_TRAINING[language].split()]
    strings = training + tested
    interface = Interface(
        tuple(Input("symbol", kind="category", category=symbol) for symbol in "01"),
        tuple(Output("accepted", label=label) for label in (True, False)),
        timeline=Timeline(),
    )
    steps = [[*string] or [None] for string in strings]
    rejected = np.array([not accepts(language, string) for string in strings], np.float64)
    examples = encode_sequences(
        interface,
        {"symbol": pl.Series([symbol for string in steps for symbol in string], dtype=TEXT)},
        offsets(np.array([*map(len, steps)])),
        [Target("accepted", [True, False], rejected)],
        np.repeat([Split.TRAIN, Split.TEST], [len(training), len(tested)]),
    )
    return LanguageTask(f"tomita-{language}", "", interface, examples)


def score_language(network: Network, language: str) -> dict[str, Any]:
    """On all short strings."""
    strings = _tested(language)
    if network.interface.categories() != {"symbol": ["0", "1"]} or network.labels != [True, False]:
        raise UserError(f"The network was not evolved for tomita:{language}. Check the task.")
    truth = np.array([accepts(language, string) for string in strings])
    hits = network.predict(strings) == truth
    return {
        "score": float(hits.mean()),
        "unit": "accuracy",
        "rows": len(strings),
        "balanced_accuracy": float(hits[truth].mean() + hits[~truth].mean()) / 2,
    }


def _tested(language: str) -> list[str]:
    if language not in _AUTOMATA:
        raise UserError(
            f"There is no task 'tomita:{language:.20}'. Choose from tomita:1 to tomita:7."
        )
    return ["".join(s) for n in range(LONGEST_TESTED + 1) for s in product("01", repeat=n)]
