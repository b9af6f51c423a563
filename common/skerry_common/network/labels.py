"""Long names in little room, so that unlike names still look unlike."""

from collections import Counter
from itertools import pairwise
from textwrap import wrap
from unicodedata import east_asian_width


def letter_width(names: list[str]) -> float:
    """In a broad font of 12 pixels: the mean for the name whose letters are widest."""

    def width(letter: str) -> float:
        return 12.0 if east_asian_width(letter) in "WF" else 7.0 if letter.islower() else 8.0

    return max((sum(map(width, name)) / len(name) for name in names if name), default=7.0)


def shortened(names: list[str], most: int) -> list[str]:
    """A name that begins like another skips to where they differ."""
    shared = dict.fromkeys(names, 0)
    for first, second in pairwise(sorted(shared)):
        alike = next((k for k, letter in enumerate(first) if letter != second[k]), len(first))
        shared[first], shared[second] = max(shared[first], alike), alike
    short = {name: _skipping(name, start, most) for name, start in shared.items()}
    uses = Counter(short.values())
    return [
        short[name] if uses[short[name]] == 1 else _cut(f"{place}: {short[name]}", most)
        for place, name in enumerate(names, 1)
    ]


def in_lines(name: str, length: int, most: int) -> list[str]:
    """Broken between words, unless that takes too many lines."""
    if len(name) <= length:
        return [name]
    lines = wrap(name, length)
    if len(lines) <= most:
        return lines
    return [name[start : start + length] for start in range(0, len(name), length)]


def _skipping(name: str, shared: int, most: int) -> str:
    if len(name) <= most or shared < most - 4:
        return _cut(name, most)
    head = most // 3
    room = most - head - 1
    start = min(max(name.rfind(" ", 0, shared) + 1, shared - room // 2), len(name) - room)
    return f"{name[:head]}…{_cut(name[start:], room)}"


def _cut(name: str, most: int) -> str:
    return name if len(name) <= most else f"{name[: most - 1]}…"
