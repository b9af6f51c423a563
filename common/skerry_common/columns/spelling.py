"""When two spellings mean the same column or the same category."""

import math
import re
import unicodedata
from collections.abc import Sequence


def fold_name(name: str) -> str:
    """A column's name without regard to case, accents' form, spaces, dashes and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def find_name(wanted: str, names: Sequence[str]) -> int | None:
    """Where `wanted` is among the names: spelled exactly so, or else once in another style."""
    if wanted in names:
        return names.index(wanted)
    folded = fold_name(wanted)
    matches = [at for at, name in enumerate(names) if fold_name(name) == folded]
    return matches[0] if len(matches) == 1 else None


def fold_category(text: str) -> str:
    """A category without regard to case, spacing, a full stop, or whether 7 is written 7.0."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if re.fullmatch(r"[-+]?\d+\.?\d*", text) and math.isfinite(number := float(text)):
        return repr(number) if abs(number) < 2**53 else text
    return text.removesuffix(".") or text
