"""Self-play on Nim and on noughts and crosses, judged by opponents that it never meets.

usage: python -m benchmarks.games [nim | heaps | noughts] [--seeds N]
"""

import argparse
from functools import cache
from itertools import product
from time import process_time

import numpy as np

import skerry

STICKS, HEAPS = 21, (1, 3, 4)
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
THROUGH = [[line for line in LINES if cell in line] for cell in range(9)]


def take(net, sticks):
    """One to three sticks. The network sees their number in binary."""
    return 1 + int(net.step([2 * (sticks >> bit & 1) - 1 for bit in range(5)])[:sticks].argmax())


@skerry.task(inputs=5, outputs=3, players=2)
def nim(first, second, rng):
    """Whoever takes the last stick wins."""
    sticks, sign = int(rng.integers(1, STICKS + 1)), 1
    while sticks := sticks - take(first, sticks):
        first, second, sign = second, first, -sign
    return sign


def nim_faults(net):
    """The share of won positions that it throws away."""
    return np.mean([take(net, sticks) != sticks % 4 for sticks in range(STICKS + 1) if sticks % 4])


MOVES = [(heap, left) for heap, size in enumerate(HEAPS) for left in range(size)]


def lessen(net, sizes):
    wishes = net.step([1 if sizes[heap] > left else -1 for heap, left in MOVES]).tolist()
    legal = (k for k, (heap, left) in enumerate(MOVES) if left < sizes[heap])
    heap, left = MOVES[max(legal, key=wishes.__getitem__)]
    return (*sizes[:heap], left, *sizes[heap + 1 :])


@skerry.task(inputs=len(MOVES), outputs=len(MOVES), players=2)
def heaps(first, second):
    """Nim proper, always from the same heaps."""
    sizes, sign = HEAPS, 1
    while any(sizes := lessen(first, sizes)):
        first, second, sign = second, first, -sign
    return sign


def heaps_faults(net):
    """How often it loses, when it begins from a won position, to a player who moves at random."""

    @cache
    def lost(sizes):
        if not any(sizes):
            return 1.0
        sizes = lessen(net, sizes)
        replies = [(*sizes[:h], left, *sizes[h + 1 :]) for h, left in MOVES if left < sizes[h]]
        return np.mean([*map(lost, replies)]) if replies else 0.0

    return lost(HEAPS)


def mark(net, board):
    """The network sees its own marks as 1 and the other's as -1, and rates each cell."""
    wishes = net.step(board).tolist()
    return max((cell for cell in range(9) if not board[cell]), key=wishes.__getitem__)


def wins(board, cell):
    return any(board[a] == board[b] == board[c] for a, b, c in THROUGH[cell])


@skerry.task(inputs=9, outputs=9, players=2)
def noughts(first, second):
    board, sign = [0] * 9, 1
    for _ in range(9):
        board[cell := mark(first, board)] = 1
        if wins(board, cell):
            return sign
        board, first, second, sign = [-each for each in board], second, first, -sign
    return 0


def noughts_faults(net):
    """The exact share of games that it loses to a random player, with either to begin."""

    @cache
    def lost(board, ours):
        free = [cell for cell in range(9) if not board[cell]]
        shares = []
        for cell in [mark(net, board)] if ours and free else free:
            after = (*board[:cell], 1 if ours else -1, *board[cell + 1 :])
            shares.append(float(not ours) if wins(after, cell) else lost(after, not ours))
        return np.mean(shares) if shares else 0.0

    return np.mean([lost((0,) * 9, ours) for ours in (True, False)])


GAMES = {
    "nim": (nim, nim_faults),
    "heaps": (heaps, heaps_faults),
    "noughts": (noughts, noughts_faults),
}
EVALUATIONS = {"nim": 2_000, "heaps": 2_000, "noughts": 8_000}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*GAMES])
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    for name, seed in product(given.names, range(given.seeds)):
        (task, faults), began = GAMES[name], process_time()
        result = skerry.evolve(task, seed=seed, evaluations=EVALUATIONS[name], workers=0)
        print(
            f"{name:8} seed {seed}: {faults(result.network):.2%} wrong, {result.links} links,",
            f"{process_time() - began:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
