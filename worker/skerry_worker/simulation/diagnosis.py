"""Numba's pages of complaint, cut down to what is wrong and where."""

import linecache
import re
from pathlib import Path
from typing import Any

from numba import types

from skerry_worker.tasks.sources import is_own_path

OUR_COMPLAINT = "skerry: "
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PLACE = re.compile(r'File "([^"]+)", line (\d+)|Raised from (.+) \((\d+)\)')
_NOISE = re.compile(
    r"Failed in nopython mode|During:|Internal error at|There are \d+ candidate|With argument|"
    r"- Of which|Overload |Rejected as|raised from|TypingError: Failed|No match|Enable logging"
)
_IN_PLAIN_WORDS = [
    (r"\.* Raised from .*", ""),
    (r"Use of unsupported opcode \(IMPORT_NAME\).*", "imports must stand outside the function"),
    (r"Use of unsupported opcode \(STORE_GLOBAL\).*", "globals cannot change, so use the state"),
    (r"Untyped global name '(\w+)'.*<class 'type'>.*", r"the class \1 cannot be used"),
    (r"Cannot cast (.*?) to (\w+).*", r"a \1 is stored where a \2 belongs"),
    (r"UniTuple\(\w+ x (\d+)\)", r"tuple of \1"),
    (
        r"Untyped global name '(\w+)'.*type of <class '([\w.]+)'>.*",
        r"\1 is a \2, and only numbers, tuples, lists, arrays and functions can be used",
    ),
    (r"Untyped global name '(\w+)'.*", r"compiled code cannot use \1"),
    (r"NameError: (.*)", r"\1"),
    (
        r"Unknown attribute '(\w+)' of type Random.*",
        r"rng has random, uniform, normal and integers, but not \1",
    ),
    (r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'.*", r"Numba lacks \2.\1"),
    (r"Can't unify return type.*", "its return statements give different kinds of value"),
    (
        r"No implementation of function .*signature: >>> <?([\w ]+)[^(]*(.*)",
        r"\1 is not supported for \2",
    ),
    (r"Record\([^)]*\)", "state"),
]


def described(kind: Any) -> str:
    """A Numba type in Python's terms."""
    if isinstance(kind, types.BaseTuple):
        return f"({', '.join(map(described, kind))}{',' * (len(kind) == 1)})"
    if isinstance(kind, types.Number | types.Boolean):
        return "number"
    if isinstance(kind, types.Array | types.List):
        return "list" if isinstance(kind, types.List) else f"{kind.ndim}-D array"
    return str(kind).replace("none", "None")


def readable(error: Exception) -> str:
    """One line: the cause, then the line of the user's code."""
    if isinstance(error, KeyError):  # What Numba lets through for a record's missing field.
        return f"the state has no field {error}"
    text = _COLOUR.sub("", str(error))
    if OUR_COMPLAINT in text:
        return text.partition(OUR_COMPLAINT)[2].splitlines()[0]
    joined = re.sub(r"signature:\s+>>>", "signature: >>>", text)
    lines = [line.strip() for line in joined.splitlines()]
    cause = next((line for line in lines if line and not _NOISE.match(line)), type(error).__name__)
    for pattern, wording in _IN_PLAIN_WORDS:
        cause = re.sub(pattern, wording, cause)
    cause = cause[:300].rstrip(".:")
    for match in _PLACE.finditer(text):
        file, line = match[1] or match[3], int(match[2] or match[4])
        if is_own_path(file):
            source = linecache.getline(file, line).strip()
            return f"{cause} ({Path(file).name}, line {line}{source and f': {source}'})"
    return cause
