"""When two spellings mean the same column or the same category."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence


def fold_name(name: str) -> str:
    """A column's name without regard to case, accents' form, spaces, dashes and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def distinct_names(header: list[str]) -> list[str]:
    """A nameless column takes its position, and a repeated name has its position added."""
    names: dict[str, None] = {}
    given = {*header}
    for at, name in enumerate(header, start=1):
        trimmed = " ".join(name.split())
        name = name if trimmed and trimmed in given else trimmed or str(at)
        name += " " * bool(re.fullmatch(r"\*|\^.*\$", name))  # polars would take it for a pattern.
        while name in names:
            name = f"{name} ({at})"
        names[name] = None
    return list(names)


def find_names(wanted: Iterable[str], names: Sequence[str]) -> dict[str, int]:
    """Where each is among the names, if at all: spelled exactly so, or once in another style."""
    exact = {name: at for at, name in reversed([*enumerate(names)])}
    found = {name: [exact[name]] if name in exact else [] for name in wanted}
    if not all(found.values()):
        folded = defaultdict(list)
        for at, name in enumerate(names):
            if name not in found:  # Column "a" must not stand in for "A" as well.
                folded[fold_name(name)].append(at)
        found = {name: places or folded[fold_name(name)] for name, places in found.items()}
    return {name: places[0] for name, places in found.items() if len(places) == 1}


def find_name(wanted: str, names: Sequence[str]) -> int | None:
    return find_names([wanted], names).get(wanted)


def fold_category(text: str) -> str:
    """A category without regard to case, spacing, a full stop, or whether 7 is written 7.0."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if re.fullmatch(r"[-+]?\d+\.?\d*", text) and math.isfinite(number := float(text)):
        return repr(number) if abs(number) < 2**53 else text
    return text.removesuffix(".") or text


def clock_seconds(text: str) -> float | None:
    """A time of day or a duration, such as 6:30 PM or 36:20:05.5; None for any other text."""
    if not (parts := re.fullmatch(r"(\d+):(\d\d)(?::(\d\d))?(\.\d+)? ?([ap]m)?", text.lower())):
        return None
    first, second, third, fraction, half = parts.groups()
    if fraction and not third:
        return 60 * float(first) + float(second + fraction)
    hours = float(first) % 12 + 12 * (half == "pm") if half else float(first)
    return 3600 * hours + 60 * float(second) + float((third or "0") + (fraction or ""))


def some_names(names: Iterable[object]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - 8:,} more" if len(distinct) > 8 else ""
    return ", ".join(map(repr, distinct[:8])) + more
